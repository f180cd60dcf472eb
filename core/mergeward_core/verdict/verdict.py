"""The gates of one head together, and what they are about."""

from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from mergeward_core.base.errors import Problem
from mergeward_core.base.outcome import Outcome, worst
from mergeward_core.findings.result import Weakening
from mergeward_core.verdict.gate import COVERAGE, TESTS, Gate

Kind = Literal["pull_request", "merge_group", "push"]
R = TypeVar("R")


@dataclass(frozen=True)
class Verdict:
    gates: tuple[Gate, ...] = ()
    problem: Problem | None = None  # what stopped the whole run, such as a bad policy
    weakenings: tuple[Weakening, ...] = ()
    notes: tuple[str, ...] = ()
    advisory: bool = False  # `problem` does not block; each gate has a mode of its own

    @property
    def outcome(self) -> Outcome | None:
        """None until every gate has decided. With a waiver it is grey at best, never green."""
        if self.problem:
            return Outcome.WOULD_FAIL if self.advisory else Outcome.ERROR
        outcomes = [gate.outcome for gate in self.gates]
        if None in outcomes:
            return None
        overall = worst(filter(None, outcomes))
        waived = any(gate.waived for gate in self.gates)
        return Outcome.WARNING if waived and overall is Outcome.PASSED else overall

    @property
    def shown_outcome(self) -> Outcome | None:
        """For people. Failed tests are a failure, though unmeasured coverage makes the exit code 2."""
        others = [gate.outcome for gate in self.gates if not self.follows_from_tests(gate)]
        is_failure = self.outcome is Outcome.ERROR and not self.problem and Outcome.ERROR not in others
        return Outcome.FAILED if is_failure and Outcome.FAILED in others else self.outcome

    @property
    def enforced(self) -> "Verdict":
        """As it would be if nothing were advisory."""
        return replace(
            self, gates=tuple(replace(gate, advisory=False) for gate in self.gates), advisory=False
        )

    def follows_from_tests(self, gate: Gate) -> bool:
        """Whether the gate only lacks a result for a cause that the tests gate shows."""
        tests = next((each for each in self.gates if each.kind == TESTS), None)
        return (
            gate.kind == COVERAGE
            and gate.enforced_outcome is Outcome.ERROR
            and not gate.waived
            and tests is not None
            and tests.outcome in (Outcome.FAILED, Outcome.ERROR, gate.outcome)
            and not tests.fails_as_unproven
        )

    def find(self, result_type: type[R]) -> R | None:
        """The first result of that type."""
        return next((gate.result for gate in self.gates if isinstance(gate.result, result_type)), None)


@dataclass(frozen=True)
class Subject:
    """What a verdict is about, and where its links lead."""

    kind: Kind
    repository_url: str  # the repository's page, with no trailing slash
    head_sha: str
    merge_base: str = ""
    details_url: str = ""
