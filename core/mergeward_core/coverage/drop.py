"""By how much a change lowers the total, on two figures that can be compared.

Some tools report only the files that a test loaded. Such a file counts as not run on the side that lacks it,
so deleting a file's only test is a fall, and writing its first test is none.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.result import Drop, FileResult, Ratio
from mergeward_core.coverage.scope import Scope
from mergeward_core.diff.change import Change, FileChange
from mergeward_core.diff.line_map import LineMap

_NOTHING = Ratio()


class FileTotals(NamedTuple):
    before: Ratio
    after: Ratio
    deleted: int  # covered lines that the change removed and did not replace
    shrunk: int  # how many lines fewer it has; negative for those that moved into it


def drop_of(files: Iterable[FileTotals]) -> Drop:
    """Deleted code comes off the base's figure, unless it only moved to another file."""
    files = list(files)
    before, after = Ratio.sum([one.before for one in files]), Ratio.sum([one.after for one in files])
    deleted = max(min(sum(one.deleted for one in files), sum(one.shrunk for one in files)), 0)
    return Drop(Ratio(before.covered - deleted, before.total - deleted), after)


def compare_files(
    change: Change,
    baseline: Coverage,
    coverage: Coverage,
    results: Sequence[FileResult],
    scopes: tuple[Scope, Scope],
) -> Mapping[str, FileTotals]:
    """By its path at the head, or its last path. `scopes` are the base's and the head's."""
    base, head = scopes
    by_path, compared = {result.path: result for result in results}, {}
    for file in _with_unchanged(change, baseline.files.keys() | coverage.files.keys()):
        old, new = file.old_path or "", file.path or ""
        if old in baseline.ambiguous or new in coverage.ambiguous:
            continue
        result = by_path.get(new)
        was_source = bool(old) and base.counts(old)
        is_source = bool(new) and head.counts(new)
        then = baseline.files.get(old) if was_source else None
        now = coverage.files.get(new) if is_source else None
        if then:
            before = _ratio(then)
        else:
            before = _not_run(now, file, at_base=False) if now and was_source else _NOTHING
        if now:
            after = _ratio(now)
        elif is_source and (result is None or result.status == "unmeasured"):
            after = _unloaded(then, file, result)
        else:
            after = _NOTHING
        compared[new or old] = _totals(before, after, then, file, len(result.spared) if result else 0)
    return compared


def _with_unchanged(change: Change, measured: Collection[str]) -> Iterator[FileChange]:
    yield from change.files
    changed = {path for file in change.files for path in (file.old_path, file.path)}
    yield from (FileChange(path, path) for path in measured if path not in changed)


def _totals(before: Ratio, after: Ratio, then: Lines | None, file: FileChange, moved: int) -> FileTotals:
    shrunk = before.total - after.total
    if shrunk <= 0 or then is None:
        return FileTotals(before, after, 0, -min(moved, max(-shrunk, 0)))
    kept = LineMap(file.hunks, at_base=True).unchanged(then.covered) if after.total else ()
    return FileTotals(before, after, min(before.covered - len(kept), shrunk), shrunk)


def _unloaded(then: Lines | None, file: FileChange, result: FileResult | None) -> Ratio:
    """For a source file that the head's reports do not list."""
    changed = len(result.missing) + len(result.spared) if result else 0
    if then:
        return Ratio(0, _not_run(then, file, at_base=True).total + changed)
    grown = sum(len(hunk.added) - len(hunk.removed) for hunk in file.hunks)
    return Ratio(0, max(min(changed, grown), 0))


def _not_run(lines: Lines, file: FileChange, *, at_base: bool) -> Ratio:
    """The lines that the other side has too."""
    return Ratio(0, len(LineMap(file.hunks, at_base=at_base).unchanged(lines.numbers)))


def _ratio(lines: Lines) -> Ratio:
    return Ratio(lines.covered_count, lines.total_count)
