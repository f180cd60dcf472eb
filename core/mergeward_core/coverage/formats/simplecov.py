"""SimpleCov's .resultset.json, and the coverage.json of its JSON formatter."""

import re
from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import compress, count
from operator import attrgetter
from typing import Literal

from msgspec import Raw, Struct

from mergeward_core.coverage.branches import BranchesByLine, from_named, merge_branches
from mergeward_core.coverage.formats.record import Record
from mergeward_core.coverage.formats.structured import LineNumber, Rows, decode_as, whole
from mergeward_core.coverage.hits import Lines

_NAME = "SimpleCov's JSON"

# One for each line of the file. None is no code, and "ignored" is the formatter's word for :nocov:.
_Counts = Rows[int | Literal["ignored"] | None]
# A line's state is a byte, and across runs the greatest holds.
_MISSED, _NO_CODE, _RAN = range(3)
_IS_LISTED = bytes.maketrans(bytes([_MISSED, _NO_CODE, _RAN]), b"\1\0\1")
_HAS_RUN = bytes.maketrans(bytes([_MISSED, _RAN]), b"\0\1")


# A result set has Ruby's own keys as text: "[:if, ID, LINE, COLUMN, LAST_LINE, LAST_COLUMN]".
_CONDITION = re.compile(r", \d++, ([1-9]\d{0,6}+), \d++, \d++, \d++]")


class _FormattedBranch(Struct, gc=False):
    start_line: LineNumber
    coverage: int | Literal["ignored"]
    type: str = ""


class _RubyFile(Struct, gc=False):
    lines: _Counts
    branches: dict[str, dict[str, int]] | Rows[_FormattedBranch] | None = None


class _ResultSetEntry(Struct):
    coverage: dict[str, Raw]  # decoded one file at a time
    timestamp: float = 0


class _Outline(Struct):
    coverage: Raw = Raw()


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    """A result set keeps earlier runs, and one of another length is of another version of the file.

    A run that never loaded the file guesses its code lines, so a line is missed only if every run takes it
    for code.
    """
    for name, (states, branches) in _merged(_runs(whole(content))).items():
        numbers = array("I", compress(count(1), states.translate(_IS_LISTED)))
        lines = Lines(numbers, states.translate(_HAS_RUN, bytes([_NO_CODE])))
        yield Record(name, lines.with_branches(partial(dict, branches)) if branches else lines)


def _merged(runs: Iterable[dict[str, Raw]]) -> dict[str, tuple[bytes, BranchesByLine]]:
    merged: dict[str, tuple[bytes, BranchesByLine]] = {}
    for files in runs:
        for name, file in files.items():
            states, branches = _read(file)
            newer, newer_branches = merged.get(name, (b"", {}))
            if not newer:
                merged[name] = states, branches
            elif len(newer) == len(states):
                merged[name] = bytes(map(max, newer, states)), merge_branches([newer_branches, branches])
    return merged


def _runs(text: bytearray) -> list[dict[str, Raw]]:
    """The files of each test command, the newest first."""
    if decode_as(text, _Outline, _NAME).coverage:
        return [decode_as(text, _ResultSetEntry, _NAME).coverage]
    entries = decode_as(text, dict[str, _ResultSetEntry], _NAME).values()
    return [entry.coverage for entry in sorted(entries, key=attrgetter("timestamp"), reverse=True)]


def _read(file: Raw) -> tuple[bytes, BranchesByLine]:
    is_bare = memoryview(file)[0] == ord("[")  # before SimpleCov 0.18 a file was its counts alone
    read = _RubyFile(decode_as(file, _Counts, _NAME)) if is_bare else decode_as(file, _RubyFile, _NAME)
    states = (_NO_CODE if not isinstance(hits, int) else _RAN if hits > 0 else _MISSED for hits in read.lines)
    return bytes(states), from_named(_branches(read))


def _branches(file: _RubyFile) -> Iterator[tuple[int, str, bool]]:
    """The formatter does not say where a branch's condition is, so there it is on its own first line."""
    if isinstance(file.branches, dict):
        for condition, ways in file.branches.items():
            if found := _CONDITION.search(condition):
                yield from ((int(found[1]), way, hits > 0) for way, hits in ways.items())
    else:
        for branch in file.branches or ():
            if branch.start_line and isinstance(branch.coverage, int):
                yield branch.start_line, branch.type, branch.coverage > 0
