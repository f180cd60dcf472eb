"""OpenCover XML, as OpenCover, coverlet and AltCover write it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from mergeward_core.coverage.branches import from_named
from mergeward_core.coverage.formats.markup import Attributes, Reader, root_element
from mergeward_core.coverage.formats.record import (
    NO_LINE,
    Record,
    Row,
    Unreadable,
    is_hit,
    lines_of,
    quoted,
    row_of,
)
from mergeward_core.coverage.hits import Function


def recognises(start: bytes) -> bool:
    return root_element(start) == b"CoverageSession"


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    return _OpenCover().read(content)


class _OpenCover(Reader):
    """Each module numbers its files. A partial class's constructor may have points in several."""

    def __init__(self) -> None:
        super().__init__()
        self._paths: dict[str, str] = {}
        self._rows_by_file: dict[str, list[Row]] = defaultdict(list)
        self._functions: dict[str, list[Function]] = defaultdict(list)
        self._branches: dict[str, list[tuple[int, str, bool]]] = defaultdict(list)
        self._method_file = ""
        self._method_name: list[str] = []
        self._entry: tuple[str, int, bool] | None = None  # the file, line and hit of the method's first point

    def row(self, line: Attributes) -> Row:
        return NO_LINE  # the format has no `line` element

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "SequencePoint" and attributes:
            # Only its first line: a statement's span includes the lambdas in it, which may never have run.
            file, ran = attributes.get("fileid", self._method_file), is_hit(attributes["vc"])
            if row := row_of(attributes["sl"], ran):
                self.rows = self._rows_by_file[file]
                self.rows.append(row)
                self._entry = self._entry or (file, int(attributes["sl"]), ran)
        elif tag == "BranchPoint" and row_of(attributes.get("sl", "0"), False):
            name = f"{''.join(self._method_name)} {attributes.get('offset')} {attributes.get('path')}"
            branch = int(attributes["sl"]), name, is_hit(attributes["vc"])
            self._branches[attributes.get("fileid", self._method_file)].append(branch)
        elif tag == "Name":
            self._method_name = []
            self.parser.CharacterDataHandler = self._method_name.append
        elif tag == "File":
            self._paths[attributes["uid"]] = attributes["fullPath"]
        elif tag == "FileRef":
            self._method_file = attributes["uid"]

    def end(self, tag: str) -> None:
        if tag == "Name":
            self.parser.CharacterDataHandler = None
        elif tag == "Method":
            if self._entry:
                file, line, called = self._entry
                self._functions[file].append(Function(line, "".join(self._method_name), called))
            self._method_file, self._entry = "", None
        elif tag == "Module":
            for file, rows in self._rows_by_file.items():
                if file not in self._paths:
                    raise Unreadable(
                        f"has lines of the file {quoted(file)}, which their module does not list"
                    )
                lines = lines_of(rows).with_functions(self._functions[file])
                lines = lines.with_branches(partial(dict, from_named(self._branches[file])))
                self.records.append(Record(self._paths[file], lines))
            self._paths.clear()
            self._functions.clear()
            self._branches.clear()
            self._rows_by_file.clear()
