"""Assembles seccomp programs."""

import struct
from collections.abc import Sequence

LOAD, EQUALS, AT_LEAST, HAS_BIT, RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
NUMBER, PROCESSOR = 0, 4  # what LOAD can take, besides an argument
ALLOW, FAIL = 0x7FFF0000, 0x00050000


def argument(position: int) -> int:
    """Its lower 32 bits."""
    return 16 + 8 * position


def when(test: int, value: int, steps: Sequence[bytes]) -> bytes:
    body = b"".join(steps)
    return step(test, value, otherwise_skip=len(body) // 8) + body


def step(code: int, value: int, otherwise_skip: int = 0) -> bytes:
    return struct.pack("=HBBI", code, 0, otherwise_skip, value)
