"""The figures of a commit or a change: for the whole project, and for each component."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from mergeward_core.coverage.components import Members, find_components, matching
from mergeward_core.coverage.drop import FileTotals, compare_files, drop_of
from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.result import (
    ComponentResult,
    CoverageResult,
    Drop,
    FileResult,
    Ratio,
    branches_of,
    patch_of,
)
from mergeward_core.coverage.scope import Scope
from mergeward_core.diff.change import Change
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.project.languages import language_for
from mergeward_core.project.tree import Tree


def with_commit_figures(
    result: CoverageResult, tree: Tree, coverage: Coverage, policy: CoveragePolicy
) -> CoverageResult:
    totals = _Totals(coverage, Scope(tree, policy))
    members = find_components(policy.components, tree, totals.files)
    components = (
        ComponentResult(it.name, totals.lines(paths), totals.branches(paths)) for it, paths in members
    )
    return replace(
        result,
        total=totals.lines(),
        total_branches=totals.branches(),
        components=tuple(components),
        notes=result.notes + _unmatched(members, tree),
    )


class ChangeFigures:
    """`scopes` are the merge base's and the head's."""

    def __init__(
        self,
        change: Change,
        files: Sequence[FileResult],
        coverage: Coverage,
        baseline: Coverage | None,
        scopes: tuple[Scope, Scope],
        policy: CoveragePolicy,
    ) -> None:
        self._change, self._files, self._policy = change, files, policy
        self._head = _Totals(coverage, scopes[1])
        self._base = None if baseline is None else _Totals(baseline, scopes[0])
        self._compared: Mapping[str, FileTotals] | None = None
        if baseline is not None and policy.gates_a_drop:
            self._compared = compare_files(change, baseline, coverage, files, scopes)
        self._changed = {path for file in change.files for path in (file.old_path, file.path) if path}
        source = [*self._head.files, *(file.path for file in files if file.status == "unmeasured")]
        others = self._changed.union(self._base.files if self._base else ())
        self.members = find_components(policy.components, change.head, source, others)

    def added_to(self, result: CoverageResult) -> CoverageResult:
        return replace(
            result,
            patch=patch_of(self._files),
            patch_branches=self._patch_branches(self._files),
            total=self._head.lines(),
            total_branches=self._head.branches(),
            base_total=self._base.lines() if self._base else None,
            drop=None if self._policy.max_drop is None else self._drop(None),
            components=tuple(map(self._component, self.members)),
        )

    def notes(self) -> tuple[str, ...]:
        return _unmatched(self.members, self._change.head)

    def _component(self, members: Members) -> ComponentResult:
        component, paths = members
        changed = self._changed & paths
        files = [file for file in self._files if file.path in changed] if changed else []
        return ComponentResult(
            component.name,
            self._head.lines(paths),
            self._head.branches(paths),
            is_touched=any(path in self._head.files or _is_code(path) for path in changed),
            patch=patch_of(files),
            patch_branches=self._patch_branches(files),
            base_total=self._base.lines(paths) if self._base else None,
            drop=None if component.max_drop is None else self._drop(paths),
            threshold=component.threshold,
            branch_threshold=component.branches,
            max_drop=component.max_drop,
        )

    def _patch_branches(self, files: Sequence[FileResult]) -> Ratio | None:
        """None where no report has the branches of any of the files."""
        reported = (self._head.files.get(file.path) for file in files)
        is_measured = any(lines and lines.branch_readers for lines in reported)
        return branches_of(files) if is_measured else None

    def _drop(self, paths: Collection[str] | None) -> Drop | None:
        if self._compared is None:
            return None
        return drop_of(each for path, each in self._compared.items() if paths is None or path in paths)


class _Totals:
    """Without `paths`, each figure is that of all the files that count."""

    def __init__(self, coverage: Coverage, scope: Scope) -> None:
        self.files = {path: lines for path, lines in coverage.files.items() if scope.counts(path)}
        self._branches: dict[str, tuple[int, int]] | None = None

    def lines(self, paths: Collection[str] | None = None) -> Ratio:
        ran = b"".join([lines.ran for lines in self._of(paths)])
        return Ratio(ran.count(1), len(ran))

    def branches(self, paths: Collection[str] | None = None) -> Ratio | None:
        """None where no report measured any of them."""
        if (counts := self._branches) is None:
            counts = {path: lines.branch_counts for path, lines in self.files.items() if lines.branch_readers}
            self._branches = counts
        own = list(counts.values()) if paths is None else [counts[path] for path in paths if path in counts]
        return Ratio(*map(sum, zip(*own, strict=True))) if own else None

    def _of(self, paths: Collection[str] | None) -> Iterable[Lines]:
        return self.files.values() if paths is None else filter(None, map(self.files.get, paths))


def _is_code(path: str) -> bool:
    language = language_for(path)
    return bool(language and language.is_product)


def _unmatched(members: Sequence[Members], tree: Tree) -> tuple[str, ...]:
    """A misspelt path would otherwise leave a limit that never applies."""
    empty = [it.name for it, paths in members if not paths and not matching(it, tree.paths)]
    return tuple(f"The paths of the component {name} match no file." for name in empty)
