"""The queue as a table in SQLite, for one process."""

import asyncio
import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import structlog
from sqlalchemy import ColumnElement, case, delete, func, select, update
from sqlalchemy.exc import SQLAlchemyError

from mergeward_app.jobs.queue import Again, Backlog, Execute, Job, JobKind, Lane
from mergeward_app.store.database import Database, Tx, after_commit, insert
from mergeward_app.store.tables.inbox import jobs

POLL = 1.0  # another process, such as `mergeward deliveries`, cannot wake us
HAND_BACK = 5.0

log = structlog.get_logger()


@dataclass(frozen=True)
class Claim:
    job: Job
    lane: Lane
    owner: str


class EmbeddedQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._claims: dict[tuple[str, str], Claim] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._wake = {lane: asyncio.Event() for lane in Lane}
        self._turns = itertools.count(1)
        self._last_turn: dict[tuple[Lane, str], int] = {}
        self._stopping = False

    async def add(self, tx: Tx, kind: JobKind, key: str = "", *, owner: str = "", delay: float = 0) -> None:
        statement = insert(tx, jobs)
        wanted = statement.excluded.due_at
        earlier = func.min(func.coalesce(jobs.c.due_at, wanted), wanted)
        await tx.execute(
            statement.on_conflict_do_update(index_elements=jobs.primary_key, set_={"due_at": earlier}),
            {"kind": kind.name, "key": key, "lane": kind.lane, "owner": owner, "due_at": time.time() + delay},
        )
        if (kind.name, key) not in self._claims:
            after_commit(tx, self._wake[kind.lane].set)

    async def cancel(self, tx: Tx, kind: JobKind, key: str) -> None:
        await tx.execute(delete(jobs).where(_is(kind.name, key), ~jobs.c.running))
        if claim := self._claims.get((kind.name, key)):
            await tx.execute(update(jobs).where(_is(kind.name, key)).values(due_at=None))
            after_commit(tx, claim.job.cancel.set)

    async def backlog(self, tx: Tx) -> Mapping[Lane, Backlog]:
        now = time.time()
        waiting_since = case((~jobs.c.running & (jobs.c.due_at <= now), jobs.c.due_at))
        running = func.count().filter(jobs.c.running)
        query = select(jobs.c.lane, func.count(waiting_since), running, func.min(waiting_since))
        found = {
            Lane(lane): Backlog(waiting, busy, now - (since or now))
            for lane, waiting, busy, since in await tx.execute(query.group_by(jobs.c.lane))
        }
        return {lane: found.get(lane, Backlog()) for lane in Lane}

    async def work(self, execute: Execute, slots: Mapping[Lane, int]) -> None:
        await self._take_over()
        await asyncio.gather(*(self._dispatch(execute, lane, count) for lane, count in slots.items()))
        if self._tasks:
            for claim in self._claims.values():
                claim.job.cancel.set()
            _, late = await asyncio.wait(self._tasks, timeout=HAND_BACK)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
            async with self._database.write() as tx:
                await tx.execute(update(jobs).where(jobs.c.running).values(running=False, due_at=time.time()))

    def stop(self) -> None:
        self._stopping = True
        for event in self._wake.values():
            event.set()

    async def _take_over(self) -> None:
        """We are the only worker, so whatever is marked as running died with the last one."""
        # The pause grows, which parts a deadly job from those that merely ran beside it.
        due_at = time.time() + jobs.c.crashes * 2
        async with self._database.write() as tx:
            statement = update(jobs).where(jobs.c.running)
            await tx.execute(statement.values(running=False, crashes=jobs.c.crashes + 1, due_at=due_at))

    async def _dispatch(self, execute: Execute, lane: Lane, slots: int) -> None:
        while not self._stopping:
            self._wake[lane].clear()
            try:
                pause = await self._start_next(execute, lane, slots)
            except SQLAlchemyError:
                log.exception("cannot read the queue")
                pause = POLL
            if pause > 0:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._wake[lane].wait(), pause)

    async def _start_next(self, execute: Execute, lane: Lane, slots: int) -> float:
        """Returns how long there is nothing more to start."""
        busy = Counter(claim.owner for claim in self._claims.values() if claim.lane == lane)
        if busy.total() >= slots:
            return POLL
        waiting = (jobs.c.lane == lane) & ~jobs.c.running
        async with self._database.write() as tx:
            query = select(jobs.c.owner, func.min(jobs.c.due_at)).where(waiting).group_by(jobs.c.owner)
            first_due = {
                owner: due_at
                for owner, due_at in await tx.execute(query)
                if not owner or busy[owner] < share_of(slots)
            }
            now = time.time()
            ready = [owner for owner, due_at in first_due.items() if due_at <= now]
            if not ready:
                return float(min([POLL, *(due_at - now for due_at in first_due.values())]))
            owner = min(ready, key=lambda o: (busy[o], self._last_turn.get((lane, o), 0), first_due[o]))
            oldest = select(jobs).where(waiting, jobs.c.owner == owner).order_by(jobs.c.due_at).limit(1)
            row = (await tx.execute(oldest)).one()
            await tx.execute(update(jobs).where(_is(row.kind, row.key)).values(running=True, due_at=None))
        self._last_turn[lane, owner] = next(self._turns)
        claim = Claim(Job(row.kind, row.key, row.failures, row.crashes), lane, owner)
        self._claims[row.kind, row.key] = claim
        task = asyncio.create_task(self._run(execute, claim))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return 0

    async def _run(self, execute: Execute, claim: Claim) -> None:
        job = claim.job
        again = await execute(job)
        if job.cancel.is_set():
            again = Again(0) if self._stopping else None
        while True:
            try:
                await self._release(job, again)
                break
            except SQLAlchemyError:  # a full disk: the slot stays taken until there is room
                log.exception("cannot write the queue")
                await asyncio.sleep(POLL)
        del self._claims[job.kind, job.key]
        self._wake[claim.lane].set()

    async def _release(self, job: Job, again: Again | None) -> None:
        this = _is(job.kind, job.key)
        async with self._database.write() as tx:
            if not again and (await tx.execute(delete(jobs).where(this, jobs.c.due_at.is_(None)))).rowcount:
                return
            values: dict[str, object] = {"running": False, "crashes": 0, "failures": 0}
            if again:
                wanted = time.time() + again.seconds
                values["due_at"] = func.min(func.coalesce(jobs.c.due_at, wanted), wanted)
                values["failures"] = job.failures + 1 if again.failed else 0
            await tx.execute(update(jobs).where(this).values(values))


def share_of(slots: int) -> int:
    """The most slots that one owner takes: one stays free for the others, where it can be spared."""
    return slots - 1 if slots > 2 else slots


def _is(kind: str, key: str) -> ColumnElement[bool]:
    return (jobs.c.kind == kind) & (jobs.c.key == key)
