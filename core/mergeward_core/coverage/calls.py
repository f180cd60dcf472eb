"""What a report says beyond its lines: which functions were called, and how often code ran."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Function(NamedTuple):
    line: int  # where the tool says it starts: at its head, or at its first statement
    name: str
    called: bool


class Step(NamedTuple):
    """From here on, up to the next step, the code ran so many times."""

    line: int
    column: int  # from 1; 0 for the whole line, and WITHIN where the report does not say
    times: int


WITHIN = 1 << 30


def steps_of(found: Iterable[Step]) -> list[Step]:
    """In order, without a line's only step where it changes nothing."""
    steps = sorted(found)
    on_line = Counter(step.line for step in steps)
    kept: list[Step] = []
    for step in steps:
        if not kept or kept[-1].times != step.times or on_line[step.line] > 1:
            kept.append(step)
    return kept


def first_ranges(ranges: Sequence[tuple[int, int]]) -> list[Step]:
    """A step for the first of V8's ranges that starts on each line. From each one's line and count."""
    return [Step(line, WITHIN, times) for line, times in dict(reversed(ranges)).items()]


def _summed(reports: Sequence[Sequence[Step]]) -> list[Step]:
    changes: defaultdict[tuple[int, int], int] = defaultdict(int)
    for steps in reports:
        before = 0
        for line, column, times in steps:
            changes[line, column] += times - before
            before = times
    summed, total = [], 0
    for place in sorted(changes):
        total += changes[place]
        summed.append(Step(*place, total))
    return summed


class V8Ranges(NamedTuple):
    """V8's tools call a line run unless a range that did not run spans all of it, indentation included.

    They list no anonymous function either. But they write each range as a branch, which shows both.
    """

    entered: Sequence[int]  # the first line of each range that ran
    reached: Sequence[
        int
    ]  # the lines that are called run, less those where only ranges that did not run start

    @classmethod
    def of(
        cls, ranges: Sequence[tuple[int, bool]], listed: Sequence[int], covered: Iterable[int]
    ) -> "V8Ranges":
        """From each range's first line, and whether it ran."""
        if ranges[0][0] == 1 and listed and listed[-1] == len(listed):
            ranges = ranges[1:]  # the whole script's; Vitest leaves it out, along with blank lines
        entered = [line for line, ran in ranges if ran]
        doubted = {line for line, _ in ranges}.difference(entered)
        return cls(entered, [line for line in covered if line not in doubted])


class Calls(NamedTuple):
    functions: Sequence[Function] = ()
    v8: V8Ranges | None = None
    counts: Sequence[Step] = ()  # kept only for languages in which a tool may count blocks
    are_exact: bool = True  # false where each count is only 0 or 1, as in Go's `set` mode

    def count_at(self, line: int, column: int) -> int | None:
        at = bisect_right(self.counts, (line, column), key=lambda step: step[:2])
        return self.counts[at - 1].times if at else None

    def counts_within(self, line: int, column: int) -> list[int]:
        """Of the steps after that column of the line."""
        start, end = (
            bisect_right(self.counts, (line, at), key=lambda step: step[:2]) for at in (column, WITHIN)
        )
        return [step.times for step in self.counts[start:end]]

    @classmethod
    def merge(cls, parts: Sequence["Calls"]) -> "Calls":
        """A function was called if any report says so."""
        called: dict[tuple[int, str], bool] = {}
        for line, name, was_called in (function for part in parts for function in part.functions):
            called[line, name] = was_called or called.get((line, name), False)
        functions = [Function(*key, was_called) for key, was_called in called.items()]
        counts = _summed([part.counts for part in parts]) if all(part.counts for part in parts) else []
        merged = cls(functions, None, counts, all(part.are_exact for part in parts))
        ranges = [part.v8 for part in parts if part.v8]
        if not ranges or len(ranges) < len(parts):
            return merged
        entered: Counter[int] = Counter()
        for part in ranges:
            entered |= Counter(part.entered)
        reached = {line for part in ranges for line in part.reached}
        return merged._replace(v8=V8Ranges(sorted(entered.elements()), sorted(reached)))
