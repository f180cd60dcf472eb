"""A fault in one line, as an edit of its file."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple


class Operator(IntEnum):
    """The likeliest faults come first. The last are caught by almost any test that asserts something."""

    BOUNDARY = 0
    DROPPED_OPERAND = 1
    CONSTANT_CONDITION = 2
    REMOVED_STATEMENT = 3
    ARITHMETIC = 4
    NEGATION = 5
    CHANGED_RETURN = 6


class Edit(NamedTuple):
    """Replaces the bytes from `start` to `end`."""

    start: int
    end: int
    text: str


class Probes(NamedTuple):
    """If tests fail under each, they reach a case that the fault changes, and check that condition."""

    where_it_differs: Edit  # raises an error in that case, and changes nothing else
    negated: Edit


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    operator: Operator
    fault: str  # completes "No test fails when"
    edit: Edit
    # Makes the code raise an error where the fault would be, so the tests that fail are those that run it.
    tripwire: tuple[Edit, ...]
    function: tuple[int, int]  # the offsets of the innermost one around it
    probes: Probes | None = None


def marker(path: str, line: int) -> str:
    """What a tripwire's error says. It needs no escaping in any language."""
    return f"mergeward-{zlib.crc32(ascii(path).encode()):x}-{line}-reached"


def edited(code: bytes, edits: Iterable[Edit]) -> bytes:
    """The edits must not overlap. Insertions at one offset keep their order."""
    parts, position = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        parts += [code[position:start], text.encode(errors="surrogateescape")]
        position = end
    return b"".join([*parts, code[position:]])
