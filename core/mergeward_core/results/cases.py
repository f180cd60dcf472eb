"""A suite's test cases. A retry is a further attempt with the same id."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

from mergeward_core.base.errors import Problem
from mergeward_core.results.plan import Suite

TestId = tuple[str, ...]  # outermost first: the file, package or class, any groups, and the test's name
CaseOutcome = Literal["passed", "failed", "skipped"]

TESTS_FAILED, STOPPED_EARLY = "Tests failed", "The tests stopped early"  # titles of problems
WHOLE_SUITE: TestId = ()  # stands for a suite that crashed, in a question to the merge base
_ORDINAL = re.compile(r"#\d+")


@dataclass(frozen=True, slots=True)
class Place:
    path: str
    line: int | None = None


class StepOutput(NamedTuple):
    text: str
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class TestCase:
    """One attempt at a test. A file or package that could not be loaded is a failed case too."""

    __test__: ClassVar[bool] = False  # or pytest would collect this class wherever it is imported

    id: TestId
    outcome: CaseOutcome
    seconds: float = 0  # 0 where the runner does not say
    attempt: int = 1
    message: str = ""
    trace: str = ""
    place: Place | None = None  # where it failed, or else where it is defined
    output: StepOutput | None = None  # only of a failed step that is no test, such as a type check

    @property
    def name(self) -> str:
        return " › ".join(self.id)


class Recurrence(StrEnum):
    """What a failed test did when it ran again on the same tree."""

    ALWAYS = "always"
    WITH_OTHERS = "with_others"  # it passed alone, and failed again with the whole suite
    FLAKY = "flaky"


@dataclass(frozen=True)
class SuiteFiles:
    """The tree's test files in a whole run. Both are empty where the runner does not name files."""

    ran: tuple[str, ...] = ()
    not_run: tuple[str, ...] = ()


@dataclass(frozen=True)
class SuiteCases:
    suite: Suite
    cases: tuple[TestCase, ...]  # every attempt, in order
    problem: Problem | None = None  # what the cases do not explain
    seconds: float = 0  # of the first whole run
    failure: Problem | None = None  # the command whose tests failed, with its output
    recurrences: Mapping[TestId, Recurrence] = field(default_factory=dict)  # of the tests that we ran again
    files: SuiteFiles = SuiteFiles()
    reused_from: str = ""  # the commit at which it ran, if that is an earlier one

    @cached_property
    def failures(self) -> dict[TestId, TestCase]:
        """For each test that failed in any attempt, the first such attempt."""
        found: dict[TestId, TestCase] = {}
        for case in self.cases:
            if case.outcome == "failed":
                found.setdefault(case.id, case)
        return found

    def recurrence(self, id: TestId) -> Recurrence:
        """A runner's own retry counts too."""
        return self.recurrences.get(id) or (
            Recurrence.ALWAYS if id in self._failed_last else Recurrence.FLAKY
        )

    @cached_property
    def _failed_last(self) -> set[TestId]:
        return {case.id for case in failed_cases(self.cases)}


@dataclass(frozen=True)
class FirstFailure:
    """The commit of an observed branch since which a test has failed."""

    sha: str
    url: str = ""  # the test's history or that commit's run; without one, the commit on GitHub is linked


def failed_cases(cases: Iterable[TestCase]) -> list[TestCase]:
    """The last attempt of each test, where that failed."""
    last = {case.id: case for case in cases}
    return [case for case in last.values() if case.outcome == "failed"]


def any_passed(cases: Iterable[TestCase]) -> bool:
    return any(case.outcome == "passed" for case in cases)


def with_ordinal(id: TestId, ordinal: int) -> TestId:
    """Tells apart the tests of a suite that have the same name, by their order."""
    return id if ordinal == 1 else (*id, f"#{ordinal}")


def without_ordinal(id: TestId) -> TestId:
    return id[:-1] if len(id) > 1 and _ORDINAL.fullmatch(id[-1]) else id
