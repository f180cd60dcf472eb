"""Which ways out of a line were taken, and how several reports of that combine."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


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
    named = (Branches(total - len(left), total, key, tuple(sorted(left))) for key, left in missed.items())
    return max([*named, Branches(max(each.taken for each in same), total)], key=lambda each: each.taken)
