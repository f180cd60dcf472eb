"""SonarQube's generic coverage XML, which gcovr, slather and many converters write."""

from collections.abc import Iterable, Iterator

from mergeward_core.coverage.formats.markup import Attributes, Reader, root_element
from mergeward_core.coverage.formats.record import (
    NO_LINE,
    Record,
    Row,
    Unreadable,
    counted_branches,
    lines_of,
    quoted,
    row_of,
    with_branches,
)

_COVERED = {"true": True, "1": True, "false": False, "0": False}


def recognises(start: bytes) -> bool:
    """Its root has the same name as Cobertura's."""
    return root_element(start) == b"coverage" and b"lineToCover" in start


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    return _SonarGeneric().read(content)


class _SonarGeneric(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._name = ""

    def row(self, line: Attributes) -> Row:
        return NO_LINE  # the format has no `line` element

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "file":
            self._name, self.rows = attributes["path"], []
        elif tag == "lineToCover":
            ran = _COVERED.get(attributes["covered"].strip().lower())
            if ran is None:
                raise Unreadable(f"has {quoted(attributes['covered'])} where `covered` takes true or false")
            taken, total = attributes.get("coveredBranches", "0"), attributes.get("branchesToCover", "0")
            row = row_of(attributes["lineNumber"], ran)
            self.rows.append(with_branches(row, counted_branches(taken, of=total)))

    def end(self, tag: str) -> None:
        if tag == "file":
            self.records.append(Record(self._name, lines_of(self.rows)))
