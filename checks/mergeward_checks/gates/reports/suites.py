"""Test results and coverage from running the test suites, or from an earlier run of the same ones."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from mergeward_checks.gates.cache import CacheKey, CacheWrite, cached_coverage
from mergeward_checks.gates.inputs import Inputs, Measured
from mergeward_checks.gates.records import Records
from mergeward_checks.gates.reports.attribution import BaseAnswers, Questions, quarantine_of, with_tests
from mergeward_checks.gates.reports.parts import run_part
from mergeward_checks.gates.reports.reusing import ReusingRun
from mergeward_checks.gates.reports.side_by_side import SideBySide
from mergeward_checks.gates.reports.stopped_files import FilesAtBase, with_stopped_files
from mergeward_checks.gates.reports.stored_tests import dump_tests, stored_tests, tests_key
from mergeward_checks.suites import make_plan
from mergeward_checks.suites.at_base import list_at_base, run_at_base
from mergeward_checks.suites.measuring import RunOptions, log_plan
from mergeward_checks.suites.needs import with_needs
from mergeward_checks.suites.sonar import Sonar
from mergeward_checks.workspace.observing import Observer
from mergeward_checks.workspace.protocol import Workspace
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.findings.result import QualityResult
from mergeward_core.project.layout import Layout
from mergeward_core.project.tree import Tree
from mergeward_core.results.cases import SuiteCases
from mergeward_core.results.gate import explains
from mergeward_core.results.parts import Part
from mergeward_core.results.plan import Plan, SuiteKey, time_spent


def plan_suites(inputs: Inputs) -> Plan:
    change = inputs.change
    return _plan(inputs, inputs.head, change.base if change else None)


def _plan(inputs: Inputs, tree: Tree, base: Tree | None) -> Plan:
    return with_needs(make_plan(tree, base, inputs.policy.coverage), Layout(tree), inputs.policy.tests)


@dataclass(frozen=True)
class SuiteReports:
    workspace: Workspace
    variable_digests: Sequence[tuple[str, str]] = ()  # of the operator's variables, which tests can read
    strip_prefixes: Sequence[str] = ()
    reason: str = ""  # shown in place of how each suite was found
    sonar: Sonar | None = None

    uploads = ()
    may_hold_findings = False
    may_hold_tests = True

    def measure(self, inputs: Inputs) -> Measured:
        measured, notes = self._measure_head(inputs)
        if not inputs.policy.tests_enabled:
            return measured
        checked = with_stopped_files(measured.measurement, inputs.change, partial(self._ran_at_base, inputs))
        measured = measured._replace(measurement=checked)
        return with_tests(measured, inputs, partial(self._ask_base, inputs, measured.measurement), notes)

    def _measure_head(self, inputs: Inputs) -> tuple[Measured, tuple[str, ...]]:
        """With notes for the tests gate."""
        try:
            plan = plan_suites(inputs)
        except CannotEvaluate as error:
            return Measured(Measurement(problem=error.problem, tests_problem=error.problem)), ()
        if self.reason:
            plan = replace(plan, suites=tuple(replace(suite, reason=self.reason) for suite in plan.suites))
        key = self._key(plan, inputs)
        records = Records.of(inputs, self.workspace) if plan.suites else None
        # A scan needs the build itself.
        may_reuse = inputs.policy.tests.reuse and not (inputs.rerun or self.sonar)
        found = _reused(inputs, plan, key) if may_reuse else None
        if found and not (records and any(records.read_other_history(suite.key) for suite in plan.suites)):
            run_id, measurement = found
            why = f"reused from run {run_id}, which tested the same tree in the same way."
            self.workspace.log(note := f"Coverage was {why}")
            return Measured(replace(measurement, notes=(note,))), (f"The results were {why}",)
        options = self.options(inputs)
        writes: list[CacheWrite] = []
        notes: list[str] = []
        jobs = SideBySide(inputs, plan, self.workspace, options)
        if not jobs.is_joining:
            log_plan(plan, self.workspace)
        if records:
            run = ReusingRun(inputs, plan, self.workspace, records, options, jobs)
            measurement, writes, notes = run.measure(), records.writes, run.notes
        else:
            results = jobs.run([suite.key for suite in plan.suites], Observer())
            measurement = results.measurement(plan, failures_are_judged=bool(options.retries))
        if inputs.cache and plan.suites:
            content = None if measurement.tests_problem else dump_tests(measurement.suites)
            writes.append(CacheWrite(tests_key(inputs.git.tree_id(inputs.head_sha), key), content))
        return Measured(measurement, key, cache_writes=(*writes, *jobs.writes)), (*notes, *jobs.notes)

    def options(self, inputs: Inputs) -> RunOptions:
        quarantine = quarantine_of(inputs)
        return RunOptions(
            sonar=self.sonar,
            strip_prefixes=self.strip_prefixes,
            retries=(lambda id: not quarantine.holds(id)) if inputs.policy.tests_enabled else None,
            install_afresh=inputs.rerun,
            on_failures=inputs.on_failures,
        )

    def _ask_base(self, inputs: Inputs, head: Measurement, questions: Questions) -> BaseAnswers:
        """Only stored failures are trusted: a test that passed can start to fail on an unchanged tree."""
        assert inputs.change
        base = inputs.change.base
        try:
            plan = _plan(inputs, base, None)
        except CannotEvaluate as error:
            return BaseAnswers(unknown=dict.fromkeys(questions, _no_answer(error.problem)))
        key = tests_key(inputs.git.tree_id(base.sha), self._key(plan, inputs))
        stored = None if inputs.rerun else stored_tests(inputs.cache, key)
        known = {
            suite: {
                id: failure
                for id, failure in stored.suites[suite].failures.items()
                if id in tests and explains(failure.recurrence, tests[id])
            }
            if stored and suite in stored.suites
            else {}
            for suite, tests in questions.items()
        }
        notes = (
            [f"The merge base's failures are from run {stored.run_id}."]
            if stored and any(known.values())
            else []
        )
        rest = {
            suite: {id: recurrence for id, recurrence in tests.items() if id not in known[suite]}
            for suite, tests in questions.items()
            if len(tests) > len(known[suite])
        }
        spent = time_spent(head.timings)
        answers, timings = run_at_base(plan, self.workspace, base, inputs.policy.coverage, rest, spent)
        unknown = {}
        for suite, answer in answers.items():
            if isinstance(answer, Problem):
                unknown[suite] = _no_answer(answer)
            else:
                known[suite] |= answer
        return BaseAnswers(known, unknown, timings, tuple(notes))

    def _ran_at_base(
        self, inputs: Inputs, suites: Collection[SuiteKey], in_doubt: Collection[SuiteKey], spent: float
    ) -> FilesAtBase:
        """Stored results answer for all of `suites`. The base itself is asked only about those in doubt."""
        assert inputs.change
        base = inputs.change.base
        try:
            plan = _plan(inputs, base, None)
        except CannotEvaluate:
            return FilesAtBase({})
        stored = stored_tests(inputs.cache, tests_key(inputs.git.tree_id(base.sha), self._key(plan, inputs)))
        known = {key: stored.suites[key].files.ran for key in suites if stored and key in stored.suites}
        rest = [key for key in in_doubt if key not in known]
        listed, timings = list_at_base(plan, self.workspace, base, inputs.policy.coverage, rest, spent)
        return FilesAtBase({**known, **listed}, timings)

    def _key(self, plan: Plan, inputs: Inputs) -> str:
        """The tests gate lets coverage be stored where tests failed, which must not pass without it."""
        parts = (plan.key, sorted(self.variable_digests), *["tests"] * inputs.policy.tests_enabled)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def findings(self, inputs: Inputs, lint: Callable[[], QualityResult | None]) -> QualityResult | None:
        return lint()


def evaluate_part(part: Part, inputs: Inputs) -> bytes:
    """Its output, for `Parts.done`."""
    reports = inputs.reports
    assert isinstance(reports, SuiteReports)
    return run_part(part, inputs, plan_suites(inputs), reports.workspace, reports.options(inputs)).dumps()


def _reused(inputs: Inputs, plan: Plan, key: str) -> tuple[int, Measurement] | None:
    """The run that tested the same tree, and what it found. A failure is judged anew each time."""
    tree_id, policy = inputs.git.tree_id(inputs.head_sha), inputs.policy
    run_id, coverage = cached_coverage(inputs.cache, CacheKey(tree_id, key)) or (0, None)
    stored = stored_tests(inputs.cache, tests_key(tree_id, key))
    if not policy.tests_enabled:  # the coverage gate still needs the cases, to know which files are tests
        known = ((suite, stored.suites.get(suite.key) if stored else None) for suite in plan.suites)
        ran = tuple(SuiteCases(suite, each.cases) for suite, each in known if each and each.cases)
        return (run_id, Measurement(coverage, plan=plan, suites=ran)) if coverage else None
    if not stored or (policy.coverage.enabled and not coverage):
        return None
    suites = []
    for suite in plan.suites:
        found = stored.suites.get(suite.key)
        if not found or found.cases is None:
            return None
        suites.append(SuiteCases(suite, found.cases, seconds=found.seconds, files=found.files))
    return stored.run_id, Measurement(coverage, plan=plan, suites=tuple(suites))


def _no_answer(problem: Problem) -> str:
    return f"It could not be tried at the merge base: {problem.title}."
