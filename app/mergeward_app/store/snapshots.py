"""Each measured commit's coverage by folder and file.

The entries are sorted by folder and name, and cut into blocks at names that a checksum picks. So a folder is
in a few blocks whatever the repository's size, and commits share every block in which nothing changed.

A reported file's lines stay in their piece of the commit's coverage, a block that the result cache shares.
"""

import json
import posixpath
import time
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    func,
    select,
    update,
)

from mergeward_app.store import blocks
from mergeward_app.store.columns import CompressedJson, Id, SafeText, metadata, select_fields
from mergeward_app.store.database import Tx, insert
from mergeward_app.store.runs import Run, gates, runs
from mergeward_core.coverage.hits import Piece
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.explorer.entries import Entry, Folder, prefix_of
from mergeward_core.verdict import COVERAGE

ENTRIES_PER_BLOCK = 64  # on average
_CANDIDATES = 20  # runs on one commit
_END = "\U0010ffff"

Key = tuple[str, str]  # a folder with its slash, and a path from there

snapshots = Table(
    "snapshots",
    metadata,
    Column("id", Id, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("run_id", BigInteger, nullable=False),  # the run that measured it, which may be deleted sooner
    Column("head_sha", Text, nullable=False),
    Column("sha", Text, nullable=False),  # the commit that was tested: the head, or GitHub's test merge
    Column("problem", SafeText, nullable=False, default=""),  # why it could not be built
    Column("size", Integer, nullable=False, default=0),  # the bytes that it added
    Column("created_at", Double, nullable=False),
    Column("last_keys", CompressedJson(list[Key])),  # of each block; null until it is built
    Column("digests", LargeBinary),
    Index(None, "run_id", unique=True),
    Index(None, "repository_id", "created_at"),
    sqlite_autoincrement=True,
)


@dataclass(frozen=True)
class Snapshot:
    repository_id: int
    run_id: int
    sha: str
    problem: str
    last_keys: Sequence[Key] | None
    digests: bytes | None

    @property
    def is_pending(self) -> bool:
        return self.last_keys is None and not self.problem


@dataclass(frozen=True)
class Packed:
    last_keys: list[Key]
    contents: list[bytes]
    pieces: list[bytes]


class Row(NamedTuple):
    name: str  # the entry's path from the folder that lists it
    entry: Entry
    piece: str  # the digest of the block with its lines, if the entry has no marks


def pack(folders: Iterable[Folder], pieces: Sequence[Piece]) -> Packed:
    """It takes about a second for 2 million lines, so call it outside a transaction."""
    piece_of: dict[str, str] = {}
    for piece in pieces:
        piece_of |= dict.fromkeys(piece.paths, blocks.digest_of(piece.content).hex())

    def stored(entry: Entry) -> tuple[Any, ...]:
        digest = piece_of.get(entry.path, "") if entry.marks else ""
        return *entry._replace(marks="" if digest else entry.marks)[1:], digest

    rows = sorted(
        (prefix_of(folder.path), folder.name_of(entry), *stored(entry))
        for folder in folders
        for entry in (*folder.entries, *folder.deeper_hotspots)
    )
    packed, start = Packed([], [], [piece.content for piece in pieces]), 0
    for end, (prefix, name, *_) in enumerate(rows, 1):
        if end == len(rows) or zlib.crc32(f"{prefix}{name}".encode()) % ENTRIES_PER_BLOCK == 0:
            columns = list(zip(*rows[start:end], strict=True))  # like values compress better side by side
            packed.contents.append(zlib.compress(json.dumps(columns, separators=(",", ":")).encode()))
            packed.last_keys.append((prefix, name))
            start = end
    return packed


async def request(tx: Tx, run: Run, ran_in: int, sha: str) -> None:
    """Adds it as pending, unless it is there."""
    commit = {"repository_id": run.repository_id, "head_sha": run.head_sha, "sha": sha}
    row = insert(tx, snapshots).values(**commit, run_id=ran_in, created_at=time.time())
    await tx.execute(row.on_conflict_do_nothing())


async def fill(tx: Tx, snapshot: Snapshot, packed: Packed) -> None:
    """`tx` holds the repository's lock."""
    now, digests = time.time(), b"".join(map(blocks.digest_of, packed.contents))
    # The cache may have stored a piece first, but it stays for as long as this snapshot, so it counts here.
    built = select(func.max(snapshots.c.created_at)).where(snapshots.c.last_keys.is_not(None))
    previous = await tx.scalar(built.where(snapshots.c.repository_id == snapshot.repository_id)) or 0
    contents = [*packed.contents, *packed.pieces]
    size = await blocks.put(tx, snapshot.repository_id, contents, now, previous) + len(digests)
    this = update(snapshots).filter_by(run_id=snapshot.run_id)
    await tx.execute(this.values(last_keys=packed.last_keys, digests=digests, size=size, created_at=now))


async def fail(tx: Tx, snapshot: Snapshot, problem: str) -> None:
    await tx.execute(update(snapshots).filter_by(run_id=snapshot.run_id).values(problem=problem))


async def get(tx: Tx, ran_in: int) -> Snapshot | None:
    row = (await tx.execute(select_fields(Snapshot, snapshots).filter_by(run_id=ran_in))).first()
    return Snapshot(*row) if row else None


async def measured_run(
    tx: Tx, repository_id: int, commit: str = "", **columns: object
) -> tuple[int, int] | None:
    """The newest such run that has coverage, and the run that measured it. A branch's comes first.

    `commit` is the start of the head's SHA.
    """
    query = (
        select(runs.c.id, gates.c.ran_in, gates.c.gate)
        .join_from(runs, gates, (gates.c.run_id == runs.c.id) & (gates.c.key == COVERAGE))
        .where(runs.c.repository_id == repository_id, *(runs.c[name] == columns[name] for name in columns))
        .order_by(runs.c.kind != "push", runs.c.fork, runs.c.id.desc())
    )
    if commit:
        query = query.where(runs.c.head_sha.between(commit, commit.ljust(64, "f")))
    for run_id, ran_in, gate in await tx.execute(query.limit(_CANDIDATES)):
        if isinstance(gate.result, CoverageResult) and gate.result.total:
            return run_id, ran_in
    return None


async def folder(tx: Tx, snapshot: Snapshot, path: str) -> Folder | None:
    """The root is always there."""
    prefix = prefix_of(path)
    entries: list[Entry] = []
    deeper: list[Entry] = []
    for name, entry, _ in await _between(tx, snapshot, (prefix, ""), (prefix + "\0", "")):
        (deeper if "/" in name and not entry.is_folder else entries).append(entry)
    return Folder(path, entries, deeper) if entries or not path else None


async def file(tx: Tx, snapshot: Snapshot, path: str) -> tuple[Entry, bytes | None] | None:
    """With the piece of coverage that has its lines, unless the entry has them as marks."""
    for _, entry, piece in await _between(tx, snapshot, _key_of(path), _key_of(path)):
        if not entry.is_folder:
            found = await blocks.get(tx, snapshot.repository_id, [bytes.fromhex(piece)] if piece else [])
            return entry, next(iter(found), None)
    return None


async def files_below(tx: Tx, snapshot: Snapshot, path: str, after: str, limit: int) -> list[Entry]:
    """At any depth, by folder and then by name. `after` is a file's path."""
    prefix, found = prefix_of(path), list[Entry]()
    first, last = max((prefix, ""), _key_of(after)), (prefix + _END, "")
    for digest in _digests(snapshot, first, last):
        for name, entry, _ in _entries(await blocks.get(tx, snapshot.repository_id, [digest]), first, last):
            if not (entry.is_folder or "/" in name or entry.path == after):
                found.append(entry)
        if len(found) >= limit:
            break
    return found[:limit]


def _key_of(path: str) -> Key:
    parent, name = posixpath.split(path)
    return prefix_of(parent), name


async def _between(tx: Tx, snapshot: Snapshot, first: Key, last: Key) -> Iterator[Row]:
    return _entries(
        await blocks.get(tx, snapshot.repository_id, _digests(snapshot, first, last)), first, last
    )


def _digests(snapshot: Snapshot, first: Key, last: Key) -> list[bytes]:
    keys, digests = snapshot.last_keys or (), blocks.split_digests(snapshot.digests or b"")
    return digests[bisect_left(keys, first) : bisect_left(keys, last) + 1]


def _entries(contents: Iterable[bytes], first: Key, last: Key) -> Iterator[Row]:
    for content in contents:
        columns: list[list[Any]] = json.loads(zlib.decompress(content))
        for prefix, name, *figures, piece in zip(*columns, strict=True):
            if first <= (prefix, name) <= last:
                yield Row(name, Entry(prefix + name, *figures), piece)
