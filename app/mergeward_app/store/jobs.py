"""The embedded queue's jobs, and the clock and lock that the queue on PostgreSQL needs."""

import time
from dataclasses import asdict, dataclass

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Double,
    Index,
    Integer,
    Table,
    Text,
    case,
    delete,
    func,
    select,
    update,
)

from mergeward_app.store.columns import metadata
from mergeward_app.store.database import Tx, insert

# The embedded queue. On PostgreSQL, Procrastinate has tables of its own.
jobs = Table(
    "jobs",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("lane", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("due_at", Double),  # null while it runs, unless it is wanted again
    Column("running", Boolean, nullable=False, default=False),
    Column("failures", Integer, nullable=False, default=0),
    Column("crashes", Integer, nullable=False, default=0),
    Index(None, "lane", "running", "owner", "due_at"),
)
RUNNING_JOB_LOCKS = 1  # the first key of their advisory locks
BACKGROUND = "background/"  # begins the owner of a job of low priority


@dataclass(frozen=True)
class WaitingJob:
    """A job as either queue stores it."""

    kind: str
    key: str
    lane: str
    owner: str
    due_at: float
    failures: int = 0
    crashes: int = 0


async def add(tx: Tx, job: WaitingJob) -> None:
    """A job that is there already keeps its counts, the earlier time and the higher priority."""
    merged: dict[str, object] = {"due_at": _no_later_than(job.due_at)}
    if not job.owner.startswith(BACKGROUND):
        merged["owner"] = job.owner
    statement = insert(tx, jobs).on_conflict_do_update(index_elements=jobs.primary_key, set_=merged)
    await tx.execute(statement, asdict(job))


async def cancel(tx: Tx, kind: str, key: str) -> None:
    """The row of a running job stays until it ends."""
    if not (await tx.execute(delete(jobs).where(_is(kind, key), ~jobs.c.running))).rowcount:
        await tx.execute(update(jobs).where(_is(kind, key)).values(due_at=None))


async def first_due_by_owner(tx: Tx, lane: str) -> dict[str, float]:
    query = select(jobs.c.owner, func.min(jobs.c.due_at)).where(jobs.c.lane == lane, ~jobs.c.running)
    return {row[0]: row[1] for row in await tx.execute(query.group_by(jobs.c.owner))}


async def start_oldest(tx: Tx, lane: str, owner: str) -> WaitingJob:
    query = select(jobs).where(jobs.c.lane == lane, ~jobs.c.running, jobs.c.owner == owner)
    row = (await tx.execute(query.order_by(jobs.c.due_at).limit(1))).one()
    await tx.execute(update(jobs).where(_is(row.kind, row.key)).values(running=True, due_at=None))
    return WaitingJob(row.kind, row.key, lane, owner, row.due_at, row.failures, row.crashes)


async def finish(tx: Tx, kind: str, key: str) -> None:
    """A job that was added again while it ran goes back to waiting."""
    if not (await tx.execute(delete(jobs).where(_is(kind, key), jobs.c.due_at.is_(None)))).rowcount:
        await tx.execute(update(jobs).where(_is(kind, key)).values(running=False, failures=0, crashes=0))


async def retry(tx: Tx, kind: str, key: str, due_at: float, failures: int) -> None:
    statement = update(jobs).where(_is(kind, key))
    await tx.execute(
        statement.values(running=False, due_at=_no_later_than(due_at), failures=failures, crashes=0)
    )


async def retry_running(tx: Tx) -> None:
    await tx.execute(update(jobs).where(jobs.c.running).values(running=False, due_at=time.time()))


async def retry_crashed(tx: Tx, seconds_per_crash: float) -> None:
    """Counts a crash for every job that is marked as running."""
    due_at = time.time() + jobs.c.crashes * seconds_per_crash
    statement = update(jobs).where(jobs.c.running)
    await tx.execute(statement.values(running=False, crashes=jobs.c.crashes + 1, due_at=due_at))


async def backlog(tx: Tx) -> dict[str, tuple[int, int, float]]:
    """By lane: how many are due, how many run, and the longest wait in seconds."""
    now = time.time()
    waiting_since = case((~jobs.c.running & (jobs.c.due_at <= now), jobs.c.due_at))
    running = func.count().filter(jobs.c.running)
    query = select(jobs.c.lane, func.count(waiting_since), running, func.min(waiting_since))
    found = await tx.execute(query.group_by(jobs.c.lane))
    return {lane: (waiting, busy, now - (since or now)) for lane, waiting, busy, since in found}


async def longest_wait(tx: Tx, kind: str) -> float:
    first_due = await tx.scalar(select(func.min(jobs.c.due_at)).where(jobs.c.kind == kind, ~jobs.c.running))
    return max(0, time.time() - first_due) if first_due else 0


async def unfinished(tx: Tx) -> list[WaitingJob]:
    """Every job, oldest first. One that runs counts as due now."""
    now = time.time()
    return [
        WaitingJob(
            it.kind, it.key, it.lane, it.owner, now if it.running else it.due_at, it.failures, it.crashes
        )
        for it in await tx.execute(select(jobs).order_by(jobs.c.due_at))
    ]


async def database_time(tx: Tx) -> float:
    """On PostgreSQL, whose clock is the one that all workers share."""
    return float((await tx.execute(select(func.date_part("epoch", func.clock_timestamp())))).scalar_one())


async def lock_running_job(tx: Tx, job_id: int) -> None:
    """On PostgreSQL, until `tx` ends, so that a job is not retried while it is being cancelled."""
    await tx.execute(select(func.pg_advisory_xact_lock(RUNNING_JOB_LOCKS, job_id % 2**31)))


def _is(kind: str, key: str) -> ColumnElement[bool]:
    return (jobs.c.kind == kind) & (jobs.c.key == key)


def _no_later_than(due_at: float) -> ColumnElement[float]:
    return func.min(func.coalesce(jobs.c.due_at, due_at), due_at)
