"""Plans and evaluates gates, for the server and for every command.

Adding a kind of gate is a module here and a line in GATES, with a view in `mergeward_core.render.gates`.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from mergeward_checks.gates import coverage, quality, script, tests
from mergeward_checks.gates.evaluation import Evaluation, PlannedGate
from mergeward_checks.gates.inputs import Awaiting, Divided, Inputs
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.base.outcome import Outcome
from mergeward_core.verdict import COVERAGE, QUALITY, SCRIPT, TESTS, Errored, Gate

if TYPE_CHECKING:
    from mergeward_core.policy.definition import CheckDefinition

__all__ = [
    "GATES",
    "Evaluation",
    "Inputs",
    "PlannedGate",
    "describe_gates",
    "errored",
    "evaluate",
    "evaluate_all",
    "evaluate_together",
    "plan_gates",
]


class GateKind(Protocol):
    def plan(self, inputs: Inputs) -> list[PlannedGate]:
        """The gates of this kind that apply. It runs none of the repository's code."""

    def describe(self, planned: Sequence[PlannedGate], inputs: Inputs) -> Iterable[tuple[str, str]]:
        """What those gates would run, as rows of a label and a text, for `mergeward rehearse`."""

    def evaluate(self, gate: Gate, inputs: Inputs) -> Evaluation:
        """May raise CannotEvaluate or Awaiting."""


GATES: dict[str, GateKind] = {TESTS: tests, COVERAGE: coverage, QUALITY: quality, SCRIPT: script}


def plan_gates(inputs: Inputs, kinds: Collection[str] = GATES) -> list[PlannedGate]:
    """The policy's `strict` and `mode` are given to the gates here, so that no kind has to know of them."""
    policy = inputs.policy
    return [
        replace(planned, gate=replace(planned.gate, strict=policy.strict, advisory=policy.is_advisory(kind)))
        for kind in kinds
        for planned in GATES[kind].plan(inputs)
    ]


def describe_gates(inputs: Inputs) -> list[tuple[str, str]]:
    return [row for kind in GATES.values() for row in kind.describe(kind.plan(inputs), inputs)]


def evaluate(gate: Gate, inputs: Inputs) -> Evaluation:
    if inputs.policy.repaired_error and gate.kind != SCRIPT:  # org checks do not depend on that file
        detail = (
            "This change only repairs the policy, so nothing was run. "
            f"On the base branch: {inputs.policy.repaired_error}"
        )
        return Evaluation(Errored(Problem("The base branch's policy is invalid", detail), Outcome.UNPROVEN))
    try:
        return GATES[gate.kind].evaluate(gate, inputs)
    except Awaiting as awaiting:
        return Evaluation(awaiting=awaiting.names, deadline=awaiting.deadline)
    except CannotEvaluate as error:
        return Evaluation(errored(error.problem, inputs.org_checks.get(gate.key)))


def evaluate_together(gates: Sequence[Gate], inputs: Inputs) -> list[Evaluation]:
    """With the same `Inputs`, so that the suites run once for them all. `Divided` gives one evaluation."""
    try:
        return [evaluate(gate, inputs) for gate in gates]
    except Divided as divided:
        return [Evaluation(parts=divided.parts)]


def evaluate_all(inputs: Inputs, kinds: Collection[str] = GATES) -> tuple[Gate, ...]:
    """One after another, for a command. The server evaluates them in jobs, side by side."""
    gates = (planned.gate for planned in plan_gates(inputs, kinds))
    return tuple(filter(None, (evaluate(gate, inputs).applied_to(gate) for gate in gates)))


def errored(problem: Problem, check: "CheckDefinition | None" = None) -> Errored:
    """An org check of severity `warning` never blocks, whatever stops it."""
    return Errored(problem, Outcome.WARNING if check and check.severity == "warning" else Outcome.ERROR)
