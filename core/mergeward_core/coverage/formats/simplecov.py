"""SimpleCov's .resultset.json, and the coverage.json of its JSON formatter."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import compress, count
from operator import attrgetter
from typing import Literal

from msgspec import Raw, Struct

from mergeward_core.coverage.formats.record import Record
from mergeward_core.coverage.formats.structured import Rows, decode_as, whole
from mergeward_core.coverage.hits import Lines

_NAME = "SimpleCov's JSON"

# One for each line of the file. None is no code, and "ignored" is the formatter's word for :nocov:.
_Counts = Rows[int | Literal["ignored"] | None]
# A line's state is a byte, and across runs the greatest holds.
_MISSED, _NO_CODE, _RAN = range(3)
_IS_LISTED = bytes.maketrans(bytes([_MISSED, _NO_CODE, _RAN]), b"\1\0\1")
_HAS_RUN = bytes.maketrans(bytes([_MISSED, _RAN]), b"\0\1")


class _RubyFile(Struct, gc=False):
    lines: _Counts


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
    for name, states in _merged(_runs(whole(content))).items():
        numbers = array("I", compress(count(1), states.translate(_IS_LISTED)))
        yield Record(name, Lines(numbers, states.translate(_HAS_RUN, bytes([_NO_CODE]))))


def _merged(runs: Iterable[dict[str, Raw]]) -> dict[str, bytes]:
    merged: dict[str, bytes] = {}
    for files in runs:
        for name, file in files.items():
            states = _states(file)
            if not (newer := merged.get(name)):
                merged[name] = states
            elif len(newer) == len(states):
                merged[name] = bytes(map(max, newer, states))
    return merged


def _runs(text: bytearray) -> list[dict[str, Raw]]:
    """The files of each test command, the newest first."""
    if decode_as(text, _Outline, _NAME).coverage:
        return [decode_as(text, _ResultSetEntry, _NAME).coverage]
    entries = decode_as(text, dict[str, _ResultSetEntry], _NAME).values()
    return [entry.coverage for entry in sorted(entries, key=attrgetter("timestamp"), reverse=True)]


def _states(file: Raw) -> bytes:
    is_bare = memoryview(file)[0] == ord("[")  # before SimpleCov 0.18 a file was its counts alone
    counts = decode_as(file, _Counts, _NAME) if is_bare else decode_as(file, _RubyFile, _NAME).lines
    return bytes(_NO_CODE if not isinstance(hits, int) else _RAN if hits > 0 else _MISSED for hits in counts)
