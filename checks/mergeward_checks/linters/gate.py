"""Runs linters on both sides of a change, or on a branch."""

import posixpath
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from mergeward_checks.linters.cache import FindingCache, cache_key, load, store
from mergeward_checks.linters.linter import Linter
from mergeward_checks.linters.overlay import Overlay, with_base_settings
from mergeward_checks.linters.project_toolchains import project_suites, project_toolchains
from mergeward_checks.linters.reuse import LintReuse, RecordStore
from mergeward_checks.provision.toolchains import provide_toolchains
from mergeward_checks.workspace.observing import INSTALLERS, Observer
from mergeward_checks.workspace.protocol import Workspace
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.base.text import readable
from mergeward_core.diff.change import Change
from mergeward_core.findings.gate import ON_A_BRANCH, decide, no_base_note
from mergeward_core.findings.matching import Comparison, compare, on_changed_lines
from mergeward_core.findings.result import Finding, QualityResult
from mergeward_core.policy.model import FailOn, Policy, QualityPolicy
from mergeward_core.project.tree import Tree
from mergeward_core.results.plan import Timing
from mergeward_core.results.reuse.observing import ObservedTree

_NAMED_FILES = 5
_DEFAULTS = Policy()
_MERGE_BASE = "the merge base"


def lint(
    change: Change,
    linters: Sequence[Linter],
    workspace: Workspace,
    policy: QualityPolicy,
    cache: FindingCache | None = None,
    project: Policy = _DEFAULTS,
    records: RecordStore | None = None,
) -> QualityResult:
    session = LintSession(workspace, cache, project, records)
    return session.verdict(linters, lambda linter: session.on_change(linter, change), policy.fail_on)


def lint_branch(
    head: Tree,
    linters: Sequence[Linter],
    workspace: Workspace,
    policy: QualityPolicy,
    cache: FindingCache | None = None,
    project: Policy = _DEFAULTS,
    records: RecordStore | None = None,
) -> QualityResult:
    """Counts the findings, and leaves them in the cache for the pull requests that start here."""
    session = LintSession(workspace, cache, project, records)
    return session.verdict(
        linters, lambda linter: session.on_branch(linter, head), policy.fail_on, ON_A_BRANCH
    )


@dataclass
class LintSession:
    workspace: Workspace
    cache: FindingCache | None
    project: Policy  # for the toolchains that it names
    records: RecordStore | None = None  # for reusing the head's findings
    timings: list[Timing] = field(default_factory=list)
    overridden: set[str] = field(default_factory=set)  # edited by the change, and linted as the base has them
    base_problems: dict[str, Problem] = field(default_factory=dict)  # by linter
    toolchain_notes: set[str] = field(default_factory=set)
    reuse_notes: list[str] = field(default_factory=list)

    def verdict(
        self,
        linters: Sequence[Linter],
        evaluate: Callable[[Linter], Comparison],
        fail_on: FailOn,
        ungated: str = "",
    ) -> QualityResult:
        comparisons, problems = {}, []
        for linter in linters:
            try:
                comparisons[linter.name] = evaluate(linter)
            except CannotEvaluate as error:
                problems.append(error.problem)
        result = decide(
            comparisons,
            fail_on,
            problems=problems,
            base_problems=list(self.base_problems.values()),
            notes=[
                *map(no_base_note, self.base_problems),
                *self._notes(),
                *sorted(self.toolchain_notes),
                *self.reuse_notes,
            ],
            ungated=ungated,
        )
        return replace(result, linters=tuple(linter.name for linter in linters), timings=tuple(self.timings))

    def on_branch(self, linter: Linter, head: Tree) -> Comparison:
        _, findings = self._run(linter, with_base_settings(linter, head), "the branch", keep=True)
        return Comparison(old=len(findings))

    def on_change(self, linter: Linter, change: Change) -> Comparison:
        head = with_base_settings(linter, change.head, change)
        base = with_base_settings(linter, change.base)
        overridden = [file for file in change.files if (file.path or file.old_path) in head.edits]
        self.overridden.update(file.path or file.old_path or "" for file in overridden)
        # The head goes first: it tells which version of the tool the base's findings must come from.
        version, after = self._run(linter, head, "the head", keep=False)
        files = tuple(file for file in change.files if (file.path or file.old_path) not in head.edits)
        linted = Change(base, head, files)
        try:
            before = self._base_findings(linter, base, version)
        except CannotEvaluate as error:
            title = f"{error.problem.title} at the merge base"
            self.base_problems[linter.name] = replace(error.problem, title=title)
            return on_changed_lines(linted, after)
        return compare(linted, before, after)

    def _base_findings(self, linter: Linter, base: Overlay, version: str) -> list[Finding]:
        known = None if self.cache is None else load(self.cache, cache_key(linter.name, version, base))
        if known is not None:
            self.workspace.log(f"Using the stored findings of {linter.name} at the merge base")
            return known
        return self._run(linter, base, _MERGE_BASE, keep=True)[1]

    def _run(self, linter: Linter, tree: Overlay, where: str, *, keep: bool) -> tuple[str, list[Finding]]:
        step = f"{linter.name} on {where}"
        self.workspace.log(f"Running {step} ({tree.sha[:7]})")
        started = time.monotonic()
        records = None if where == _MERGE_BASE else self.records
        reuse = LintReuse(records, linter, tree) if records else None
        try:
            version, findings = self._lint_undisturbed(linter, tree, reuse)
        except CannotEvaluate:
            if reuse:
                reuse.failed()
            raise
        finally:
            self.timings.append(Timing(step, time.monotonic() - started))
        if keep and self.cache is not None:
            store(self.cache, cache_key(linter.name, version, tree), findings)
        return version, findings

    def _lint_undisturbed(
        self, linter: Linter, tree: Overlay, reuse: LintReuse | None
    ) -> tuple[str, list[Finding]]:
        """A linter may skip a file for which tracing made a call fail, and not say so."""
        try:
            found = self._lint(linter, tree, reuse)
            if not (reuse and reuse.is_disturbed):
                return found
        except CannotEvaluate:
            if not (reuse and reuse.is_disturbed):
                raise
        self.workspace.log(f"Running {linter.name} again untraced, since a signal interrupted a traced call")
        return self._lint(linter, tree, None)

    def _lint(self, linter: Linter, tree: Overlay, reuse: LintReuse | None) -> tuple[str, list[Finding]]:
        """Each run has a checkout of its own, since a linter may rewrite files."""
        linter.observer = observer = reuse.observer if reuse else Observer()
        with self.workspace.open(tree.sha) as opened:
            tree.apply(opened)
            bare, observed = observer.watch(opened), ObservedTree(tree, observer.note)
            linter.suites = project_suites(linter, tree, self.project)
            with observer.step(linter.name, INSTALLERS):
                provided = provide_toolchains(bare, project_toolchains(linter, tree, self.project), "")
                self.toolchain_notes.update(provided.notes)
                workdir = provided.over(bare)
                version = linter.prepare(workdir, observed)
            variables = [suite.needs.env for suite in linter.suites]  # its install may get them
            plan = version, linter.options(tree), provided.env, provided.path, variables
            found = reuse.find(plan) if reuse else ""
            if not isinstance(found, str):
                self.reuse_notes.append(found[0].describe_reuse(linter.name))
                return version, found[1]
            if found:
                self.workspace.log(f"{linter.name} runs: {found}.")
            started = time.monotonic()
            with observer.step(linter.name, linter.tools):
                findings = list(linter.run(workdir, observed))
        if reuse and (unknown := reuse.keep(plan, findings, time.monotonic() - started)):
            self.workspace.log(f"{linter.name} cannot be reused later: {unknown}.")
        return version, findings

    def _notes(self) -> list[str]:
        paths = sorted(path for path in self.overridden if posixpath.basename(path) != ".gitignore")
        if not paths:
            return []
        names = readable(", ".join(paths[:_NAMED_FILES]))
        if len(paths) > _NAMED_FILES:
            names += f" and {len(paths) - _NAMED_FILES} more"
        return [
            f"Both sides were linted with the base branch's settings. Edits to {names} apply once merged."
        ]
