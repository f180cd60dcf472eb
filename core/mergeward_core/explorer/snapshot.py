"""Builds the folders of one commit from its coverage, with the source files that no test loaded."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping

from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.coverage.counting import count_unlisted
from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.scope import Scope
from mergeward_core.coverage.statuses import Statuses
from mergeward_core.diff.change import Change
from mergeward_core.explorer import marks
from mergeward_core.explorer.entries import Entry, Folder, entry_path, hottest, priority_of, summed
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.project.syntax.source import Source
from mergeward_core.project.tree import Tree

PARSED_BYTES = 8 * 2**20  # of unloaded files. Each MB takes about a second, at every commit


def snapshot(
    tree: Tree, coverage: Coverage, policy: CoveragePolicy, changes: Mapping[str, int]
) -> list[Folder]:
    """`changes` has the number of recent commits that touched each file and folder."""
    scope = Scope(tree, policy)
    changes = {entry_path(path): count for path, count in changes.items()}
    listed = (
        _file(path, lines, changes, is_listed=True)
        for path, lines in coverage.files.items()
        if lines.total_count and path in tree.paths and scope.counts(path)
    )
    unloaded = (
        _file(path, lines, changes, is_listed=False) for path, lines in _unloaded(tree, coverage, scope)
    )
    return _folders([*listed, *unloaded], changes)


def _unloaded(tree: Tree, coverage: Coverage, scope: Scope) -> Iterator[tuple[str, Lines]]:
    """The files that the gate would call unmeasured if they changed, with the lines that it would charge."""
    statuses, room = Statuses(Change(tree, tree, ()), coverage, scope, scope, None), PARSED_BYTES
    for path in sorted(path for path in tree.paths if path not in coverage.files):
        if not (statuses.is_measured(path) and scope.counts(path)):
            continue
        source = Source(tree, path)
        try:
            size = len(source.content)
        except CannotEvaluate:  # too large to be anyone's own source
            continue
        if size > room:
            source.root = None  # then each line of code counts as a statement
        else:
            room -= size
        if statuses.of(source, source)[0] == "unmeasured":
            counted = count_unlisted(source, source.outline.by_line.keys() - source.test_lines)
            if missing := {each.line for each in counted} - statuses.ignored_lines(source):
                yield path, Lines.of((), missing)


def _file(path: str, lines: Lines, changes: Mapping[str, int], *, is_listed: bool) -> Entry:
    path, branches = entry_path(path), lines.branches
    if lines.branch_readers:  # read only once
        lines = Lines(lines.numbers, lines.ran).with_branches(lambda: branches)
    covered, total, changed = lines.covered_count, lines.total_count, changes.get(path, 0)
    return Entry(
        path,
        is_folder=False,
        changes=changed,
        covered=covered,
        total=total,
        unloaded=0 if is_listed else total,
        partial=len(lines.partial_lines),
        branches_taken=sum(each.taken for each in branches.values()),
        branches_total=sum(each.total for each in branches.values()),
        files=1,
        untested_files=int(not covered),
        priority=priority_of(changed, covered, total),
        marks=marks.encode(lines),
    )


def _folders(files: list[Entry], changes: Mapping[str, int]) -> list[Folder]:
    entries: dict[str, list[Entry]] = {"": []}
    for file in files:
        path = parent = posixpath.dirname(file.path)
        while path not in entries:
            entries[path], path = [], posixpath.dirname(path)
        entries[parent].append(file)
    below: dict[str, list[Entry]] = defaultdict(list)
    folders = []
    for path in sorted(entries, reverse=True):  # each folder before its parent
        deeper = below.pop(path, [])
        hotspots = hottest([*entries[path], *deeper])
        kept = [each._replace(marks="") for each in deeper if each in hotspots]
        folders.append(folder := Folder(path, entries[path], kept))
        if path:
            parent = posixpath.dirname(path)
            below[parent] += hotspots
            entries[parent].append(
                folder.only_subfolder or summed(path, folder.entries, changes.get(path, 0))
            )
    return folders
