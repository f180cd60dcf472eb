"""Cobertura XML, as coverage.py, gcovr, coverlet, Istanbul and many others write it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from mergeward_core.coverage.branches import COVERAGE_PY, Branches, add_branches, from_missed
from mergeward_core.coverage.formats.markup import Attributes, Reader
from mergeward_core.coverage.formats.record import (
    Record,
    Row,
    Unreadable,
    counted_branches,
    is_hit,
    lines_of,
    row_of,
    with_branches,
)
from mergeward_core.coverage.formats.sniffing import is_xml_of
from mergeward_core.coverage.hits import Function, Lines

MAX_ROOTS = 1000
_TAKEN = re.compile(r"\( ?(\d{1,9}) ?/ ?(\d{1,9}) ?\)")  # as in "50% (1/2)"


def recognises(start: bytes) -> bool:
    return is_xml_of(start, b"coverage", rb"sources|packages?|class(?:es)?")


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    """A file's classes follow one another, and become one record."""
    reader = _Cobertura()
    classes = list(reader.read(content))
    _add_up_shared_lines(classes, reader.class_names)
    roots = tuple(dict.fromkeys(reader.roots))  # a few tools put them after the classes
    if len(roots) > 1:  # two classes with one file name may lie under different roots
        return (Record(record.name, record.lines, roots) for record in classes)
    return (
        Record(name, Lines.merge([record.lines for record in same]), roots)
        for name, same in groupby(classes, attrgetter("name"))
    )


def _add_up_shared_lines(classes: Sequence[Record], names: Sequence[str]) -> None:
    """A lambda or an inner class has branches of its own on a line that it shares with its outer class.

    Each class gets the sum, or merging them would take the best class for the whole line.
    """
    files: dict[str, dict[str, list[Lines]]] = defaultdict(lambda: defaultdict(list))
    for record, name in zip(classes, names, strict=True):
        if record.lines.branch_readers:
            files[record.name][name].append(record.lines)
    for by_class in files.values():
        if len(by_class) > 1:
            whole = add_branches([Lines.merge(same).branches for same in by_class.values()])
            for lines in (lines for same in by_class.values() for lines in same):
                lines.branch_readers = ({line: whole[line] for line in lines.branches}.copy,)


def _branches(line: Attributes) -> Branches:
    found = _TAKEN.search(line["condition-coverage"])
    counted = counted_branches(found[1], of=found[2]) if found else Branches(0, 0)
    missed = line["missing-branches"].split(",") if "missing-branches" in line else []
    is_named = len(missed) == counted.total - counted.taken
    return from_missed(counted.total, missed, COVERAGE_PY) if is_named else counted


class _Cobertura(Reader):
    def __init__(self) -> None:
        super().__init__()
        self.roots: list[str] = []
        self.class_names: list[str] = []  # one for each record
        self._has_no_branch = False
        self._text: list[str] = []
        self._name = self._class = ""
        self._method_rows: list[Row] = []
        self._functions: list[Function] = []
        self._method = ("", 0)  # the name of the open one, and where its rows start

    def row(self, line: Attributes) -> Row:
        row = row_of(line["number"], is_hit(line["hits"]))
        return with_branches(row, _branches(line)) if "condition-coverage" in line else row

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "class":
            self._name, self.rows, self._method_rows = attributes["filename"], [], []
            self._class = attributes.get("name", "")
        elif tag == "coverage":  # a tool that did not measure branches gives a rate of 0
            self._has_no_branch = (attributes.get("branches-valid"), attributes.get("branch-rate")) == (
                "0",
                "1",
            )
        elif tag == "methods":
            self.rows, self._method_rows = self._method_rows, self.rows
        elif tag == "method":
            self._method = attributes.get("name", "") + attributes.get("signature", ""), len(self.rows)
        elif tag == "source":
            self._text = []
            self.parser.CharacterDataHandler = self._text.append

    def end(self, tag: str) -> None:
        if tag == "class":
            # A method repeats its class's lines, or in Istanbul's reports has only its declaration.
            lines = lines_of(self.rows or self._method_rows)
            if self._has_no_branch and not lines.branch_readers:
                lines = lines.with_branches(dict)
            self.class_names.append(self._class)
            self.records.append(Record(self._name, lines.with_functions(self._functions)))
            self._functions = []
        elif tag == "method":
            name, start = self._method
            if (lines := lines_of(self.rows[start:])).numbers:
                self._functions.append(Function(lines.numbers[0], name, any(lines.ran)))
        elif tag == "methods":
            self.rows, self._method_rows = self._method_rows, self.rows
        elif tag == "source":
            self.parser.CharacterDataHandler = None
            self.roots.append("".join(self._text).strip())
            if len(self.roots) > MAX_ROOTS:
                raise Unreadable(f"has more than {MAX_ROOTS:,} source roots, which is the limit")
