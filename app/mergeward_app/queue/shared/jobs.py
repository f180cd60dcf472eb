"""Adds, cancels and lists Procrastinate's jobs inside a transaction of ours.

A job's `lock` and `queueing_lock` are both its kind and key, so at most one of it runs and one waits.
Each group has a Procrastinate queue of its own, named `lane/owner`. Times are the database's, so the
workers' clocks need not agree.

Procrastinate cannot change a waiting job's time or any job's arguments, and its retry fails while a
duplicate waits. So a job is changed by deleting it and deferring a new one. The new id also keeps a worker
that lost a job from finishing it under the worker that took it over.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from procrastinate import PsycopgConnector
from procrastinate.connector import BaseAsyncConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Job as ProcrastinateJob
from procrastinate.jobs import Status
from procrastinate.manager import JobManager

from mergeward_app.queue.protocol import Backlog, Job, Lane
from mergeward_app.queue.slots import Group
from mergeward_app.store.database import DatabaseError, Tx
from mergeward_app.store.jobs import BACKGROUND, WaitingJob, database_time, lock_running_job

TODO, DOING = Status.TODO.value, Status.DOING.value
# A job's priority is the seconds by which it is due before this time. Procrastinate orders by priority and
# then id, so a job keeps its place when it gets a new id. Jobs stored with priority 0 go first.
PRIORITY_EPOCH = 1_700_000_000
LOWEST_PRIORITY = -(2**31)


class TransactionConnector(BaseAsyncConnector):
    """Runs Procrastinate's queries in our transaction: most of its methods take no `connection`."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx

    async def execute_query_async(self, query: str, **arguments: Any) -> None:
        await self._tx.exec_driver_sql(query, arguments)

    async def execute_query_all_async(self, query: str, **arguments: Any) -> list[dict[str, Any]]:
        return [dict(row) for row in (await self._tx.exec_driver_sql(query, arguments)).mappings()]

    async def execute_query_one_async(self, query: str, **arguments: Any) -> dict[str, Any]:
        return (await self.execute_query_all_async(query, **arguments))[0]


def manager(tx: Tx) -> JobManager:
    return JobManager(TransactionConnector(tx))


async def add(tx: Tx, job: WaitingJob) -> None:
    """Merges it with a waiting duplicate, which cannot start until `tx` ends and so sees what that wrote."""
    name, jobs = _name(job.kind, job.key), manager(tx)
    while True:
        for duplicate in await jobs.list_jobs_async(queueing_lock=name, status=TODO):
            if await jobs.cancel_job_by_id_async(id_of(duplicate), delete_job=True):
                job = _merged(job, _as_waiting(duplicate))
        if await _defer(tx, job):
            return


async def cancel(tx: Tx, kind: str, key: str) -> None:
    jobs = manager(tx)
    # Looking again finds a job that started, or was retried under a new id, in the meantime.
    while found := list(filter(_is_wanted, await jobs.list_jobs_async(lock=_name(kind, key)))):
        for stored in found:
            if stored.status == DOING:
                await lock_running_job(tx, id_of(stored))
            await jobs.cancel_job_by_id_async(id_of(stored), abort=stored.status == DOING, delete_job=True)


async def retry(tx: Tx, job_id: int, delay: float, *, failures: int, crashes: int) -> None:
    """Makes a running job wait again, unless it was cancelled or another worker has taken it over."""
    jobs = manager(tx)
    await lock_running_job(tx, job_id)
    for stored in await jobs.list_jobs_async(id=job_id, status=DOING):
        await jobs.finish_job(stored, Status.FAILED, delete_job=True)
        if not stored.abort_requested:
            due_at = await database_time(tx) + delay
            await add(tx, replace(_as_waiting(stored), due_at=due_at, failures=failures, crashes=crashes))


async def unfinished(tx: Tx) -> list[WaitingJob]:
    """Every job that is still wanted, once. One that runs counts as waiting since it was due."""
    found: dict[tuple[str, str], WaitingJob] = {}
    for job in map(_as_waiting, filter(_is_wanted, await manager(tx).list_jobs_async())):
        found[job.kind, job.key] = _merged(found.get((job.kind, job.key), job), job)
    return list(found.values())


async def backlog(tx: Tx) -> dict[Lane, Backlog]:
    every_job = list(await manager(tx).list_jobs_async())
    now = await database_time(tx)
    running = [group_of(stored).lane for stored in every_job if stored.status == DOING]
    waits: dict[Lane, list[float]] = {lane: [] for lane in Lane}
    for stored in startable(every_job):
        if due_at(stored) <= now:
            waits[group_of(stored).lane].append(now - due_at(stored))
    return {lane: Backlog(len(it), running.count(lane), max(it, default=0)) for lane, it in waits.items()}


async def longest_wait(tx: Tx, kind: str) -> float:
    waiting, now = startable(list(await manager(tx).list_jobs_async(task=kind))), await database_time(tx)
    return max([0, *(now - due_at(stored) for stored in waiting)])


def startable(every_job: list[ProcrastinateJob]) -> Iterable[ProcrastinateJob]:
    """Those that wait, and not for their own earlier run to end."""
    running = {stored.lock for stored in every_job if stored.status == DOING}
    return (stored for stored in every_job if stored.status == TODO and stored.lock not in running)


def queue_name(group: Group) -> str:
    return f"{group.lane}/{group.owner}"


def group_of(stored: ProcrastinateJob) -> Group:
    lane, _, owner = stored.queue.partition("/")
    return Group(Lane(lane), owner)


def job_of(stored: ProcrastinateJob) -> Job:
    arguments: dict[str, Any] = stored.task_kwargs
    return Job(stored.task_name, **arguments)


def id_of(stored: ProcrastinateJob) -> int:
    assert stored.id, "it was read from the database"
    return stored.id


def due_at(stored: ProcrastinateJob) -> float:
    assert stored.scheduled_at, "every job is deferred with a time"
    return stored.scheduled_at.timestamp()


def _name(kind: str, key: str) -> str:
    return f"{kind} {key}"


def _is_wanted(stored: ProcrastinateJob) -> bool:
    return stored.status in (TODO, DOING) and not stored.abort_requested


def _as_waiting(stored: ProcrastinateJob) -> WaitingJob:
    job = job_of(stored)
    return WaitingJob(job.kind, job.key, *group_of(stored), due_at(stored), job.failures, job.crashes)


def _merged(one: WaitingJob, other: WaitingJob) -> WaitingJob:
    return replace(
        one,
        owner=other.owner if one.owner.startswith(BACKGROUND) else one.owner,
        due_at=min(one.due_at, other.due_at),
        failures=max(one.failures, other.failures),
        crashes=max(one.crashes, other.crashes),
    )


async def _defer(tx: Tx, job: WaitingJob) -> bool:
    """False if another transaction has just added a duplicate."""
    new = ProcrastinateJob(
        task_name=job.kind,
        task_kwargs={"key": job.key, "failures": job.failures, "crashes": job.crashes},
        queue=queue_name(Group(Lane(job.lane), job.owner)),
        lock=_name(job.kind, job.key),
        queueing_lock=_name(job.kind, job.key),
        scheduled_at=datetime.fromtimestamp(job.due_at, UTC),
        priority=max(PRIORITY_EPOCH - int(job.due_at), LOWEST_PRIORITY),
    )
    connection = (await tx.get_raw_connection()).driver_connection
    try:
        async with tx.begin_nested():
            await JobManager(PsycopgConnector()).defer_job_async(new, connection=connection)
    except AlreadyEnqueued:
        return False
    except ConnectorException as error:
        raise DatabaseError(f"Cannot add a job: {error.__cause__}") from error
    return True
