"""The one comment on a pull request."""

from collections.abc import Collection

from mergeward_core.mutation.result import MutationResult
from mergeward_core.render.markdown import code, prose
from mergeward_core.render.markdown.layout import Block, fit, size
from mergeward_core.render.mutation import comment_blocks
from mergeward_core.render.summary import HELD, details_link, heading, verdict_blocks
from mergeward_core.verdict import Subject, Verdict

MARKER = "<!-- mergeward -->"
COMMENT_BYTES = 65_535


def render_comment(
    verdict: Verdict, subject: Subject, waivable: Collection[str] = (), mutation: MutationResult | None = None
) -> str:
    """`waivable` holds the keys of the gates that may be waived here, for the hint under a failure."""
    failing = [
        gate for gate in verdict.gates if gate.outcome and gate.outcome.blocks and gate.key in waivable
    ]
    hint = (
        f"To waive, a maintainer comments {code(f'/mergeward waive {failing[0].key} REASON')}"
        if failing
        else ""
    )
    footer = " · ".join(filter(None, ["Mergeward", details_link(subject), hint]))
    return _comment(
        [*verdict_blocks(verdict, subject), *comment_blocks(mutation, subject), f"<sub>{footer}</sub>"]
    )


def held_comment(subject: Subject, note: str = "") -> str:
    return _comment([heading("⏸️", "Waiting for a maintainer's approval", subject), HELD, prose(note)])


def _comment(blocks: list[Block]) -> str:
    opening = f"{MARKER}\n\n"
    return opening + fit(blocks, COMMENT_BYTES - size(opening))
