"""The coverage gate: takes the head's measurement, and judges the change."""

from collections.abc import Iterator, Sequence
from functools import partial

from mergeward_checks.gates.cache import CacheKey, CacheWrite, cached_coverage
from mergeward_checks.gates.evaluation import Evaluation, PlannedGate
from mergeward_checks.gates.inputs import Inputs, Measured
from mergeward_checks.gates.reports.given import GivenReports
from mergeward_core.coverage.gate import judge, judge_branch
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.diff.change import Change
from mergeward_core.project.languages import family_of
from mergeward_core.render.listing import change_listing, page_excerpts
from mergeward_core.render.wording import threshold
from mergeward_core.verdict import COVERAGE, Gate


def plan(inputs: Inputs) -> list[PlannedGate]:
    if inputs.policy.repaired_error:  # it carries the grey verdict, also where coverage is off
        return [PlannedGate(Gate(COVERAGE, COVERAGE, "Coverage"))]
    policy = inputs.policy.coverage
    gate = Gate(COVERAGE, COVERAGE, "Coverage", awaiting=inputs.reports.uploads)
    return [PlannedGate(gate, needs_uploads=bool(policy.uploads))] if policy.enabled else []


def describe(planned: Sequence[PlannedGate], inputs: Inputs) -> Iterator[tuple[str, str]]:
    from mergeward_checks.gates.reports.suites import plan_suites  # the ecosystems are slow to import

    needed = f"{threshold(inputs.policy.coverage.threshold)} of changed lines"
    if not planned:
        yield COVERAGE, "switched off"
    elif uploads := inputs.policy.coverage.uploads:
        yield COVERAGE, f"{needed}, from the uploads {', '.join(uploads)}"
    else:
        found = plan_suites(inputs)
        yield COVERAGE, needed if found.suites else "no test suite found"
        for suite in found.suites:
            yield "", f"{suite.runner} in {suite.folder or 'the root'} ({suite.reason})"
        yield from (("", note) for note in found.notes)
    yield from (("", note) for note in inputs.policy.notes)


def evaluate(gate: Gate, inputs: Inputs) -> Evaluation:
    change = inputs.change  # first, so that no test runs for a change that cannot be diffed
    measured = inputs.measured()
    tested = measured.merge.change.head.sha if measured.merge else inputs.head_sha
    writes = _cache_writes(measured, tested, inputs)
    if not change:
        result = judge_branch(inputs.head, measured.measurement, inputs.policy.coverage)
        return Evaluation(
            result,
            cache_writes=writes,
            branch_total=result.total,
            measured_sha=tested if result.total else "",
        )
    merge, coverage = measured.merge, measured.measurement.coverage
    result, of_base = _judge(gate, merge.change if merge else change, inputs)
    writes += of_base
    if merge:
        result, coverage = result.relocated(merge.to_head), None
    excerpts = (
        page_excerpts(change_listing(change.head, result, coverage, change)) if inputs.with_excerpts else {}
    )
    return Evaluation(
        result, cache_writes=writes, excerpts=excerpts, measured_sha=tested if result.total else ""
    )


def _judge(gate: Gate, change: Change, inputs: Inputs) -> tuple[CoverageResult, tuple[CacheWrite, ...]]:
    """With the merge base's coverage to store, if it had to be measured."""
    measurement, ungated = inputs.measured().measurement, inputs.ungated.get(gate.key, "")
    judged = partial(judge, change, measurement, inputs.policy.coverage, ungated=ungated)
    if isinstance(inputs.reports, GivenReports):
        hint = "Give its reports with --base-coverage-file, or let `mergeward local` run the tests."
        return judged(baseline=inputs.reports.baseline, no_baseline=hint), ()
    if measurement.coverage and inputs.policy.coverage.gates_a_drop and not ungated:
        from mergeward_checks.gates.reports.merge_base import baseline_for_total  # slow to import

        found = baseline_for_total(inputs, change.base)
        return judged(baseline=found.coverage, no_baseline=found.why_none), found.cache_writes
    baseline = _baseline(change, inputs) if measurement.coverage and inputs.cache else None
    result = judged(baseline=baseline)
    if baseline is None and (baseline := _baseline_for_languages(result, change, inputs)):
        result = judged(baseline=baseline)
    return result, ()


def _baseline_for_languages(result: CoverageResult, change: Change, inputs: Inputs) -> Coverage | None:
    """A language that no report measures is red, and not grey, if the merge base's reports measure it."""
    if not (result.unmeasured_languages and result.plan and result.plan.suites):
        return None
    from mergeward_checks.gates.reports.merge_base import may_measure, measure_base  # slow to import

    families = {family_of(file.path) for file in result.files if file.unproven and file.status == "other"}
    why = f"to see whether it measures {', '.join(result.unmeasured_languages)}"
    return (
        measure_base(inputs, change.base, why).coverage
        if may_measure(inputs, change.base, families)
        else None
    )


def _baseline(change: Change, inputs: Inputs) -> Coverage | None:
    found = cached_coverage(inputs.cache, CacheKey(inputs.git.tree_id(change.base.sha), None))
    return found[1] if found else None


def _cache_writes(measured: Measured, tested: str, inputs: Inputs) -> tuple[CacheWrite, ...]:
    """A test merge's coverage is kept only for the explorer."""
    if not (inputs.cache and (measured.cache_key or measured.merge)):
        return ()
    coverage = None if measured.measurement.problem else measured.measurement.coverage
    key = CacheKey(inputs.git.tree_id(tested), measured.cache_key or "merge", private=bool(measured.merge))
    # None removes the entry: a tree that broke on a re-run must not pass on its earlier result.
    own = CacheWrite(key, coverage.dumps() if coverage else None)
    return (own,) if inputs.policy.tests_enabled else (own, *measured.cache_writes)
