"""Runs failed tests again, at the head and at the merge base, to learn how they fail."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from mergeward_checks.suites.ecosystems.protocol import Selection, SuiteRun, SuiteRunner
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.results.cases import WHOLE_SUITE, Recurrence, TestCase, TestId, failed_cases
from mergeward_core.results.gate import BaseFailure


class Retried(NamedTuple):
    cases: tuple[TestCase, ...]  # of the further attempts
    recurrences: dict[TestId, Recurrence]
    problem: Problem | None  # the suite's, after its last whole run
    whole: SuiteRun | None = None  # the second whole run, if there was one


def retry(runner: SuiteRunner, first: SuiteRun, is_wanted: Callable[[TestId], bool]) -> Retried:
    """Runs the failed tests alone, and then the whole suite unless they all failed again."""
    ids = list(filter(is_wanted, _failed(first)))
    recurrences = dict.fromkeys(ids, Recurrence.ALWAYS)
    if not (ids or runner.may_hide_a_stop) or runner.session.context.is_out_of_time:
        return Retried((), {}, first.problem)
    cases: tuple[TestCase, ...] = ()
    failed_alone: Collection[TestId] = ()
    passed_alone: Collection[TestId] = ()
    if runner.can_select:
        alone = _run(runner, ids, "alone")
        # A runner may also run a test's neighbours, and what they do without the rest means nothing.
        cases = tuple(case for case in alone.cases if case.id in recurrences)
        failed_alone, passed_alone = _failed(alone), _passed(alone)
        if runner.session.context.is_out_of_time:
            return Retried(cases, {}, alone.problem or first.problem)
        if all(id in failed_alone for id in ids):
            return Retried(cases, recurrences, first.problem)
    whole = _run(runner, None, "again")
    failed, passed, passed_first = _failed(whole), _passed(whole), _passed(first)
    for id in ids:
        if id in passed and id not in failed_alone:
            recurrences[id] = Recurrence.FLAKY
        elif id in passed_alone:
            recurrences[id] = Recurrence.WITH_OTHERS
    for id in failed.keys() - recurrences.keys():  # one that did not run the first time has never passed
        if is_wanted(id):
            recurrences[id] = Recurrence.FLAKY if id in passed_first else Recurrence.ALWAYS
    return Retried(cases + whole.cases, recurrences, whole.problem, whole)


def failures_at_base(runner: SuiteRunner, asked: Mapping[TestId, Recurrence]) -> dict[TestId, BaseFailure]:
    """Those of the tests that fail there as they do at the head. Raises CannotEvaluate if it cannot tell.

    It takes a whole run, since a test that fails only when it is alone passes as the project runs it.
    """
    always = [id for id, how in asked.items() if how is Recurrence.ALWAYS and id != WHOLE_SUITE]
    suspects = asked.keys() - always
    if always:
        alone = _run(runner, always, "alone")
        if alone.problem and not alone.cases:
            raise CannotEvaluate(alone.problem)
        suspects |= _failed(alone).keys() & set(always)
        if alone.failure and runner.may_hide_a_stop:  # the next run may reach tests that this one did not
            suspects |= set(always) - _passed(alone)
    if not suspects:
        return {}
    whole = _run(runner, None, "again")
    if whole.problem and not whole.cases:
        raise CannotEvaluate(whole.problem)
    crash = {WHOLE_SUITE: BaseFailure(Recurrence.ALWAYS, whole.problem.title)} if whole.problem else {}
    return crash | {
        id: BaseFailure(asked[id], case.message, case.output)
        for id, case in _failed(whole).items()
        if id in suspects
    }


def _run(runner: SuiteRunner, ids: list[TestId] | None, how: str) -> SuiteRun:
    with runner.session.timed(f"run failed tests {how}" if ids else f"run all tests {how}"):
        return runner.test(Selection(ids if runner.can_select else None))


def _failed(run: SuiteRun) -> dict[TestId, TestCase]:
    """With any that the exit code shows to have failed, though a namesake passed after it."""
    named = set(run.failure.failed_tests if run.failure else ())
    also = (case for case in run.cases if case.outcome == "failed" and case.name in named)
    return {case.id: case for case in (*failed_cases(run.cases), *also)}


def _passed(run: SuiteRun) -> set[TestId]:
    """With their files and groups, which are cases only when they fail."""
    ids = (case.id for case in run.cases if case.outcome == "passed")
    return {id[:length] for id in ids for length in range(1, len(id) + 1)} - _failed(run).keys()
