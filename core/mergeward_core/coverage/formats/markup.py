"""Streaming XML for the three formats that use it. Nothing is fetched and no entity is expanded."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import ClassVar, NoReturn
from xml.parsers import expat

from mergeward_core.coverage.formats.record import Record, Unreadable
from mergeward_core.coverage.formats.stream import MIB

DEEPEST = 100
LONGEST_TOKEN = 8 * MIB

_PROLOG = rb"(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*+(?:\[.*?\]\s*+)?>)*+"
_ROOT = re.compile(_PROLOG + rb"<(?:[\w.-]++:)?([\w.-]++)", re.DOTALL)
_DECLARED_UNICODE = re.compile(rb"<\?xml[^>]*encoding\s*=\s*.utf", re.IGNORECASE)
_ENDED_EARLY = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


def root_element(start: bytes) -> bytes | None:
    found = _ROOT.match(start)
    return found[1] if found else None


def run_of(attributes: bytes) -> re.Pattern[bytes]:
    """Matches two or more empty `line` elements that have exactly these attributes."""
    row = rb"<line %b ?+/>" % attributes
    return re.compile(rb"%b(?P<rest>(?:[ \t\r\n]*+%b)++)" % (row, row))


class Attributes(dict[str, str]):
    def __missing__(self, key: str) -> NoReturn:
        raise Unreadable(f"has an element without its `{key}` attribute")


class Reader(ABC):
    """One format's elements. Expat checks the document and calls these methods.

    A call for each of millions of rows is slow, so runs of plain rows are taken in bulk. Expat
    reads the first row of each run, and only if it reports an element at that very byte is the run
    markup rather than a comment or CDATA. The rest is then well-formed by its pattern.
    """

    plain_rows: ClassVar[re.Pattern[bytes]]

    def __init__(self) -> None:
        self.records: list[Record] = []
        self._depth = 0
        self._fed = 0
        self._last_element = -1
        self._skipped_lines = 0

    @abstractmethod
    def start(self, tag: str, attributes: Attributes) -> None: ...

    @abstractmethod
    def end(self, tag: str) -> None: ...

    @abstractmethod
    def add_plain(self, rows: bytes) -> None:
        """Must do what `start` would do for each of these rows."""

    def read(self, content: Iterable[bytes]) -> Iterator[Record]:
        rest = iter(content)
        first = next(rest, b"").lstrip()
        # A file that was saved again often declares a UTF that it no longer has.
        self.parser = expat.ParserCreate("utf-8" if _DECLARED_UNICODE.match(first) else None)
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.EntityDeclHandler = self.parser.AttlistDeclHandler = _refuse_declaration
        try:
            for piece in chain([first], rest):
                self._read_piece(piece)
                yield from self.records
                self.records.clear()
            self.parser.Parse(b"", True)
        except expat.ExpatError as error:
            if error.code in _ENDED_EARLY:
                raise Unreadable("is cut off: its XML ends early") from None
            place = f"line {error.lineno + self._skipped_lines}"
            raise Unreadable(f"is not well-formed XML: {expat.ErrorString(error.code)} on {place}") from None
        except (LookupError, ValueError):
            raise Unreadable("declares an encoding that cannot be read; write it as UTF-8") from None
        yield from self.records

    def _read_piece(self, piece: bytes) -> None:
        done = 0
        for run in self.plain_rows.finditer(piece):
            first_row = self._fed + run.start() - done
            self._feed(piece[done : run.start("rest")])
            done = run.start("rest")
            if self._last_element != first_row or not self._depth:
                break
            self.add_plain(run["rest"])
            self._skipped_lines += run["rest"].count(b"\n")
            done = run.end()
        self._feed(piece[done:])
        if self._fed - self.parser.CurrentByteIndex > LONGEST_TOKEN:
            raise Unreadable(
                f"has a tag or comment longer than {LONGEST_TOKEN // MIB} MiB, which is the limit"
            )

    def _feed(self, data: bytes) -> None:
        self._fed += len(data)
        self.parser.Parse(data)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._last_element = self.parser.CurrentByteIndex
        self._depth += 1
        if self._depth > DEEPEST:
            raise Unreadable(f"nests elements more than {DEEPEST} deep, which is the limit")
        self.start(tag.rpartition(":")[2], Attributes(attributes))

    def _end(self, tag: str) -> None:
        self._depth -= 1
        self.end(tag.rpartition(":")[2])


def _refuse_declaration(*_: object) -> NoReturn:
    raise Unreadable("declares XML entities or attributes of its own, which are never expanded")
