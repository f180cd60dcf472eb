"""The coverage gate's view."""

from collections.abc import Iterator
from typing import Literal

from mergeward_core.base.outcome import Annotation, Outcome
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.render.gates.coverage.json import coverage_json
from mergeward_core.render.gates.coverage.limits import shortfalls_title
from mergeward_core.render.gates.coverage.markdown import coverage_blocks, figures, plan_fold
from mergeward_core.render.gates.coverage.terminal import coverage_text
from mergeward_core.render.gates.coverage.unproven import unproven_title, why_unproven
from mergeward_core.render.gates.view import KindView
from mergeward_core.render.listing import worst_first
from mergeward_core.render.markdown.blocks import problem_blocks
from mergeward_core.render.markdown.layout import Block
from mergeward_core.render.terminal.lines import Terminal
from mergeward_core.render.wording import cause, range_label, ranges, threshold
from mergeward_core.verdict import Errored, Subject


class CoverageView(KindView[CoverageResult]):
    step_output_names = ("patch-coverage", "total-coverage", "uncovered-lines")

    @staticmethod
    def from_error(errored: Errored) -> CoverageResult:
        return CoverageResult(errored.outcome, problem=errored.problem)

    def title(self) -> str:
        return coverage_title(self.result)

    def headline(self) -> str:
        return figures(self.result)

    def caveat(self) -> str:
        return "no test suite found" if self.result.outcome is Outcome.NOTHING else ""

    def needs_attention(self) -> bool:
        result = self.result
        remarks = (result.lost, result.unmeasured_languages, result.spared, result.ungated, result.notes)
        has_gaps = any(file.missing or file.partial for file in result.files)
        return super().needs_attention() or any(remarks) or has_gaps

    def blocks(self, subject: Subject, lines: int | None) -> list[Block]:
        result = self.result
        return [*problem_blocks(result.problem, lines), *coverage_blocks(result, subject), plan_fold(result)]

    def annotations(self) -> Iterator[Annotation]:
        level: Literal["failure", "warning"] = (
            "failure" if self.result.outcome is Outcome.FAILED else "warning"
        )
        for file in worst_first(self.result.files):
            why = " This file is in no coverage report, so no test loaded it." * (file.status == "unmeasured")
            for first, last in ranges(file.missing):
                lines = f"{'lines' if last > first else 'line'} {range_label(first, last)}"
                yield Annotation(file.path, first, last, level, f"No test runs {lines}.{why}", "Not covered")
        for file in self.result.files:
            for first, last in ranges(file.unproven):
                yield Annotation(
                    file.path, first, last, "warning", f"Not measured: {why_unproven(file)}.", "Unproven"
                )
        is_short = any(each.kind == "branches" for each in self.result.shortfalls)
        for file in worst_first(self.result.files):
            for each in file.partial:
                message = f"The tests run line {each.line} and take {each.label}."
                yield Annotation(
                    file.path,
                    each.line,
                    each.line,
                    "failure" if is_short else "notice",
                    message,
                    "Partly covered",
                )

    def terminal(self, terminal: Terminal) -> str:
        return coverage_text(self.result, self.outcome_line(), terminal)

    def json(self) -> dict[str, object]:
        return coverage_json(self.result)

    def step_outputs(self) -> dict[str, str]:
        patch, total = self.result.patch, self.result.total
        outputs = {"uncovered-lines": str(patch.total - patch.covered)} if patch else {}
        for name, ratio in (("patch-coverage", patch), ("total-coverage", total)):
            if ratio and ratio.percent:
                outputs[name] = ratio.percent.removesuffix("%")
        return outputs


def coverage_title(result: CoverageResult) -> str:
    if result.outcome is Outcome.ERROR:
        return cause(result.problem)
    if result.outcome is Outcome.NOTHING:
        return "No test suite found"
    if result.outcome is Outcome.UNPROVEN:
        return unproven_title(result)
    if result.shortfalls:
        return shortfalls_title(result.shortfalls)
    if result.patch is None:
        percent = result.total.percent if result.total else None
        return f"{percent} of all lines covered" if percent else "No executable lines"
    if not result.patch.total:
        return "No executable lines changed" + " that tests measure" * bool(result.unmeasured_languages)
    needed = "not gated" if result.ungated else f"{threshold(result.threshold)} needed"
    return f"{result.patch.percent} of changed lines covered, {needed}"
