"""What every parser gives: a file as the report names it, and its lines."""

import struct
import sys
from array import array
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import compress
from typing import NamedTuple, TypeVar, cast

from mergeward_core.base.text import decode
from mergeward_core.coverage.branches import Branches, BranchesByLine, add_branches
from mergeward_core.coverage.hits import Lines

LAST_LINE = 9_999_999  # compilers mark code that has no source with 0, -1 or a huge number
MAX_ROWS = 5_000_000
_MAX_CACHED = 100_000
_LONGEST_CACHED = 200
# JavaScript's words for a number that a source map or a merge lost, and gcov's for "never ran".
_LOST = ("undefined", "null", "NaN")
_NEVER = ("-", "#####", "=====")

# A line and whether it ran, packed so that a file's rows become its Lines without a Python loop.
Row = bytes
NO_LINE: Row = b""
_ROW = struct.Struct("=I?3x")
_HAS_BRANCHES = 5  # the byte that is 1 in a BranchRow
Parsed = TypeVar("Parsed")


class BranchRow(bytes):
    entry: tuple[int, Branches]  # with its line


class Unreadable(Exception):
    """What is wrong with a report, worded to follow its name: "is cut off"."""


class Block(NamedTuple):
    first: int
    last: int
    ran: bool
    column: int = 0  # where it starts, from 1
    times: int | None = None  # None where the profile says only whether it ran


class Record(NamedTuple):
    name: str
    lines: Lines
    roots: tuple[str, ...] = ()  # folders that `name` is relative to, one or another
    modules: tuple[str, ...] = ()  # build modules that the file is in, innermost first
    blocks: tuple[Block, ...] = ()  # spans whose executable lines only the source can tell


class ParseCache(dict[bytes, Parsed]):
    """Parses each distinct text once. Most of a report's rows, like `DA:12,0`, recur in many files."""

    def __init__(self, parse: Callable[[bytes], Parsed]) -> None:
        self._parse = parse

    def __missing__(self, text: bytes) -> Parsed:
        parsed = self._parse(text)
        if len(self) < _MAX_CACHED and len(text) <= _LONGEST_CACHED:
            self[text] = parsed
        return parsed


def row_of(line: str | bytes, ran: bool) -> Row:
    try:
        number = int(line)
    except ValueError:
        if _text(line).strip() in _LOST:
            return NO_LINE
        raise Unreadable(f"has {quoted(line)} for a line number") from None
    return _ROW.pack(number, ran) if 0 < number <= LAST_LINE else NO_LINE


def with_branches(row: Row, branches: Branches) -> Row:
    if not (row and branches.total):
        return row
    marked = BranchRow(row[:_HAS_BRANCHES] + b"\1" + row[_HAS_BRANCHES + 1 :])
    marked.entry = _ROW.unpack(row)[0], branches
    return marked


def counted_branches(taken: str, *, of: str = "0", missed: str = "0") -> Branches:
    """From a report's figures: those taken, and either all of them or the rest."""
    numbers = []
    for text in (taken, of, missed):
        if not (text.strip().isdecimal() and len(text) < 10):
            raise Unreadable(f"has {quoted(text)} for a number of branches")
        numbers.append(int(text))
    return Branches(numbers[0], max(numbers[1], numbers[0] + numbers[2]))


def is_hit(count: str | bytes) -> bool:
    """Counts come as floats, with exponents, as NaN, and negative after an overflow or a race."""
    try:
        return float(count) > 0
    except ValueError:
        if _text(count).strip() in _LOST + _NEVER:
            return False
        raise Unreadable(f"has {quoted(count)} for a hit count") from None


def lines_of(rows: list[Row]) -> Lines:
    """Rows come in any order. Where a line has several, one hit is enough."""
    table = b"".join(rows)
    numbers, ran = array("I", table)[::2], table[4::8]
    lines = Lines(numbers, ran) if _ascends(numbers) else Lines.of(compress(numbers, ran), numbers)
    if 1 in (marks := table[_HAS_BRANCHES::8]):
        marked = cast("list[BranchRow]", list(compress(filter(None, rows), marks)))
        lines.branch_readers = (partial(_branches, marked),)
    return lines


def _branches(rows: list[BranchRow]) -> BranchesByLine:
    found = dict([row.entry for row in rows])
    return found if len(found) == len(rows) else add_branches([dict([row.entry]) for row in rows])


def _ascends(numbers: "array[int]") -> bool:
    """Subtracts every number from the next at once, as 32-bit fields of one integer, which beats a loop.

    A line number is far below 2**31, so a field's top bit is set only if some difference is less than one.
    """
    ones, top_bits = _field_masks(len(numbers) - 1)
    later, earlier = int.from_bytes(numbers[1:], sys.byteorder), int.from_bytes(numbers[:-1], sys.byteorder)
    return not (later - earlier - ones) & top_bits


@lru_cache(maxsize=256)
def _field_masks(fields: int) -> tuple[int, int]:
    ones = int.from_bytes(b"\0\0\0\1" * fields)
    return ones, ones << 31


def check_size(rows: list[Row]) -> None:
    if len(rows) > MAX_ROWS:
        raise Unreadable(f"has more than {MAX_ROWS:,} rows for one file, which is the limit")


def quoted(text: str | bytes) -> str:
    return repr(_text(text[:60]))


def _text(text: str | bytes) -> str:
    return decode(text) if isinstance(text, bytes) else text
