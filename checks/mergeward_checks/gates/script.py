"""The gates of the org checks."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from mergeward_checks.gates.evaluation import Evaluation, PlannedGate
from mergeward_checks.gates.inputs import Inputs, ScriptHost
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.verdict import SCRIPT, Gate, ScriptResult

if TYPE_CHECKING:
    from mergeward_core.policy.definition import CheckDefinition


def plan(inputs: Inputs) -> list[PlannedGate]:
    return [
        PlannedGate(Gate(SCRIPT, check.slug, check.name), tentative=bool(check.targets.script))
        for check in inputs.org_checks.values()
        if check.may_target(inputs.repository_name)
    ]


def describe(planned: Sequence[PlannedGate], inputs: Inputs) -> Iterator[tuple[str, str]]:
    for each in planned:
        condition = ", if its target script says so" if each.tentative else ""
        yield "check", f"{each.gate.key} ({inputs.org_checks[each.gate.key].severity}{condition})"


def evaluate(gate: Gate, inputs: Inputs) -> Evaluation:
    check = inputs.org_checks.get(gate.key)
    if not (check and inputs.scripts):
        detail = (
            f"checks/{gate.key}.yaml was removed after this run began, or this worker lacks it. Press Re-run."
        )
        raise CannotEvaluate(Problem("The check is not defined", detail))
    return Evaluation(run_check(check, inputs.scripts))


def run_check(check: "CheckDefinition", host: ScriptHost) -> ScriptResult | None:
    """None where the target script leaves the repository out. Raises CannotEvaluate if it gives no answer."""
    from mergeward_checks.gates.script_runner import is_targeted, run_script  # no command needs it

    if check.targets.script and not host.target_confirmed:
        with host.open_for_target() as (workdir, env):
            if not is_targeted(workdir, check.targets.script, env=env):
                return None
        host.confirm_target()
    with host.open_for_check() as (workdir, env):
        return run_script(workdir, check.script, env=env, timeout=check.timeout, severity=check.severity)
