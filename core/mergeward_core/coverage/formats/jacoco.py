"""JaCoCo XML, single or aggregate, and Kover's."""

from collections.abc import Iterable, Iterator

from mergeward_core.coverage.formats.markup import Attributes, Reader, root_element, run_of
from mergeward_core.coverage.formats.record import PLAIN_COUNT, PLAIN_LINE, Record, Tally, is_hit, line_number


def recognises(start: bytes) -> bool:
    return root_element(start) == b"report"


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    return _Jacoco().read(content)


class _Jacoco(Reader):
    plain_rows = run_of(rb'nr="%b" mi="\d++" ci="%b" mb="\d++" cb="\d++"' % (PLAIN_LINE, PLAIN_COUNT))

    def __init__(self) -> None:
        super().__init__()
        self._modules: tuple[str, ...] = ()
        self._package = ""
        self._name = ""
        self._tally = Tally()

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "line":
            self._tally.add(line_number(attributes["nr"]), is_hit(attributes.get("ci", "0")))
        elif tag == "sourcefile":
            self._name, self._tally = attributes["name"], Tally()
        elif tag == "package":
            self._package = attributes.get("name", "")
        elif tag in ("report", "group"):
            self._modules = (attributes.get("name", ""), *self._modules)

    def end(self, tag: str) -> None:
        if tag == "sourcefile":
            name = f"{self._package}/{self._name}" if self._package else self._name
            self.records.append(Record(name, self._tally.lines(), modules=self._modules))
        elif tag in ("report", "group"):
            self._modules = self._modules[1:]

    def add_plain(self, rows: bytes) -> None:
        self._tally.add_plain(rows, width=5, count_column=2)
