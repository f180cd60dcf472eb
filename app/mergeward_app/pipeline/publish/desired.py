"""The Check Runs that a commit should show, given its stored runs. No I/O."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mergeward_app.store.mutations import StoredMutation
from mergeward_app.store.runs import Run, StoredGate, verdict_of
from mergeward_core.mutation.result import MUTATION
from mergeward_core.render.check_runs import (
    CheckReport,
    cancelled_report,
    check_name,
    gate_report,
    held_report,
    overall_report,
    running_report,
)
from mergeward_core.render.mutation import TRYING, mutation_report
from mergeward_core.verdict import FROM_SUITES, Subject

# Where several runs share a commit, the conclusion that is last here is shown. None is in progress.
BY_SEVERITY = ["cancelled", "success", "neutral", "action_required", "failure", None]
GONE = "This check no longer applies to the commit"


@dataclass(frozen=True)
class StoredRun:
    run: Run
    gates: list[StoredGate]
    subject: Subject
    mutation: StoredMutation | None = None


@dataclass(frozen=True)
class DesiredCheckRun:
    name: str
    report: CheckReport
    details_url: str
    # While this stays the same, the Check Run needs no further write.
    fingerprint: object
    run_id: int | None = None  # None where it only closes a Check Run that no run has any more

    @property
    def digest(self) -> str:
        return hashlib.sha256(ascii(self.fingerprint).encode()).hexdigest()[:32]


def runs_to_publish(on_commit: Sequence[Run]) -> list[Run]:
    """For pushes and for the rest: the current runs, or else the newest. `on_commit` is newest first."""
    chosen = []
    for pushed in (False, True):
        of_kind = [run for run in on_commit if (run.kind == "push") == pushed]
        chosen += [run for run in of_kind if run.is_current] or of_kind[:1]
    return chosen


def desired_check_runs(sources: Sequence[StoredRun]) -> list[DesiredCheckRun]:
    """In the order to write them: the overall verdict opens first and closes last, but for mutation."""
    worst: dict[str, DesiredCheckRun] = {}
    for source in sorted(sources, key=lambda source: source.run.id):
        for desired in _for_run(source):
            other = worst.get(desired.name)
            if not other or _severity(desired) > _severity(other):
                worst[desired.name] = replace(desired, run_id=source.run.id)
    overall = {check_name(source.run.kind, None) for source in sources}

    def write_order(desired: DesiredCheckRun) -> int:
        if desired.name == check_name("pull_request", MUTATION):
            return 3
        if desired.name not in overall:
            return 1
        return 2 if desired.report.conclusion else 0

    return sorted(worst.values(), key=write_order)


def close_obsolete(
    sources: Sequence[StoredRun], obsolete: Mapping[str, str | None]
) -> Iterator[DesiredCheckRun]:
    """Closes Check Runs whose gate is gone, and clears their failures. `obsolete` has their conclusions."""
    runs = [source.run for source in sources]
    if any(run.status == "queued" for run in runs):  # its gates are not known yet
        return
    decided = all(run.status == "completed" and not (run.remarks and run.remarks.problem) for run in runs)
    ours = tuple(check_name(run.kind, "") for run in runs)
    for name, conclusion in obsolete.items():
        if conclusion == "failure" and decided and name.startswith(ours):
            yield DesiredCheckRun(name, CheckReport("neutral", GONE, f"{GONE}."), "", "dropped")
        else:
            yield DesiredCheckRun(name, cancelled_report(GONE), "", "gone")


def _for_run(source: StoredRun) -> Iterator[DesiredCheckRun]:
    run, subject = source.run, source.subject
    cancelled = cancelled_report(run.note) if run.status == "cancelled" else None
    shown = [entry for entry in source.gates if not entry.tentative]
    for entry in shown:
        gate = entry.gate
        own = _at_section(subject, f"gate-{gate.key}")
        report = cancelled if cancelled and not gate.result else gate_report(gate, own)
        fingerprint = (entry.ran_in, report.conclusion, gate.waiver if gate.waived else None, gate.awaiting)
        failed = [test.name for test in gate.failed_so_far]
        yield DesiredCheckRun(
            check_name(run.kind, gate.key), report, own.details_url, (*fingerprint, *failed)
        )
    awaited = [entry.gate.awaiting for entry in shown if entry.gate.awaiting]
    first_failure = None
    if cancelled:
        report = cancelled
    elif run.status == "held":
        report = held_report(subject, run.note)
    elif run.status == "completed" or awaited:
        report = overall_report(verdict_of(run, shown), subject)
    else:
        first_failure = next((test for entry in shown for test in entry.gate.failed_so_far), None)
        report = running_report(subject, first_failure)
    if run.remarks and run.remarks.problem:  # no gate was planned, and an earlier green must not stay
        for key in FROM_SUITES:
            yield DesiredCheckRun(
                check_name(run.kind, key), report, subject.details_url, (run.id, "unplanned")
            )
    waived = [entry.gate.waiver for entry in shown if entry.gate.waived and not run.open]
    overall = (run.id, report.conclusion, waived, awaited, *([first_failure.name] if first_failure else []))
    yield DesiredCheckRun(check_name(run.kind, None), report, subject.details_url, overall)
    if source.mutation:
        yield _for_mutation(source, source.mutation)


def _for_mutation(source: StoredRun, mutation: StoredMutation) -> DesiredCheckRun:
    run, subject = source.run, _at_section(source.subject, MUTATION)
    if mutation.finished_at:
        report = mutation_report(mutation.result, subject)
    else:
        report = TRYING if run.is_current else cancelled_report("The pull request has moved on, or is closed")
    fingerprint = (run.id, mutation.started_at, report.conclusion)
    return DesiredCheckRun(check_name(run.kind, MUTATION), report, subject.details_url, fingerprint)


def _at_section(subject: Subject, section: str) -> Subject:
    """So that its links land on that part of the run's page."""
    return replace(subject, details_url=subject.details_url and f"{subject.details_url}#{section}")


def _severity(desired: DesiredCheckRun) -> int:
    return BY_SEVERITY.index(desired.report.conclusion)
