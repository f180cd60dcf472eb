"""LCOV tracefiles, 1.x and 2.x."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import partial

from mergeward_core.base.text import decode_path
from mergeward_core.coverage.branches import BranchesByLine, CountingReader, from_named
from mergeward_core.coverage.calls import Calls, Function, Step, V8Ranges, first_ranges, steps_of
from mergeward_core.coverage.formats.record import (
    NO_LINE,
    ParseCache,
    Record,
    Row,
    Unreadable,
    check_size,
    is_hit,
    lines_of,
    quoted,
    row_of,
)
from mergeward_core.coverage.formats.stream import whole_lines
from mergeward_core.coverage.hits import Lines

_START = re.compile(rb"^[ \t]*+(?:SF|KF|TN):", re.MULTILINE)
_INDENT = re.compile(rb"\n[ \t]++")
_NAME = re.compile(rb"\n(?:\xef\xbb\xbf)?[SK]F:(.*)")  # `cat` keeps each file's byte order mark
# FN:FIRST[,LAST],NAME with FNDA:COUNT,NAME, and from 2.2 on FNL:INDEX,FIRST[,LAST] with FNA:INDEX,COUNT,NAME.
_FUNCTION = rb"\nFN:(\d{1,9}),(?:\d++,)?(.*)"
_CALLS = rb"\nFNDA:([^,\n]*+),(.*)"
_LEADER = rb"\nFNL:(\d++),(\d{1,9})"
_ALIAS = rb"\nFNA:(\d++),([^,\n]*+),(.*)"
_COUNT = rb"\nDA:(\d{1,9}),(\d{1,18})\b"
_SCRIPT = re.compile(rb"\nSF:.*\.(?:[cm]?[jt]sx?|vue|svelte)\s")
_BRANCH = rb"\nBRDA:(\d{1,9}),([^,\n]*+),(.*),(.*)"
# BRDA:LINE,BLOCK,BRANCH,COUNT. The branch may be an expression with commas, and a U marks it unreachable.
_COUNTED = rb"\nBRDA:([1-9]\d{0,6}+),(?![ef]?U)"
_ANY_BRANCH = re.compile(_COUNTED + rb"(?=[^,\n]*+,[^,\n]*+,)")
_TAKEN_BRANCH = re.compile(_COUNTED + rb"[^,\n]*+,.*, *+[0.]*+[1-9][^,\n]*+(?=\n)")
_NAMED_BRANCH = re.compile(_COUNTED + rb"([^,\n]*+,.*), *+(?:[0.]*+([1-9]))?[^,\n]*+(?=\n)")


def recognises(start: bytes) -> bool:
    return bool(_START.search(start))


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    names: list[bytes] = []
    rows: list[Row] = []
    other_rows: list[bytes] = []
    parse_row = ParseCache(_row).__getitem__
    last_row, has_records = b"", False
    for text in whole_lines(content):
        last_row = text[-1000:].rstrip().rpartition(b"\n")[2].strip() or last_row
        for number, part in enumerate(_unindented(b"\n" + text).split(b"\nend_of_record")):
            if number and (names or rows):
                lines = lines_of(rows)
                if other_rows:
                    lines = _with_other_rows(lines, b"".join(other_rows))
                yield Record(_only_name(names), lines)
                names, rows, other_rows, has_records = [], [], [], True
            # The function and branch rows before the first DA row and after the last are never split up.
            part = b"\n%b\n" % part
            if first := part.find(b"\nDA:") + 1:
                last = part.index(b"\n", part.rindex(b"\nDA:") + 1)
                between = part[first:last]
                rows += map(parse_row, between.split(b"\n"))
                # gcov's tools put each line's BRDA rows beside its DA row, and a script's counts are needed.
                if b"B" not in between and not (
                    part.find(b"\nFN", 0, first) > 0 and _SCRIPT.search(part, 0, first)
                ):
                    part = part[:first] + part[last:]
            names += _NAME.findall(part)
            if other_rows or b"\nFN" in part or b"\nBRDA:" in part:
                other_rows.append(part)
        check_size(rows)
        if len(names) > 1:
            break
    if names or rows:
        raise _unclosed(names)
    if has_records and last_row.startswith(b"TN:"):
        raise Unreadable("is cut off: no record follows its last TN line")


def _with_other_rows(lines: Lines, text: bytes) -> Lines:
    lines = lines.with_calls(partial(_calls, text, lines))
    if b"\nBRDA:" in text:
        lines.branch_readers = (CountingReader(partial(_branches, text), partial(_count_branches, text)),)
    return lines


def _branches(text: bytes) -> BranchesByLine:
    rows = _NAMED_BRANCH.findall(text)
    is_v8 = all(name == b"%d,0" % index for index, (_, name, _) in enumerate(rows))
    return from_named((int(line), "" if is_v8 else decode_path(name), bool(hit)) for line, name, hit in rows)


def _count_branches(text: bytes) -> tuple[int, int]:
    return len(_TAKEN_BRANCH.findall(text)), len(_ANY_BRANCH.findall(text))


def _calls(text: bytes, lines: Lines) -> Calls:
    starts: defaultdict[bytes, deque[int]] = defaultdict(deque)  # two functions may have one name
    for line, name in re.findall(_FUNCTION, text):
        starts[name].append(int(line))
    functions = []
    for count, name in re.findall(_CALLS, text):
        if waiting := starts[name]:
            functions.append(Function(waiting[0], decode_path(name), _ran(count)))
            waiting.rotate(-1)
    leaders = dict(re.findall(_LEADER, text))
    for index, count, name in re.findall(_ALIAS, text):
        if index in leaders:
            functions.append(Function(int(leaders[index]), decode_path(name), _ran(count)))
    v8 = _v8_ranges(text, lines, functions)
    counted = re.findall(_COUNT, text) if _SCRIPT.search(text) else []
    steps = [Step(int(line), 0, int(count)) for line, count in counted]
    if v8:
        rows = re.findall(_BRANCH, text)
        steps += first_ranges(
            [(int(row[0]), int(row[3])) for row in rows if re.fullmatch(rb"\d{1,18}", row[3])]
        )
    return Calls(functions, v8, steps_of(steps) if len(counted) == lines.total_count else ())


def _v8_ranges(text: bytes, lines: Lines, functions: list[Function]) -> V8Ranges | None:
    """V8's tools make each range a block with one branch, and each function that was called is a range."""
    branches = re.findall(_BRANCH, text)
    if not branches or any(row[1:3] != (b"%d" % index, b"0") for index, row in enumerate(branches)):
        return None
    ranges = [(int(line), _ran(count)) for line, _, _, count in branches]
    if not {(function.line, True) for function in functions if function.called} <= set(ranges):
        return None
    return V8Ranges.of(ranges, lines.numbers, lines.covered)


def _ran(count: bytes) -> bool:
    return re.match(rb"[0.]*+[1-9]", count.strip()) is not None


def _unindented(text: bytes) -> bytes:
    return _INDENT.sub(b"\n", text) if b" " in text or b"\t" in text else text


def _row(line: bytes) -> Row:
    if not line.startswith(b"DA:"):
        if name := _NAME.match(b"\n" + line):
            raise Unreadable(f"is cut off: the record before {quoted(name[1])} has no end_of_record")
        return NO_LINE
    fields = line[3:].split(b",")  # a checksum may follow the count
    if len(fields) < 2:
        raise Unreadable(f"is cut off or damaged at {quoted(line)}")
    return row_of(fields[0], is_hit(fields[1]))


def _only_name(names: list[bytes]) -> str:
    if len(names) != 1:
        raise _unclosed(names)
    return decode_path(names[0].strip())


def _unclosed(names: list[bytes]) -> Unreadable:
    if not names:
        return Unreadable("is damaged: it has a record with no SF line")
    return Unreadable(f"is cut off: the record of {quoted(names[0])} has no end_of_record")
