"""The tests gate: every attempt at the head and what the base showed in, a verdict out."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mergeward_core.base.errors import Problem
from mergeward_core.base.outcome import Outcome, worst
from mergeward_core.diff.change import Change
from mergeward_core.results.cases import (
    STOPPED_EARLY,
    WHOLE_SUITE,
    FirstFailure,
    Recurrence,
    StepOutput,
    SuiteCases,
    TestCase,
    TestId,
)
from mergeward_core.results.edits import TestEdits
from mergeward_core.results.quarantine import Quarantine
from mergeward_core.results.reach import can_affect
from mergeward_core.results.recording import MAX_MESSAGE
from mergeward_core.results.result import FailedTest, Label, SuiteSummary, TestsResult
from mergeward_core.results.step_errors import new_errors

MAX_FAILURES = 1000
MAX_TRACES = 100
MAX_PROBLEMS = 20
_TOLERATED = 3  # old failures, however small the suite is
# Paths, lines and addresses differ between two checkouts.
_VARYING = re.compile(r"(?<!\S)[^\s/\d]*+[/\d]\S*")


@dataclass(frozen=True)
class BaseFailure:
    recurrence: Recurrence
    message: str = ""
    output: StepOutput | None = None


@dataclass(frozen=True)
class SuiteEvidence:
    """What is known of one suite's failures."""

    head: SuiteCases
    at_base: Mapping[TestId, BaseFailure] = field(default_factory=dict)
    base_unknown: str = ""  # why the base gave no answer, with the title of what stopped it
    known_flakes: Collection[TestId] = ()
    since: Mapping[TestId, FirstFailure] = field(default_factory=dict)


def ask_base_about(suite: SuiteCases, edits: TestEdits, quarantine: Quarantine) -> dict[TestId, Recurrence]:
    """The failures whose label depends on the base."""
    return {
        id: recurrence
        for id, case in suite.failures.items()
        if (recurrence := suite.recurrence(id)) is not Recurrence.FLAKY
        and not quarantine.holds(id)
        and not edits.touch(case)
    }


def may_be_excused(suite: SuiteCases, change: Change, projects: Collection[str]) -> bool:
    """Whether it has a problem that the change cannot have caused. A time-out stops the other suites too."""
    if not suite.problem or suite.problem.title.startswith("Timed out"):
        return False
    return not can_affect(change, suite.suite.folder, projects)


def explains(at_base: Recurrence, at_head: Recurrence) -> bool:
    """A test that only sometimes fails at the base is no excuse for one that now always does."""
    return at_base is Recurrence.ALWAYS or at_base is at_head


def judge(
    evidence: Sequence[SuiteEvidence],
    change: Change | None,
    quarantine: Quarantine,
    *,
    problem: Problem | None = None,
    notes: Sequence[str] = (),
) -> TestsResult:
    """`problem` is what stopped all of the suites. A branch has no change, and so no base to blame."""
    edits = TestEdits(change) if change else None
    projects = {each.head.suite.folder for each in evidence}
    failures: list[FailedTest] = []
    outcomes: list[Outcome] = []
    problems, remarks = [problem] if problem else [], list(notes)
    for each in evidence:
        suite, labelled = each.head.suite, list(_failures(each, change, edits, quarantine))
        failures += labelled
        if stop := each.head.problem:
            # A failure that blocks anyway says more than the stop that it caused.
            if stop.title == STOPPED_EARLY and any(test.label.outcome.blocks for test in labelled):
                remarks.append(stop.detail)
            elif change and _stops_at_base(each, stop) and may_be_excused(each.head, change, projects):
                outcomes.append(Outcome.UNPROVEN)
                remarks.append(
                    f"{stop.title} in {suite.folder or 'the root'}, as at the merge base. "
                    "This change cannot affect that project."
                )
            else:
                problems.append(stop)
        old, summary = sum(test.label is Label.ALREADY_FAILING for test in labelled), _summary(each.head)
        ran = summary.passed + summary.failed
        if change and old > _TOLERATED and old * 10 > ran:
            where = f" in {suite.folder}" if suite.folder else ""
            both = f"{old:,} of {ran:,} tests{where} fail at the merge base too"
            if can_affect(change, suite.folder, projects):
                detail = f"{both}, so they prove nothing about this change. Fix the base, and merge it in."
                problems.append(Problem("The base is broken", detail))
            else:
                remarks.append(f"{both}. This change cannot affect that project.")
    suites = tuple(_summary(each.head) for each in evidence)
    failures.sort(key=lambda test: list(Label).index(test.label))
    outcomes += [test.label.outcome for test in failures] + [Outcome.ERROR] * bool(problems)
    if suites:
        counted = any(suite.failed or suite.skipped for suite in suites)
        none_passed = counted and not any(suite.passed for suite in suites)
        only_excused = all(test.label is Label.QUARANTINED for test in failures)
        outcomes.append(Outcome.UNPROVEN if none_passed and only_excused else Outcome.PASSED)
    return TestsResult(
        worst(outcomes),
        suites,
        tuple(_bounded(failures)),
        tuple(Counter(test.label for test in failures).items()),
        tuple(dict.fromkeys(problems))[:MAX_PROBLEMS],
        tuple(remarks),
    )


def _stops_at_base(evidence: SuiteEvidence, problem: Problem) -> bool:
    crash = evidence.at_base.get(WHOLE_SUITE)
    return problem.title in (crash.message if crash else evidence.base_unknown)


def _failures(
    evidence: SuiteEvidence, change: Change | None, edits: TestEdits | None, quarantine: Quarantine
) -> Iterator[FailedTest]:
    for id, case in evidence.head.failures.items():
        entry, message = quarantine.entry(id), case.message
        if entry and quarantine.holds(id):
            label, why = Label.QUARANTINED, f"Until {entry.until}: {entry.reason}"
        else:
            label, why = _label(case, evidence, edits)
            if change and case.output and label is Label.ALREADY_FAILING:
                label, why, message = _compare_errors(case, evidence, change) or (label, why, message)
            why += f" Its quarantine ended on {entry.until}." if entry else ""
        path, line = (case.place.path, case.place.line or 0) if case.place else ("", 0)
        since = evidence.since.get(id) if label is Label.ALREADY_FAILING or not edits else None
        folder = evidence.head.suite.folder
        yield FailedTest(case.name, label, folder, why.strip(), message, case.trace, path, line, since)


def _label(case: TestCase, evidence: SuiteEvidence, edits: TestEdits | None) -> tuple[Label, str]:
    recurrence, before = evidence.head.recurrence(case.id), evidence.at_base.get(case.id)
    if recurrence is Recurrence.FLAKY:
        if case.id in evidence.known_flakes:
            return Label.KNOWN_FLAKE, "It passed when it ran again, and the branch has shown this flake."
        return Label.FLAKY, "It failed, and then passed on the same files."
    edited = edits is not None and edits.touch(case)
    if edits and not edited and before and explains(before.recurrence, recurrence):
        # One id stands for a whole file that cannot be loaded, and for a parameter known by its position.
        is_vague = len(case.id) == 1 or (case.id[-1].endswith("]") and edits.touch_file_of(case))
        if is_vague and _VARYING.sub("", before.message) != _VARYING.sub("", case.message):
            return Label.BROKEN, "It fails at the merge base too, but with another error."
        return Label.ALREADY_FAILING, "It fails at the merge base too, and this change does not edit it."
    if recurrence is Recurrence.WITH_OTHERS:
        return Label.WITH_OTHERS, "It passed alone, and failed again with the whole suite."
    if edited:
        return Label.BROKEN, "This change adds or edits it."
    if not edits or evidence.base_unknown:
        return Label.FAILING, evidence.base_unknown
    return Label.BROKEN, "It passes at the merge base, or is new."


def _compare_errors(step: TestCase, evidence: SuiteEvidence, change: Change) -> tuple[Label, str, str] | None:
    """The label, reason and message of a step that fails on both sides, unless it only has old errors."""
    before = evidence.at_base[step.id].output
    attempts = [case.output for case in evidence.head.cases if case.output and case.id == step.id]
    if not before or any(each.truncated for each in (before, *attempts)):
        return Label.FAILING, "It fails at the merge base too, and prints too much to compare.", step.message
    if added := new_errors((each.text for each in attempts), before.text, change):
        why = "It fails at the merge base too, but this change adds errors."
        return Label.BROKEN, why, "\n".join(added)[:MAX_MESSAGE]
    return None


def _summary(suite: SuiteCases) -> SuiteSummary:
    failures = suite.failures
    last = {case.id: case.outcome for case in suite.cases if case.id not in failures}
    counts = Counter(last.values())
    return SuiteSummary(
        suite.suite.runner,
        suite.suite.folder,
        counts["passed"],
        len(failures),
        counts["skipped"],
        suite.seconds,
        suite.problem.title if suite.problem else "",
        suite.reused_from,
    )


def _bounded(failures: Sequence[FailedTest]) -> Iterator[FailedTest]:
    yield from failures[:MAX_TRACES]
    for test in failures[MAX_TRACES:MAX_FAILURES]:
        yield replace(test, message=test.message[:200], trace="")
