"""LCOV tracefiles, 1.x and 2.x."""

import codecs
import re
from collections.abc import Iterable, Iterator

from mergeward_core.coverage.formats.record import (
    PLAIN_COUNT,
    PLAIN_LINE,
    Record,
    Tally,
    Unreadable,
    is_hit,
    line_number,
    quoted,
)
from mergeward_core.coverage.formats.stream import whole_lines

_START = re.compile(rb"^[ \t]*+(?:SF|KF|TN):", re.MULTILINE)
# Nearly all of a tracefile is runs of plain rows, or of the function and branch rows that we pass over.
_STEP = re.compile(
    rb"(?P<plain>(?:DA:%b,%b\n)++)|(?:(?:BR|FN|MC|LF|LH)[A-Z]*+:.*\n)++|(?P<line>.*)\n"
    % (PLAIN_LINE, PLAIN_COUNT)
)
_END = b"end_of_record"


def recognises(start: bytes) -> bool:
    return bool(_START.search(start))


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    name, tally = None, Tally()
    for text in whole_lines(content):
        for step in _STEP.finditer(text):
            if step.lastgroup == "plain":
                _require_open(name)
                tally.add_plain(step[0], width=2, count_column=1)
                continue
            line = (step["line"] or b"").strip()
            if line.startswith(_END):
                yield Record(_require_open(name), tally.lines())
                name, tally = None, Tally()
            # `cat` leaves the next file's start on this line, or its byte order mark on the next.
            line = line.removeprefix(_END).removeprefix(codecs.BOM_UTF8)
            if line.startswith((b"SF:", b"KF:")):
                _require_closed(name)
                name = line[3:].strip().decode(errors="surrogateescape")
            elif line.startswith(b"DA:"):
                _require_open(name)
                _add_row(tally, line)
    _require_closed(name)


def _add_row(tally: Tally, line: bytes) -> None:
    number, *rest = line[3:].split(b",")  # a checksum may follow the count
    if not rest:
        raise Unreadable(f"is cut off or damaged at {quoted(line)}")
    tally.add(line_number(number), is_hit(rest[0]))


def _require_open(name: str | None) -> str:
    if name is None:
        raise Unreadable("is damaged: it has a record with no SF line")
    return name


def _require_closed(name: str | None) -> None:
    if name is not None:
        raise Unreadable(f"is cut off: the record of {name} has no end_of_record")
