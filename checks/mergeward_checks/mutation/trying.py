"""Tries the mutants of one suite.

1. Tripwires on all their lines show which tests run them.
2. Each mutant meets those tests in one or two batches, each of which has first passed unmutated.
3. What they miss meets the whole suite.
4. A survivor's own tripwire proves that the tests see the edit, and names them.
5. Its probes may show that it is probably equivalent to the original.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from mergeward_checks.mutation.bench import Batch, Bench, OutOfTime, TimedRun
from mergeward_checks.suites.ecosystems.steps import EVERY_STEP, without_steps
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.mutation.mutant import Edit, Mutant, marker
from mergeward_core.mutation.result import Fate
from mergeward_core.project.languages import language_for
from mergeward_core.project.languages.operators import Operators
from mergeward_core.results.cases import STOPPED_EARLY, TESTS_FAILED, TestCase, TestId, failed_cases

_HANG_FACTOR, _HANG_MARGIN = 3, 5.0  # times the unmutated run, plus seconds
_WHOLE_FACTOR = 2
_QUICK_TESTS = 3.0  # seconds
_FIRST_BATCH, _MAX_NAMED = 10, 150  # tests; more than that are selected by their files
_CONTROL_FAILED = "The tests do not pass without a mutant"


class Finding(NamedTuple):
    fate: Fate
    why: str = ""
    tests: Sequence[TestCase] = ()  # the one that caught it, or those that run a survivor's line


_NOT_COMPILED = Finding("not_tried", "It does not compile.")
_EQUIVALENT = Finding(
    "equivalent", "The tests check this condition, and pass in a case where the fault changes it."
)


@dataclass(frozen=True)
class Baseline:
    """What the verdict's run showed of the suite."""

    seconds: float
    has_cases: bool  # false where the runner only exits with a code
    unreliable: Callable[[Sequence[TestCase]], Collection[TestId]]  # those that are flaky or fail anyway


class SuiteTrials:
    def __init__(self, bench: Bench, baseline: Baseline, mutants: Sequence[Mutant]) -> None:
        self._bench, self._baseline, self._mutants = bench, baseline, mutants
        self._whole_seconds, self._start_seconds = baseline.seconds, 0.0
        self._covering: list[TestCase] = []  # empty where they are not known
        self._is_partial = False  # a tripwire ended the test program, so the tests after it are unknown
        self._selection: Batch = None  # of them all
        self._seconds: dict[TestId, float] = {}  # of each, up to its tripwire until a control has run it
        self._at_start: set[Mutant] = set()  # their lines run before any test, as in a decorator
        self._controls: dict[Batch, TimedRun] = {}
        self._passed_whole: set[Mutant] = set()
        self._may_stop = True

    def findings(self) -> Iterator[tuple[Mutant, Finding]]:
        """A mutant's last one counts. Raises OutOfTime, or CannotEvaluate where the control fails."""
        located = self._locate()
        waiting = sorted(self._mutants, key=self._at_start.__contains__)
        while waiting:
            missed: list[Mutant] = []
            # Enough time is kept to confirm those that were missed.
            with suppress(OutOfTime):
                while waiting and not (missed and self._lacks_time_for(1)):
                    mutant = waiting.pop(0)
                    if finding := self._first_tests(mutant):
                        yield mutant, finding
                        continue
                    yield mutant, Finding("unconfirmed")
                    if mutant in self._passed_whole:
                        yield from self._confirmed([mutant], located)
                    else:
                        missed.append(mutant)
            # A test that runs one of their lines has met that mutant alone, so none can hide another here.
            if len(missed) > 1 and self._lacks_time_for(len(missed)):
                self._whole_suite(missed)
            yield from self._confirmed(missed, located)

    def _confirmed(self, missed: Sequence[Mutant], located: TimedRun) -> Iterator[tuple[Mutant, Finding]]:
        survivors = []
        for mutant in missed:
            finding = self._whole_suite([mutant]) or self._survivor(mutant, located)
            yield mutant, finding
            survivors += [mutant] * (finding.fate == "survived")
        yield from ((mutant, _EQUIVALENT) for mutant in survivors if self._seems_equivalent(mutant))

    def _seems_equivalent(self, mutant: Mutant) -> bool:
        """Only a failed test counts, since a negated condition may hang tests that check nothing."""
        if not mutant.probes or mutant in self._at_start:
            return False
        findings = (self._first_tests(replace(mutant, edit=edit)) for edit in mutant.probes)
        return all(finding and finding.tests for finding in findings)

    def _lacks_time_for(self, whole_runs: int) -> bool:
        return self._bench.budget.left < 1.5 * whole_runs * self._whole_seconds

    def _locate(self) -> TimedRun:
        bench, wired = self._bench, list(self._mutants)
        limit = min(self._whole_limit, bench.budget.seconds / 2)  # a tripwire can make a test hang
        while True:
            located = bench.run(_by_path((each.path, each.tripwire) for each in wired), None, limit)
            # A tripwire that stops the runner from starting hides the others.
            stopping = {each for each in wired if self._stops_loading(located, each)}
            self._at_start |= stopping
            wired = [each for each in wired if each not in stopping]
            if not (stopping and wired):
                break
        if not located.timed_out:
            self._whole_seconds = max(self._whole_seconds, located.seconds)
        self._start_seconds = max(0, located.seconds - sum(case.seconds for case in located.run.cases))
        if bench.runner.can_select and not located.timed_out:
            self._covering = self._failures(located)
            self._is_partial = bool(located.run.problem and located.run.problem.title == STOPPED_EARLY)
            self._seconds = {case.id: case.seconds for case in self._covering}
            selection = set(self._selecting(self._covering) or ())
            selected = sum(case.id in selection or case.id[:1] in selection for case in located.run.cases)
            # Selecting most of the tests saves less than a survivor's second run costs.
            if selection and (self._is_partial or 2 * selected < len(located.run.cases)):
                self._selection = self._selecting(self._covering)
        return located

    def _stops_loading(self, located: TimedRun, mutant: Mutant) -> bool:
        has_no_tests = self._baseline.has_cases and not located.run.cases
        is_reached = marker(mutant.path, mutant.line) in _output(located)
        return has_no_tests and is_reached and not (located.timed_out or _does_not_compile(located, mutant))

    def _first_tests(self, mutant: Mutant) -> Finding | None:
        """None where no test that runs the line fails."""
        selection = None if mutant in self._at_start else self._selection
        fastest = self._fastest(mutant)
        has_control = bool(fastest and self._passes_unmutated(fastest))
        if has_control and (finding := self._selected(mutant, fastest)):
            return finding
        if selection and self._passes_unmutated(selection):
            return self._selected(mutant, selection)
        if not has_control:
            self._require_whole_control()
        return self._whole_suite([mutant])

    def _fastest(self, mutant: Mutant) -> Batch:
        """Those that met its own tripwire come first. None where they are not worth another start."""
        is_quick = sum(self._seconds[case.id] for case in self._covering) <= _QUICK_TESTS
        if is_quick or len(self._covering) <= _FIRST_BATCH or self._is_partial or mutant in self._at_start:
            return None
        ordered = sorted(self._covering, key=lambda case: (not _met(case, mutant), self._seconds[case.id]))
        return self._selecting(ordered[:_FIRST_BATCH])

    def _selected(self, mutant: Mutant, batch: Batch) -> Finding | None:
        limit = _HANG_MARGIN + _HANG_FACTOR * self._controls[batch].seconds + self._start_seconds
        return self._judged(self._run([mutant], batch, limit), mutant)

    def _run(self, mutants: Sequence[Mutant], batch: Batch, limit: float) -> TimedRun:
        """Up to the first failure. Once that was a failure which catches nothing, every test runs."""
        edits = _by_path((each.path, [each.edit]) for each in mutants)
        timed = self._bench.run(edits, batch, limit, stops_at_failure=self._may_stop)
        if self._may_stop and failed_cases(timed.run.cases) and not self._failures(timed):
            self._may_stop = False
            return self._run(mutants, batch, limit)
        return timed

    def _selecting(self, cases: Sequence[TestCase]) -> Batch:
        by_file = self._is_partial or len(cases) > _MAX_NAMED
        return tuple(sorted({case.id[:1] if by_file else case.id for case in cases}))

    def _whole_suite(self, mutants: Sequence[Mutant]) -> Finding | None:
        """None where it passes. Only a failure needs the control, and that is costly."""
        if self._passed_whole.issuperset(mutants):
            return None
        run = self._run(mutants, None, self._whole_limit)
        if not (finding := self._judged(run, mutants[0])):
            self._whole_seconds = run.seconds
            self._passed_whole.update(mutants)
        elif finding.fate == "caught":
            self._require_whole_control()
            if run.timed_out and run.seconds < _WHOLE_FACTOR * self._whole_seconds:
                return self._whole_suite(mutants)  # the suite is slower than it was, and did not hang
        return finding

    def _survivor(self, mutant: Mutant, located: TimedRun) -> Finding:
        """Where the tripwire changes nothing, the tests may not see the fault either."""
        if self._fails_type_check(mutant):
            return _NOT_COMPILED
        if mutant in self._at_start:
            return Finding("survived")
        run = located
        if len(self._mutants) > 1:
            # A test stops at the first tripwire that it meets, so these may not be all.
            known = [case for case in self._failures(located) if _met(case, mutant)]
            if known and (len(known) == len(self._covering) or self._lacks_time_for(len(self._mutants))):
                return Finding("survived", tests=known)
            batch = self._selection if self._selection and self._passes_unmutated(self._selection) else None
            run = self._bench.run({mutant.path: mutant.tripwire}, batch, self._whole_limit)
        if (seen := self._judged(run, mutant)) and seen.fate == "caught":
            return Finding("survived", tests=self._failures(run))
        return Finding(
            "not_tried", "No test fails even where this code raises an error, so they may not run it."
        )

    def _fails_type_check(self, mutant: Mutant) -> bool:
        """The test script's other steps are slow and catch nothing, so only a survivor meets them."""
        if not (_operators(mutant).has_type_checker and self._bench.runner.can_select):
            return False
        checked = self._bench.run({mutant.path: [mutant.edit]}, (EVERY_STEP,), self._whole_limit)
        return _does_not_compile(checked, mutant)

    def _judged(self, timed: TimedRun, mutant: Mutant) -> Finding | None:
        """None where the tests passed."""
        if timed.timed_out:
            return Finding("caught", "The tests hang.")
        failures, problem = self._failures(timed), timed.run.problem
        # An id of one part is a file or package that could not be loaded.
        tests = [case for case in failures if len(case.id) > 1]
        if not tests and _does_not_compile(timed, mutant):
            return _NOT_COMPILED
        if failures:
            return Finding("caught", tests=(tests or failures)[:1])
        if problem and problem.title == TESTS_FAILED and not self._baseline.has_cases:
            return Finding("caught", "The tests fail.")
        return (
            Finding("not_tried", f"The run broke off with no failed test: {problem.title}.")
            if problem
            else None
        )

    def _passes_unmutated(self, batch: Batch) -> bool:
        if batch not in self._controls:
            bench = self._bench
            control = bench.run({}, batch, 2 * self._whole_limit)
            if self._failed_at_all(control) and bench.runner.session.context.builds and not bench.rebuilds:
                bench.rebuilds = True  # the tests may load what a build made of the tripwires
                control = bench.run({}, batch, 2 * self._whole_limit)
            self._controls[batch] = control
            self._seconds |= {case.id: case.seconds for case in control.run.cases}
        return not self._failed_at_all(self._controls[batch])

    def _require_whole_control(self) -> None:
        passes, control = self._passes_unmutated(None), self._controls[None]
        if not passes:
            cause = control.run.problem or control.run.failure or Problem("")
            detail = (
                "They passed for the verdict and not here, so a failure would say nothing about a mutant."
            )
            names = tuple(case.name for case in self._failures(control))
            raise CannotEvaluate(Problem(_CONTROL_FAILED, detail, cause.command, cause.output, names))
        self._whole_seconds = control.seconds

    def _failed_at_all(self, timed: TimedRun) -> bool:
        return bool(timed.run.problem or self._failures(timed))

    def _failures(self, timed: TimedRun) -> list[TestCase]:
        """A linter among the project's steps is no test."""
        failed = [case for case in failed_cases(timed.run.cases) if without_steps([case.id])]
        excused = self._baseline.unreliable(failed) if failed else ()
        return [case for case in failed if case.id not in excused]

    @property
    def _whole_limit(self) -> float:
        return 2 * _HANG_MARGIN + _WHOLE_FACTOR * max(self._whole_seconds, self._baseline.seconds)


def _by_path(edits: Iterable[tuple[str, Sequence[Edit]]]) -> dict[str, list[Edit]]:
    found: dict[str, list[Edit]] = defaultdict(list)
    for path, some in edits:
        found[path] += some
    return found


def _met(case: TestCase, mutant: Mutant) -> bool:
    return marker(mutant.path, mutant.line) in case.message


def _output(timed: TimedRun) -> str:
    problems = filter(None, (timed.run.problem, timed.run.failure))
    return "\n".join([*(each.output for each in problems), *(case.trace for case in timed.run.cases)])


def _does_not_compile(timed: TimedRun, mutant: Mutant) -> bool:
    return bool(re.search(_operators(mutant).compile_error, _output(timed)))


def _operators(mutant: Mutant) -> Operators:
    language = language_for(mutant.path)
    operators = language.operators if language else None
    assert operators, "they made the mutant"
    return operators
