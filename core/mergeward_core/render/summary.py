"""A verdict in Markdown: the parts that Check Runs and the comment share."""

from collections.abc import Sequence

from mergeward_core.base.outcome import Outcome
from mergeward_core.render.gates import view_of
from mergeward_core.render.markdown import code, link, prose, text
from mergeward_core.render.markdown.blocks import problem_blocks
from mergeward_core.render.markdown.layout import Block, Fold, bullets, table
from mergeward_core.render.titles import gate_title, result_title, shown_gates
from mergeward_core.render.weakenings import weakening_blocks
from mergeward_core.verdict import BUILT_IN, Gate, Subject, Verdict

MAX_SECTIONS = 20  # further checks still have their row, and a Check Run of their own
BRIEF_LINES = 25
_ICONS = {
    None: "⏳",
    Outcome.NOTHING: "⚪",
    Outcome.WARNING: "⚠️",
    Outcome.PASSED: "✅",
    Outcome.UNPROVEN: "⚪",
    Outcome.WOULD_FAIL: "⚪",
    Outcome.FAILED: "❌",
    Outcome.ERROR: "❌",
}
_VERDICTS = {
    None: "In progress",
    Outcome.NOTHING: "Nothing was measured",
    Outcome.WARNING: "Not blocking, with warnings",
    Outcome.PASSED: "Passed",
    Outcome.UNPROVEN: "Unproven",
    Outcome.WOULD_FAIL: "Would fail, but is advisory",
    Outcome.FAILED: "Failed",
    Outcome.ERROR: "Could not evaluate",
}
HELD = (
    "This commit comes from a fork, so none of its code has run. Someone with write permission can read the "
    "change and press **Approve and run** on the `mergeward` check. An approval holds for this commit only."
)


def heading(icon: str, words: str, subject: Subject) -> str:
    return f"### {icon} {words} · {code(subject.head_sha[:7])}"


def details_link(subject: Subject) -> str:
    return link("Full report and log", subject.details_url) if subject.details_url else ""


def verdict_blocks(verdict: Verdict, subject: Subject) -> list[Block]:
    """The verdict, the figures, a row per check, and then what each check has to add."""
    gates = shown_gates(verdict)
    waived = verdict.outcome is Outcome.WARNING and any(gate.waived for gate in gates)
    blocks: list[Block] = [
        heading(_ICONS[verdict.outcome], "Waived" if waived else _VERDICTS[verdict.shown_outcome], subject),
        *(view_of(gate).headline() for gate in gates),
        *problem_blocks(verdict.problem, BRIEF_LINES),
        table(["Check", "Result"], gates, _gate_row),
        "" if gates or verdict.problem else "No gate or check applies to this repository.",
        bullets(verdict.notes, prose),
    ]
    expanded = [
        gate for gate in gates if view_of(gate).needs_attention() and not verdict.follows_from_tests(gate)
    ]
    for rank, gate in enumerate(expanded):
        if rank < MAX_SECTIONS or gate.kind in BUILT_IN:
            blocks += [f"#### {text(gate.name, 100)}", *gate_blocks(gate, subject, BRIEF_LINES)]
    blocks += weakening_blocks(verdict.weakenings, subject)
    for gate in gates:
        if gate.result and gate.kind in BUILT_IN and not view_of(gate).needs_attention():
            blocks.append(Fold(f"{gate.name} details", _unfolded(gate_blocks(gate, subject, BRIEF_LINES))))
    return blocks


def gate_blocks(gate: Gate, subject: Subject, lines: int | None = None) -> list[Block]:
    """`lines` caps each command's output, and folds a check's away."""
    blocks: list[Block] = []
    if gate.waived and gate.waiver:
        blocks.append(f"This failure was waived by {text(gate.waiver.by)} because {text(gate.waiver.reason)}")
        blocks.append(f"Without the waiver: {prose(result_title(gate))}")
    return blocks + view_of(gate).blocks(subject, lines)


def _gate_row(gate: Gate) -> list[str]:
    return [f"{_ICONS[gate.outcome]} {text(gate.name, 100)}", prose(gate_title(gate), 200)]


def _unfolded(blocks: Sequence[Block]) -> list[Block]:
    return [inner for block in blocks for inner in (block.blocks if isinstance(block, Fold) else [block])]
