"""A gate or a verdict in one line of plain text."""

from mergeward_core.base.outcome import Outcome
from mergeward_core.render.gates import view_of
from mergeward_core.render.wording import cause, count
from mergeward_core.verdict import BUILT_IN, Gate, Verdict


def gate_title(gate: Gate) -> str:
    if gate.waived and gate.waiver:
        return f"Waived by {gate.waiver.by} because {gate.waiver.reason}"
    return f"Would fail: {result_title(gate)}" if gate.outcome is Outcome.WOULD_FAIL else result_title(gate)


def result_title(gate: Gate) -> str:
    """What the gate found, whether or not that was waived."""
    return view_of(gate).strict_title()


def shown_gates(verdict: Verdict) -> list[Gate]:
    """Those that block come first. A check whose target script left the repository out is not shown."""
    gates = [gate for gate in verdict.gates if gate.kind in BUILT_IN or gate.outcome is not Outcome.NOTHING]
    return sorted(gates, key=lambda gate: not (gate.outcome and gate.outcome.blocks_if_enforced))


def verdict_title(verdict: Verdict) -> str:
    if verdict.outcome is Outcome.WOULD_FAIL:
        return f"Would fail. {verdict_title(verdict.enforced)}"
    if verdict.problem:
        return cause(verdict.problem)
    gates = shown_gates(verdict)
    if pending := [gate for gate in gates if gate.outcome is None]:
        awaited = dict.fromkeys(name for gate in pending for name in gate.awaiting)
        return f"Waiting for uploads: {', '.join(awaited)}" if awaited else f"Running: {_names(pending)}"
    broken = [
        gate for gate in gates if gate.outcome is Outcome.ERROR and not verdict.follows_from_tests(gate)
    ]
    failed = [gate for gate in gates if gate.outcome is Outcome.FAILED]
    waived = [gate for gate in gates if gate.waived]
    unproven = [gate for gate in gates if gate.outcome is Outcome.UNPROVEN]
    groups = {"failed": broken + failed, "unproven": unproven, "waived": waived}
    if word := next((word for word, group in groups.items() if group), ""):
        leading = groups[word]
        title = f"{leading[0].name}: {gate_title(leading[0])}"
        if len(leading) > 1:
            title += f" (also {word}: {_names(leading[1:])})"
        return title.replace("%", " percent") if broken else title
    passed = sum(gate.outcome is Outcome.PASSED for gate in gates)
    warned = sum(gate.outcome is Outcome.WARNING for gate in gates)
    counts = [f"{count(passed, 'check')} passed"] * bool(passed) + [count(warned, "warning")] * bool(warned)
    caveats = filter(None, (view_of(gate).caveat() for gate in gates))
    return ", ".join([*(counts or ["Nothing was measured"]), *caveats])


def _names(gates: list[Gate]) -> str:
    return ", ".join(gate.name for gate in gates)
