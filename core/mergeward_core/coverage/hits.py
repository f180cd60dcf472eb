"""Which lines of which files ran, and which of their branches were taken."""

import json
import zlib
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain, compress
from operator import sub
from typing import Any, NamedTuple, Self

from mergeward_core.base.errors import MergewardError, Problem
from mergeward_core.coverage.branches import Branches, BranchesByLine, CountingReader, merge_branches
from mergeward_core.coverage.calls import Calls, Step, V8Ranges
from mergeward_core.coverage.calls import Function as Function

_HEADER, _FIRST_HEADER = b"mergeward coverage 2\n", b"mergeward coverage 1\n"
_DIGITS = bytes.maketrans(b"\x00\x0101", b"01\x00\x01")  # in both directions
_FILES_PER_PIECE = 64  # on average
_OPPOSITE = bytes.maketrans(b"\0\1", b"\1\0")


@dataclass(slots=True)  # not frozen, because that slows construction, and a report may have a million
class Lines:
    """One file's executable lines, at five bytes a line."""

    numbers: "array[int]"  # ascending, each once
    ran: bytes  # 1 or 0 for each of `numbers`
    # One for each report. They are read on demand, since only a changed file needs them.
    call_readers: tuple[Callable[[], Calls], ...] = field(default=(), compare=False)
    # Likewise. There is none where no report measured branches, which differs from having no branch.
    branch_readers: tuple[Callable[[], BranchesByLine], ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, covered: Iterable[int] = (), missing: Iterable[int] = ()) -> Self:
        """A line that is among both is covered."""
        hit = set(covered)
        numbers = sorted(hit.union(missing))
        return cls(array("I", numbers), bytes(map(hit.__contains__, numbers)))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        covered = (number for part in parts for number in part.covered)
        merged = cls.of(covered, (number for part in parts for number in part.numbers))
        if any(part.call_readers for part in parts):
            # A report that has hits and says nothing of calls casts doubt on what V8's say.
            silent = [Calls] if any(part.covered_count and not part.call_readers for part in parts) else []
            merged.call_readers = (*(read for part in parts for read in part.call_readers), *silent)
        merged.branch_readers = tuple(read for part in parts for read in part.branch_readers)
        return merged

    def with_calls(self, read: Callable[[], Calls]) -> Self:
        return type(self)(self.numbers, self.ran, (*self.call_readers, read), self.branch_readers)

    def with_branches(self, read: Callable[[], BranchesByLine]) -> Self:
        return type(self)(self.numbers, self.ran, self.call_readers, (*self.branch_readers, read))

    def with_functions(self, functions: Iterable[Function]) -> Self:
        listed = tuple(functions)
        return self.with_calls(partial(Calls, listed)) if listed else self

    @property
    def calls(self) -> Calls:
        return Calls.merge([read() for read in self.call_readers])

    @property
    def branches(self) -> BranchesByLine:
        """Read anew each time. A line may have branches and not be listed, in the middle of a statement."""
        return merge_branches([read() for read in self.branch_readers])

    @property
    def branch_counts(self) -> tuple[int, int]:
        """How many were taken, and how many there are."""
        if len(self.branch_readers) == 1 and isinstance(self.branch_readers[0], CountingReader):
            return self.branch_readers[0].totals()
        every = self.branches.values()
        return sum([each.taken for each in every]), sum([each.total for each in every])

    @property
    def partial_lines(self) -> BranchesByLine:
        """The lines that ran and have a branch that was not taken."""
        left = {line: each for line, each in self.branches.items() if each.taken < each.total}
        ran = dict(zip(self.numbers, self.ran, strict=True)) if left else {}
        return {line: each for line, each in left.items() if ran.get(line, each.taken)}

    def without(self, numbers: Set[int]) -> Self:
        kept = [number not in numbers for number in self.numbers]
        numbers_kept, ran = array("I", compress(self.numbers, kept)), bytes(compress(self.ran, kept))
        readers = (partial(_branches_without, self, numbers),) if self.branch_readers else ()
        return type(self)(numbers_kept, ran, self.call_readers, readers)

    @property
    def covered(self) -> tuple[int, ...]:
        return tuple(compress(self.numbers, self.ran))

    @property
    def missing(self) -> tuple[int, ...]:
        return tuple(compress(self.numbers, self.ran.translate(_OPPOSITE)))

    @property
    def covered_count(self) -> int:
        return self.ran.count(1)

    @property
    def total_count(self) -> int:
        return len(self.ran)


class Piece(NamedTuple):
    """A part of stored coverage that can be read alone."""

    paths: list[str]
    content: bytes


@dataclass(frozen=True)
class Coverage:
    """Every report of one tree, merged and keyed by the tree's paths."""

    files: Mapping[str, Lines]
    # Files that a report may or may not mean, each with the problem to report if it changed.
    ambiguous: Mapping[str, Problem] = field(default_factory=dict)

    def dumps(self) -> bytes:
        return b"".join(piece.content for piece in self.pieces())

    def pieces(self) -> list[Piece]:
        """A line of JSON for the ambiguous files, then one for each file, compressed.

        Compression starts afresh after paths that a checksum picks, so that the store can share the
        pieces in which no file changed.
        """
        packer = zlib.compressobj()
        problems = {path: [problem.title, problem.detail] for path, problem in self.ambiguous.items()}
        parts = [_HEADER, packer.compress(json.dumps(problems).encode())]
        pieces, paths = list[Piece](), list[str]()
        for path, lines in sorted(self.files.items()):
            paths.append(path)
            row = json.dumps([path, *_stored(lines)], separators=(",", ":"))
            parts.append(packer.compress(b"\n" + row.encode()))
            if zlib.crc32(path.encode(errors="replace")) % _FILES_PER_PIECE == 0:
                pieces.append(Piece(paths, b"".join([*parts, packer.flush(zlib.Z_FULL_FLUSH)])))
                parts, paths = [], []
        return [*pieces, Piece(paths, b"".join([*parts, packer.flush()]))]

    @classmethod
    def loads(cls, stored: bytes) -> Self:
        if not stored.startswith((_HEADER, _FIRST_HEADER)):
            raise MergewardError("The stored coverage was written by another version of Mergeward.")
        try:
            problems, *rows = zlib.decompress(stored[len(_HEADER) :]).split(b"\n")
        except zlib.error as error:
            raise MergewardError("The stored coverage is damaged.") from error
        read = _stored_lines if stored.startswith(_HEADER) else _first_format_lines
        files = {path: read(*rest) for path, *rest in map(json.loads, rows)}
        return cls(files, {path: Problem(*words) for path, words in json.loads(problems).items()})


def lines_in(piece: bytes, path: str) -> Lines:
    """Of one of the piece's files. Only the first piece has a header, and zlib's own after it."""
    is_first = piece.startswith(_HEADER)
    unpacker = zlib.decompressobj(zlib.MAX_WBITS if is_first else -zlib.MAX_WBITS)
    start = f"[{json.dumps(path)},".encode()
    rows = unpacker.decompress(piece.removeprefix(_HEADER)).split(b"\n")
    return _stored_lines(*json.loads(next(row for row in rows if row.startswith(start)))[1:])


def _stored(lines: Lines) -> list[object]:
    """The gaps between line numbers compress far better than the numbers, and so do hits as bits."""
    branches = sorted(lines.branches.items())
    return [
        _gaps(lines.numbers),
        f"{int(b'0' + lines.ran.translate(_DIGITS), 2):x}",
        lines.calls if lines.call_readers else None,
        [_gaps([line for line, _ in branches]), [each for _, each in branches]]
        if lines.branch_readers
        else None,
    ]


def _gaps(numbers: Sequence[int]) -> list[int]:
    return list(map(sub, numbers, chain((0,), numbers)))


def _stored_lines(gaps: list[int], bits: str, calls: list[Any] | None, branches: list[Any] | None) -> Lines:
    ran = f"{int(bits, 16):0{len(gaps)}b}".encode().translate(_DIGITS) if gaps else b""
    return Lines(
        array("I", accumulate(gaps)),
        ran,
        (partial(_calls, *calls),) if calls else (),
        (partial(_branches, *branches),) if branches else (),
    )


def _first_format_lines(numbers: list[int], ran: str) -> Lines:
    return Lines(array("I", numbers), bytes.fromhex(ran))


def _branches(gaps: list[int], stored: list[list[Any]]) -> BranchesByLine:
    return {
        line: Branches(taken, total, naming, tuple(missed))
        for line, (taken, total, naming, missed) in zip(accumulate(gaps), stored, strict=True)
    }


def _branches_without(lines: Lines, numbers: Set[int]) -> BranchesByLine:
    return {line: each for line, each in lines.branches.items() if line not in numbers}


def _calls(
    functions: list[Any], v8: list[Any] | None, counts: Sequence[Any] = (), exact: bool = True
) -> Calls:
    ranges = V8Ranges(*v8) if v8 else None
    return Calls([Function(*one) for one in functions], ranges, [Step(*one) for one in counts], exact)
