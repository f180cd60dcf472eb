"""What each Check Run says. Every report is inside GitHub's limits."""

from dataclasses import dataclass

from mergeward_core.base.outcome import Annotation, Outcome
from mergeward_core.render.annotations import annotations_of, plain_title
from mergeward_core.render.gates import view_of
from mergeward_core.render.gates.tests import early_blocks
from mergeward_core.render.markdown import code, prose
from mergeward_core.render.markdown.layout import Block, fit
from mergeward_core.render.summary import HELD, details_link, gate_blocks, verdict_blocks
from mergeward_core.render.titles import gate_title, verdict_title
from mergeward_core.results.result import FailedTest
from mergeward_core.verdict import Gate, Kind, Subject, Verdict

FIELD_BYTES = 65_535
_CONCLUSIONS = {
    Outcome.NOTHING: "neutral",
    Outcome.WARNING: "neutral",
    Outcome.PASSED: "success",
    Outcome.UNPROVEN: "neutral",
    Outcome.WOULD_FAIL: "neutral",
    Outcome.FAILED: "failure",
    Outcome.ERROR: "failure",  # neutral would satisfy a required check
}


@dataclass(frozen=True)
class Action:
    label: str
    description: str
    identifier: str


@dataclass(frozen=True)
class CheckReport:
    conclusion: str | None  # None while in progress
    title: str
    summary: str
    text: str = ""
    annotations: tuple[Annotation, ...] = ()
    actions: tuple[Action, ...] = ()


APPROVE = Action("Approve and run", "Run this commit's code on the server", "approve")


def check_name(kind: Kind, gate_key: str | None) -> str:
    """A push has names of its own, so that it never masks a pull request's verdict on the same commit."""
    overall = "mergeward (branch)" if kind == "push" else "mergeward"
    return overall if gate_key is None else f"{overall} / {gate_key}"


def gate_report(gate: Gate, subject: Subject) -> CheckReport:
    annotations, total = annotations_of(gate)
    summary: list[Block] = [view_of(gate).headline(), *gate_blocks(gate, subject)]
    if total > len(annotations):
        summary.append(f"Only the worst {len(annotations):,} of {total:,} annotations are shown.")
    summary.append(" · ".join(filter(None, [f"Commit {code(subject.head_sha[:7])}", details_link(subject)])))
    return CheckReport(
        _CONCLUSIONS[gate.outcome] if gate.outcome else None,
        plain_title(gate_title(gate)),
        fit(summary, FIELD_BYTES),
        annotations=annotations,
    )


def overall_report(verdict: Verdict, subject: Subject) -> CheckReport:
    return CheckReport(
        _CONCLUSIONS[verdict.outcome] if verdict.outcome else None,
        plain_title(verdict_title(verdict)),
        fit([*verdict_blocks(verdict, subject), details_link(subject)], FIELD_BYTES),
    )


def running_report(subject: Subject, first_failure: FailedTest | None) -> CheckReport:
    """It names no gate and no later failure, so that those need no call to GitHub."""
    waiting = "Each gate has a check of its own. This one concludes when they all have."
    if not first_failure:
        return CheckReport(None, "Running", waiting)
    summary = fit([*early_blocks([first_failure], subject), waiting], FIELD_BYTES)
    return CheckReport(None, plain_title(f"Running: a test failed ({first_failure.name})"), summary)


def held_report(subject: Subject, note: str = "") -> CheckReport:
    summary = fit([HELD, prose(note), f"Commit {code(subject.head_sha[:7])}"], FIELD_BYTES)
    return CheckReport("action_required", "Waiting for a maintainer's approval", summary, actions=(APPROVE,))


def cancelled_report(reason: str) -> CheckReport:
    return CheckReport("cancelled", plain_title(reason) or "Cancelled", prose(reason) or "Cancelled")
