"""Look-ups in a commit's tree."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Set
from functools import cached_property
from unicodedata import normalize

from mergeward_core.coverage.formats.record import Record
from mergeward_core.coverage.paths.names import splits
from mergeward_core.tree import Tree


class Index:
    """With `folded`, every name that goes in or out is in lower case, with its accents composed."""

    def __init__(self, tree: Tree, *, folded: bool = False) -> None:
        self.tree = tree
        self.folded = folded
        self._spellings: dict[str, list[str]] = defaultdict(list)
        if folded:
            for path in sorted(tree.paths):
                self._spellings[self.fold(path)].append(path)
        self.paths: Set[str] = self._spellings.keys() if folded else tree.paths

    def fold(self, name: str) -> str:
        return normalize("NFC", name).lower() if self.folded else name

    def spellings(self, path: str) -> list[str]:
        """The tree's own paths for one of `paths`."""
        return self._spellings[path] if self.folded else [path]

    def read(self, path: str) -> bytes:
        return self.tree.read(self.spellings(path)[0])

    def named(self, basename: str) -> list[str]:
        return self._by_basename.get(basename, [])

    def homes(self, tails: Collection[str]) -> Mapping[str, list[str]]:
        """For each of `tails`, the folders that hold a file of that relative name."""
        wanted = set(tails)
        found: dict[str, list[str]] = defaultdict(list)
        for basename in {tail.rpartition("/")[2] for tail in wanted}:
            for path in self.named(basename):
                for home, tail in splits(path):
                    if tail in wanted:
                        found[tail].append(home)
        return found

    def is_long_enough(self, path: str, record: Record) -> bool:
        """A file that ends before the record's last line is not the one that was measured."""
        last = record.blocks[-1].first if record.blocks else max(record.lines.numbers[-1:], default=0)
        source = self.read(path)
        return last <= max(source.count(b"\n"), source.count(b"\r")) + 1

    @cached_property
    def _by_basename(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self.paths):
            paths[path.rpartition("/")[2]].append(path)
        return paths
