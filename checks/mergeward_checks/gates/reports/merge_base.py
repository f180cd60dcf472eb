"""The merge base's coverage where none is stored, from its suites or its uploads."""

import hashlib
from collections.abc import Set
from dataclasses import replace
from typing import NamedTuple

from mergeward_checks.gates.cache import CacheKey, CacheWrite, cached_coverage
from mergeward_checks.gates.inputs import Inputs
from mergeward_checks.gates.reports.suites import SuiteReports
from mergeward_checks.gates.reports.uploaded import UPLOADED, UploadedReports, measurement_of
from mergeward_checks.suites import make_plan
from mergeward_checks.suites.ecosystems import ECOSYSTEMS
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.project.languages import family_of
from mergeward_core.project.tree import Tree


class Baseline(NamedTuple):
    coverage: Coverage | None = None
    why_none: str = ""
    cache_writes: tuple[CacheWrite, ...] = ()


def measure_base(inputs: Inputs, base: Tree, why: str) -> Measurement:
    """As a push to it would be measured. It holds nothing where the reports were handed to us."""
    if not isinstance(inputs.reports, SuiteReports):
        return Measurement()
    inputs.reports.workspace.log(f"Measuring the merge base, {base.sha[:7]}, {why}")
    at_base = replace(inputs, head_sha=base.sha, base_sha=None, rerun=False, parts=None)
    return at_base.measured().measurement


def baseline_for_total(inputs: Inputs, base: Tree) -> Baseline:
    """Measured in the same way as the head. Under another command, say, the totals would not compare."""
    if isinstance(inputs.reports, UploadedReports):
        return _uploaded(inputs, inputs.reports, base)
    policy = inputs.policy.coverage
    how = ascii((policy.command, policy.setup, policy.reports, policy.ecosystems, inputs.policy.tests))
    # Private, since the run uses the pull request's own dependency caches.
    key = CacheKey(inputs.git.tree_id(base.sha), hashlib.sha256(how.encode()).hexdigest(), private=True)
    if not inputs.rerun and (found := cached_coverage(inputs.cache, key)):
        return Baseline(found[1])
    measurement = measure_base(inputs, base, "for its total")
    if measurement.problem:
        return Baseline(why_none=f"It could not be measured: {measurement.problem.title}.")
    coverage = measurement.coverage or Coverage({})  # it has no tests
    is_new = inputs.cache and measurement.timings
    return Baseline(coverage, cache_writes=(CacheWrite(key, coverage.dumps()),) if is_new else ())


def _uploaded(inputs: Inputs, reports: UploadedReports, base: Tree) -> Baseline:
    """Some of the shards would give too low a total, and so hide a fall."""
    shards = reports.source.of_base(base.sha)
    if missing := sorted(set(reports.uploads) - {shard.name for shard in shards}):
        if found := cached_coverage(inputs.cache, CacheKey(inputs.git.tree_id(base.sha), UPLOADED)):
            return Baseline(found[1])
        fix = "Run the workflow on that commit, then re-run this check."
        return Baseline(
            why_none=f"The base branch did not upload {', '.join(missing)} for {base.sha[:7]}. {fix}"
        )
    measurement = measurement_of(shards, base)
    if measurement.problem:
        return Baseline(why_none=f"Its uploads could not be read: {measurement.problem.title}.")
    return Baseline(measurement.coverage)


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
