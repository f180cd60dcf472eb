"""Reads a runner's list of a suite's files."""

import json
from collections import Counter
from typing import BinaryIO

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def read_plugin_listing(stream: BinaryIO, root: str) -> dict[str, int]:
    """Each line is an object with the number of tests in some files. Empty if one cannot be read."""
    try:
        pairs = (pair for line in stream for pair in json.loads(line).items())
        return {file.removeprefix(f"{root}/"): int(tests) for file, tests in pairs}
    except _MALFORMED:
        return {}


def read_vitest_listing(stream: BinaryIO, root: str) -> Counter[str] | None:
    """A file counts once for each of Vitest's projects that runs it."""
    try:
        return Counter(each["file"].removeprefix(f"{root}/") for each in json.load(stream))
    except _MALFORMED:
        return None
