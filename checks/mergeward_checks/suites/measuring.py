"""Installs and runs a plan's suites."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

from mergeward_checks.suites.command import OwnCommand
from mergeward_checks.suites.ecosystems import ECOSYSTEMS
from mergeward_checks.suites.ecosystems.early_failures import EarlyFailures
from mergeward_checks.suites.ecosystems.protocol import SuiteRun, SuiteRunner
from mergeward_checks.suites.ecosystems.session import SuiteContext, SuiteSession, shell
from mergeward_checks.suites.needs import Provisioner
from mergeward_checks.suites.planning import COMMAND
from mergeward_checks.suites.retrying import retry
from mergeward_checks.suites.sonar import Scan, Sonar
from mergeward_checks.workspace.observing import INSTALLERS, UNKNOWN_TOOLS, Observer, Tools
from mergeward_checks.workspace.protocol import Workspace
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.reports import Report, read_reports
from mergeward_core.coverage.suite_results import SuiteResult, SuiteResults, merge_coverage
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.project.layout import Layout
from mergeward_core.project.tree import Tree
from mergeward_core.results.cases import SuiteCases, TestId
from mergeward_core.results.plan import Plan, Suite, SuiteKey
from mergeward_core.results.result import FailedTest
from mergeward_core.results.shards import Shard


@dataclass(frozen=True)
class PlannedSuite:
    suite: Suite
    runner: SuiteRunner
    problem: Problem | None = None  # why it could not be installed
    notes: list[str] = field(default_factory=list)  # those of the context that came from its steps


@dataclass(frozen=True)
class RunOptions:
    sonar: Sonar | None = None
    strip_prefixes: Sequence[str] = ()
    # Whether to run a failed test again. With it the caller judges each suite's failures and problem,
    # and without it those are the measurement's problem too.
    retries: Callable[[TestId], bool] | None = None
    install_afresh: bool = False
    observer: Observer | None = None  # of the install and of each suite's first attempt
    spent: float = 0  # of the time limit
    shard: Shard | None = None  # of the one suite that runs
    # Told of tests as they fail in a suite's first attempt, if they are to run again.
    on_failures: Callable[[Sequence[FailedTest]], None] | None = None


_USUAL = RunOptions()


def measure(
    plan: Plan, workspace: Workspace, head: Tree, policy: CoveragePolicy, options: RunOptions = _USUAL
) -> Measurement:
    """Whatever stops the run is the measurement's problem. Only Cancelled is raised."""
    log_plan(plan, workspace)
    results = run_suites(plan, workspace, head, policy, options)
    return results.measurement(plan, failures_are_judged=bool(options.retries))


def log_plan(plan: Plan, workspace: Workspace) -> None:
    for suite in plan.suites:
        workspace.log(f"Plan: {suite.runner} in {suite.folder or 'the root'} (found {suite.reason})")
        for line in suite.needs.describe():
            workspace.log(f"  with {line}")
    for note in plan.notes:
        workspace.log(note)


def run_suites(
    plan: Plan,
    workspace: Workspace,
    head: Tree,
    policy: CoveragePolicy,
    options: RunOptions,
    only: Collection[SuiteKey] | None = None,
) -> SuiteResults:
    """Runs the plan's suites, or `only` some, in one workdir. Only Cancelled is raised."""
    return run_and_list(plan, workspace, head, policy, options, only)[0]


def run_and_list(
    plan: Plan,
    workspace: Workspace,
    head: Tree,
    policy: CoveragePolicy,
    options: RunOptions,
    only: Collection[SuiteKey] | None,
) -> tuple[SuiteResults, dict[str, int]]:
    """With the files that a shard's runner found for the whole suite; see ShardCases."""
    if not any(only is None or suite.key in only for suite in plan.suites):
        return SuiteResults(), {}
    context = stopped = None
    done: list[SuiteResult] = []  # kept when something stops the rest
    try:
        with workspace.open(head.sha) as bare:
            observer = options.observer or Observer()
            workdir = observer.watch(bare)
            context = SuiteContext(workdir, Layout(head), policy.timeout, plan.suites, bool(policy.setup))
            context.install_afresh, context.observer = options.install_afresh, observer
            if options.on_failures and options.retries:
                context.early = EarlyFailures(options.on_failures, options.retries)
            context.spent, context.shard = options.spent, options.shard
            _test_all(context, install_suites(context, policy, only), options, done)
    except CannotEvaluate as error:
        stopped = error.problem
    timings, notes = (tuple(context.timings), tuple(context.notes)) if context else ((), ())
    return SuiteResults(tuple(done), stopped, timings, notes), dict(context.listed if context else {})


def install_suites(
    context: SuiteContext, policy: CoveragePolicy, only: Collection[SuiteKey] | None = None
) -> list[PlannedSuite]:
    """Makes the suites ready for `runner.test`, while the workdir is open.

    Raises CannotEvaluate for what stops them all. One suite's failed install stops no other.
    """
    provisioner = Provisioner(context)
    wanted = [suite for suite in context.suites if only is None or suite.key in only]
    planned = [
        _planned(context, provisioner, suite, number, policy)
        for number, suite in enumerate(context.suites, 1)
        if policy.setup or suite in wanted
    ]
    for each in planned:  # all first, so that a missing toolchain is reported at once
        with (
            _step(context, each.suite, each.notes),
            each.runner.session.timed(f"prepare {each.suite.ecosystem}"),
        ):
            each.runner.prepare()
    sessions = [each.runner.session for each in planned]
    if policy.setup:
        with _step(context, None, [], UNKNOWN_TOOLS):
            _set_up(provisioner.at_root("setup", sessions), policy.setup)
    else:
        planned = [_installed(each) for each in planned]
    if not all(each.problem for each in planned):
        with _step(context, None, [], UNKNOWN_TOOLS):
            provisioner.run_before(sessions)
    return [each for each in planned if each.suite in wanted]


def _installed(planned: PlannedSuite) -> PlannedSuite:
    session = planned.runner.session
    try:
        with (
            _step(session.context, planned.suite, planned.notes),
            session.timed(f"install {planned.suite.ecosystem}"),
        ):
            planned.runner.install()
    except CannotEvaluate as error:
        if session.context.is_out_of_time:
            raise
        return replace(planned, problem=error.problem)
    return planned


def _test_all(
    context: SuiteContext, planned: Sequence[PlannedSuite], options: RunOptions, done: list[SuiteResult]
) -> None:
    """Every suite runs once before any test runs again, so that retries cannot use up another's time."""
    root = context.workdir.checkout.path
    read = partial(read_reports, tree=context.layout.tree, root=root, strip_prefixes=options.strip_prefixes)
    runs: list[SuiteRun] = []
    reports: list[Report] = []
    with ExitStack() as stack:
        scan = stack.enter_context(Scan(options.sonar, context)) if options.sonar else None
        for each in planned:
            if scan and _builds_dotnet(each.suite):
                scan.begin_dotnet(reports)
            started, run = context.spent, _first_run(each)
            runs.append(run)
            reports += run.reports
            session, seconds = each.runner.session, context.spent - started
            tests = SuiteCases(each.suite, run.cases, run.problem, seconds, run.failure, files=session.files)
            done.append(_with_reports(SuiteResult(tests, notes=tuple(each.notes)), run, read))
            if run.problem and context.is_out_of_time:
                return
        is_measured = all(each.coverage and not each.unreadable_report for each in done)
        if scan and is_measured and not any(run.failure or run.problem or run.missing_report for run in runs):
            try:
                scan.send(reports)
            except CannotEvaluate as error:
                done[-1] = replace(done[-1], unreadable_report=error.problem)
    for index, each in enumerate(planned):
        if options.retries and runs[index].failure:
            again, before = retry(each.runner, runs[index], options.retries), done[index].tests
            tests = replace(
                before, cases=before.cases + again.cases, problem=again.problem, recurrences=again.recurrences
            )
            done[index] = replace(done[index], tests=tests)
            if again.whole and again.whole.reports:  # a flaky test reaches more lines when it passes
                done[index] = _with_reports(done[index], again.whole, read)


def _first_run(planned: PlannedSuite) -> SuiteRun:
    if planned.problem:
        return SuiteRun(problem=planned.problem)
    ecosystem, session = planned.suite.ecosystem, planned.runner.session
    with (
        _step(session.context, planned.suite, planned.notes, planned.runner.test_tools),
        session.timed("test" if ecosystem == COMMAND else f"test {ecosystem}"),
    ):
        return planned.runner.test()


def _with_reports(
    result: SuiteResult, run: SuiteRun, read: Callable[[Sequence[Report]], Coverage]
) -> SuiteResult:
    """Adds the run's coverage to that of an earlier attempt."""
    result = replace(result, missing_report=run.missing_report)
    if not run.reports:
        return result
    try:
        parts = [*filter(None, [result.coverage]), read(run.reports)]
    except CannotEvaluate as error:
        return replace(result, unreadable_report=error.problem)
    return replace(result, coverage=merge_coverage(parts), unreadable_report=None)


def _builds_dotnet(suite: Suite) -> bool:
    return suite.ecosystem == "dotnet" or (suite.ecosystem == COMMAND and "dotnet test" in suite.runner)


def _planned(
    context: SuiteContext, provisioner: Provisioner, suite: Suite, number: int, policy: CoveragePolicy
) -> PlannedSuite:
    session = SuiteSession(context, suite.folder, f"{suite.ecosystem}-{number}")
    notes: list[str] = []
    with _step(context, suite, notes):
        provisioner.equip(session, suite)
        if policy.command:
            return PlannedSuite(suite, OwnCommand(session, policy.command, policy.reports), notes=notes)
        return PlannedSuite(suite, ECOSYSTEMS[suite.ecosystem](session), notes=notes)


@contextmanager
def _step(
    context: SuiteContext, suite: Suite | None, notes: list[str], tools: Tools = INSTALLERS
) -> Iterator[None]:
    """Work that is one suite's own, or with None that of them all."""
    before, observer = len(context.notes), context.observer
    has_services = tools is not INSTALLERS and any(each.needs.services for each in context.suites)
    with (
        observer.step(suite and suite.key, tools),
        observer.also_by_inotify(context.workdir) if has_services else nullcontext(),
    ):
        yield
    notes += context.notes[before:]


def _set_up(setup: SuiteSession, script: str) -> None:
    with setup.timed("setup"):
        finished = setup.run(shell(script))
    if not finished.ok:
        detail = f"`coverage.setup` exited with code {finished.completed.code}. Fix it in .mergeward.yml."
        raise finished.error("Installing dependencies failed", detail)
