"""JavaScript and TypeScript: jest and vitest measure themselves, and any other runner goes under c8."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import ClassVar

from mergeward_checks.suites.ecosystems.javascript import jest, managers, modules, projects, runners, shards
from mergeward_checks.suites.ecosystems.javascript.script_runner import NO_TESTS, ScriptRunner, StepRun
from mergeward_checks.suites.ecosystems.javascript.scripts import TESTING, Kind, Step, steps_of, variables_of
from mergeward_checks.suites.ecosystems.javascript.v8 import NativeCoverage
from mergeward_checks.suites.ecosystems.protocol import Ecosystem, Skipped
from mergeward_checks.suites.ecosystems.session import SuiteContext, SuiteSession
from mergeward_checks.suites.ecosystems.steps import StepRunner, name_files_not_run, suite_of, without_steps
from mergeward_checks.workspace.observing import Observer, Tools
from mergeward_checks.workspace.protocol import Workdir
from mergeward_core.coverage.reports import Report
from mergeward_core.project.classify import is_test
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import join, owner, upward
from mergeward_core.project.tree import Tree
from mergeward_core.results.cases import TESTS_FAILED, TestId
from mergeward_core.results.omissions import files_that_ran
from mergeward_core.results.plan import Suite
from mergeward_core.results.recipe import CiStep


def _is_compiled_test(path: str) -> bool:
    return path.endswith((".js", ".mjs", ".cjs")) and "node_modules/" not in path and is_test(path)


def install_root(tree: Tree, folder: str) -> str:
    """Where a package's dependencies are installed: its workspace's folder, or its own."""
    return managers.manager_of(Layout(tree), folder).root


def install_dependencies(
    workdir: Workdir,
    tree: Tree,
    folder: str,
    env: Mapping[str, str],
    observer: Observer,
    *,
    timeout: float,
    afresh: bool,
) -> None:
    """Gives the package in the folder its node_modules. Raises CannotEvaluate."""
    context = SuiteContext(workdir, Layout(tree), timeout, install_afresh=afresh, observer=observer)
    session = SuiteSession(context, folder, "javascript")
    session.env |= env
    package = JavaScript(session)
    package.prepare()
    package.install()


class JavaScript(Ecosystem):
    extensions: ClassVar[tuple[str, ...]] = projects.EXTENSIONS
    # Node looks for node_modules in each folder above a tool.
    test_tools = Tools(caches=["node-tools", "node_modules", "npm", "pnpm", "yarn", "yarn-berry"])

    @staticmethod
    def detect(layout: Layout) -> Iterator[Suite | Skipped]:
        return projects.detect(layout)

    @staticmethod
    def files_to_shard(layout: Layout, suite: Suite, paths: Sequence[str]) -> Iterable[str]:
        return projects.test_files(layout, paths) if shards.can_split(layout, suite) else ()

    def __init__(self, session: SuiteSession) -> None:
        super().__init__(session)
        self.manager = managers.manager_of(session.layout, session.folder)
        self.native = NativeCoverage(session)
        self.suite = suite_of(session, "javascript")
        self.steps = StepRunner(session, self.suite)
        self.script = ScriptRunner(self.steps, self.manager, self.native)

    def prepare(self) -> None:
        managers.prepare(self.session, self.manager)

    def install(self) -> None:
        session = self.session
        folders = [
            s.folder
            for s in session.context.suites
            if s.ecosystem == "javascript" and Kind.VITEST in s.runner
        ]
        siblings = set(managers.packages_of(session.layout, self.manager)) if folders else set()
        modules.provide(session, self.manager, [folder for folder in folders if folder in siblings])

    def run_tests(self, only: Sequence[TestId]) -> list[Report]:
        if self.session.attempt == 1:
            self._add_programs()
            self._add_workspace_variables()
        with self.steps.attempt(only, self._workspace_steps()):
            if only or self.session.context.for_mutants:
                self._run_unreported(without_steps(only) if only else None)
                return []
            with self.native.c8.preloaded() if self.script.needs_c8 else nullcontext():
                return self._run_all()

    def _workspace_steps(self) -> list[CiStep]:
        """What the workspace's test script does besides starting its members' tests."""
        root, steps = self.manager.root, self._workspace_script()
        kinds = {step.kind for step in steps}
        if Kind.DELEGATED not in kinds or kinds & {Kind.SHELL, *TESTING}:
            return []
        own = (step for step in steps if step.kind in (Kind.BUILD, Kind.CHECK))
        return [CiStep(str(step), join(root, managers.MANIFEST), root) for step in own]

    def _add_workspace_variables(self) -> None:
        """Those that the workspace's script would start a member's tests with. Any other setting wins."""
        for step in self._workspace_script():
            if step.kind is Kind.DELEGATED:
                self.session.env = variables_of(step) | self.session.env

    def _workspace_script(self) -> list[Step]:
        """Empty unless the package is a member."""
        layout, root = self.session.layout, self.manager.root
        return [] if root == self.session.folder else steps_of(projects.scripts_of(layout, root), "test")

    def _run_all(self) -> list[Report]:
        reports: list[Report] = []
        runs: list[StepRun] = []
        for run in self.script.run(None):
            runs.append(run)
            self._check(run)
            if run.has_report and run.any_ran:
                found = self.session.reports(run.finished, f"{run.folder}/coverage/lcov.info", "lcov")
                root = self.session.workdir.checkout.path
                if run.kind is Kind.JEST and not any(jest.has_source(report, root) for report in found):
                    self.session.missing_report = self.session.no_report(run.finished).problem
                else:
                    reports += found
        counted = any(run.any_ran for run in runs if run.kind in (Kind.MOCHA, Kind.NODE))
        if counted or any(run.kind is Kind.OTHER for run in runs):
            reports += self.native.reports(runs[-1].finished, counted=counted) or []
        if not reports:
            raise self.session.no_tests(runs[-1].finished)
        self._name_omissions(runs)
        return reports

    def _name_omissions(self, runs: Sequence[StepRun]) -> None:
        session = self.session
        ran = files_that_ran(session.cases)
        if any(run.kind is Kind.OTHER for run in runs):  # it names no files, so Node's record of them counts
            ran |= self.native.loaded
        folders = {suite.folder for suite in session.context.suites if suite.ecosystem == "javascript"}
        paths = session.layout.below(session.folder, *projects.EXTENSIONS)
        if any(path not in session.layout and _is_compiled_test(path) for path in ran):
            paths = []  # what ran cannot be traced to its source
        own = [path for path in paths if path not in ran and owner(path, folders) == session.folder]
        name_files_not_run(session, projects.test_files(session.layout, own), ran)

    def _run_unreported(self, only: Sequence[TestId] | None) -> None:
        """Every step runs, since each may hold some of the tests, or none."""
        runs: list[StepRun] = []
        for run in self.script.run(only):
            runs.append(run)
            if run.any_failed or not NO_TESTS.search(run.finished.output):
                self._check(run)
        if runs and not any(run.any_ran or run.kind is Kind.OTHER for run in runs):
            raise self.session.no_tests(runs[-1].finished)

    def _add_programs(self) -> None:
        session, root = self.session, self.session.workdir.checkout.path
        session.path[:0] = [join(root, join(outer, "node_modules/.bin")) for outer in upward(session.folder)]
        if self.manager.name != "yarn" and not session.workdir.has("yarn"):
            managers.offer_yarn(session)

    def _check(self, run: StepRun) -> None:
        finished = run.finished
        if not run.any_failed:
            # A launcher may have left out what follows a missed threshold.
            is_vitest = run.kind is Kind.VITEST and not run.is_launched
            if is_vitest and runners.missed_only_thresholds(finished.output):
                return
            if not (finished.ok or self.session.failure) and NO_TESTS.search(finished.output):
                raise self.session.no_tests(finished)
        self.session.check(finished)
        self.session.check_all_finished(finished, f"{run.folder}/unfinished", "node:test")
        if run.any_failed and run.kind is Kind.VITEST and runners.has_unhandled_errors(finished.output):
            raise finished.error(TESTS_FAILED, f"vitest caught errors outside any test{self.session.where}.")
