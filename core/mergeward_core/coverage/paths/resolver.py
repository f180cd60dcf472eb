"""Matches a report's file names to paths of the tree, trying the most reliable way first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from mergeward_core.coverage.formats.record import Record
from mergeward_core.coverage.paths import go, jvm, names
from mergeward_core.coverage.paths.checkouts import match_absolute
from mergeward_core.coverage.paths.index import Index
from mergeward_core.coverage.paths.matches import Name, PathMatches
from mergeward_core.coverage.paths.python import match_installed
from mergeward_core.coverage.paths.relative import match_relative
from mergeward_core.project.tree import Tree

_MAX_READ = 10  # of one record's candidates, to see which are too short


class ResolvedRecord(NamedTuple):
    record: Record
    paths: Sequence[str]
    is_certain: bool


# Matching tries every way to cut a name, so its cost is the square of the name's parts.
_LONGEST_NAME, _MOST_PARTS = 4096, 128


@dataclass
class _PendingNames:
    stripped: list[Name] = field(default_factory=list)
    relative: list[Name] = field(default_factory=list)
    absolute: list[Name] = field(default_factory=list)
    installed: list[Name] = field(default_factory=list)


class Resolver:
    """With `folded`, names are compared as Windows and macOS compare them."""

    def __init__(self, tree: Tree, root: str | None, strip_prefixes: Sequence[str], *, folded: bool) -> None:
        self._index = Index(tree, folded=folded)
        self._go = go.GoModules(self._index)
        self._jvm = jvm.JvmSources(self._index)
        self._root = self._normal(root) if root else None
        self._normal_root = cache(self._normal)
        pairs = (prefix.partition("=") for prefix in strip_prefixes)
        prefixes = [(self._normal(old), self._normal(new)) for old, _, new in pairs]
        self._prefixes = sorted(prefixes, key=lambda pair: -len(pair[0]))

    def resolve(
        self, records: Sequence[Record], report_name: str, folder: str | None
    ) -> list[ResolvedRecord]:
        """The records that are, or may be, about a file of the tree."""
        if not all(map(_can_be_a_path, records[0].roots)):  # they are the same for all records
            return []
        report_name = self._normal(report_name)
        nearby = self._nearby(report_name, folder)
        if plain := self._plain_paths(records, nearby):
            return [
                ResolvedRecord(record, (path,), True) for record, path in zip(records, plain, strict=True)
            ]

        records = [record for record in records if _can_be_a_path(record.name)]

        def match(records: Sequence[Record]) -> list[ResolvedRecord]:
            matching = PathMatches(records, self._index, nearby)
            return list(self._match_all(matching, report_name, certain=folder is not None))

        if not records:
            return []
        return match(records) or match(list(filter(None, map(_without_overlap, records))))

    def _nearby(self, report_name: str, folder: str | None) -> list[str]:
        nearby = [""] if report_name.startswith("/") else names.ancestors(report_name)
        if mirrored := names.below("coverage", report_name):  # Nx writes libs/cart's to coverage/libs/cart
            nearby = names.ancestors(mirrored)
        if folder is not None:
            known = self._normal(folder)
            nearby = [known, *nearby, *names.ancestors(known)]
        return list(dict.fromkeys(nearby))

    def _plain_paths(self, records: Sequence[Record], nearby: Sequence[str]) -> list[str]:
        """Where the files are if the names need no work, as in most reports. Empty if they may need some."""
        first, paths = records[0], self._index.paths
        if self._prefixes or self._index.folded or first.modules or first.blocks or len(first.roots) > 1:
            return []
        root = "".join(f"{self._normal(root)}/" for root in first.roots)  # the same for all records
        written = [root + record.name for record in records]
        if self._root and names.below(self._root, written[0]):
            inside = f"{self._root}/"
            plain = [name[len(inside) :] if name.startswith(inside) else "" for name in written]
        else:
            tries = ([f"{home}/{name}" for name in written] if home else written for home in nearby)
            plain = next((tried for tried in tries if not paths.isdisjoint(tried)), [])
        return plain if all(map(paths.__contains__, plain)) else []

    def _match_all(
        self, matching: PathMatches, report_name: str, *, certain: bool
    ) -> Iterator[ResolvedRecord]:
        records, nearby, pending = matching.records, matching.nearby, _PendingNames()
        matching.spend_budget(sum(len(record.roots[1:]) for record in records))
        for number, record in enumerate(records):
            self._route(matching, pending, number, record)
        if matching.claimed and self._root:
            matching.checkouts.append(self._root)
        match_relative(matching, pending.stripped, ["", *nearby], certain=True)
        match_relative(matching, pending.relative, nearby, certain=certain)
        match_absolute(matching, pending.absolute)
        match_installed(matching, pending.installed)
        self._match_by_package(matching, report_name)
        for number, matches in matching.matches.items():
            paths = self._likeliest(records[number], sorted(matches))
            yield ResolvedRecord(records[number], paths, len(paths) == 1 and number not in matching.ambiguous)

    def _normal(self, name: str) -> str:
        return self._index.fold(names.normalise(name))

    def _route(self, matching: PathMatches, pending: _PendingNames, number: int, record: Record) -> None:
        # On Linux a backslash, or a folder like `{name}`, can be part of a name.
        name = record.name if record.name in self._index.paths else self._normal(record.name)
        if name.endswith(".go"):
            name = go.without_pseudo_package(name)
        spellings = list(
            dict.fromkeys(names.join(self._normal_root(root), name) for root in record.roots or [""])
        )
        if stripped := self._strip(spellings) or self._strip([name]):
            pending.stripped += [(number, spelling) for spelling in stripped]
        elif record.modules and name.endswith(jvm.EXTENSIONS) and not name.startswith("/"):
            return
        elif name.endswith(".go") and (in_module := self._go.find(name, matching.nearby)):
            matching.spend_budget(len(in_module))
            matching.accept(number, in_module)
        elif name.endswith(".go") and self._is_go_elsewhere(record, name):
            if not self._go.folders:  # under GOPATH the import path is the checkout's folder
                pending.absolute.append((number, f"/{name}"))
        else:
            for spelling in spellings:
                self._route_spelling(matching, pending, number, spelling)

    def _strip(self, spellings: Sequence[str]) -> list[str]:
        return [new for name in spellings if (new := names.rewrite(name, self._prefixes))]

    def _is_go_elsewhere(self, record: Record, name: str) -> bool:
        is_import = go.is_import_path(name) or (bool(record.blocks) and self._go.owns(name))
        return is_import and name not in self._index.paths

    def _route_spelling(self, matching: PathMatches, pending: _PendingNames, number: int, name: str) -> None:
        inside = names.below(self._root, name) if self._root else None
        if inside and inside in self._index.paths:
            matching.accept(number, [inside])
        elif name in self._index.paths:
            pending.relative.append((number, name))
        elif module := names.import_path(name):
            pending.installed.append((number, module))
        elif inside is None and not names.is_dependency(name):
            (pending.absolute if name.startswith("/") else pending.relative).append((number, name))

    def _match_by_package(self, matching: PathMatches, report_name: str) -> None:
        found = {
            number: self._in_package(matching, record)
            for number, record in enumerate(matching.records)
            if number not in matching.matches and record.name.endswith(jvm.EXTENSIONS)
        }
        # A module's generated class must not land on another module's source.
        module = jvm.own_module(report_name)
        own = {n: [path for path in paths if names.below(module, path)] for n, paths in found.items()}
        is_aggregate = any(len(matching.records[number].modules) > 1 for number in found)
        for number, paths in (own if any(own.values()) and not is_aggregate else found).items():
            matching.accept(
                number, self._jvm.choose(paths, matching.records[number].modules, matching.nearby)
            )

    def _in_package(self, matching: PathMatches, record: Record) -> list[str]:
        paths = self._jvm.candidates(self._normal(record.name))
        matching.spend_budget(len(paths))
        roots = (names.below(self._root or "", f"{self._normal(root)}/") for root in record.roots)
        folders = [folder for folder in roots if folder is not None]
        return [path for path in paths if not folders or path.startswith(tuple(folders))]

    def _likeliest(self, record: Record, matches: list[str]) -> list[str]:
        if 1 < len(matches) <= _MAX_READ:
            matches = [path for path in matches if self._index.share_in_range(path, record) == 1] or matches
        if len(matches) > 1 or len(self._index.spellings(matches[0])) == 1:
            return [spelling for path in matches for spelling in self._index.spellings(path)]
        # The tree has this path in several letter cases.
        written = names.normalise(record.name)
        spellings = self._index.spellings(matches[0])
        return [path for path in spellings if written.endswith(path) or path.endswith(written)] or spellings


def _without_overlap(record: Record) -> Record | None:
    """Some tools give `/ci/shop/src` as the root of `src/cart.py`."""
    for root in record.roots:
        for folder, tail in names.splits(names.normalise(root)):
            if tail and names.below(tail, names.normalise(record.name)):
                return record._replace(roots=(folder,))
    return None


def _can_be_a_path(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and name.count("/") + name.count("\\") < _MOST_PARTS
