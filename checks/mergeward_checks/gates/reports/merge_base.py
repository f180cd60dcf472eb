"""The merge base's coverage where none is stored, from running its suites."""

from collections.abc import Set
from dataclasses import replace

from mergeward_checks.gates.inputs import Inputs
from mergeward_checks.gates.reports.suites import SuiteReports
from mergeward_checks.suites import make_plan
from mergeward_checks.suites.ecosystems import ECOSYSTEMS
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.coverage.hits import Coverage
from mergeward_core.project.languages import family_of
from mergeward_core.project.tree import Tree


def measure_base(inputs: Inputs, base: Tree, why: str) -> Coverage | None:
    """None where the reports were handed to us, or the base cannot be measured. Nothing is stored."""
    if not isinstance(inputs.reports, SuiteReports):
        return None
    inputs.reports.workspace.log(f"Running the merge base, {base.sha[:7]}, {why}")
    as_branch = replace(inputs, head_sha=base.sha, base_sha=None, rerun=False)
    return as_branch.measured().measurement.coverage


def may_measure(inputs: Inputs, base: Tree, families: Set[str | None]) -> bool:
    """Whether the base has files in one of these languages, and a suite that could report on them."""
    present = families & set(map(family_of, base.paths))
    try:
        suites = make_plan(base, None, inputs.policy.coverage).suites if present else ()
    except CannotEvaluate:
        return False
    kinds = (ECOSYSTEMS.get(suite.ecosystem) for suite in suites)
    return any(
        not kind or present & {family_of(f"a{ending}") for ending in kind.extensions} for kind in kinds
    )
