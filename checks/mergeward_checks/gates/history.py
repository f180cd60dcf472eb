"""What the observed branch has shown of a test. A gate only reads it, and hands back the cases to record."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from mergeward_core.results.cases import FirstFailure, TestId
from mergeward_core.results.plan import Suite, SuiteKey


class BranchHistory(Protocol):
    """Of the branch that the run targets, or that was pushed.

    A suite is known by its ecosystem and folder.
    """

    def flaky(self, suite: Suite, ids: Sequence[TestId]) -> Collection[TestId]:
        """Those of the tests that have shown a flake which has not cleared."""

    def first_failures(self, suite: Suite, ids: Sequence[TestId]) -> Mapping[TestId, FirstFailure]:
        """For those of the tests that fail on the branch now, where their run of failures began."""

    def seconds_by_file(self) -> Mapping[SuiteKey, Mapping[str, float]]:
        """The tests' last times, added up by the first part of their ids."""
