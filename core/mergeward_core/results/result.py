"""What the tests gate decided."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import ClassVar, Literal, Self

from mergeward_core.base.errors import Problem
from mergeward_core.base.outcome import Outcome, PlaceMap
from mergeward_core.results.cases import FirstFailure

NOT_MEASURED = "Not measured"  # the title of coverage's problem where the tests gate has the cause


class Label(StrEnum):
    """Whose fault a failure is. The worst comes first."""

    BROKEN = "broken"
    WITH_OTHERS = "with_others"
    FAILING = "failing"  # on a branch, or where the base could not be asked
    ALREADY_FAILING = "already_failing"
    FLAKY = "flaky"
    KNOWN_FLAKE = "known_flake"
    QUARANTINED = "quarantined"

    @property
    def outcome(self) -> Outcome:
        if self in (Label.BROKEN, Label.WITH_OTHERS, Label.FAILING):
            return Outcome.FAILED
        return Outcome.UNPROVEN if self in (Label.ALREADY_FAILING, Label.FLAKY) else Outcome.PASSED


@dataclass(frozen=True)
class FailedTest:
    name: str
    label: Label
    folder: str = ""  # its suite's
    why: str = ""  # the evidence for the label, as plain text
    message: str = ""
    trace: str = ""
    path: str = ""
    line: int = 0
    since: FirstFailure | None = None


@dataclass(frozen=True)
class SuiteSummary:
    """A test that failed in any attempt counts as failed."""

    runner: str
    folder: str
    passed: int
    failed: int
    skipped: int
    seconds: float
    problem: str = ""  # its title
    reused_from: str = ""  # the commit at which it ran, if that is an earlier one


@dataclass(frozen=True)
class TestsResult:
    __test__: ClassVar[bool] = False  # or pytest would collect this class wherever it is imported

    outcome: Outcome
    suites: tuple[SuiteSummary, ...] = ()
    failures: tuple[FailedTest, ...] = ()  # the worst first, and not all of a great many
    counts: tuple[tuple[Label, int], ...] = ()  # of all failures, the worst first
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()
    tag: Literal["tests"] = "tests"

    @property
    def passed(self) -> int:
        return sum(suite.passed for suite in self.suites)

    @property
    def failed(self) -> int:
        return sum(suite.failed for suite in self.suites)

    @property
    def skipped(self) -> int:
        return sum(suite.skipped for suite in self.suites)

    @property
    def seconds(self) -> float:
        return sum(suite.seconds for suite in self.suites)

    def relocated(self, places: PlaceMap) -> Self:
        failures = (
            replace(each, path=places.path(each.path), line=places.line(each.path, each.line))
            for each in self.failures
        )
        return replace(self, failures=tuple(failures))
