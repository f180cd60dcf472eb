"""Clover XML, as PHPUnit, OpenClover and Istanbul write it."""

import re
from collections.abc import Iterable, Iterator
from itertools import repeat

from mergeward_core.coverage.branches import from_missed
from mergeward_core.coverage.formats.markup import Attributes, Reader, root_element
from mergeward_core.coverage.formats.record import (
    Record,
    Row,
    counted_branches,
    is_hit,
    lines_of,
    row_of,
    with_branches,
)
from mergeward_core.coverage.hits import Function

_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)
_METHOD = b"method"  # in front of a method's row
_PROJECT = re.compile(rb"<(?:\w++:)?(?:test)?project[\s>/]")


def recognises(start: bytes) -> bool:
    """Its root has the same name as Cobertura's."""
    return root_element(start) == b"coverage" and bool(_PROJECT.search(_COMMENT.sub(b"", start)))


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    return _Clover().read(content)


class _Clover(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._name = ""

    def row(self, line: Attributes) -> Row:
        if line.get("type") == "method":
            return _METHOD + row_of(line["num"], is_hit(line.get("count", "0")))
        if "truecount" not in line:
            return row_of(line["num"], is_hit(line["count"]))
        if "count" in line:  # Istanbul puts the numbers of branches taken and not taken there
            branches = counted_branches(line["truecount"], missed=line.get("falsecount", "0"))
            return with_branches(row_of(line["num"], is_hit(line["count"])), branches)
        missed = [way for way in ("truecount", "falsecount") if not is_hit(line[way])]
        return with_branches(row_of(line["num"], len(missed) < 2), from_missed(2, missed, "OpenClover"))

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "file":
            self._name, self.rows = attributes.get("path") or attributes["name"], []

    def end(self, tag: str) -> None:
        if tag == "file":
            methods = lines_of([row[len(_METHOD) :] for row in self.rows if row.startswith(_METHOD)])
            lines = lines_of([row for row in self.rows if not row.startswith(_METHOD)])
            functions = map(Function, methods.numbers, repeat(""), map(bool, methods.ran))
            self.records.append(Record(self._name, lines.with_functions(functions)))
