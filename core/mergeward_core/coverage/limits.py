"""Holds a change to the limits of the repository, and to those of each component."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction

from mergeward_core.coverage.components import Members
from mergeward_core.coverage.result import (
    CoverageResult,
    Drop,
    FileResult,
    Ratio,
    Shortfall,
    branches_of,
    patch_of,
)
from mergeward_core.policy.model import Component, CoveragePolicy

_WAYS = 2  # the branches taken to lie on a line of which the reports show none


class Limits:
    """`ungated` is a reason to apply none of them."""

    def __init__(self, policy: CoveragePolicy, components: Sequence[Members], ungated: str) -> None:
        self._whole = Component(
            "", (), policy.threshold, policy.branches, policy.max_drop, policy.max_drop_below
        )
        self._all = [self._whole, *policy.components]
        self._components = [
            each for each in components if (each.component.threshold, each.component.branches) != (None, None)
        ]
        self._min_lines, self._ungated = policy.min_lines, ungated

    def ungated(self, files: Sequence[FileResult]) -> str:
        """Why the changed lines and branches are only reported."""
        total = patch_of(files).total
        if self._ungated or not 0 < total < self._min_lines:
            return self._ungated
        lines = "1 executable line" if total == 1 else f"{total} executable lines"
        return f"the change has {lines}, and min_lines is {self._min_lines}"

    def passes(self, files: Sequence[FileResult]) -> bool:
        return not any(self.patch_shortfalls(files))

    def patch_shortfalls(self, files: Sequence[FileResult]) -> Iterator[Shortfall]:
        for limits, own in self._gated(files):
            if limits.threshold is not None and not (lines := patch_of(own)).reaches(limits.threshold):
                yield Shortfall("lines", limits.name, limits.threshold, lines)
            if limits.branches is not None and not (taken := branches_of(own)).reaches(limits.branches):
                yield Shortfall("branches", limits.name, limits.branches, taken)

    def gates_branches(self) -> bool:
        return any(each.branches is not None for each in self._all)

    def depending_on(self, unknown: Mapping[str, int], files: Sequence[FileResult]) -> list[str]:
        """The files whose unknown branches could fail a limit. `unknown` has each one's number of lines."""
        paths: set[str] = set()
        for limits, own in self._gated(files):
            known, doubted = branches_of(own), [file.path for file in own if unknown.get(file.path)]
            worst = Ratio(known.covered, known.total + _WAYS * sum(unknown[path] for path in doubted))
            if limits.branches is not None and not worst.reaches(limits.branches):
                paths.update(doubted)
        return sorted(paths)

    def gates_a_drop(self, result: CoverageResult) -> bool:
        return any(self._gated_drops(result))

    def drop_shortfalls(self, result: CoverageResult) -> Iterator[Shortfall]:
        for name, allowed, drop in self._gated_drops(result):
            if drop and drop.points > Fraction(allowed):
                yield Shortfall("total", name, allowed, drop.after, drop.before)

    def _gated_drops(self, result: CoverageResult) -> Iterator[tuple[str, Decimal, Drop | None]]:
        """`min_lines` does not apply here, since deleting a test changes no executable line."""
        figures = {each.name: (each.total, each.drop) for each in result.components}
        figures[""] = result.total or Ratio(), result.drop
        for limits in () if self._ungated else self._all:
            total, drop = figures[limits.name]
            floor = limits.max_drop_below
            is_high_enough = floor is not None and (drop.after if drop else total).reaches(floor)
            if limits.max_drop is not None and not is_high_enough:
                yield limits.name, limits.max_drop, drop

    def _gated(self, files: Sequence[FileResult]) -> Iterator[tuple[Component, Sequence[FileResult]]]:
        if not self.ungated(files):
            yield self._whole, files
            for component, paths in self._components:
                yield component, [file for file in files if file.path in paths]
