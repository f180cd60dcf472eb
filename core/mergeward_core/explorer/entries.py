"""The figures of a folder or a file, and the orders in which they are listed."""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from mergeward_core.coverage.result import Ratio

HOTSPOTS = 10
RECENT_COMMITS = 500  # in which changes are counted


class Entry(NamedTuple):
    """A folder has the sums of the files below it, but for `changes`."""

    path: str
    is_folder: bool
    changes: int  # how many of the recent commits touched it
    covered: int
    total: int
    unloaded: int  # the lines of `total` that are in files which no report lists
    partial: int  # the lines with a branch that was not taken
    branches_taken: int
    branches_total: int
    files: int
    untested_files: int  # of which no line ran
    priority: int
    marks: str = ""  # a file's lines, as `marks.encode` gives them

    @property
    def missed(self) -> int:
        return self.total - self.covered

    @property
    def lines(self) -> Ratio:
        return Ratio(self.covered, self.total)

    @property
    def reported(self) -> Ratio:
        """Of the files that the reports list. At the root, this is the project's total."""
        return Ratio(self.covered, self.total - self.unloaded)

    @property
    def branches(self) -> Ratio:
        return Ratio(self.branches_taken, self.branches_total)


_SUMMED = slice(Entry._fields.index("covered"), Entry._fields.index("marks"))
_NOTHING = (0,) * len(Entry._fields)

Sort = Literal["priority", "missed", "coverage", "lines", "changes", "name"]
# Each puts the worst or the largest first.
SORTS: Mapping[Sort, Callable[[Entry], tuple[float, float | str, str]]] = {
    "priority": lambda it: (-it.priority, -it.missed, it.path),
    "missed": lambda it: (-it.missed, -it.total, it.path),
    "coverage": lambda it: (it.covered / it.total, -it.missed, it.path),
    "lines": lambda it: (-it.total, -it.missed, it.path),
    "changes": lambda it: (-it.changes, -it.missed, it.path),
    "name": lambda it: (not it.is_folder, it.path.lower(), it.path),
}


def priority_of(changes: int, covered: int, total: int) -> int:
    """Changes × missed lines × the share that is missed, rounded up.

    By missed lines alone a huge file at 99% would lead, and by the share alone a one-line file at 0%.
    """
    return -(-changes * (total - covered) ** 2 // total)


def summed(path: str, entries: Sequence[Entry], changes: int = 0) -> Entry:
    columns = list(zip(_NOTHING, *entries, strict=True))
    return Entry._make((path, True, changes, *map(sum, columns[_SUMMED]), ""))


def hottest(entries: Iterable[Entry]) -> list[Entry]:
    files = (entry for entry in entries if entry.priority and not entry.is_folder)
    return heapq.nsmallest(HOTSPOTS, files, key=SORTS["priority"])


@dataclass(frozen=True)
class Folder:
    path: str  # "" for the root
    # Each has lines to count. A folder that holds only another is listed as that one.
    entries: Sequence[Entry]
    deeper_hotspots: Sequence[Entry] = ()  # those of `hotspots` that lie in its subfolders

    @cached_property
    def figures(self) -> Entry:
        return summed(self.path, self.entries)

    @cached_property
    def hotspots(self) -> list[Entry]:
        """The files at any depth that change often and are least covered."""
        return hottest([*self.entries, *self.deeper_hotspots])

    @property
    def only_subfolder(self) -> Entry | None:
        return self.entries[0] if len(self.entries) == 1 and self.entries[0].is_folder else None

    def listed(self, sort: Sort, *, untested: bool = False) -> list[Entry]:
        return sorted((it for it in self.entries if it.untested_files or not untested), key=SORTS[sort])

    def name_of(self, entry: Entry) -> str:
        return entry.path.removeprefix(prefix_of(self.path))


def prefix_of(folder: str) -> str:
    return f"{folder}/" if folder else ""


def entry_path(path: str) -> str:
    """A tree's path as valid text, which an address can hold. A byte that is not UTF-8 becomes `\\xe9`."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")
