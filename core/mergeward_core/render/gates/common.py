"""The views of a gate of any kind that has no result of its own."""

from mergeward_core.render.gates.tests import early_blocks, early_title
from mergeward_core.render.gates.view import GateView
from mergeward_core.render.markdown import code
from mergeward_core.render.markdown.blocks import problem_blocks
from mergeward_core.render.markdown.layout import Block, bullets
from mergeward_core.render.wording import cause
from mergeward_core.verdict import Errored, Subject


class PendingView(GateView[None]):
    def title(self) -> str:
        if self.gate.failed_so_far:
            return early_title(self.gate.failed_so_far)
        return f"Waiting for uploads: {', '.join(self.gate.awaiting)}" if self.gate.awaiting else "Running"

    def blocks(self, subject: Subject, lines: int | None) -> list[Block]:
        if self.gate.failed_so_far:
            return early_blocks(self.gate.failed_so_far, subject)
        if not self.gate.awaiting:
            return []
        return ["Waiting for the repository's own CI to upload:", bullets(self.gate.awaiting, code)]


class ErroredView(GateView[Errored]):
    def title(self) -> str:
        return cause(self.result.problem)

    def blocks(self, subject: Subject, lines: int | None) -> list[Block]:
        return problem_blocks(self.result.problem, lines)

    def output(self) -> str:
        return self.result.problem.output
