"""Changed lines whose branches the reports do not show, so that a pass may not rest on them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from mergeward_core.base.errors import Problem
from mergeward_core.base.text import encodable
from mergeward_core.coverage.hidden import HiddenLines
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.limits import Limits
from mergeward_core.coverage.result import FileResult
from mergeward_core.diff.change import Change, FileChange
from mergeward_core.project.syntax.source import Source

# Marks that leave a line in the reports and take its branches out.
_BRANCH_MARK = re.compile(
    rb"(?i:pragma[:\s]?\s*+no\s*+branch)|_EXCL_(?:EXCEPTION_)?BR_(?:LINE|START|SOURCE)\b"
)


def unknown_branches(
    change: Change, files: Sequence[FileResult], coverage: Coverage, hidden: HiddenLines, limits: Limits
) -> Iterator[Problem]:
    """For a change that meets its limits with the branches that the reports show."""
    if not limits.gates_branches():
        return
    unreported, marked = _without_branch_data(files, coverage), _under_new_marks(change, files, hidden)
    paths = limits.depending_on(Counter(marked) | Counter(unreported), files)
    if lacking := [path for path in paths if unreported.get(path)]:
        detail = "Have a test load it and the coverage tool measure branches, or do not gate its branches."
        yield Problem(f"No report has the branches of {_first_of(lacking)}", detail)
    if hiding := [path for path in paths if not unreported.get(path)]:
        detail = "The limit on branches is met only because those marks are honoured."
        yield Problem(f"Marks that this change adds hide branches of {_first_of(hiding)}", detail)


def _first_of(paths: Sequence[str]) -> str:
    return encodable(paths[0]) + f" and {len(paths) - 1:,} more" * (len(paths) > 1)


def _without_branch_data(files: Sequence[FileResult], coverage: Coverage) -> dict[str, int]:
    """By file, how many changed lines count and have no report of branches."""
    measured = {
        file.path for file in files if (lines := coverage.files.get(file.path)) and lines.branch_readers
    }
    return {file.path: len(file.covered) + len(file.missing) for file in files if file.path not in measured}


def _under_new_marks(change: Change, files: Sequence[FileResult], hidden: HiddenLines) -> dict[str, int]:
    """By file, how many changed lines have branches that a mark of this change may hide."""
    counted = {file.path for file in files if file.status == "measured"}
    return {
        file.path: _new_branch_marks(file) + _newly_hidden(file, hidden.newly_marked.get(file.path), hidden)
        for file in change.files
        if file.path and file.path in counted
    }


def _new_branch_marks(file: FileChange) -> int:
    added = sum(bool(_BRANCH_MARK.search(line)) for hunk in file.hunks for line in hunk.added)
    removed = sum(bool(_BRANCH_MARK.search(line)) for hunk in file.hunks for line in hunk.removed)
    return max(added - removed, 0)


def _newly_hidden(file: FileChange, source: Source | None, hidden: HiddenLines) -> int:
    if source is None:
        return 0
    lines = hidden.ignored(source) - hidden.ignored(source, with_new_marks=False)
    return sum(line in lines and bool(source.statements_at(line)) for line in file.added_lines)
