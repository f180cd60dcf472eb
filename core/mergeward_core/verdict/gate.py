"""One part of a verdict."""

from dataclasses import dataclass

from mergeward_core.base.outcome import Outcome
from mergeward_core.results.result import FailedTest
from mergeward_core.verdict.results import Result

TESTS, COVERAGE, QUALITY, SCRIPT = "tests", "coverage", "quality", "script"  # the kinds of gate
BUILT_IN = (TESTS, COVERAGE, QUALITY)  # a verdict has at most one of each, and its key is its kind
FROM_SUITES = (TESTS, COVERAGE)  # they come from one run of the suites, so they are evaluated together


@dataclass(frozen=True)
class Waiver:
    by: str
    reason: str


@dataclass(frozen=True)
class Gate:
    """Tests, coverage, quality or an org check. Each is a Check Run of its own."""

    kind: str
    key: str  # unique in a verdict: a built-in gate's kind, or an org check's slug
    name: str
    result: Result | None = None  # None until the gate has decided
    awaiting: tuple[str, ...] = ()  # uploads that have not come yet
    waiver: Waiver | None = None
    strict: bool = False  # what is unproven fails
    advisory: bool = False  # it never blocks
    failed_so_far: tuple[FailedTest, ...] = ()  # until it has decided; nothing is known of their cause

    @property
    def fails_as_unproven(self) -> bool:
        return self.strict and self.result is not None and self.result.outcome is Outcome.UNPROVEN

    @property
    def enforced_outcome(self) -> Outcome | None:
        """The result's outcome under `strict`. A result itself never depends on that, nor on the mode."""
        if self.fails_as_unproven:
            return Outcome.FAILED
        return self.result.outcome if self.result else None

    @property
    def unwaived_outcome(self) -> Outcome | None:
        outcome = self.enforced_outcome
        return Outcome.WOULD_FAIL if self.advisory and outcome and outcome.blocks else outcome

    @property
    def waived(self) -> bool:
        return bool(self.waiver and self.unwaived_outcome and self.unwaived_outcome.blocks)

    @property
    def outcome(self) -> Outcome | None:
        """A waived failure no longer blocks, but it did not pass either."""
        return Outcome.WARNING if self.waived else self.unwaived_outcome
