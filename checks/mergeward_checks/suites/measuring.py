"""Installs and runs a plan's suites."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from mergeward_checks.suites.command import OwnCommand
from mergeward_checks.suites.ecosystems import ECOSYSTEMS
from mergeward_checks.suites.ecosystems.protocol import SuiteRun, SuiteRunner
from mergeward_checks.suites.ecosystems.session import SuiteContext, SuiteSession, shell
from mergeward_checks.suites.needs import Provisioner
from mergeward_checks.suites.planning import COMMAND
from mergeward_checks.suites.retrying import failures_at_base, retry
from mergeward_checks.suites.sonar import Scan, Sonar
from mergeward_checks.workspace.protocol import Workspace
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.reports import Report, read_reports
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.project.layout import Layout
from mergeward_core.project.tree import Tree
from mergeward_core.results.cases import Recurrence, SuiteCases, TestId
from mergeward_core.results.gate import BaseFailure
from mergeward_core.results.plan import Plan, Suite, SuiteKey, Timing

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class PlannedSuite:
    suite: Suite
    runner: SuiteRunner
    problem: Problem | None = None  # why it could not be installed


@dataclass
class _Progress:
    """What a measurement has so far. It is kept when something stops the rest."""

    suites: list[SuiteCases] = field(default_factory=list)
    coverage: Coverage | None = None
    report_problem: Problem | None = None


def measure(
    plan: Plan,
    workspace: Workspace,
    head: Tree,
    policy: CoveragePolicy,
    *,
    sonar: Sonar | None = None,
    strip_prefixes: Sequence[str] = (),
    retries: Callable[[TestId], bool] | None = None,
    install_afresh: bool = False,
) -> Measurement:
    """Whatever stops the run is the measurement's problem. Only Cancelled is raised.

    `retries` says whether to run a failed test again, and the caller then judges each suite's failures
    and problem. Without it, those are the measurement's problem too.
    """
    for suite in plan.suites:
        workspace.log(f"Plan: {suite.runner} in {suite.folder or 'the root'} (found {suite.reason})")
        for line in suite.needs.describe():
            workspace.log(f"  with {line}")
    for note in plan.notes:
        workspace.log(note)
    if not plan.suites:
        return Measurement(plan=plan)
    context = stopped = None
    done = _Progress()
    try:
        with workspace.open(head.sha) as workdir:
            context = SuiteContext(workdir, Layout(head), policy.timeout, plan.suites, bool(policy.setup))
            context.install_afresh = install_afresh
            _test_all(context, install_suites(context, policy), done, sonar, strip_prefixes, retries)
    except CannotEvaluate as error:
        stopped = error.problem
    of_suites = () if retries else (each.failure or each.problem for each in done.suites)
    problem = stopped or next(filter(None, of_suites), None) or done.report_problem
    timings, notes = (tuple(context.timings), tuple(context.notes)) if context else ((), ())
    coverage = None if problem else done.coverage
    return Measurement(coverage, problem, plan, timings, notes, tuple(done.suites), stopped)


def run_at_base(
    plan: Plan,
    workspace: Workspace,
    base: Tree,
    policy: CoveragePolicy,
    asked: Mapping[SuiteKey, Mapping[TestId, Recurrence]],
    spent: float,
) -> tuple[dict[SuiteKey, dict[TestId, BaseFailure] | Problem], tuple[Timing, ...]]:
    """For each suite in `asked`, its failures or what stopped it. `spent` seconds are gone already."""
    return _ask_base(
        plan,
        workspace,
        base,
        policy,
        {key: partial(failures_at_base, asked=tests) for key, tests in asked.items()},
        spent,
        "Running the failed tests",
    )


def list_at_base(
    plan: Plan,
    workspace: Workspace,
    base: Tree,
    policy: CoveragePolicy,
    asked: Collection[SuiteKey],
    spent: float,
) -> tuple[dict[SuiteKey, Collection[str] | Problem], tuple[Timing, ...]]:
    """For each suite in `asked`, the test files that it runs, or the time-out that kept it from saying."""
    questions = dict.fromkeys(asked, SuiteRunner.list_files)
    answers, timings = _ask_base(plan, workspace, base, policy, questions, spent, "Listing the test files")
    if spent + sum(timing.seconds for timing in timings) < policy.timeout:
        # A suite that cannot be installed runs no file.
        answers = {key: () if isinstance(files, Problem) else files for key, files in answers.items()}
    return answers, timings


def _ask_base(
    plan: Plan,
    workspace: Workspace,
    base: Tree,
    policy: CoveragePolicy,
    questions: Mapping[SuiteKey, Callable[[SuiteRunner], _Answer]],
    spent: float,
    doing: str,
) -> tuple[dict[SuiteKey, _Answer | Problem], tuple[Timing, ...]]:
    answers: dict[SuiteKey, _Answer | Problem] = {}
    if not (keys := [suite.key for suite in plan.suites if suite.key in questions]):
        return answers, ()
    workspace.log(f"{doing} at the merge base, {base.sha[:7]}")
    timings: list[Timing] = []
    try:
        with workspace.open(base.sha) as workdir:
            context = SuiteContext(
                workdir, Layout(base), policy.timeout, plan.suites, bool(policy.setup), timings, spent=spent
            )
            for each in install_suites(context, policy, keys):
                try:
                    answers[each.suite.key] = each.problem or questions[each.suite.key](each.runner)
                except CannotEvaluate as error:
                    answers[each.suite.key] = error.problem
    except CannotEvaluate as error:
        answers = dict.fromkeys(keys, error.problem) | answers
    return answers, tuple(Timing(f"at the merge base: {each.step}", each.seconds) for each in timings)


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
        with each.runner.session.timed(f"prepare {each.suite.ecosystem}"):
            each.runner.prepare()
    sessions = [each.runner.session for each in planned]
    if policy.setup:
        _set_up(provisioner.at_root("setup", sessions), policy.setup)
    else:
        planned = [_installed(each) for each in planned]
    if not all(each.problem for each in planned):
        provisioner.run_before(sessions)
    return [each for each in planned if each.suite in wanted]


def _installed(planned: PlannedSuite) -> PlannedSuite:
    session = planned.runner.session
    try:
        with session.timed(f"install {planned.suite.ecosystem}"):
            planned.runner.install()
    except CannotEvaluate as error:
        if session.context.is_out_of_time:
            raise
        return replace(planned, problem=error.problem)
    return planned


def _test_all(
    context: SuiteContext,
    planned: Sequence[PlannedSuite],
    done: _Progress,
    sonar: Sonar | None,
    strip_prefixes: Sequence[str],
    retries: Callable[[TestId], bool] | None,
) -> None:
    """Every suite runs once before any test runs again, so that retries cannot use up another's time."""

    def read(reports: Sequence[Report]) -> Coverage:
        root = context.workdir.checkout.path
        return read_reports(reports, context.layout.tree, root=root, strip_prefixes=strip_prefixes)

    runs: list[SuiteRun] = []
    reports: list[Report] = []
    with ExitStack() as stack:
        scan = stack.enter_context(Scan(sonar, context)) if sonar else None
        for each in planned:
            if scan and _builds_dotnet(each.suite):
                scan.begin_dotnet(reports)
            started, run = context.spent, _first_run(each)
            runs.append(run)
            reports += run.reports
            seconds, files = context.spent - started, each.runner.session.files
            done.suites.append(
                SuiteCases(each.suite, run.cases, run.problem, seconds, run.failure, files=files)
            )
            if run.problem and context.is_out_of_time:
                return
        try:
            done.coverage = read(reports)
            if scan and not any(run.failure or run.problem or run.missing_report for run in runs):
                scan.send(reports)
        except CannotEvaluate as error:
            done.report_problem = error.problem
    for index, each in enumerate(planned):
        if retries and runs[index].failure:
            again, before = retry(each.runner, runs[index], retries), done.suites[index]
            done.suites[index] = replace(
                before, cases=before.cases + again.cases, problem=again.problem, recurrences=again.recurrences
            )
            if again.whole and again.whole.reports:  # a flaky test reaches more lines when it passes
                runs[index] = again.whole
                _add_coverage(done, partial(read, again.whole.reports), replaces_error=len(planned) == 1)
    # Beside other suites' reports, a failing suite may lack its own: its changed files are then unmeasured.
    missing = (run.missing_report for run in runs if not (run.failure and not run.reports and done.coverage))
    done.report_problem = next(filter(None, missing), done.report_problem)


def _first_run(planned: PlannedSuite) -> SuiteRun:
    if planned.problem:
        return SuiteRun(problem=planned.problem)
    ecosystem = planned.suite.ecosystem
    with planned.runner.session.timed("test" if ecosystem == COMMAND else f"test {ecosystem}"):
        return planned.runner.test()


def _add_coverage(done: _Progress, read: Callable[[], Coverage], *, replaces_error: bool) -> None:
    """`replaces_error` where these are all of the reports, so that the first run need not have had any."""
    try:
        more = read()
    except CannotEvaluate as error:
        done.report_problem = error.problem
        return
    if earlier := done.coverage:
        both = earlier.files.keys() & more.files.keys()
        merged = {path: Lines.merge([earlier.files[path], more.files[path]]) for path in both}
        done.coverage = Coverage(
            {**earlier.files, **more.files, **merged}, {**earlier.ambiguous, **more.ambiguous}
        )
    elif replaces_error:
        done.coverage, done.report_problem = more, None


def _builds_dotnet(suite: Suite) -> bool:
    return suite.ecosystem == "dotnet" or (suite.ecosystem == COMMAND and "dotnet test" in suite.runner)


def _planned(
    context: SuiteContext, provisioner: Provisioner, suite: Suite, number: int, policy: CoveragePolicy
) -> PlannedSuite:
    session = SuiteSession(context, suite.folder, f"{suite.ecosystem}-{number}")
    provisioner.equip(session, suite)
    if policy.command:
        return PlannedSuite(suite, OwnCommand(session, policy.command, policy.reports))
    return PlannedSuite(suite, ECOSYSTEMS[suite.ecosystem](session))


def _set_up(setup: SuiteSession, script: str) -> None:
    with setup.timed("setup"):
        finished = setup.run(shell(script))
    if not finished.ok:
        detail = f"`coverage.setup` exited with code {finished.completed.code}. Fix it in .mergeward.yml."
        raise finished.error("Installing dependencies failed", detail)
