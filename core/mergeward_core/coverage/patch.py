"""Which of a change's lines count, and whether each one ran."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Set
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.coverage.counting import Count, StatementCounter, count_unlisted
from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.numbering import as_git_lines, is_of_older_version
from mergeward_core.coverage.result import BranchLine, FileResult
from mergeward_core.coverage.statuses import Statuses
from mergeward_core.diff.change import Change, FileChange, Hunk
from mergeward_core.diff.moves import find_moved
from mergeward_core.diff.regions import Edit
from mergeward_core.diff.rescoping import find_rescoped
from mergeward_core.diff.respacing import find_respaced
from mergeward_core.diff.uncommenting import find_uncommented
from mergeward_core.project.languages import family_of
from mergeward_core.project.syntax.outline import Statement
from mergeward_core.project.syntax.source import Source

if TYPE_CHECKING:
    from mergeward_core.coverage.throws import Throws


def judge_files(change: Change, coverage: Coverage, statuses: Statuses) -> tuple[FileResult, ...]:
    """One result for each changed file that still exists, in the order of their paths."""
    examined = [_examine(file, change, statuses) for file in change.files]
    edits = [edit for _, edit in examined]
    for edit in edits:
        edit.uncounted = lambda old: old.test_lines | old.disabled_lines | statuses.ignored_lines(old)
    same = {statement for edit in edits for statement in find_respaced(edit)}
    same |= find_moved(edits, same)
    throws = cache(partial(_throws, change, coverage, edits))
    results = []
    for result, edit in examined:
        if result and edit.new and (changed := _changed_lines(edit)):
            lines = coverage.files.get(result.path)
            results.append(_count_lines(result, edit, edit.new, changed, lines, same, statuses, throws))
        elif result:
            results.append(result)
    return tuple(sorted(results, key=lambda result: result.path))


def _throws(change: Change, coverage: Coverage, edits: list[Edit]) -> "Throws":
    from mergeward_core.coverage.throws import Throws  # slow to import, and simple lines do not need it

    return Throws(change.head, coverage, [edit.new for edit in edits if edit.new])


def _changed_lines(edit: Edit) -> set[int]:
    return edit.added.keys() | find_rescoped(edit) | find_uncommented(edit)


def _examine(file: FileChange, change: Change, statuses: Statuses) -> tuple[FileResult | None, Edit]:
    old = None
    if file.old_path and (file.hunks or file.old_path != file.path) and file.old_path in change.base.paths:
        old = Source(change.base, file.old_path)
    if file.path is None:
        return None, Edit(old if old and statuses.counted_at_base(old) else None, None, file.hunks)

    new = Source(change.head, file.path)
    status, rule = statuses.of(new, old or (new if file.old_path else None))
    result = FileResult(file.path, status, rule=rule)
    if status not in ("measured", "unmeasured"):
        return result, Edit(old if old and statuses.counted_at_base(old) else None, None, file.hunks)
    if old and old.path != new.path and not _stays_source(old, new, statuses):
        # Renamed out of the tests, say: none of it has counted before, so all of it is new.
        return result, Edit(None, new, (Hunk(1, 1, (), tuple(new.lines[1:])),))
    return result, Edit(old, new, file.hunks)


def _stays_source(old: Source, new: Source, statuses: Statuses) -> bool:
    is_script = old.language is None and old.content.startswith(b"#!") and b"\0" not in old.content
    return (is_script or family_of(old.path) == family_of(new.path)) and statuses.counted_at_base(old)


def _count_lines(
    result: FileResult,
    edit: Edit,
    source: Source,
    changed: Set[int],
    lines: Lines | None,
    same: Set[Statement],
    statuses: Statuses,
    throws: Callable[[], "Throws"],
) -> FileResult:
    """`same` has the statements that only moved, or that the change left with the same tree."""
    count: Callable[[Set[int]], set[Count]] = partial(count_unlisted, source)
    if lines is not None:
        lines = as_git_lines(lines, source)
        if edit.old and is_of_older_version(lines.numbers, edit.old, source):
            raise CannotEvaluate(_outdated(source.path))
        if simple := _count_simple(result, edit, source, lines):
            return simple
        ignored = cache(partial(statuses.ignored_lines, source))
        counter = StatementCounter(source, lines, ignored, partial(throws().was_reached, source))
        removed = cache(lambda: {one.spelling for one in edit.removed_statements})
        count = partial(counter.count, is_old=lambda one: one.spelling in removed())
    changed = changed - source.test_lines
    spared = {line for line in changed if all(one in same for one in source.statements_at(line))}
    counts = count(changed - spared)
    missed = {one.line for one in counts if one.is_known and not one.ran}
    unknown = {one.line for one in counts if not one.is_known} - missed
    charged = {one.line for one in counts}
    return replace(
        result,
        covered=_sorted(charged - missed - unknown),
        missing=_sorted(missed),
        spared=_sorted({one.line for one in count(spared)} - charged),
        unproven=_sorted(unknown),
        branches=_branches(lines, charged | (changed - spared)),
    )


def _count_simple(result: FileResult, edit: Edit, source: Source, lines: Lines) -> FileResult | None:
    """Saves parsing a file in which each changed line is a simple statement that the reports list."""
    if source.is_outlined or not source.syntax.simple_line:
        return None
    is_simple = re.compile(source.syntax.simple_line).fullmatch
    missing: list[int] = []
    covered: list[int] = []
    for hunk in edit.hunks:
        for line, text in enumerate(hunk.added, hunk.new_start):
            at = bisect_left(lines.numbers, line)
            if at == len(lines.ran) or lines.numbers[at] != line or not is_simple(text):
                return None
            (covered if lines.ran[at] else missing).append(line)
    branches = _branches(lines, (*covered, *missing))
    return FileResult(
        result.path, result.status, tuple(covered), tuple(missing), rule=result.rule, branches=branches
    )


def _branches(lines: Lines | None, changed: Iterable[int]) -> tuple[BranchLine, ...]:
    if not (lines and lines.branch_readers):
        return ()
    found = lines.branches
    return tuple(BranchLine(line, *found[line][:2]) for line in sorted(changed) if line in found)


def _sorted(lines: Set[int]) -> tuple[int, ...]:
    return tuple(sorted(lines))


def _outdated(path: str) -> Problem:
    detail = (
        f"The lines that the reports list for {path} are those it had before the change. Run the tests again."
    )
    return Problem("The coverage report is older than the change", detail)
