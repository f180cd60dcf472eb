"""The JSON of `llvm-cov export`, which cargo-llvm-cov and `swift test` write too."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from msgspec import Raw, Struct

from mergeward_core.coverage.branches import BranchesByLine, from_named
from mergeward_core.coverage.formats.record import Record, Unreadable
from mergeward_core.coverage.formats.structured import LineNumber, Rows, decode_as, whole
from mergeward_core.coverage.hits import Function, Lines

_NAME = "llvm-cov's JSON"
# Two segments can span millions of lines. A report may span this many, and one more for each of its bytes.
FREE_LINES = 1_000_000


class _Segment(Struct, array_like=True, gc=False):
    """The count that holds from this position to the next segment's."""

    line: LineNumber
    column: int
    count: int
    has_count: bool
    is_region_entry: bool
    is_gap: bool = False  # since LLVM 11


class _Condition(Struct, array_like=True, gc=False):
    line: LineNumber
    column: int
    last_line: int
    last_column: int
    true_count: int
    false_count: int


class _ExportedFile(Struct):
    filename: str
    segments: Raw = Raw()
    branches: Raw = Raw(b"[]")  # since LLVM 12, and for Rust only with --branch


class _Region(Struct, array_like=True, gc=False):
    line: LineNumber  # its other fields are skipped


class _ExportedFunction(Struct):
    """Its first region is its body, in its first file. The others are those of macros that it expands."""

    name: str
    count: int
    filenames: list[str]
    regions: Raw


class _Export(Struct):
    files: list[_ExportedFile]
    functions: list[_ExportedFunction] = []  # absent with --skip-functions


class _LlvmReport(Struct):
    data: list[_Export]


class _Span(NamedTuple):
    lines: range
    ran: bool


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    text = whole(content)
    budget = FREE_LINES + len(text)
    for export in decode_as(text, _LlvmReport, _NAME).data:
        functions = _functions_by_file(export)
        for file in export.files:
            if not file.segments:
                raise Unreadable("does not say which of its lines ran; export it without --summary-only")
            numbers, ran = array("I"), bytearray()
            for span in _spans(decode_as(file.segments, Rows[_Segment], _NAME)):
                budget -= len(span.lines)
                if budget < 0:
                    raise Unreadable(
                        f"spans more than {FREE_LINES:,} lines plus one for each byte, which is the limit"
                    )
                numbers.extend(span.lines)
                ran += bytes([span.ran]) * len(span.lines)
            lines = Lines(numbers, bytes(ran)).with_functions(functions.pop(file.filename, ()))
            if branches := _branches(file):
                lines = lines.with_branches(partial(dict, branches))
            yield Record(file.filename, lines)


def _branches(file: _ExportedFile) -> BranchesByLine:
    """A condition is listed once for each instance of a generic function."""
    taken: dict[tuple[int, str], bool] = defaultdict(bool)
    for each in decode_as(file.branches, Rows[_Condition], _NAME):
        place = f"{each.column}-{each.last_line}:{each.last_column}"
        taken[each.line, f"{place} true"] |= each.true_count > 0
        taken[each.line, f"{place} false"] |= each.false_count > 0
    return from_named((line, name, was_taken) for (line, name), was_taken in taken.items() if line)


def _functions_by_file(export: _Export) -> dict[str, list[Function]]:
    found: dict[str, list[Function]] = defaultdict(list)
    for function in export.functions:
        if function.filenames and (regions := decode_as(function.regions, Rows[_Region], _NAME)):
            found[function.filenames[0]].append(Function(regions[0].line, function.name, function.count > 0))
    return found


def _spans(segments: Sequence[_Segment]) -> Iterator[_Span]:
    """The lines that llvm-cov's own line reports list, in order."""
    carried: _Segment | None = None  # the last segment of an earlier line, whose count runs on
    for line, on_line in groupby(sorted(segments, key=attrgetter("line")), attrgetter("line")):
        here = list(on_line)
        inherited = [carried.count] if carried and carried.has_count else []
        if carried and inherited:
            yield _Span(range(carried.line + 1, line), carried.count > 0)
        entries = [segment for segment in here if segment.has_count and segment.is_region_entry]
        is_skipped = here[0].is_region_entry and not here[0].has_count  # as by `#if 0`
        if line and (entries or (inherited and not is_skipped)):
            counts = inherited + [segment.count for segment in entries if not segment.is_gap]
            yield _Span(range(line, line + 1), any(count > 0 for count in counts))
        carried = here[-1]
