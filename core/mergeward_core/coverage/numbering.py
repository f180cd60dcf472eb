"""Brings a report's line numbers in line with git's.

Git ends a line only at a line feed. A language may end one elsewhere too (`Language.line_break`), and its
tools do not always agree on that, so the numbering that fits the report better is used.
"""

import re
from collections.abc import Sequence

from mergeward_core.coverage.branches import add_branches
from mergeward_core.coverage.hits import Lines
from mergeward_core.project.syntax.source import Source


def as_git_lines(lines: Lines, source: Source) -> Lines:
    breaks = source.language.line_break if source.language else b""
    if not breaks or not re.search(breaks, source.content):
        return lines
    covered, missing = set(lines.covered), set(lines.missing)
    pieces = [(number, piece) for number, line in enumerate(source.lines) for piece in re.split(breaks, line)]
    listed = covered | missing
    if _mismatch(listed, source.lines) < _mismatch(listed, [piece for _, piece in pieces]):
        return lines
    # Where one of git's lines holds several of the report's, it is covered only if they all are.
    missing = {pieces[line][0] for line in missing if line < len(pieces)}
    renumbered = Lines.of({pieces[line][0] for line in covered if line < len(pieces)} - missing, missing)
    branches = [{pieces[line][0]: each} for line, each in lines.branches.items() if line < len(pieces)]
    return renumbered.with_branches(lambda: add_branches(branches)) if lines.branch_readers else renumbered


def is_of_older_version(listed: Sequence[int], old: Source, new: Source) -> bool:
    """Whether the listed lines, in ascending order, fit only the old text."""
    if not new.language or not new.language.never_lists_blank_lines:
        return False
    return not _none_blank(listed, new) and _none_blank(listed, old) and new.runs


def _none_blank(listed: Sequence[int], source: Source) -> bool:
    lines = source.lines
    return not listed or (listed[-1] < len(lines) and all(map(bytes.strip, map(lines.__getitem__, listed))))


def _mismatch(listed: set[int], lines: list[bytes]) -> int:
    """A penalty for each listed line that is blank, and a smaller one for each other line not listed."""
    non_blank = {number for number, line in enumerate(lines) if line.strip()}
    return len(listed - non_blank) * 2 + len(non_blank - listed)
