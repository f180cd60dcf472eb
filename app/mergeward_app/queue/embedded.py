"""The queue as a table in SQLite, for one process."""

import asyncio
import contextlib
import time
from collections.abc import Mapping

import structlog

from mergeward_app.queue.protocol import SECONDS_PER_CRASH, Backlog, Execute, Job, JobKind, Lane, RetryAfter
from mergeward_app.queue.slots import POLL_SECONDS, SHUTDOWN_SECONDS, Group, RunningJob, Slots
from mergeward_app.store import jobs
from mergeward_app.store.database import Database, DatabaseError, Tx, after_commit

log = structlog.get_logger()


class EmbeddedQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._running: dict[asyncio.Task[None], RunningJob] = {}
        self._wake = {lane: asyncio.Event() for lane in Lane}
        self._stopping = False

    async def add(self, tx: Tx, kind: JobKind, key: str = "", *, owner: str = "", delay: float = 0) -> None:
        await jobs.add(tx, jobs.WaitingJob(kind.name, key, kind.lane, owner, time.time() + delay))
        if not self._find_running(kind, key):
            after_commit(tx, self._wake[kind.lane].set)

    async def cancel(self, tx: Tx, kind: JobKind, key: str) -> None:
        await jobs.cancel(tx, kind.name, key)
        if job := self._find_running(kind, key):
            after_commit(tx, job.cancel.set)

    async def backlog(self, tx: Tx) -> Mapping[Lane, Backlog]:
        found = await jobs.backlog(tx)
        return {lane: Backlog(*found.get(lane, ())) for lane in Lane}

    async def longest_wait(self, tx: Tx, kind: JobKind) -> float:
        return await jobs.longest_wait(tx, kind.name)

    async def work(self, execute: Execute, slots: Mapping[Lane, int]) -> None:
        async with self._database.write() as tx:
            # This is the only worker, so whatever is marked as running died with the last one.
            await jobs.retry_crashed(tx, SECONDS_PER_CRASH)
        shared = Slots(slots)
        await asyncio.gather(*(self._dispatch(execute, lane, shared) for lane in slots))
        await self._shut_down()

    def stop(self) -> None:
        self._stopping = True
        for event in self._wake.values():
            event.set()

    def _find_running(self, kind: JobKind, key: str) -> Job | None:
        running = (each.job for each in self._running.values())
        return next((job for job in running if (job.kind, job.key) == (kind.name, key)), None)

    async def _dispatch(self, execute: Execute, lane: Lane, slots: Slots) -> None:
        while not self._stopping:
            self._wake[lane].clear()
            try:
                pause = await self._start_next(execute, lane, slots)
            except DatabaseError as error:
                log.error("cannot read the queue", error=str(error))
                pause = POLL_SECONDS
            if pause > 0:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._wake[lane].wait(), pause)

    async def _start_next(self, execute: Execute, lane: Lane, slots: Slots) -> float:
        """Returns the seconds until it is worth looking again."""
        if lane not in slots.free_lanes(self._running.values()):
            return POLL_SECONDS
        async with self._database.write() as tx:
            times, now = await jobs.first_due_by_owner(tx, lane), time.time()
            due = {Group(lane, owner): at for owner, at in times.items() if at <= now}
            groups = slots.in_turn(due, self._running.values())
            if not groups:
                return min([POLL_SECONDS, *(at - now for at in times.values() if at > now)])
            row = await jobs.start_oldest(tx, *groups[0])
        slots.record_turn(groups[0])
        running = RunningJob(Job(row.kind, row.key, row.failures, row.crashes), groups[0])
        task = asyncio.create_task(self._run(execute, running))
        self._running[task] = running
        task.add_done_callback(self._ended)
        return 0

    async def _run(self, execute: Execute, running: RunningJob) -> None:
        retry = running.retry(await execute(running.job))
        while True:
            try:
                return await self._record_end(running, retry)
            except DatabaseError as error:  # a full disk: the slot stays taken until there is room
                log.error("cannot write the queue", error=str(error))
                await asyncio.sleep(POLL_SECONDS)

    async def _record_end(self, running: RunningJob, retry: RetryAfter | None) -> None:
        job = running.job
        async with self._database.write() as tx:
            if retry:
                due_at = time.time() + retry.seconds
                await jobs.retry(tx, job.kind, job.key, due_at, running.failures_after(retry))
            else:
                await jobs.finish(tx, job.kind, job.key)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._wake[self._running.pop(task).group.lane].set()

    async def _shut_down(self) -> None:
        for each in self._running.values():
            each.interrupt()
        if self._running:
            await asyncio.wait(self._running, timeout=SHUTDOWN_SECONDS)
        if late := list(self._running):
            for task in late:
                task.cancel()
            await asyncio.wait(late)
            async with self._database.write() as tx:
                await jobs.retry_running(tx)
