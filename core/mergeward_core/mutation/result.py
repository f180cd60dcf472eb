"""What trying the mutants of a change showed. It is no part of the verdict."""

from dataclasses import dataclass
from typing import Literal

from mergeward_core.base.errors import Problem
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.results.result import TestsResult

MUTATION = "mutation"  # the key of its Check Run and its log
# An unconfirmed mutant has passed the tests that run its line, and is not yet known to survive.
# An equivalent one has passed tests that check its condition and reach a case where the fault changes that.
Fate = Literal["caught", "survived", "equivalent", "unconfirmed", "not_tried"]


@dataclass(frozen=True)
class Trial:
    """One mutant, and what became of it."""

    path: str
    line: int
    operator: str
    fault: str  # completes "No test fails when", with code in backticks
    before: str  # the line, without its indent
    after: str
    fate: Fate = "not_tried"
    why: str = ""  # what caught it, or why it was not tried; empty while it waits
    tests: tuple[str, ...] = ()  # of a survivor: the first few that run the line
    test_count: int = 0
    test_file: str = ""  # of the test that caught it, where that is known
    digest: str = ""  # of the code and tests that its fate rests on
    is_kept: bool = False  # from an earlier push

    @property
    def is_decided(self) -> bool:
        return self.fate in ("caught", "survived", "equivalent")


@dataclass(frozen=True)
class MutationResult:
    trials: tuple[Trial, ...] = ()  # the likeliest faults first
    possible: int = 0  # lines that could have been mutated
    seconds: float = 0  # that the tests ran, of the budget
    budget: float = 0
    problem: Problem | None = None  # what kept mutants from being tried

    @property
    def survivors(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.fate == "survived"]

    @property
    def tried(self) -> int:
        return sum(trial.fate != "not_tried" for trial in self.trials)

    @property
    def all_caught(self) -> bool:
        return {trial.fate for trial in self.trials} - {"not_tried"} == {"caught"} and not self.problem


def may_mutate(coverage: CoverageResult, tests: TestsResult) -> bool:
    """Whether suites ran here and covered a changed line.

    A project's own command must name its tests. Its exit code alone may be a linter's or a threshold's.
    """
    suites = coverage.plan.suites if coverage.plan else ()
    can_tell = tests.passed or any(suite.ecosystem != "command" for suite in suites)
    return bool(suites and can_tell and any(file.covered for file in coverage.files))
