"""Test results, coverage and findings from the reports that a repository's own CI sent."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from mergeward_checks.gates.inputs import Inputs, Measured, TestedMerge
from mergeward_checks.gates.reports.results_files import read_results, with_results
from mergeward_checks.gates.reports.shard import Shard
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.reports import read_reports
from mergeward_core.findings.formats import read_lint_report
from mergeward_core.findings.formats.report import LintReport
from mergeward_core.findings.gate import combine, judge_branch_reports, judge_reports
from mergeward_core.findings.result import QualityResult
from mergeward_core.project.tree import Tree
from mergeward_core.results.cases import SuiteCases
from mergeward_core.results.unreported import DefinedTest, unreported
from mergeward_core.verdict.relocation import Relocation, merge_note

_COMMITS_BACK = 30  # how far to look for a run in which every test passed
UPLOADED = "uploaded"  # the key under which a tree's coverage is stored
CHECK_OUT_THE_HEAD = (
    "Under `with:` of actions/checkout, add the line `ref: ${{ github.event.pull_request.head.sha }}`."
)


class UploadSource(Protocol):
    def of_head(self) -> Sequence[Shard]:
        """One for each name, all from the same commit. Raises Awaiting, or CannotEvaluate once overdue."""

    def of_base(self, sha: str) -> Sequence[Shard]:
        """What the base branch's own workflow sent for that commit."""

    def fetch(self, sha: str) -> bool:
        """Makes a commit readable through `Inputs.git`. False if GitHub no longer has it."""


@dataclass(frozen=True)
class UploadedReports:
    uploads: tuple[str, ...]
    source: UploadSource

    may_hold_findings = True
    may_hold_tests = True

    def measure(self, inputs: Inputs) -> Measured:
        shards = self.source.of_head()
        if not (merge := self._tested_merge(inputs, shards)):
            return self._with_tests(Measured(measurement_of(shards, inputs.head), UPLOADED), inputs, shards)
        measurement = measurement_of(shards, merge.change.head)
        notes = (*measurement.notes, merge_note(merge.change.head.sha))
        return self._with_tests(Measured(replace(measurement, notes=notes), merge=merge), inputs, shards)

    def _with_tests(self, measured: Measured, inputs: Inputs, shards: Sequence[Shard]) -> Measured:
        change = measured.merge.change if measured.merge else inputs.change
        suites = _results(shards, change.head if change else inputs.head)
        at_base = _results(self.source.of_base(change.base.sha), change.base) if change else []
        # Removing the results from the workflow must not switch the gate off.
        lost = sorted({each.suite.runner for each in at_base} - {each.suite.runner for each in suites})
        if lost or (not suites and inputs.policy.requires_test_results):
            where = f"The base's upload {lost[0]} holds test results, and this commit's does not."
            fix = "Give the JUnit XML or TRX files to `mergeward upload`."
            problem = Problem(
                "No test results", f"{where if lost else 'The uploads hold no test results.'} {fix}"
            )
            measured = measured._replace(measurement=replace(measured.measurement, tests_problem=problem))
        elif not suites:
            return measured
        sha = change.base.sha if change else inputs.head_sha
        unknown = "The merge base has no uploaded test results."
        return with_results(measured, inputs, suites, at_base, unknown, partial(self._never_run, inputs, sha))

    def _never_run(self, inputs: Inputs, sha: str) -> set[DefinedTest]:
        """The tests that the branch's last run without a failure, up to that commit, left out as well."""
        for _ in range(_COMMITS_BACK):
            shards, tree = self.source.of_base(sha), inputs.git.tree(sha)
            is_whole = {shard.name for shard in shards} == set(self.uploads)
            cases = [case for suite in _results(shards if is_whole else (), tree) for case in suite.cases]
            if cases and all(case.outcome != "failed" for case in cases):
                return unreported(tree, cases).every
            if not (parents := inputs.git.parents(sha)):
                break
            sha = parents[0]
        return set()

    def findings(self, inputs: Inputs, lint: Callable[[], QualityResult | None]) -> QualityResult | None:
        """It waits for every upload, as any may hold a lint report."""
        try:
            shards = self.source.of_head()
        except CannotEvaluate:  # the coverage gate is red for it
            linted = lint()
            note = "No uploaded lint report was read: uploads are missing."
            return linted and replace(linted, notes=(*linted.notes, note))
        linted = lint()
        uploaded = self._judge_uploaded(
            inputs, shards, {name.lower() for name in linted.linters} if linted else set()
        )
        return combine(linted, uploaded) if linted and uploaded else linted or uploaded

    def _judge_uploaded(
        self, inputs: Inputs, shards: Sequence[Shard], linted: set[str]
    ) -> QualityResult | None:
        reports, fail_on = _lint_reports(shards, linted), inputs.policy.quality.fail_on
        if not reports and (fail_on == "none" or not inputs.base_sha):
            return None
        root = next((shard.root for shard in shards if shard.holds_findings()), "") or None
        if not (own := inputs.change):
            return judge_branch_reports(inputs.head, reports, root=root)
        merge = self._tested_merge(inputs, shards)
        change = merge.change if merge else own
        before = _lint_reports(self.source.of_base(change.base.sha), linted)
        if (
            not reports and not before
        ):  # with `before`, removing a report from the workflow must not skip the gate
            return None
        result = judge_reports(change, reports, before, fail_on=fail_on, root=root)
        if not merge:
            return result
        to_merge_base = Relocation(inputs.git.change(own.base.sha, change.base.sha))
        fixed = tuple(finding.relocated(to_merge_base) for finding in result.fixed)
        return replace(result.relocated(merge.to_head), fixed=fixed)

    def _tested_merge(self, inputs: Inputs, shards: Sequence[Shard]) -> TestedMerge | None:
        """None where the head itself was tested."""
        git, head, sha = inputs.git, inputs.head_sha, shards[0].tested_sha
        if sha == head:
            return None
        if not inputs.base_sha:
            raise _unusable("The tests ran on GitHub's test merge, whose lines differ from this commit's.")
        if not self.source.fetch(sha):
            raise _unusable(f"The tests ran on {sha[:7]}, a test merge that GitHub no longer has.")
        parents = git.parents(sha)
        if parents[1:] != (head,):
            raise _unusable(f"The tests ran on {sha[:7]}, which is not a merge of this commit.")
        if git.merge_base(parents[0], head) != git.merge_base(inputs.base_sha, head):
            raise _unusable(
                f"The tests ran on {sha[:7]}, a merge into another base than the pull request has now."
            )
        return TestedMerge(git.change(parents[0], sha), Relocation(git.change(head, sha)))


def _unusable(why: str) -> CannotEvaluate:
    detail = f"{why} Push again, or have the workflow test the head. {CHECK_OUT_THE_HEAD}"
    return CannotEvaluate(Problem("The uploads are for another commit", detail))


def measurement_of(shards: Sequence[Shard], tree: Tree) -> Measurement:
    """Each shard is read by itself, as each machine has its checkout somewhere else."""
    lines: dict[str, list[Lines]] = defaultdict(list)
    ambiguous: dict[str, Problem] = {}
    for shard in shards:
        if reports := shard.coverage_reports():
            try:
                coverage = read_reports(
                    reports, tree, root=shard.root or None, strip_prefixes=shard.strip_prefixes()
                )
            except CannotEvaluate as error:
                detail = f"In the upload {shard.name}: {error.problem.detail}"
                return Measurement(problem=replace(error.problem, detail=detail))
            ambiguous |= coverage.ambiguous
            for path, each in coverage.files.items():
                lines[path].append(each)
    if not lines and not ambiguous:
        return Measurement(problem=Problem("No coverage report", "The uploads hold no coverage report."))
    merged = Coverage({path: Lines.merge(parts) for path, parts in lines.items()}, ambiguous)
    return Measurement(merged, notes=(f"From the uploads {', '.join(shard.name for shard in shards)}.",))


def _results(shards: Sequence[Shard], tree: Tree) -> list[SuiteCases]:
    files = ((shard, shard.test_results()) for shard in shards)
    return [read_results(shard.name, results, tree, shard.root) for shard, results in files if results]


def _lint_reports(shards: Sequence[Shard], linted: set[str]) -> list[LintReport]:
    """Without those of linters that the server ran too, whose findings would count twice."""
    reports = [report for shard in shards for report in shard.lint_reports()]
    return [report for report in reports if not (linted and _only_from(report, linted))]


def _only_from(report: LintReport, tools: set[str]) -> bool:
    try:
        return all(run.tool.lower() in tools for run in read_lint_report(report, frozenset()))
    except CannotEvaluate:
        return False  # judging it says what is wrong
