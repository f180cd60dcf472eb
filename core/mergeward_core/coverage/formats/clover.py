"""Clover XML, as PHPUnit, OpenClover and Istanbul write it."""

import re
from collections.abc import Iterable, Iterator

from mergeward_core.coverage.formats.markup import Attributes, Reader, root_element, run_of
from mergeward_core.coverage.formats.record import PLAIN_COUNT, PLAIN_LINE, Record, Tally, is_hit, line_number

_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)
_PROJECT = re.compile(rb"<(?:\w++:)?(?:test)?project[\s>/]")


def recognises(start: bytes) -> bool:
    """Its root has the same name as Cobertura's."""
    return root_element(start) == b"coverage" and bool(_PROJECT.search(_COMMENT.sub(b"", start)))


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    return _Clover().read(content)


class _Clover(Reader):
    plain_rows = run_of(
        rb'num="%b" (?:count="%b" type="stmt"|type="stmt" count="%b")'
        % (PLAIN_LINE, PLAIN_COUNT, PLAIN_COUNT)
    )

    def __init__(self) -> None:
        super().__init__()
        self._name = ""
        self._tally = Tally()

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "file":
            self._name, self._tally = attributes.get("path") or attributes["name"], Tally()
        elif tag == "line" and attributes.get("type") != "method":  # a declaration is no statement
            self._tally.add(line_number(attributes["num"]), _ran(attributes))

    def end(self, tag: str) -> None:
        if tag == "file":
            self.records.append(Record(self._name, self._tally.lines()))

    def add_plain(self, rows: bytes) -> None:
        self._tally.add_plain(rows, width=2, count_column=1)


def _ran(line: Attributes) -> bool:
    if "count" in line or "truecount" not in line:
        return is_hit(line["count"])
    return is_hit(line["truecount"]) or is_hit(line["falsecount"])  # OpenClover's conditions
