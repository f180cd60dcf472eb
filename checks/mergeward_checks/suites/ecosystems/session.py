"""Runs a suite's commands inside one time limit, and explains what goes wrong."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import BinaryIO

from mergeward_checks.process import Completed
from mergeward_checks.suites.ecosystems.early_failures import (
    EarlyFailures,
    FailureFollower,
    NewFailures,
    Tail,
)
from mergeward_checks.suites.ecosystems.git_dependencies import OVER_HTTPS, wanted_ssh
from mergeward_checks.workspace.observing import Observer
from mergeward_checks.workspace.protocol import Command, Folder, Workdir
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.base.text import decode
from mergeward_core.coverage.reports import Report
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import join
from mergeward_core.results.cases import (
    STOPPED_EARLY,
    TESTS_FAILED,
    SuiteFiles,
    TestCase,
    any_passed,
    failed_cases,
)
from mergeward_core.results.places import Locator
from mergeward_core.results.plan import Suite, Timing
from mergeward_core.results.recording import CaseRecorder
from mergeward_core.results.shards import Shard

_OUTPUT_KEPT = 8000
_NOT_FOUND = 127
_KILLED = range(129, 129 + 64)  # by a signal
NO_REPORT = "No coverage report"
OWN_COMMAND = "If the tests run another way, set `coverage.command` and `coverage.reports` in .mergeward.yml."


class NoReport(CannotEvaluate):
    """The tests ran to their end, and left no coverage."""


@dataclass
class SuiteContext:
    """What the suites of one commit share."""

    workdir: Workdir
    layout: Layout
    timeout: float
    suites: Sequence[Suite] = ()
    has_setup: bool = False  # `coverage.setup` installs the dependencies
    timings: list[Timing] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    done: set[str] = field(default_factory=set)  # work that suites share, such as a workspace's install
    spent: float = 0
    install_afresh: bool = False  # as on Re-run: no archive of an earlier install is used
    for_mutants: bool = False  # tests then write no report, and nothing that they do reaches the cache
    stops_at_failure: bool = False  # a runner that can do so then runs no test after one has failed
    # The steps that have prepared for the tests, to run again where the source is edited.
    builds: list[Callable[[], "Finished"]] = field(default_factory=list)
    observer: Observer = field(default_factory=Observer)  # of what the suites read
    shard: Shard | None = None  # a whole run is then of that shard's files
    listed: Counter[str] = field(default_factory=Counter)  # in a shard; see ShardCases
    early: EarlyFailures | None = None

    def __post_init__(self) -> None:
        self.notes += self.workdir.empty_submodules

    @property
    def is_out_of_time(self) -> bool:
        return self.spent >= self.timeout

    @property
    def time_left(self) -> float:
        return max(self.timeout - self.spent, 0.001)


@dataclass(frozen=True)
class Finished:
    command: Command
    completed: Completed

    @property
    def ok(self) -> bool:
        return self.completed.ok

    @property
    def output(self) -> str:
        return self.completed.output

    def error(self, title: str, detail: str, failed_tests: tuple[str, ...] = ()) -> CannotEvaluate:
        output = self.output[-_OUTPUT_KEPT:]
        return CannotEvaluate(Problem(title, detail, str(self.command), output, failed_tests))


def shell(script: str) -> list[str]:
    return ["/bin/sh", "-c", script]


class SuiteSession:
    """One suite's environment, scratch files and test cases in a workdir."""

    def __init__(self, context: SuiteContext, folder: str, name: str) -> None:
        self.context, self.folder = context, folder
        self.workdir = context.workdir
        self.layout = context.observer.layout(context.layout)
        self.name = name  # of its own part of the scratch folder
        self.where = f" in {folder}" if folder else ""
        self.env = {"CI": "true"}
        self.path: list[str] = []
        self.workdir.scratch.write(f"{name}/.keep", b"")
        self.attempt = 0  # how often the tests have been started
        self.failure: Problem | None = None  # in the current attempt, the first command whose tests failed
        self.missing_report: Problem | None = None
        self.files = SuiteFiles()  # of the last whole run
        self._checked = 0  # how many of the current attempt's cases belong to commands that were checked
        self._locator = Locator(context.layout.tree, folder, self.workdir.checkout.path)
        self._recorder = CaseRecorder(self._locator, self.workdir.mask)
        self._follower = FailureFollower(
            folder, self._early, lambda cases: CaseRecorder(self._locator, self.workdir.mask).record(cases)
        )

    @property
    def cases(self) -> Sequence[TestCase]:
        """Those of the current attempt."""
        return self._recorder.cases

    def start_attempt(self) -> None:
        self.attempt += 1
        self.failure, self.missing_report, self._checked = None, None, 0
        self._recorder.start_attempt()

    def for_attempt(self, name: str) -> str:
        """A name for the current attempt's file, so that no attempt reads what an earlier one wrote."""
        return f"attempt-{self.attempt}-{name}"

    def record(self, cases: Iterable[TestCase]) -> list[TestCase]:
        return self._recorder.record(cases)

    def record_files(
        self, folder: Folder, names: Iterable[str], read: Callable[[BinaryIO], Iterable[TestCase] | None]
    ) -> list[TestCase]:
        recorded = []
        for name in names:
            with folder.open(name) as stream:
                recorded += self.record(read(stream) or ())
        return recorded

    def tail(self, name: str, read: Callable[[Sequence[bytes]], Iterable[TestCase]]) -> NewFailures:
        """Follows a scratch file of this suite's."""
        return Tail(self.workdir.scratch, f"{self.name}/{name}", read)

    def _early(self) -> EarlyFailures | None:
        early = self.context.early
        return early if early and early.has_room and self.attempt == 1 else None

    def scratch(self, name: str = "") -> str:
        """A path of this suite's own, as commands see it."""
        return join(self.workdir.scratch.path, join(self.name, name))

    def checkout(self, name: str = "") -> str:
        """A path in the project's folder, as commands see it."""
        return join(self.workdir.checkout.path, join(self.folder, name))

    def write(self, name: str, text: str) -> str:
        self.workdir.scratch.write(f"{self.name}/{name}", text.encode(errors="surrogateescape"))
        return self.scratch(name)

    def script(self, name: str, text: str) -> list[str]:
        """A script of ours goes in a file, so that the log shows its name rather than its text."""
        return ["sh", self.write(name, text)]

    def written(self, pattern: str) -> list[str]:
        """This suite's files that match, as the scratch folder names them."""
        return self.workdir.scratch.glob(f"{self.name}/{pattern}")

    def require(self, program: str, fix: str) -> None:
        if not self.workdir.has(program):
            detail = (
                f"The tests{self.where} need `{program}`, which is not on the PATH of the machine that runs "
                f"them. {fix} To leave this ecosystem out, list the others in `coverage.ecosystems`."
            )
            raise CannotEvaluate(Problem(f"Missing toolchain: {program}", detail))

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        before = self.context.spent
        try:
            yield
        finally:
            if self.context.spent > before:
                self.context.timings.append(Timing(step + self.where, self.context.spent - before))

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        stdout: str | None = None,
        on_output: Callable[[str], None] | None = None,
        follow: NewFailures | None = None,
    ) -> Finished:
        """Runs a command that may fail, but not run out of time. `follow` gives its tests as they fail."""
        command = Command(argv, self.folder if cwd is None else cwd, {**self.env, **(env or {})}, self.path)
        left, started = self.context.time_left, time.monotonic()
        stdout = stdout and f"{self.name}/{stdout}"
        with self._follower.following(follow):
            completed = self.workdir.run(replace(command, timeout=left, stdout=stdout, on_output=on_output))
        self.context.spent += time.monotonic() - started
        finished = Finished(command, completed)
        if completed.timed_out:
            raise finished.error(
                f"Timed out after {self.context.timeout:g} s",
                f"Installing and testing did not finish in time{self.where}. Look for a test that hangs, "
                "or raise `coverage.timeout` in .mergeward.yml.",
            )
        return finished

    def install(
        self, *choices: Sequence[str], cwd: str | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        """Runs each command until one works. The first one's failure is the one that is reported."""
        failures = []
        for argv in choices:
            finished = self.run(argv, cwd=cwd, env=env)
            if not finished.ok and wanted_ssh(finished.output):
                finished = self.run(argv, cwd=cwd, env={**(env or {}), **OVER_HTTPS})
            if finished.ok:
                return
            failures.append(finished)
        raise self.install_failed(failures[0])

    def install_failed(self, finished: Finished) -> CannotEvaluate:
        return finished.error(
            "Installing dependencies failed",
            f"The install{self.where} exited with code {finished.completed.code}. Fix the project's "
            "dependencies or lock file, or say how to install them with `coverage.setup` in .mergeward.yml. "
            "A private registry needs its variables from the operator.",
        )

    def check(self, finished: Finished) -> None:
        """Raises unless the cases recorded since the last check explain how the command ended.

        A failed test is kept as `failure`, even where the runner is set to exit 0.
        """
        code = finished.completed.code
        cases, self._checked = self.cases[self._checked :], len(self.cases)
        failures = failed_cases(cases)
        if code and not failures:  # what looked like a retry that passed was another test of the same name
            failures = failed_cases(case for case in cases if case.outcome == "failed")
        self._follower.checked(failures)
        if failed := tuple(case.name for case in failures):
            count = "1 test" if len(failed) == 1 else f"{len(failed)} tests"
            earlier = self.failure.failed_tests if self.failure else ()
            detail = f"{count} failed{self.where}. Coverage is measured only when the tests pass."
            failure = self.failure or finished.error(TESTS_FAILED, detail).problem
            self.failure = replace(failure, failed_tests=earlier + failed)
            if code in _KILLED and code != len(failed):  # Mocha exits with the number of failures
                raise self.stopped_early(finished, f"Signal {code - 128} ended the test command.")
            if code != _NOT_FOUND:
                return
        if code == _NOT_FOUND:
            detail = (
                f"The test command{self.where} needs a program that is not installed. Add it to the "
                f"project's dependencies, or install it on the machine that runs the tests. {OWN_COMMAND}"
            )
            raise finished.error("Missing toolchain", detail)
        if code:
            detail = (
                f"The test command{self.where} exited with code {code}; its output says why. "
                "Coverage is measured only when the tests pass."
            )
            raise finished.error(TESTS_FAILED, detail)

    def stopped_early(self, finished: Finished, why: str) -> CannotEvaluate:
        detail = f"{why} The tests{self.where} that did not run may hide other failures."
        return finished.error(STOPPED_EARLY, detail)

    def check_all_finished(self, finished: Finished, name: str, runner: str) -> None:
        """`name` is the scratch file in which the runner's plug-in lists unfinished tests, one on a line."""
        for listed in self.written(name):
            with self.workdir.scratch.open(listed) as stream:
                first, count = decode(stream.readline(300)).strip(), 1 + sum(1 for _ in stream)
            why = f"Of the tests that {runner} collected, {count} did not finish, such as `{first}`."
            raise self.stopped_early(finished, self.workdir.mask(why))

    def check_tests(self, finished: Finished) -> None:
        """Also that some test ran."""
        self.check(finished)
        if not (any_passed(self.cases) or self.failure):
            raise self.no_tests(finished)

    def no_tests(self, finished: Finished) -> CannotEvaluate:
        if self.failure or self.missing_report:  # so some did run
            return self.no_report(finished)
        detail = f"The test runner{self.where} found no test, or skipped them all, so nothing was measured."
        return finished.error("No tests ran", f"{detail} {OWN_COMMAND}")

    def no_report(self, finished: Finished) -> CannotEvaluate:
        detail = f"The tests{self.where} ran, but no coverage of the project's source came of them."
        return NoReport(finished.error(NO_REPORT, f"{detail} {OWN_COMMAND}").problem)

    def reports(self, finished: Finished, pattern: str, format: str) -> list[Report]:
        """What the tests left in the scratch folder. With nothing there, later tests may still run."""
        scratch = self.workdir.scratch
        names = [name for name in self.written(pattern) if _has_content(scratch, name)]
        if not names:
            self.missing_report = self.no_report(finished).problem
        return [
            Report(join(scratch.path, name), partial(scratch.open, name), format, self.folder)
            for name in names
        ]


def _has_content(folder: Folder, name: str) -> bool:
    with folder.open(name) as stream:
        return bool(stream.read(1))
