"""What every parser gives: a file as the report names it, and its lines."""

import operator
from array import array
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

from mergeward_core.coverage.hits import Lines

LAST_LINE = 9_999_999  # compilers mark code that has no source with 0, -1 or a huge number
MOST_ROWS = 5_000_000

# For the patterns of plain rows: a line in range, and a count. Neither has a leading zero.
PLAIN_LINE = rb"[1-9][0-9]{0,6}+"
PLAIN_COUNT = rb"(?:0|[1-9][0-9]*+)"
_DIGITS_ONLY = bytes(byte if chr(byte) in "0123456789" else ord(" ") for byte in range(256))


class Unreadable(Exception):
    """What is wrong with a report, worded to follow its name: "is cut off"."""


class Block(NamedTuple):
    first: int
    last: int
    ran: bool


@dataclass(frozen=True, slots=True)
class Record:
    name: str
    lines: Lines
    roots: tuple[str, ...] = ()  # folders that `name` is relative to, one or another
    modules: tuple[str, ...] = ()  # build modules that the file is in, innermost first
    blocks: tuple[Block, ...] = ()  # spans whose executable lines only the source can tell


def line_number(text: str | bytes) -> int:
    try:
        return int(text)
    except ValueError:
        raise Unreadable(f"has {quoted(text)} for a line number") from None


def is_hit(count: str | bytes) -> bool:
    """Counts come as floats, with exponents, as NaN, and negative after an overflow or a race."""
    try:
        return float(count) > 0
    except ValueError:
        raise Unreadable(f"has {quoted(count)} for a hit count") from None


def quoted(text: str | bytes) -> str:
    return repr(text[:60].decode(errors="replace") if isinstance(text, bytes) else text[:60])


class Tally:
    """Gathers one file's rows, in any order and with repeats."""

    def __init__(self) -> None:
        self._numbers: list[int] = []
        self._ran = bytearray()

    def add(self, number: int, ran: bool) -> None:
        if 0 < number <= LAST_LINE:
            self._numbers.append(number)
            self._ran.append(ran)
            self._check_size()

    def add_plain(self, rows: bytes, width: int, count_column: int) -> None:
        """Many rows at once. Each holds `width` plain numbers, its line first, and no other digit."""
        cells = rows.translate(_DIGITS_ONLY).split()
        self._numbers += map(int, cells[::width])
        self._ran.extend([count != b"0" for count in cells[count_column::width]])
        self._check_size()

    def lines(self) -> Lines:
        numbers = self._numbers
        if all(map(operator.lt, numbers, numbers[1:])):
            return Lines(array("I", numbers), bytes(self._ran))
        return Lines.of(compress(numbers, self._ran), numbers)

    def _check_size(self) -> None:
        if len(self._numbers) > MOST_ROWS:
            raise Unreadable(f"has more than {MOST_ROWS:,} rows for one file, which is the limit")
