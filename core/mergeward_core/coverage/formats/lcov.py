"""LCOV tracefiles, 1.x and 2.x."""

import codecs
import re
from collections.abc import Iterable, Iterator

from mergeward_core.coverage.formats.record import (
    NO_LINE,
    Record,
    Remembered,
    Row,
    Unreadable,
    check_size,
    is_hit,
    lines_of,
    quoted,
    row_of,
)
from mergeward_core.coverage.formats.stream import whole_lines

_START = re.compile(rb"^[ \t]*+(?:SF|KF|TN):", re.MULTILINE)
# A run of line rows, a run of the function and branch rows that we pass over, or any one line.
_STEP = re.compile(rb"(DA:[DA:0-9,\n]*)\n|(?:(?:BR|FN|MC|LF|LH)[A-Z]*+:.*\n)++|(.*)\n")
_END = b"end_of_record"
_NO_NAME = "is damaged: it has a record with no SF line"


def recognises(start: bytes) -> bool:
    return bool(_START.search(start))


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    name: str | None = None
    rows: list[Row] = []
    parse_row = Remembered(_row).__getitem__
    for text in whole_lines(content):
        for run, line in _STEP.findall(text):
            if not line:
                rows += map(parse_row, run.split(b"\n")) if run else ()
                continue
            line = line.strip()
            if line.startswith(_END):
                if name is None:
                    raise Unreadable(_NO_NAME)
                yield Record(name, lines_of(rows))
                name, rows = None, []
                line = line.removeprefix(_END)  # `cat` may leave the next file's start on this line
            line = line.removeprefix(codecs.BOM_UTF8)
            if line.startswith((b"SF:", b"KF:")):
                _require_closed(name, rows)
                name = line[3:].strip().decode(errors="surrogateescape")
            elif line.startswith(b"DA:"):
                rows.append(_row(line))
        check_size(rows)
    _require_closed(name, rows)


def _row(line: bytes) -> Row:
    if not line.startswith(b"DA:"):
        return NO_LINE
    fields = line[3:].split(b",")  # a checksum may follow the count
    if len(fields) < 2:
        raise Unreadable(f"is cut off or damaged at {quoted(line)}")
    return row_of(fields[0], is_hit(fields[1]))


def _require_closed(name: str | None, rows: list[Row]) -> None:
    if name is not None:
        raise Unreadable(f"is cut off: the record of {name} has no end_of_record")
    if rows:
        raise Unreadable(_NO_NAME)
