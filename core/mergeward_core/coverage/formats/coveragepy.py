"""The report of coverage.py's `coverage json`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import Raw, Struct

from mergeward_core.coverage.branches import COVERAGE_PY, BranchesByLine, from_missed
from mergeward_core.coverage.formats.record import Record
from mergeward_core.coverage.formats.structured import LineNumber, Rows, decode_as, whole
from mergeward_core.coverage.hits import Lines

_NAME = "coverage.py's JSON"
_Arcs = Rows[tuple[LineNumber, int]]


class _LineLists(Struct):
    executed_lines: Raw
    missing_lines: Raw
    excluded_lines: Raw = Raw(b"[]")
    executed_branches: Raw = Raw(b"[]")
    missing_branches: Raw = Raw()  # absent where branches were not measured


class _CoveragePyReport(Struct):
    files: dict[str, _LineLists]


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    for name, file in decode_as(whole(content), _CoveragePyReport, _NAME).files.items():
        # An excluded line that ran is listed as executed too. Line 0 stands for an empty module.
        ran = _numbers(file.executed_lines) - _numbers(file.excluded_lines)
        lines = Lines.of(ran, _numbers(file.missing_lines))
        yield Record(
            name, lines.with_branches(partial(dict, _branches(file))) if file.missing_branches else lines
        )


def _branches(file: _LineLists) -> BranchesByLine:
    """Each is a pair of lines, the second negative for a function's exit."""
    taken = Counter(line for line, _ in decode_as(file.executed_branches, _Arcs, _NAME))
    missed = defaultdict(list)
    for line, target in decode_as(file.missing_branches, _Arcs, _NAME):
        missed[line].append("exit" if target < 0 else str(target))
    # Under `pragma: no branch`, the way that was not taken is in neither list, and counts as taken.
    return {
        line: from_missed(max(taken[line] + len(missed[line]), 2), missed[line], COVERAGE_PY)
        for line in {*taken, *missed} - {0}
    }


def _numbers(listed: Raw) -> set[int]:
    return set(decode_as(listed, Rows[LineNumber], _NAME)) - {0}
