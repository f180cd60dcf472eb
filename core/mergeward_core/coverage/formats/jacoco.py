"""JaCoCo XML, single or aggregate, and Kover's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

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
from mergeward_core.coverage.hits import Function


def recognises(start: bytes) -> bool:
    return is_xml_of(start, b"report", rb"sessioninfo|group|package|counter")


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    return _Jacoco().read(content)


class _Jacoco(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._modules: tuple[str, ...] = ()
        self._package = ""
        self._name = ""
        self._functions: defaultdict[str, list[Function]] = defaultdict(list)  # by source file
        self._class = Attributes()
        self._method: Attributes | None = None

    def row(self, line: Attributes) -> Row:
        """One covered instruction is enough."""
        if "ci" not in line and "mi" not in line:  # gcovr's imitation
            raise Unreadable("does not say which of its lines ran; write LCOV or Cobertura instead")
        branches = counted_branches(line.get("cb", "0"), missed=line.get("mb", "0"))
        return with_branches(row_of(line["nr"], is_hit(line.get("ci", "0"))), branches)

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "sourcefile":
            self._name, self.rows = attributes["name"], []
        elif tag == "package":
            self._package = attributes.get("name", "")
            self._functions.clear()
        elif tag == "class":
            self._class = attributes
        elif tag == "method":
            self._method = attributes
        elif tag == "counter" and self._method and attributes.get("type") == "INSTRUCTION":
            self._add_function(self._method, is_hit(attributes.get("covered", "0")))
        elif tag in ("report", "group"):
            self._modules = (attributes.get("name", ""), *self._modules)

    def end(self, tag: str) -> None:
        if tag == "sourcefile":
            name = f"{self._package}/{self._name}" if self._package else self._name
            lines = lines_of(self.rows).with_functions(self._functions.pop(self._name, ()))
            lines.branch_readers = lines.branch_readers or (dict,)  # JaCoCo always measures them
            self.records.append(Record(name, lines, modules=self._modules))
        elif tag == "method":
            self._method = None
        elif tag in ("report", "group"):
            self._modules = self._modules[1:]

    def _add_function(self, method: Attributes, called: bool) -> None:
        if (line := method.get("line", "")).isdecimal() and len(line) < 10:
            name = f"{self._class.get('name')}.{method.get('name')}{method.get('desc')}"
            self._functions[self._class.get("sourcefilename", "")].append(Function(int(line), name, called))
