"""Mutation of the changed, covered lines. It follows the verdict, and is not one of its gates."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from mergeward_checks.gates.inputs import Inputs
from mergeward_checks.gates.reports.attribution import quarantine_of
from mergeward_checks.gates.reports.suites import SuiteReports, plan_suites
from mergeward_checks.mutation.bench import Bench, Budget, OutOfTime
from mergeward_checks.mutation.trying import Baseline, Finding, SuiteTrials
from mergeward_checks.suites.ecosystems import ECOSYSTEMS
from mergeward_checks.suites.ecosystems.session import SuiteContext
from mergeward_checks.suites.measuring import install_suites
from mergeward_checks.workspace.protocol import Workspace
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.mutation.choosing import choose
from mergeward_core.mutation.keeping import Keeping
from mergeward_core.mutation.mutant import Mutant
from mergeward_core.mutation.result import MutationResult, Trial, may_mutate
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import inside
from mergeward_core.results.cases import TestCase, TestId
from mergeward_core.results.plan import Suite
from mergeward_core.results.result import TestsResult

BUDGET_FACTOR, MIN_BUDGET = 3, 60.0  # times the suites' time, and seconds
_NAMED_TESTS = 5
_NO_TIME = "The time ran out."


@dataclass(frozen=True)
class Earlier:
    """Trials that need not be repeated."""

    trials: tuple[Trial, ...] = ()
    seconds: float = 0  # of the budget, where they are this commit's own and it was interrupted


def mutate(
    inputs: Inputs,
    coverage: CoverageResult,
    tests: TestsResult,
    earlier: Earlier,
    on_progress: Callable[[MutationResult], None],
) -> MutationResult | None:
    """None where there is nothing to mutate. `on_progress` is called at the start and after each trial."""
    if not (may_mutate(coverage, tests) and inputs.change and isinstance(inputs.reports, SuiteReports)):
        return None
    mutation = _Mutation(inputs, coverage, tests, earlier, on_progress)
    return mutation.run(inputs.reports.workspace) if mutation.trials else None


class _Mutation:
    def __init__(
        self,
        inputs: Inputs,
        coverage: CoverageResult,
        tests: TestsResult,
        earlier: Earlier,
        on_progress: Callable[[MutationResult], None],
    ) -> None:
        assert inputs.change
        self._inputs, self._tests, self._on_progress = inputs, tests, on_progress
        self._choice = choice = choose(inputs.change, coverage.files)
        self._keeping = Keeping(inputs.head, choice, earlier.trials)
        self._budget = Budget(max(MIN_BUDGET, BUDGET_FACTOR * tests.seconds), earlier.seconds)
        self.trials = {each: self._keeping.kept(each) or choice.trial(each) for each in choice.mutants}

    def run(self, workspace: Workspace) -> MutationResult:
        problem = None
        if waiting := [mutant for mutant, trial in self.trials.items() if not trial.is_decided]:
            self._on_progress(self._result())
            try:
                self._try_all(workspace, waiting)
            except CannotEvaluate as error:
                problem = error.problem
        why = f"{problem.title}." if problem else _NO_TIME
        for mutant, trial in self.trials.items():
            if not (trial.is_decided or trial.why):
                self.trials[mutant] = replace(trial, why=why)
        return replace(self._result(), problem=problem)

    def _result(self) -> MutationResult:
        budget = self._budget
        return MutationResult(
            tuple(self.trials.values()), self._choice.possible, budget.spent, budget.seconds
        )

    def _try_all(self, workspace: Workspace, mutants: Sequence[Mutant]) -> None:
        inputs, policy = self._inputs, self._inputs.policy.coverage
        suites = plan_suites(inputs).suites
        by_suite = defaultdict(list)
        for mutant in mutants:
            if suite := self._suite_of(mutant.path, suites):
                by_suite[suite].append(mutant)
            else:
                self._record(mutant, Finding("not_tried", "No suite has this file as its own."))
        for suite, own in by_suite.items():
            if self._budget.left <= 0:
                return
            with workspace.open(inputs.head_sha) as workdir:
                context = SuiteContext(
                    workdir, Layout(inputs.head), policy.timeout, suites, bool(policy.setup)
                )
                context.for_mutants = True
                [planned] = install_suites(context, policy, [suite.key])
                if planned.problem:
                    raise CannotEvaluate(planned.problem)
                code = {each.path: self._choice.code[each.path] for each in own}
                trials = SuiteTrials(Bench(planned.runner, code, self._budget), self._baseline(suite), own)
                try:
                    for mutant, finding in trials.findings():
                        workspace.log(f"{mutant.path}:{mutant.line}, where {mutant.fault}: {finding.fate}")
                        self._record(mutant, finding)
                except OutOfTime:
                    return

    @staticmethod
    def _suite_of(path: str, suites: Sequence[Suite]) -> Suite | None:
        """The innermost of its language."""
        own = (
            suite
            for suite in suites
            if inside(path, suite.folder)
            and (suite.ecosystem not in ECOSYSTEMS or path.endswith(ECOSYSTEMS[suite.ecosystem].extensions))
        )
        return max(own, key=lambda suite: len(suite.folder), default=None)

    def _baseline(self, suite: Suite) -> Baseline:
        own = [
            each for each in self._tests.suites if (each.runner, each.folder) == (suite.runner, suite.folder)
        ]
        seconds = sum(each.seconds for each in own or self._tests.suites)
        return Baseline(seconds, any(each.passed for each in own), partial(self._unreliable, suite))

    def _unreliable(self, suite: Suite, cases: Sequence[TestCase]) -> Collection[TestId]:
        history, quarantine = self._inputs.history, quarantine_of(self._inputs)
        failed = {test.name for test in self._tests.failures}
        flaky = history.flaky(suite, [case.id for case in cases]) if history else ()
        return {*flaky, *(case.id for case in cases if case.name in failed or quarantine.holds(case.id))}

    def _record(self, mutant: Mutant, finding: Finding) -> None:
        trial = replace(self.trials[mutant], fate=finding.fate, why=finding.why)
        if finding.fate == "survived":
            names = sorted(case.name for case in finding.tests)
            trial = replace(trial, tests=tuple(names[:_NAMED_TESTS]), test_count=len(names))
        elif finding.tests:
            case = finding.tests[0]
            trial = replace(trial, why=f"`{case.name}` fails.", test_file=case.id[0])
        self.trials[mutant] = self._keeping.signed(mutant, trial)
        self._on_progress(self._result())
