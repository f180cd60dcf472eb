"""The quality gate: lints the merge base and the head, and compares."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mergeward_checks.gates.cache import CacheKey, CacheWrite
from mergeward_checks.gates.evaluation import Evaluation, PlannedGate
from mergeward_checks.gates.inputs import Inputs
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.findings.result import QualityResult
from mergeward_core.verdict import QUALITY, Gate

if TYPE_CHECKING:
    from mergeward_checks.linters import Linter


def plan(inputs: Inputs) -> list[PlannedGate]:
    if inputs.policy.repaired_error:  # the invalid file may have asked for linters
        return [PlannedGate(Gate(QUALITY, QUALITY, "Quality"))]
    if not inputs.policy.quality.enabled:
        return []
    try:
        linted = bool(_linters(inputs))
    except CannotEvaluate:  # evaluating the gate reports it, and the other gates still run
        linted = True
    gate = Gate(QUALITY, QUALITY, "Quality")
    return [PlannedGate(gate, tentative=not linted)] if linted or inputs.reports.may_hold_findings else []


def describe(planned: Sequence[PlannedGate], inputs: Inputs) -> Iterator[tuple[str, str]]:
    if planned and (names := ", ".join(linter.name for linter in _linters(inputs))):
        yield QUALITY, f"{names} (fail_on: {inputs.policy.quality.fail_on})"


def evaluate(gate: Gate, inputs: Inputs) -> Evaluation:
    cache = _CachedFindings(inputs)
    result = inputs.reports.findings(inputs, lambda: _lint(inputs, cache))
    if result and inputs.base_sha and gate.key in inputs.ungated:
        result = replace(result, ungated=inputs.ungated[gate.key])
    return Evaluation(result, cache_writes=tuple(cache.writes))


class _CachedFindings:
    """The linters' cache. A pull request reads what branches left, and writes only for itself."""

    def __init__(self, inputs: Inputs) -> None:
        self._cache = None if inputs.rerun else inputs.cache
        self.writes: list[CacheWrite] = []

    def get(self, key: str) -> bytes | None:
        hit = self._cache.get(self._key(key)) if self._cache else None
        return hit.content if hit else None

    def put(self, key: str, value: bytes) -> None:
        self.writes.append(CacheWrite(self._key(key), value))

    @staticmethod
    def _key(key: str) -> CacheKey:
        return CacheKey("findings", key, private=True)


def _linters(inputs: Inputs) -> "Sequence[Linter]":
    from mergeward_checks.linters import detect  # slow to import, and `mergeward coverage` needs none

    return detect(inputs.base, inputs.policy.quality)


def _lint(inputs: Inputs, cached: _CachedFindings) -> QualityResult | None:
    from mergeward_checks.gates.records import Records
    from mergeward_checks.linters import lint, lint_branch
    from mergeward_core.findings.gate import decide

    policy, cache = inputs.policy.quality, cached if inputs.cache else None
    try:
        if not (inputs.workspace and (found := _linters(inputs))):
            return None
    except CannotEvaluate as error:
        return decide({}, policy.fail_on, problems=[error.problem])
    for linter in found:
        linter.install_afresh = inputs.rerun
    records = Records.of(inputs, inputs.workspace, private=True)
    if change := inputs.change:
        result = lint(change, found, inputs.workspace, policy, cache, inputs.policy, records)
    else:
        result = lint_branch(inputs.head, found, inputs.workspace, policy, cache, inputs.policy, records)
    cached.writes += records.writes if records else ()
    return result
