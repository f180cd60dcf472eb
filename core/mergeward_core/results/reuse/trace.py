"""The paths that one command used.

The tracer's file is a list of entries, each ended by a NUL: a letter of `Use` and a path with no link in it,
`?` and why the trace is incomplete, `!` for a disturbed command, or `=` and the tracer's milliseconds of CPU.
A full stop ends the file.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from enum import StrEnum

LARGEST_TRACE = 64 * 1024**2
_LONGEST_PATH = 8192  # a working directory and a path from there


class Use(StrEnum):
    """Each is noted before the call is made, so the path need not exist."""

    READ = "R"
    STAT = "S"  # which shows a file's size
    LOOK_UP = "N"  # which shows only whether the name exists, and its type and mode
    LIST = "L"
    MOVE = "T"  # of a folder, with all that is below it
    WRITE = "W"  # made or changed
    REMOVE = "X"  # written, and gone when the command ended


@dataclass(frozen=True)
class Trace:
    paths: Mapping[Use, Set[str]] = field(default_factory=dict)
    lost: str = ""  # why it is incomplete
    disturbed: bool = False  # being traced may have made one of the command's system calls fail
    seconds: float = 0  # what tracing cost


LOST = Trace(lost="the tracer left no trace", disturbed=True)


def read_trace(content: bytes) -> Trace:
    *entries, end = content.decode(errors="surrogateescape").split("\0")
    if end != ".":
        return LOST
    paths: dict[Use, set[str]] = {use: set() for use in Use}
    by_letter = {use.value: found for use, found in paths.items()}
    lost, disturbed, seconds = "", False, 0.0
    for entry in entries:
        letter, rest = entry[:1], entry[1:]
        if letter in by_letter and rest.startswith("/") and len(rest) <= _LONGEST_PATH:
            by_letter[letter].add(rest)
        elif entry == "!":
            disturbed = True
        elif letter == "=" and rest.isdecimal() and len(rest) < 12:
            seconds = int(rest) / 1000
        elif letter == "?" and rest:
            lost = rest[:100]
        else:
            return LOST
    return Trace(paths, lost, disturbed, seconds)
