"""V8's ranges in a Cobertura or Clover report, which has only their number on each line."""

from mergeward_core.coverage.calls import Calls, V8Ranges
from mergeward_core.coverage.hits import Lines
from mergeward_core.project.languages import family_of
from mergeward_core.project.syntax.source import Source


def with_v8_ranges(lines: Lines, source: Source) -> Calls:
    calls = lines.calls
    if calls.v8 or calls.counts or family_of(source.path) != "JavaScript":
        return calls
    branches = lines.branches
    if not branches or any(each.naming for each in branches.values()) or not _is_of_v8(lines, source):
        return calls
    ranges = [
        (line, index < each.taken)
        for line, each in sorted(branches.items())
        for index in range(min(each.total, len(source.lines[line]) + 1 if line < len(source.lines) else 1))
    ]
    return calls._replace(v8=V8Ranges.of(ranges, lines.numbers, lines.covered))


def _is_of_v8(lines: Lines, source: Source) -> bool:
    """V8's tools list a closing bracket's line, and c8 has a range for the whole script on the first."""
    listed = set(lines.numbers)
    closing = [number in listed for number, text in enumerate(source.lines) if text.strip(b" \t\r;)") == b"}"]
    if closing:
        return 2 * sum(closing) > len(closing)
    first = lines.branches.get(1)
    return bool(first and first.taken) and listed.issuperset(range(1, len(source.lines) - 1))
