"""What every ecosystem provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from mergeward_checks.suites.ecosystems.session import NoReport, SuiteSession
from mergeward_checks.workspace.observing import UNKNOWN_TOOLS, Tools
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.coverage.reports import Report
from mergeward_core.project.layout import Layout
from mergeward_core.results.cases import TestCase, TestId, without_ordinal
from mergeward_core.results.omissions import files_that_ran
from mergeward_core.results.plan import Suite
from mergeward_core.results.recording import is_verbatim

_MAX_NAMES_LENGTH = 20_000  # once quoted, they must fit in one argument, which Linux limits to 128 KiB


@dataclass(frozen=True)
class Selection:
    ids: Sequence[TestId] | None = None  # None for every test


ALL = Selection()


@dataclass(frozen=True)
class SuiteRun:
    """One attempt at a suite. It has reports only if every test was selected, also where some failed."""

    cases: tuple[TestCase, ...] = ()
    reports: tuple[Report, ...] = ()  # to be read before the suite runs again, which may replace the files
    problem: Problem | None = None  # what the cases do not explain: a crash, a time-out, a missing tool
    failure: Problem | None = None  # where tests failed: their names, the command and its output
    missing_report: Problem | None = None


@dataclass(frozen=True)
class Skipped:
    """A project with tests that cannot be measured without `coverage.command`."""

    folder: str
    why: str


class SuiteRunner(ABC):
    """Runs one suite: `prepare`, `install`, and then `test` any number of times in the same workdir."""

    can_select: ClassVar[bool] = True  # whether it can run less than the whole suite
    test_tools: ClassVar[Tools] = UNKNOWN_TOOLS  # those that run its tests

    def __init__(self, session: SuiteSession) -> None:
        self.session = session
        self.lists_only = False  # a runner that can do so then collects its tests, and runs none

    @property
    def may_hide_a_stop(self) -> bool:
        """Whether only a second run shows that a failure kept other tests from running."""
        return False

    @abstractmethod
    def prepare(self) -> None:
        """Finds the toolchain, and puts what `coverage.setup` may need on PATH. Raises CannotEvaluate."""

    @abstractmethod
    def install(self) -> None:
        """Installs the project's dependencies. `coverage.setup` replaces this step. Raises CannotEvaluate."""

    def test(self, selection: Selection = ALL) -> SuiteRun:
        """A runner that cannot pick single tests runs and reports their group, class or whole suite."""
        if selection.ids is not None and not selection.ids:
            return SuiteRun()
        session = self.session
        session.start_attempt()
        reports: Sequence[Report] = ()
        problem = None
        try:
            reports = self.run_tests(_names_for_runner(selection))
        except NoReport as error:
            session.missing_report = error.problem
        except CannotEvaluate as error:
            problem = error.problem
        if selection.ids is None:
            return SuiteRun(
                tuple(session.cases), tuple(reports), problem, session.failure, session.missing_report
            )
        selected = set(selection.ids)  # some runners report each test that a filter left out as skipped
        cases = (case for case in session.cases if case.outcome != "skipped" or case.id in selected)
        return SuiteRun(tuple(cases), (), problem, session.failure)

    def list_files(self) -> Collection[str]:
        """The test files of a whole run. Raises CannotEvaluate if the time runs out.

        The runner cannot be asked about single files, since it then ignores its own exclusions.
        """
        session = self.session
        self.lists_only = True
        with session.timed("list the test files"):
            run = self.test()
        if run.problem and session.context.is_out_of_time:
            raise CannotEvaluate(run.problem)
        return {*session.files.ran, *files_that_ran(run.cases)}

    @abstractmethod
    def run_tests(self, only: Sequence[TestId]) -> Sequence[Report]:
        """Runs at least the tests in `only`, or all with coverage where it is empty.

        Gives each command's cases to `session.record`, and then calls `session.check`. A failed test
        stops neither the other tests nor the report. Raises CannotEvaluate for any other problem.
        """


class Ecosystem(SuiteRunner):
    extensions: ClassVar[tuple[str, ...]]  # of its source files

    @staticmethod
    @abstractmethod
    def detect(layout: Layout) -> Iterable[Suite | Skipped]:
        """Every project that has tests. The planner drops examples, fixtures and excluded folders."""

    @staticmethod
    def files_to_shard(layout: Layout, suite: Suite, paths: Sequence[str]) -> Iterable[str]:
        """The likely test files among its `paths`, as its tests' ids start. Empty if it cannot be split."""
        return ()


def _names_for_runner(selection: Selection) -> list[TestId]:
    names = list(dict.fromkeys(map(without_ordinal, selection.ids or ())))
    fits = sum(len(part.encode()) + 1 for name in names for part in name) <= _MAX_NAMES_LENGTH
    return names if fits and all(map(is_verbatim, names)) else []
