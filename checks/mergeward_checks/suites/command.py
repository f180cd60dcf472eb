"""`coverage.command`: the repository says how its tests run."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from functools import partial

from mergeward_checks.suites.carrying_on import CarryOn
from mergeward_checks.suites.ecosystems.protocol import SuiteRunner
from mergeward_checks.suites.ecosystems.session import Finished, NoReport, SuiteSession, shell
from mergeward_checks.suites.hidden_failures import check_nothing_is_hidden
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.coverage.formats import FORMATS, format_of
from mergeward_core.coverage.formats.record import Unreadable
from mergeward_core.coverage.formats.stream import pieces
from mergeward_core.coverage.reports import Report
from mergeward_core.project.classify import in_test_folder, is_auxiliary
from mergeward_core.results.cases import TESTS_FAILED, TestCase, TestId, failed_cases
from mergeward_core.results.junit import read_junit

_USUAL_REPORTS = re.compile(
    r"(^|/)(lcov\.info|[^/]+\.lcov|coverage\.info|coverage\.xml|[^/]*cobertura[^/]*\.xml|clover\.xml"
    r"|coverage-final\.json|jacoco[^/]*\.xml|cover(age)?\.(out|txt)|c\.out)$"
)
# Other programs' files have these names too, so they count only in one of these formats.
_SHARED_NAMES = re.compile(
    r"(^|/)(\.resultset\.json|(coverage|codecov|llvm-cov|xccov)[^/]*\.json|codecov/[^/]+\.json"
    r"|[^/]*(opencover|sonar)[^/]*\.xml)$",
    re.IGNORECASE,
)
_SHARED_NAME_FORMATS = ("simplecov", "coveragepy", "llvm", "xccov", "opencover", "sonar")
_USUAL_RESULTS = re.compile(
    r"(junit|xunit|test[-_]?results?|surefire-reports/|(^|/)(TEST-|report|results)).*\.xml$|\.trx$",
    re.IGNORECASE,
)
_INSTALLED = re.compile(r"(^|/)(node_modules|site-packages|\.git)/")


class OwnCommand(SuiteRunner):
    can_select = False

    def __init__(self, session: SuiteSession, command: str, patterns: Sequence[str]) -> None:
        super().__init__(session)
        self.command = command
        self._written: list[str] = []  # by the last attempt, which the next one must not read
        self.checkout = session.workdir.checkout
        self.patterns = [_pattern_and_format(pattern) for pattern in patterns]

    @property
    def may_hide_a_stop(self) -> bool:
        return CarryOn(self.session, self.command).parts != [self.command.strip()]

    def prepare(self) -> None:
        """Removes committed reports, since only what this run writes may count."""
        for name in self._reports_among(self.session.context.layout.tree.paths):
            self.checkout.remove(name)

    def install(self) -> None:
        """The command installs what it needs."""

    def run_tests(self, only: Sequence[TestId]) -> list[Report]:
        """The command cannot be told which tests to run, so it runs them all."""
        for name in self._written:
            self.checkout.remove(name)
        # The first run is as written, so a passing one is never altered.
        carry_on = CarryOn(self.session, self.command) if self.session.attempt > 1 else None
        with carry_on.command() if carry_on else nullcontext(self.command) as script:
            finished = self.session.run(shell(script))
        names = self.checkout.glob("**/*")
        self._written = self._results(names)
        cases: dict[str, list[TestCase]] = {}
        for name in self._written:
            with suppress(CannotEvaluate), self.checkout.open(name) as stream:  # too large to read
                cases[name] = read_junit(stream) or []
        self.session.record(case for each in cases.values() for case in each)
        self._written += self._reports_among(names)
        self.session.check(finished)
        if carry_on:
            self._check_carried_on(finished, carry_on, {name for name in cases if failed_cases(cases[name])})
        elif self.session.failure and not self.may_hide_a_stop:
            check_nothing_is_hidden(self.session, finished, [self.command], failed=not finished.ok)
        found = self._named(finished) if self.patterns else self._usual(finished, names)
        return [Report(name, partial(self.checkout.open, name), format) for name, format in found.items()]

    def _check_carried_on(self, finished: Finished, carry_on: CarryOn, with_failures: set[str]) -> None:
        """`with_failures` are the results files that were read and hold a failed test."""
        failed = carry_on.failed_parts()
        writers = Counter(path for _, path in failed)
        for part, path in failed:
            if path not in with_failures or writers[path] > 1:
                detail = (
                    f"`{part[:80]}` failed, and its failed tests could not be read from {path}. Give each "
                    "runner's results a file of their own, under a usual name such as junit-api.xml."
                )
                raise finished.error(TESTS_FAILED, detail)
        if self.session.failure:
            parts = list(dict.fromkeys(part for part, _ in failed))
            check_nothing_is_hidden(self.session, finished, parts or carry_on.parts, failed=bool(parts))
            if not (finished.ok or carry_on.explains_exit_code()):
                detail = (
                    "Apart from its failed tests, another part of the command fails with code "
                    f"{finished.completed.code}. Its output says why."
                )
                raise finished.error(TESTS_FAILED, detail)

    def _named(self, finished: Finished) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for pattern, format in self.patterns:
            names = self.checkout.glob(pattern)
            if not names:  # else a whole language could go unmeasured, and pass
                detail = (
                    f"The command ran, but wrote nothing that matches `{pattern}`. Make it write that "
                    "report, or correct `coverage.reports` in .mergeward.yml. A committed one does not count."
                )
                raise NoReport(finished.error("No coverage report", detail).problem)
            found |= dict.fromkeys(names, format)
        return found

    def _usual(self, finished: Finished, names: Iterable[str]) -> dict[str, str | None]:
        found: dict[str, str | None] = dict.fromkeys(filter(self._is_report, names))
        for name in [name for name in found if posixpath.basename(name) == "coverage.json"]:
            # SimpleCov's formatter applies its filters and :nocov: to the result set beside it.
            found.pop(posixpath.join(posixpath.dirname(name), ".resultset.json"), None)
        if not found:
            detail = (
                "The command ran, but wrote no report under a usual name such as lcov.info. "
                "Make it write one, or say where it is with `coverage.reports` in .mergeward.yml."
            )
            raise NoReport(finished.error("No coverage report", detail).problem)
        return found

    def _reports_among(self, names: Iterable[str]) -> list[str]:
        """The files that the patterns match, or else those of the names that are usual for a report."""
        if self.patterns:
            return [name for pattern, _ in self.patterns for name in self.checkout.glob(pattern)]
        return list(filter(self._is_report, names))

    def _is_report(self, name: str) -> bool:
        if _USUAL_REPORTS.search(name):
            return _is_in_usual_place(name)
        if _SHARED_NAMES.search(name) and _is_in_usual_place(name):
            with suppress(CannotEvaluate, OSError, Unreadable), self.checkout.open(name) as stream:
                return format_of(next(pieces(stream))) in _SHARED_NAME_FORMATS
        return False

    def _results(self, names: Iterable[str]) -> list[str]:
        """The JUnit and TRX files that the command wrote."""
        documents = (name for name in names if name.lower().endswith((".xml", ".trx")))
        usual = (name for name in documents if _USUAL_RESULTS.search(name) and not _INSTALLED.search(name))
        return [name for name in usual if not self._is_as_committed(name)]

    def _is_as_committed(self, name: str) -> bool:
        if name not in self.session.layout:
            return False
        with suppress(CannotEvaluate), self.checkout.open(name) as stream:  # too large to read
            committed = self.session.layout.tree.read(name)
            written = stream.read(2 * len(committed) + 1)  # a checkout may turn each LF into CRLF
            return written.replace(b"\r", b"") == committed.replace(b"\r", b"")
        return True


def _pattern_and_format(written: str) -> tuple[str, str | None]:
    start, _, suffix = written.rpartition(":")
    pattern, format = (start, suffix.lower()) if start and suffix.lower() in FORMATS else (written, None)
    path = posixpath.normpath(pattern)
    if path.startswith("/") or path.split("/")[0] == "..":
        detail = f"`{pattern}` in `coverage.reports` is outside the repository. Give a path from its root."
        raise CannotEvaluate(Problem("Invalid configuration", detail))
    return path, format


def _is_in_usual_place(name: str) -> bool:
    if _INSTALLED.search(name):
        return False
    # Tests may need a report among their fixtures; .NET and Gradle write real ones below a test folder.
    written_by_tool = "/TestResults/" in name or "build/reports/" in name
    return written_by_tool or not (is_auxiliary(name.lstrip(".")) or in_test_folder(posixpath.dirname(name)))
