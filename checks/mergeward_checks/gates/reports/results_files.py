"""Test cases from JUnit or TRX files that were uploaded or given. Nothing can be run again."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from mergeward_checks.gates.inputs import Inputs, Measured
from mergeward_checks.gates.reports.attribution import BaseAnswers, Questions, with_tests
from mergeward_core.base.errors import Problem
from mergeward_core.coverage.reports import Report
from mergeward_core.coverage.scope import Scope
from mergeward_core.project.tree import Tree
from mergeward_core.results.cases import STOPPED_EARLY, TESTS_FAILED, SuiteCases, failed_cases
from mergeward_core.results.gate import BaseFailure
from mergeward_core.results.junit import read_junit
from mergeward_core.results.places import Locator
from mergeward_core.results.plan import Suite
from mergeward_core.results.recording import CaseRecorder
from mergeward_core.results.unreported import DefinedTest, describe, unreported


def read_results(name: str, files: Iterable[Report], tree: Tree, root: str) -> SuiteCases:
    """The files of one upload are one suite. `root` is the checkout's path as the tests saw it."""
    recorder = CaseRecorder(Locator(tree, "", root or "/\0"), lambda text: text)
    problem = None
    for file in files:
        with file.open() as stream:
            cases = read_junit(stream)
        if cases is None:
            problem = Problem(
                "Unreadable test results", f"{file.name} is cut off, or is not JUnit XML or TRX."
            )
        recorder.record(cases or ())
    if not (problem or recorder.cases):
        problem = Problem("No tests ran", f"The test results of {name} list no test.")
    seconds = sum(case.seconds for case in recorder.cases)
    return SuiteCases(
        Suite(f"results {name}", "", name, "its results"), tuple(recorder.cases), problem, seconds
    )


def with_results(
    measured: Measured,
    inputs: Inputs,
    suites: Sequence[SuiteCases],
    at_base: Sequence[SuiteCases],
    unknown: str,
    never_run: Callable[[], set[DefinedTest]] = set,
) -> Measured:
    """`unknown` says why a suite has no results at the base. A passing run lacks `never_run` too."""
    measurement = replace(measured.measurement, suites=tuple(suites))
    if not inputs.policy.tests_enabled:
        if failed := tuple(case.name for each in suites for case in failed_cases(each.cases)):
            problem = Problem(
                TESTS_FAILED, "Coverage is measured only when the tests pass.", failed_tests=failed
            )
            measurement = replace(measurement, coverage=None, problem=problem)
        return measured._replace(measurement=measurement)

    def ask_base(questions: Questions) -> BaseAnswers:
        failures = {
            each.suite.key: {
                id: BaseFailure(each.recurrence(id), case.message) for id, case in each.failures.items()
            }
            for each in at_base
        }
        return BaseAnswers(failures, dict.fromkeys(questions.keys() - failures.keys(), unknown))

    tree = measured.merge.change.head if measured.merge else inputs.head
    measurement = replace(measurement, suites=_with_stop(measurement.suites, tree, inputs, never_run))
    return with_tests(measured._replace(measurement=measurement), inputs, ask_base)


def _with_stop(
    suites: tuple[SuiteCases, ...], tree: Tree, inputs: Inputs, never_run: Callable[[], set[DefinedTest]]
) -> tuple[SuiteCases, ...]:
    """A workflow skips its later steps after a failed one, and their tests are then in no results."""
    if not (first := next((each for each in suites if failed_cases(each.cases)), None)):
        return suites
    is_excluded = Scope(tree, inputs.policy.coverage).excluded_by
    suspects = unreported(tree, (case for each in suites for case in each.cases)).suspects
    missing = {test for test in suspects if not is_excluded(test.path)}
    if not (missing and (missing := missing - never_run())):
        return suites
    detail = (
        f"{describe(missing)} They may hide other failures. Let every test step run after a failure, with no "
        "fail-fast flag. List tests that the workflow never runs in `coverage.exclude`."
    )
    stopped = replace(first, problem=first.problem or Problem(STOPPED_EARLY, detail))
    return tuple(stopped if each is first else each for each in suites)
