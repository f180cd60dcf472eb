"""A file's lines as a short text that compresses well.

`+` is a line that ran and `-` one that did not. A number before it skips so many lines. `+(1/2)` ran and took
one of two branches, and `(1/2)` after a dot is such a line inside a statement, which does not count itself.
"""

import re
from typing import NamedTuple

from mergeward_core.coverage.hits import Lines
from mergeward_core.coverage.result import BranchLine

_MARK = re.compile(r"([0-9]{0,10})([-+.])(?:\(([0-9]{1,18})/([0-9]{1,18})\))?")


class MarkedLines(NamedTuple):
    covered: list[int]
    missing: list[int]
    partial: list[BranchLine]


def encode(lines: Lines) -> str:
    marks = dict(zip(lines.numbers, map("-+".__getitem__, lines.ran), strict=True))
    for number, branches in lines.partial_lines.items():
        marks[number] = f"{marks.get(number, '.')}({branches.taken}/{branches.total})"
    marks.pop(0, None)  # some tools list a line 0
    parts, following = [], 1
    for number in sorted(marks):
        parts.append(marks[number] if number <= following else f"{number - following}{marks[number]}")
        following = number + 1
    return "".join(parts)


def decode(marks: str) -> MarkedLines:
    found, number = MarkedLines([], [], []), 0
    for skipped, mark, taken, total in _MARK.findall(marks):
        number += int(skipped or 0) + 1
        if mark != ".":
            (found.covered if mark == "+" else found.missing).append(number)
        if total:
            found.partial.append(BranchLine(number, int(taken), int(total)))
    return found
