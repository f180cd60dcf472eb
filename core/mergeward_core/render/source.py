"""Part of a whole file, with its stored coverage and its colours, for a page that was asked for it."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from mergeward_core.base.text import decode
from mergeward_core.coverage.branches import Branches
from mergeward_core.coverage.hits import Lines
from mergeward_core.explorer import marks
from mergeward_core.explorer.entries import Entry
from mergeward_core.project.syntax.outline import Prose
from mergeward_core.project.syntax.source import Source
from mergeward_core.project.tree import Tree
from mergeward_core.render.listing import Row
from mergeward_core.render.tokens import Token, tokens_of

_PARSED_BYTES = 256 * 2**10  # a larger file is coloured line by line, since a reader is waiting


@dataclass(frozen=True)
class SourcePart:
    rows: Sequence[Row]
    length: int  # the whole file's, in lines


def lines_of(file: Entry) -> Lines:
    found = marks.decode(file.marks)
    partial = {each.line: Branches(each.taken, each.total) for each in found.partial}
    return Lines.of(found.covered, found.missing).with_branches(lambda: partial)


def source_part(tree: Tree, path: str, rows: Sequence[Row], shown: Sequence[Row]) -> SourcePart:
    """`rows` are all of the file's."""
    colours = _Colours(Source(tree, path))
    return SourcePart([replace(row, tokens=colours.of(row)) for row in shown], len(rows))


class _Colours:
    """Only the syntax tree tells that a line begins inside a comment or a string."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._starts = list(accumulate((len(line) + 1 for line in source.lines[1:]), initial=0))
        self._prose = source.outline.prose if len(source.content) <= _PARSED_BYTES else []

    def of(self, row: Row) -> tuple[Token, ...]:
        start, end = self._starts[row.number - 1], self._starts[row.number] - 1
        opened, closed = self._around(start), self._around(end)
        if opened and opened == closed:
            return ((0, len(row.text), opened[2]),)
        first = self._column(row, opened[1] - start) if opened else 0
        last = self._column(row, closed[0] - start) if closed else len(row.text)
        code = tokens_of(row.text[first:last], self._source.path)
        return (
            *([(0, first, opened[2])] if opened else []),
            *((left + first, right + first, kind) for left, right, kind in code),
            *([(last, len(row.text), closed[2])] if closed else []),
        )

    def _around(self, offset: int) -> tuple[int, int, Prose] | None:
        at = bisect_right(self._prose, offset - 1, key=lambda span: span[0])
        return self._prose[at - 1] if at and offset < self._prose[at - 1][1] else None

    def _column(self, row: Row, offset: int) -> int:
        return min(len(decode(self._source.lines[row.number][:offset])), len(row.text))
