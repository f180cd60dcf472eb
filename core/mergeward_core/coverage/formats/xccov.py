"""Xcode's line counts, as `xcrun xccov view --archive --json` prints them."""

import re
from collections.abc import Iterable, Iterator
from operator import attrgetter

from msgspec import Raw, Struct

from mergeward_core.coverage.formats.record import Record, Unreadable, lines_of, row_of
from mergeward_core.coverage.formats.structured import LineNumber, Rows, decode_as, whole

_NAME = "xccov's JSON"
_TOTALS = re.compile(rb'"executableLines"\s*+:')


class _XcodeLine(Struct, rename="camel", gc=False):
    line: LineNumber
    is_executable: bool
    execution_count: float = 0


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    text = whole(content)
    if _TOTALS.search(text):
        raise Unreadable(
            "is xccov's summary, which does not say which lines ran; "
            "write it with `xcrun xccov view --archive --json`, not `--report`"
        )
    files = decode_as(text, dict[str, Raw], _NAME)
    for name in list(files):
        lines = decode_as(files.pop(name), Rows[_XcodeLine], _NAME)
        rows = bytearray()
        for each in filter(attrgetter("is_executable"), lines):
            rows += row_of(str(each.line), each.execution_count > 0)
        if rows:
            yield Record(name, lines_of([bytes(rows)]))
