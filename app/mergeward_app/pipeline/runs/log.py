"""A gate's live log, kept in the database so that any server can show it."""

import asyncio
import contextlib
import threading
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace

import structlog

from mergeward_app.store import logs
from mergeward_app.store.database import Database, DatabaseError, Tx

KEEP = 1_000_000  # characters of one log, apart from the line that marks its gap
START = 200_000  # of those, from its start
MOST_SHARES = 10  # with more jobs than this, each still keeps a tenth
CHUNK = 50_000  # characters in a row. The end is trimmed by whole rows
LONGEST_LINE = 10_000  # that waits for its end, in a shared log
FLUSH_EVERY = 1.0
GAP = "\n[{:,} characters of output were dropped here]\n"


@dataclass
class StoredEnd:
    """The rows that follow a log's start."""

    chunks: deque[tuple[int, int]] = field(default_factory=deque)  # id and size of each
    gap_id: int | None = None  # the row that marks the gap
    dropped: int = 0


@dataclass(frozen=True)
class Sharing:
    """For one of several jobs that write to a log at once."""

    label: str  # starts each of its lines
    jobs: int
    lock: int  # so that rows commit in the order of their ids, by which a reader follows the log


class GateLog:
    def __init__(self, database: Database, run_id: int, gate: str, sharing: Sharing | None = None) -> None:
        self._database, self._run_id, self._gate, self._sharing = database, run_id, gate, sharing
        shares = min(sharing.jobs, MOST_SHARES) if sharing else 1
        self._end_room = (KEEP - START) // shares
        self._open_line = ""
        self._lock = threading.Lock()
        self._start_room = START // shares
        self._start: list[str] = []
        self._waiting: list[str] = []
        self._waiting_size = 0
        self._skipped = 0  # characters before `_waiting` that were never stored
        self._stored = StoredEnd()

    def write(self, text: str) -> None:
        """From any thread."""
        with self._lock:
            if self._sharing:
                text = self._labelled(text, self._sharing.label)
            if start := text[: self._start_room]:
                self._start.append(start)
                self._start_room -= len(start)
            self._waiting.append(text[len(start) :])
            self._waiting_size += len(text) - len(start)
            if self._waiting_size > 2 * (room := self._end_room):
                self._skipped += self._waiting_size - room
                self._waiting, self._waiting_size = ["".join(self._waiting)[-room:]], room

    def end_line(self) -> None:
        if self._open_line:
            self.write("\n")

    def _labelled(self, text: str, label: str) -> str:
        """Only whole lines, so that none is mixed with another job's."""
        *lines, self._open_line = (self._open_line + text).split("\n")
        if len(self._open_line) > LONGEST_LINE:
            lines, self._open_line = [*lines, self._open_line], ""
        return "".join(f"[{label}] {line}\n" for line in lines)

    async def flush(self) -> None:
        with self._lock:
            start, text, skipped = "".join(self._start), "".join(self._waiting), self._skipped
            self._start, self._waiting, self._waiting_size, self._skipped = [], [], 0, 0
        if not start and not text:
            return
        stored = replace(self._stored, chunks=self._stored.chunks.copy())
        try:
            async with self._database.write(self._sharing.lock if self._sharing else None) as tx:
                if start:
                    await logs.append(tx, self._run_id, self._gate, start)
                end = text[-self._end_room :]
                await self._store_end(tx, stored, end, skipped + len(text) - len(end))
            self._stored = stored
        except DatabaseError:  # the next flush tries again, which is better than running the tests again
            structlog.get_logger().exception("cannot store a job's log")
            with self._lock:
                self._start.insert(0, start)
                if self._skipped:
                    self._skipped += skipped + len(text)
                else:
                    self._waiting.insert(0, text)
                    self._waiting_size += len(text)
                    self._skipped = skipped

    async def _store_end(self, tx: Tx, stored: StoredEnd, text: str, skipped: int) -> None:
        dropped = stored.dropped + skipped
        room = 0 if skipped else self._end_room - len(text)
        while sum(size for _, size in stored.chunks) > room:
            chunk_id, size = stored.chunks.popleft()
            dropped += size
            if stored.gap_id:
                await logs.remove(tx, chunk_id)
            else:
                stored.gap_id = chunk_id
        if dropped > stored.dropped:
            stored.dropped = dropped
            if stored.gap_id:
                await logs.rewrite(tx, stored.gap_id, GAP.format(dropped))
            else:
                stored.gap_id = await logs.append(tx, self._run_id, self._gate, GAP.format(dropped))
        for offset in range(0, len(text), CHUNK):
            chunk = text[offset : offset + CHUNK]
            stored.chunks.append((await logs.append(tx, self._run_id, self._gate, chunk), len(chunk)))


@contextlib.asynccontextmanager
async def open_log(
    database: Database, run_id: int, gate: str, sharing: Sharing | None = None
) -> AsyncIterator[GateLog]:
    log, ended = GateLog(database, run_id, gate, sharing), asyncio.Event()

    async def keep_flushing() -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), FLUSH_EVERY)
            last = ended.is_set()
            await log.flush()
            if last:
                return

    flusher = asyncio.create_task(keep_flushing())
    try:
        yield log
    finally:
        log.end_line()
        ended.set()
        await flusher
