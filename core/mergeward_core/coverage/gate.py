"""The coverage gate: a change and a measurement in, a verdict out."""

from collections.abc import Set
from dataclasses import replace

from mergeward_core.base.errors import CannotEvaluate, MergewardError, Problem
from mergeward_core.base.outcome import Outcome
from mergeward_core.base.text import encodable
from mergeward_core.coverage.figures import ChangeFigures, with_commit_figures
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.limits import Limits
from mergeward_core.coverage.lost import find_lost
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.coverage.scope import Scope
from mergeward_core.coverage.statuses import Statuses
from mergeward_core.coverage.unknown_branches import unknown_branches
from mergeward_core.coverage.unproven import count_files, with_unproven
from mergeward_core.diff.change import Change
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.project.tree import Tree

_NAMES_IN_A_NOTE = 10


def judge(
    change: Change,
    measurement: Measurement,
    policy: CoveragePolicy,
    *,
    baseline: Coverage | None = None,
    no_baseline: str = "",
    ungated: str = "",
) -> CoverageResult:
    """`baseline` is the merge base's coverage, and `no_baseline` says why there is none.

    `ungated` is a reason to apply no limit.
    """
    result = _unjudged(measurement, policy)
    coverage = measurement.coverage
    if result.problem:
        return result
    try:
        ran = _test_files(measurement)
        base, head = Scope(change.base, policy, ran), Scope(change.head, policy, ran)
        if coverage is None:
            return _without_suite(result, change, base, head)
        statuses = Statuses(change, coverage, base, head, baseline)
        _refuse_ambiguity(change, coverage, head)
        reported = statuses.hidden.as_reported(coverage)
        files = count_files(change, reported, statuses)
        figures = ChangeFigures(change, files, coverage, baseline, (base, head), policy)
        limits = Limits(policy, figures.members, ungated)
        result = replace(
            figures.added_to(result),
            ungated=limits.ungated(files),
            files=files,
            lost=() if baseline is None else find_lost(change, baseline, coverage, files, head, statuses),
            notes=result.notes + _settings_note(statuses.hidden.by_new_settings) + figures.notes(),
        )
        result = with_unproven(result, change, reported, statuses, limits.passes)
        if shortfalls := (*limits.patch_shortfalls(files), *limits.drop_shortfalls(result)):
            return replace(result, outcome=Outcome.FAILED, shortfalls=shortfalls)
        unchecked = list(unknown_branches(change, files, coverage, statuses.hidden, limits))
    except MergewardError as error:
        return replace(_unjudged(measurement, policy), outcome=Outcome.ERROR, problem=error.problem)
    if baseline is None and limits.gates_a_drop(result):
        unchecked.append(Problem("The merge base has no total for max_drop to compare with", no_baseline))
    is_unproven = unchecked or any(file.unproven for file in result.files)
    return replace(
        result, outcome=Outcome.UNPROVEN if is_unproven else Outcome.PASSED, unchecked=tuple(unchecked)
    )


def _without_suite(result: CoverageResult, change: Change, base: Scope, head: Scope) -> CoverageResult:
    """With no tests, all changed source is unproven."""
    nothing = Coverage({})
    statuses = Statuses(change, nothing, base, head, None)
    counted = replace(result, files=count_files(change, nothing, statuses))
    counted = with_unproven(counted, change, nothing, statuses, lambda files: True)
    return replace(counted, outcome=Outcome.UNPROVEN) if counted.unmeasured_languages else result


def judge_branch(head: Tree, measurement: Measurement, policy: CoveragePolicy) -> CoverageResult:
    """A branch has no patch, and its total is never gated: it passes if it was measured."""
    result = _unjudged(measurement, policy)
    if measurement.coverage is None or result.problem:
        return result
    files = {path: lines for path, lines in measurement.coverage.files.items() if path in head.paths}
    try:
        return with_commit_figures(replace(result, outcome=Outcome.PASSED), head, Coverage(files), policy)
    except MergewardError as error:
        return replace(result, outcome=Outcome.ERROR, problem=error.problem)


def _unjudged(measurement: Measurement, policy: CoveragePolicy) -> CoverageResult:
    return CoverageResult(
        Outcome.ERROR if measurement.problem else Outcome.NOTHING,
        policy.threshold,
        branch_threshold=policy.branches,
        max_drop=policy.max_drop,
        notes=measurement.notes,
        problem=measurement.problem,
        plan=measurement.plan,
        timings=measurement.timings,
    )


def _refuse_ambiguity(change: Change, coverage: Coverage, scope: Scope) -> None:
    for file in change.files:
        if file.path and file.path in coverage.ambiguous and scope.counts(file.path):
            raise CannotEvaluate(coverage.ambiguous[file.path])


def _test_files(measurement: Measurement) -> set[str]:
    """A failed case's place is where it failed, which may be in the source."""
    cases = (case for suite in measurement.suites for case in suite.cases)
    return {case.place.path for case in cases if case.place and case.outcome != "failed"}


def _settings_note(paths: Set[str]) -> tuple[str, ...]:
    if not paths:
        return ()
    names = encodable(", ".join(sorted(paths)[:_NAMES_IN_A_NOTE]))
    more = f" and {len(paths) - _NAMES_IN_A_NOTE} more" if len(paths) > _NAMES_IN_A_NOTE else ""
    return (
        f"This change's coverage settings exclude changed lines of {names}{more}. "
        "An exclusion applies only once it is merged, so those lines count as missing.",
    )
