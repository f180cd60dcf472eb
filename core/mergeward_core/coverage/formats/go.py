"""Go's cover profiles, alone or concatenated."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from mergeward_core.base.text import decode_path
from mergeward_core.coverage.calls import Calls, Function, Step
from mergeward_core.coverage.formats.record import Block, Record, Unreadable, quoted
from mergeward_core.coverage.formats.stream import whole_lines
from mergeward_core.coverage.hits import Lines

_MODE = re.compile(rb"(?:\xef\xbb\xbf)?mode: *+\w++")  # `cat` keeps each file's byte order mark
_BLOCK = re.compile(rb"(.+):(\d{1,10})\.(\d{1,10}),(\d{1,10})\.(\d++) (\d++) (-?\d{1,20})")
_FUNCTION_HEAD = re.compile(rb"\bfunc\b(?:(?!\bfunc\b)[^{}]|\{\})*+\{\s*+.?\Z")
_LONGEST_HEAD = 300
_STRING_OR_COMMENT = re.compile(
    rb"""(?P<string>"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`[^`]*+`?)|//.*|/\*(?s:.*?)(?:\*/|\Z)"""
)


def recognises(start: bytes) -> bool:
    first = start.lstrip().partition(b"\n")[0].strip()
    return bool(_MODE.match(first) or _BLOCK.fullmatch(first))


def parse(content: Iterable[bytes]) -> Iterator[Record]:
    # With -coverpkg every test binary repeats every block.
    files: dict[bytes, Counter[tuple[int, int, int]]] = defaultdict(Counter)
    is_counted = True
    for text in whole_lines(content):
        for line in map(bytes.strip, text.split(b"\n")):
            if found := _BLOCK.fullmatch(line):
                name, first, column, last, end_column, statements, count = found.groups()
                blocks = files[name]
                if statements != b"0":
                    blocks[int(first), int(last) - (end_column == b"1"), int(column)] += max(int(count), 0)
            elif line.endswith(b"set") and _MODE.fullmatch(line):
                is_counted = False
            elif line and not _MODE.fullmatch(line):
                raise Unreadable(f"is cut off or damaged at {quoted(line)}")
    for name, blocks in files.items():
        spans = (
            Block(a, b, n > 0, column, n if is_counted else None) for (a, b, column), n in blocks.items()
        )
        yield Record(decode_path(name), Lines.of(), blocks=tuple(sorted(spans)))


def executable_lines(blocks: Sequence[Block], source: bytes) -> Lines:
    """The lines of these sorted blocks that hold more than blanks, comments and brackets."""
    code = _STRING_OR_COMMENT.sub(_without_comment, source).split(b"\n")

    def spanned(ran: bool) -> Iterator[int]:
        reached = 0
        for block in blocks:
            if block.ran == ran:
                span = range(max(block.first, reached + 1), min(block.last, len(code)) + 1)
                yield from (number for number in span if code[number - 1].strip(b" \t\r{}()[],;"))
                reached = max(reached, block.last)

    heads = [(block, _before(block, code)) for block in blocks if block.first <= len(code)]
    starts = [(block, text) for block, text in heads if b"func" in text]
    return Lines.of(spanned(ran=True), spanned(ran=False)).with_calls(partial(_calls, starts, blocks))


def _before(block: Block, code: Sequence[bytes]) -> bytes:
    return code[block.first - 1][max(block.column - _LONGEST_HEAD, 0) : block.column]


def _calls(starts: Sequence[tuple[Block, bytes]], blocks: Sequence[Block]) -> Calls:
    """The block that starts at a function's brace ran if the function was called."""
    bodies = (block for block, text in starts if _FUNCTION_HEAD.search(text))
    functions = [Function(block.first, str(block.column), block.ran) for block in bodies]
    steps = sorted(Step(block.first, block.column, block.times or int(block.ran)) for block in blocks)
    return Calls(functions, None, steps, are_exact=all(block.times is not None for block in blocks))


def _without_comment(found: re.Match[bytes]) -> bytes:
    return found["string"] or b"\n" * found[0].count(b"\n")
