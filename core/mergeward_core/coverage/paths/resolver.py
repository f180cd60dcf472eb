"""Sorts a report's names by how they must be looked up, the surest way first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mergeward_core.coverage.formats.record import Record
from mergeward_core.coverage.paths import go, jvm, names
from mergeward_core.coverage.paths.checkouts import place_absolute
from mergeward_core.coverage.paths.index import Index
from mergeward_core.coverage.paths.placing import Name, Placing
from mergeward_core.coverage.paths.python import place_installed
from mergeward_core.coverage.paths.relative import place_relative
from mergeward_core.tree import Tree

_MOST_READ = 10  # of one record's candidates, to see which are too short


class Placed(NamedTuple):
    record: Record
    paths: Sequence[str]
    is_sure: bool


@dataclass
class _Unplaced:
    stripped: list[Name] = field(default_factory=list)
    relative: list[Name] = field(default_factory=list)
    absolute: list[Name] = field(default_factory=list)
    installed: list[Name] = field(default_factory=list)


class Resolver:
    """With `folded`, letter case is ignored, as on Windows."""

    def __init__(self, tree: Tree, root: str | None, strip_prefixes: Sequence[str], *, folded: bool) -> None:
        self._index = Index(tree, folded=folded)
        self._go = go.GoModules(self._index)
        self._jvm = jvm.JvmSources(self._index)
        self._root = self._normal(root) if root else None
        pairs = (prefix.partition("=") for prefix in strip_prefixes)
        prefixes = [(self._normal(old), self._normal(new)) for old, _, new in pairs]
        self._prefixes = sorted(prefixes, key=lambda pair: -len(pair[0]))

    def resolve(self, records: Sequence[Record], report_name: str, folder: str | None) -> Iterator[Placed]:
        """The records that are, or may be, about a file of the tree."""
        report_name = self._normal(report_name)
        nearby = [""] if report_name.startswith("/") else names.ancestors(report_name)
        if folder is not None:
            known = self._normal(folder)
            nearby = list(dict.fromkeys([known, *nearby, *names.ancestors(known)]))
        plain = self._plain_paths(records, nearby[0])
        if plain and all(map(self._index.paths.__contains__, plain)):
            return (Placed(record, (path,), True) for record, path in zip(records, plain, strict=True))
        return self._work_out(Placing(records, self._index, nearby), report_name, certain=folder is not None)

    def _plain_paths(self, records: Sequence[Record], home: str) -> list[str]:
        """Where the files are if the names need no work, as in most reports. Empty if they may need some."""
        roots = records[0].roots  # the same for all
        if self._prefixes or self._index.folded or len(roots) > 1:
            return []
        if any(record.modules or record.name.endswith(".go") for record in records):
            return []
        inside = f"{self._root}/"
        if roots:
            home = f"{self._normal(roots[0])}/"
            return [(home + r.name).removeprefix(inside) for r in records] if home.startswith(inside) else []
        if records[0].name.startswith(inside):
            return [r.name[len(inside) :] if r.name.startswith(inside) else "" for r in records]
        return [names.join(home, record.name) for record in records]

    def _work_out(self, placing: Placing, report_name: str, *, certain: bool) -> Iterator[Placed]:
        records, nearby, unplaced = placing.records, placing.nearby, _Unplaced()
        for number, record in enumerate(records):
            self._sort(placing, unplaced, number, record)
        if placing.claimed and self._root:
            placing.checkouts.append(self._root)
        place_relative(placing, unplaced.stripped, ["", *nearby], certain=True)
        place_relative(placing, unplaced.relative, nearby, certain=certain)
        place_absolute(placing, unplaced.absolute)
        place_installed(placing, unplaced.installed)
        self._place_by_package(placing, report_name)
        for number, matches in placing.matches.items():
            paths = self._likeliest(records[number], sorted(matches))
            yield Placed(records[number], paths, len(paths) == 1 and number not in placing.disputed)

    def _normal(self, name: str) -> str:
        return self._index.fold(names.normalise(name))

    def _sort(self, placing: Placing, unplaced: _Unplaced, number: int, record: Record) -> None:
        # On Linux a backslash, or a folder like `{name}`, can be part of a name.
        name = record.name if record.name in self._index.paths else self._normal(record.name)
        if name.endswith(".go"):
            name = go.without_pseudo_package(name)
        spellings = list(dict.fromkeys(names.join(self._normal(root), name) for root in record.roots or [""]))
        if stripped := self._strip(spellings) or self._strip([name]):
            unplaced.stripped += [(number, spelling) for spelling in stripped]
        elif record.modules and name.endswith(jvm.EXTENSIONS) and not name.startswith("/"):
            return
        elif name.endswith(".go") and (in_module := self._go.find(name, placing.nearby)):
            placing.accept(number, in_module)
        elif name.endswith(".go") and self._is_go_elsewhere(record, name):
            if not self._go.folders:  # under GOPATH the import path is the checkout's folder
                unplaced.absolute.append((number, f"/{name}"))
        else:
            for spelling in spellings:
                self._sort_spelling(placing, unplaced, number, spelling)

    def _strip(self, spellings: Sequence[str]) -> list[str]:
        return [new for name in spellings if (new := names.rewrite(name, self._prefixes))]

    def _is_go_elsewhere(self, record: Record, name: str) -> bool:
        is_import = go.is_import_path(name) or (bool(record.blocks) and self._go.owns(name))
        return is_import and name not in self._index.paths

    def _sort_spelling(self, placing: Placing, unplaced: _Unplaced, number: int, name: str) -> None:
        inside = names.below(self._root, name) if self._root else None
        if inside and inside in self._index.paths:
            placing.accept(number, [inside])
        elif name in self._index.paths:
            unplaced.relative.append((number, name))
        elif module := names.import_path(name):
            unplaced.installed.append((number, module))
        elif inside is None and not names.is_dependency(name):
            (unplaced.absolute if name.startswith("/") else unplaced.relative).append((number, name))

    def _place_by_package(self, placing: Placing, report_name: str) -> None:
        found = {
            number: self._in_package(record)
            for number, record in enumerate(placing.records)
            if number not in placing.matches and record.name.endswith(jvm.EXTENSIONS)
        }
        # A module's generated class must not land on another module's source.
        module = jvm.own_module(report_name)
        own = {n: [path for path in paths if names.below(module, path)] for n, paths in found.items()}
        is_aggregate = any(len(placing.records[number].modules) > 1 for number in found)
        for number, paths in (own if any(own.values()) and not is_aggregate else found).items():
            placing.accept(number, self._jvm.choose(paths, placing.records[number].modules, placing.nearby))

    def _in_package(self, record: Record) -> list[str]:
        paths = self._jvm.candidates(self._normal(record.name))
        roots = (names.below(self._root or "", f"{self._normal(root)}/") for root in record.roots)
        folders = [folder for folder in roots if folder is not None]
        return [path for path in paths if not folders or path.startswith(tuple(folders))]

    def _likeliest(self, record: Record, matches: list[str]) -> list[str]:
        if 1 < len(matches) <= _MOST_READ:
            matches = [path for path in matches if self._index.is_long_enough(path, record)] or matches
        if len(matches) > 1 or len(self._index.spellings(matches[0])) == 1:
            return [spelling for path in matches for spelling in self._index.spellings(path)]
        # The tree has this path in several letter cases.
        written = names.normalise(record.name)
        spellings = self._index.spellings(matches[0])
        return [path for path in spellings if written.endswith(path) or path.endswith(written)] or spellings
