"""Which ways out of a line were taken, and how several reports of that combine."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

COVERAGE_PY = "coverage.py"  # the naming in which a branch is the line that it leads to, or "exit"


class Branches(NamedTuple):
    """Those of one line."""

    taken: int
    total: int
    # Where the report names its branches: those not taken. Names compare only under the same `naming`.
    naming: str = ""
    missed: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.taken:,} of {self.total:,} {'branch' if self.total == 1 else 'branches'}"


BranchesByLine = Mapping[int, Branches]


@dataclass(slots=True)
class CountingReader:
    """A reader of branches that can count them much faster than it can list them."""

    read: Callable[[], BranchesByLine]
    totals: Callable[[], tuple[int, int]]  # how many were taken, and how many there are

    def __call__(self) -> BranchesByLine:
        return self.read()


def from_missed(total: int, missed: Sequence[str], naming: str) -> Branches:
    """Names are kept only where they add to a merge, and tell the branches apart."""
    if 0 < len(set(missed)) == len(missed) < total and naming:
        return Branches(total - len(missed), total, naming, tuple(sorted(missed)))
    return Branches(max(total - len(missed), 0), total)


def from_named(branches: Iterable[tuple[int, str, bool]]) -> BranchesByLine:
    """From each branch's line, its name, and whether it was taken.

    Two reports mean the same by a name only if they list the same names on that line. V8's ranges
    differ from run to run, so they have the name "", which never merges.
    """
    by_line = defaultdict(list)
    for line, name, taken in branches:
        by_line[line].append((name, taken))
    found = {}
    for line, on in by_line.items():
        missed, naming = [name for name, taken in on if not taken], ""
        if missed and len(names := {name for name, _ in on}) == len(on) and all(names):
            naming = f"{zlib.crc32(repr(sorted(names)).encode()):x}"
        found[line] = from_missed(len(on), missed, naming)
    return found


def merge_branches(reports: Sequence[BranchesByLine]) -> BranchesByLine:
    """For several runs of the same code."""
    if len(reports) == 1:
        return reports[0]
    return {line: _merged(same) for line, same in _by_line(reports).items()}


def add_branches(pieces: Sequence[BranchesByLine]) -> BranchesByLine:
    """For different code that may share a line, such as a class and its lambdas."""
    return {
        line: Branches(sum(each.taken for each in on), sum(each.total for each in on)) if on[1:] else on[0]
        for line, on in _by_line(pieces).items()
    }


def _by_line(reports: Iterable[BranchesByLine]) -> dict[int, list[Branches]]:
    found = defaultdict(list)
    for report in reports:
        for line, branches in report.items():
            found[line].append(branches)
    return found


def _merged(same: Sequence[Branches]) -> Branches:
    """Without names, two runs that each took one of two may have taken the same one, so the best counts."""
    total = max(each.total for each in same)
    missed: dict[str, set[str]] = {}
    for each in same:
        if each.naming and each.total == total:
            missed.setdefault(each.naming, set(each.missed)).intersection_update(each.missed)
    named = (from_missed(total, list(left), naming) for naming, left in missed.items())
    return max([*named, Branches(max(each.taken for each in same), total)], key=lambda each: each.taken)
