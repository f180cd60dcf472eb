"""Cobertura XML, as coverage.py, gcovr, coverlet, Istanbul and many others write it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from mergeward_core.coverage.formats.markup import Attributes, Reader, root_element, run_of
from mergeward_core.coverage.formats.record import (
    PLAIN_COUNT,
    PLAIN_LINE,
    Record,
    Tally,
    Unreadable,
    is_hit,
    line_number,
)
from mergeward_core.coverage.hits import Lines

MOST_ROOTS = 1000


def recognises(start: bytes) -> bool:
    return root_element(start) == b"coverage"


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    """A file's classes follow one another, and become one record."""
    reader = _Cobertura()
    files = [
        Record(name, Lines.merge([record.lines for record in classes]))
        for name, classes in groupby(reader.read(content), attrgetter("name"))
    ]
    roots = tuple(dict.fromkeys(reader.roots))  # a few tools put them after the classes
    return (replace(record, roots=roots) for record in files)


class _Cobertura(Reader):
    plain_rows = run_of(rb'number="%b" hits="%b"(?: branch="[Ff]alse")?+' % (PLAIN_LINE, PLAIN_COUNT))

    def __init__(self) -> None:
        super().__init__()
        self.roots: list[str] = []
        self._text: list[str] = []
        self._name = ""
        self._tally = Tally()

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "line":
            self._tally.add(line_number(attributes["number"]), is_hit(attributes["hits"]))
        elif tag == "class":
            self._name, self._tally = attributes["filename"], Tally()
        elif tag == "source":
            self._text = []
            self.parser.CharacterDataHandler = self._text.append

    def end(self, tag: str) -> None:
        if tag == "class":
            self.records.append(Record(self._name, self._tally.lines()))
        elif tag == "source":
            self.parser.CharacterDataHandler = None
            self.roots.append("".join(self._text).strip())
            if len(self.roots) > MOST_ROOTS:
                raise Unreadable(f"has more than {MOST_ROOTS:,} source roots, which is the limit")

    def add_plain(self, rows: bytes) -> None:
        self._tally.add_plain(rows, width=2, count_column=1)
