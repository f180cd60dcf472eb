"""A verdict as JSON, for --json-out and the REST API."""

import json
from collections.abc import Mapping
from dataclasses import asdict

from mergeward_core.base.outcome import Outcome
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.render.gates import VIEWS, own_result
from mergeward_core.render.gates.coverage.json import coverage_json
from mergeward_core.verdict import BUILT_IN, COVERAGE, Gate, Verdict


def gate_json(gate: Gate) -> dict[str, object]:
    """The gate must have decided."""
    return VIEWS[gate.kind](gate, own_result(gate)).json() | {"result": gate.unwaived_outcome}


def gate_fields(gate: Gate) -> dict[str, object]:
    """The REST API has a field for each kind. The gate's own holds its result, and the others are null."""
    return vars(gate) | {"outcome": gate.outcome} | dict.fromkeys(VIEWS) | {gate.kind: own_result(gate)}


def weakenings_json(verdict: Verdict) -> dict[str, object]:
    return {"weakenings": [asdict(weakening) for weakening in verdict.weakenings]}


def verdict_json(verdict: Verdict) -> dict[str, object]:
    """Coverage's keys are at the top, as `mergeward coverage` has them. Other gates are under their kinds."""
    coverage = coverage_of(verdict)
    decided = {gate.kind: gate for gate in verdict.gates if gate.result}
    others = [kind for kind in BUILT_IN if kind != COVERAGE]
    return {
        **coverage_json(coverage),
        "result": verdict.outcome,
        "coverage_result": decided[COVERAGE].unwaived_outcome if COVERAGE in decided else coverage.outcome,
        "notes": (*coverage.notes, *verdict.notes),
        **{kind: gate_json(decided[kind]) if kind in decided else None for kind in others},
        **weakenings_json(verdict),
    }


def coverage_of(verdict: Verdict) -> CoverageResult:
    """For the files that are written even where no coverage gate ran."""
    found = (own_result(gate) for gate in verdict.gates if gate.kind == COVERAGE)
    outcome = Outcome.ERROR if verdict.problem else Outcome.NOTHING
    return next(found, None) or CoverageResult(outcome, problem=verdict.problem)


def json_text(document: Mapping[str, object]) -> str:
    """A key on each line, and a list's objects on a line each. All ASCII, so any file name survives."""

    def shown(value: object) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"    {json.dumps(item)}" for item in value) + "\n  ]"
        return json.dumps(value)

    members = (f"  {json.dumps(key)}: {shown(value)}" for key, value in document.items())
    return "{\n" + ",\n".join(members) + "\n}\n"
