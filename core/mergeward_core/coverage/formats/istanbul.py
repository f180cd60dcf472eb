"""Istanbul's coverage-final.json, from nyc, Jest, Vitest and c8."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import Raw, Struct

from mergeward_core.coverage.branches import BranchesByLine, from_named
from mergeward_core.coverage.calls import Calls, Function, Step, V8Ranges, first_ranges, steps_of
from mergeward_core.coverage.formats.record import LAST_LINE, Record, Unreadable, lines_of, row_of
from mergeward_core.coverage.formats.sniffing import UnknownFormat
from mergeward_core.coverage.formats.structured import decode_as, whole

_NAME = "Istanbul's coverage-final.json"
_NO_FILES = re.compile(rb'(?:\A|"coverageMap"\s*+:)\s*+\{\s*+}')


class _Position(Struct, gc=False):
    line: int | None = None  # a source map may have none for it
    column: int | None = None


class _Statement(Struct, gc=False):
    start: _Position
    skip: bool | None = None


class _FunctionEntry(Struct, gc=False):
    name: str = ""
    decl: _Statement | None = None
    loc: _Statement | None = None
    skip: bool | None = None


class _Branch(Struct, gc=False):
    type: str = ""
    line: int | None = None
    loc: _Statement | None = None


class _FileEntry(Struct, rename="camel"):
    """A file whose maps are decoded later, one file at a time."""

    statement_map: Raw = Raw()
    s: Raw = Raw()
    fn_map: Raw = Raw(b"{}")
    f: Raw = Raw(b"{}")
    branch_map: Raw = Raw(b"{}")
    b: Raw = Raw(b"{}")
    all: bool | None = None  # only V8's converter writes it
    path: str | None = None
    data: Raw = Raw()  # some versions wrap each file

    def __post_init__(self) -> None:
        if not self.data and not (self.statement_map and self.s):
            raise ValueError("a file has no statements or no counts")


class _JestResults(Struct, rename="camel"):
    coverage_map: Raw = Raw()


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    text = whole(content)
    if b'"statementMap"' not in text and not _NO_FILES.search(text):
        raise UnknownFormat
    inner = decode_as(text, _JestResults, _NAME).coverage_map if b'"coverageMap"' in text else None
    for name, entry in decode_as(inner or text, dict[str, _FileEntry], _NAME).items():
        file = decode_as(entry.data, _FileEntry, _NAME) if entry.data else entry
        yield _record(file.path or name, file)


def _record(name: str, file: _FileEntry) -> Record:
    """A statement counts on its first line, as in Istanbul's own reports."""
    counts = decode_as(file.s, dict[str, float | None], _NAME)
    rows, steps = [], []
    for key, statement in decode_as(file.statement_map, dict[str, _Statement], _NAME).items():
        if statement.start.line is not None and not statement.skip:
            if key not in counts:
                raise Unreadable("has a statement without a count")
            rows.append(row_of(str(statement.start.line), (counts[key] or 0) > 0))
            column = (statement.start.column or 0) + 1 if file.all is None else 0
            steps.append(Step(statement.start.line, column, _times(counts[key])))
    lines = lines_of(rows).with_branches(partial(dict, _branches(file)))
    ranges = [] if file.all is None else _v8_ranges(file)
    v8 = V8Ranges.of([(line, n > 0) for line, n in ranges], lines.numbers, lines.covered) if ranges else None
    steps = steps_of(steps + first_ranges(ranges))
    return Record(name, lines.with_calls(partial(Calls, list(_functions(file)), v8, steps)))


def _times(count: float | None) -> int:
    return max(math.ceil(count or 0), 0)


def _branches(file: _FileEntry) -> BranchesByLine:
    """On the lines and under the names of Istanbul's own LCOV."""
    counts = decode_as(file.b, dict[str, list[float | None]], _NAME)
    found = []
    for key, branch in decode_as(file.branch_map, dict[str, _Branch], _NAME).items():
        line = (branch.loc and branch.loc.start.line) or branch.line or 0
        if 0 < line <= LAST_LINE:
            for way, count in enumerate(counts.get(key, ())):
                found.append((line, "" if branch.type == "branch" else f"{key},{way}", (count or 0) > 0))
    return from_named(found)


def _functions(file: _FileEntry) -> Iterator[Function]:
    counts = decode_as(file.f, dict[str, float | None], _NAME)
    for key, function in decode_as(file.fn_map, dict[str, _FunctionEntry], _NAME).items():
        place = function.decl or function.loc
        if place and place.start.line and key in counts and not function.skip:
            yield Function(place.start.line, function.name, (counts[key] or 0) > 0)


def _v8_ranges(file: _FileEntry) -> list[tuple[int, int]]:
    """The first line and the count of each."""
    counts = decode_as(file.b, dict[str, list[float | None]], _NAME)
    branches = decode_as(file.branch_map, dict[str, _Branch], _NAME)
    if not branches or any(branch.type != "branch" for branch in branches.values()):
        return []
    return [(branch.line or 0, sum(map(_times, counts.get(key, ())))) for key, branch in branches.items()]
