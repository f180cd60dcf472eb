"""Gathers the evidence for whose fault each failed test is, from any source of reports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from mergeward_checks.gates.inputs import Inputs, Measured
from mergeward_core.base.errors import Problem
from mergeward_core.base.outcome import Outcome
from mergeward_core.render.wording import count
from mergeward_core.results.cases import TESTS_FAILED, WHOLE_SUITE, Recurrence, SuiteCases, TestId
from mergeward_core.results.edits import TestEdits
from mergeward_core.results.gate import BaseFailure, SuiteEvidence, ask_base_about, judge, may_be_excused
from mergeward_core.results.plan import SuiteKey, Timing
from mergeward_core.results.quarantine import Quarantine
from mergeward_core.results.result import NOT_MEASURED, TestsResult

Questions = Mapping[SuiteKey, Mapping[TestId, Recurrence]]  # the failed tests, and how they fail at the head


class BaseAnswers(NamedTuple):
    failures: Mapping[SuiteKey, Mapping[TestId, BaseFailure]] = {}
    unknown: Mapping[SuiteKey, str] = {}  # why a suite gave no answer
    timings: tuple[Timing, ...] = ()
    notes: tuple[str, ...] = ()


def quarantine_of(inputs: Inputs) -> Quarantine:
    return Quarantine(inputs.policy.tests.quarantine, datetime.now(UTC).date())


def with_tests(
    measured: Measured,
    inputs: Inputs,
    ask_base: Callable[[Questions], BaseAnswers],
    notes: Sequence[str] = (),
) -> Measured:
    """Adds the tests gate's result, and takes the coverage away where that result blocks."""
    measurement, quarantine = measured.measurement, quarantine_of(inputs)
    change = measured.merge.change if measured.merge else inputs.change
    answers = BaseAnswers()
    if change:
        edits = TestEdits(change)
        asked = {each.suite.key: ask_base_about(each, edits, quarantine) for each in measurement.suites}
        projects = {each.suite.folder for each in measurement.suites}
        for each in measurement.suites:
            if may_be_excused(each, change, projects):
                asked[each.suite.key][WHOLE_SUITE] = Recurrence.ALWAYS
        if questions := {key: tests for key, tests in asked.items() if tests}:
            answers = ask_base(questions)
    evidence = [_evidence(each, answers, inputs) for each in measurement.suites]
    if measurement.tests_problem or any(each.problem or each.failures for each in measurement.suites):
        notes = (*notes, *measurement.notes)  # such as an empty submodule, which may be the cause
    result = judge(
        evidence, change, quarantine, problem=measurement.tests_problem, notes=(*notes, *answers.notes)
    )
    measurement = replace(measurement, timings=measurement.timings + answers.timings)
    if result.outcome.blocks:
        problem = _why_not_measured(result, measurement.suites) or measurement.problem
        measurement = replace(measurement, coverage=None, problem=problem)
    return measured._replace(measurement=measurement, tests=result)


def _evidence(suite: SuiteCases, answers: BaseAnswers, inputs: Inputs) -> SuiteEvidence:
    key = suite.suite.key
    evidence = SuiteEvidence(suite, answers.failures.get(key, {}), answers.unknown.get(key, ""))
    if not (inputs.history and (ids := list(suite.failures))):
        return evidence
    return replace(
        evidence,
        known_flakes=set(inputs.history.flaky(suite.suite, ids)),
        since=inputs.history.first_failures(suite.suite, ids),
    )


def _why_not_measured(result: TestsResult, suites: Sequence[SuiteCases]) -> Problem | None:
    """A cause such as a time-out or a failed install is coverage's own too, and keeps its title."""
    if result.problems and result.problems[0].title != TESTS_FAILED:
        return result.problems[0]
    names = tuple(test.name for test in result.failures if test.label.outcome is Outcome.FAILED)
    failed = sum(number for label, number in result.counts if label.outcome is Outcome.FAILED)
    what = f"{count(failed, 'test')} failed" if failed else "The test command failed"
    detail = f"{what}, so coverage was not measured. The tests gate has the details."
    source = next((each.failure for each in suites if each.failure), None) if failed else result.problems[0]
    command, output = (source.command, source.output) if source else ("", "")
    return Problem(NOT_MEASURED, detail, command, output, names)
