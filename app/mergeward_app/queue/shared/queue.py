"""Runs one Procrastinate worker in this process, and takes over the jobs of workers that died."""

import asyncio
from collections.abc import Mapping
from typing import Any

import structlog
from procrastinate import App, JobContext, PsycopgConnector
from procrastinate.job_context import AbortReason
from procrastinate.jobs import Job as ProcrastinateJob
from psycopg import AsyncConnection
from psycopg_pool import AsyncConnectionPool

from mergeward_app.queue.protocol import SECONDS_PER_CRASH, Backlog, Execute, JobKind, Lane, RetryAfter
from mergeward_app.queue.shared import jobs
from mergeward_app.queue.shared.manager import FetchedJob, WorkerJobManager, logged_errors
from mergeward_app.queue.slots import POLL_SECONDS, SHUTDOWN_SECONDS
from mergeward_app.store.database import CONNECT_ARGS, Database, Tx
from mergeward_app.store.jobs import WaitingJob, database_time

LEASE_SECONDS = 20.0  # without a heartbeat, after which a worker counts as dead
# Both are shares of the lease. A worker that is cut off stops its jobs before any other can start them.
HEARTBEAT_SHARE, STOP_JOBS_SHARE = 0.1, 0.75

log = structlog.get_logger()


class RetryRequested(Exception):
    """Procrastinate retries a job whose task raises."""


class SharedQueue:
    def __init__(self, database: Database, lease_seconds: float = LEASE_SECONDS) -> None:
        self._database, self._lease_seconds = database, lease_seconds
        self._stop = asyncio.Event()

    async def add(self, tx: Tx, kind: JobKind, key: str = "", *, owner: str = "", delay: float = 0) -> None:
        await jobs.add(tx, WaitingJob(kind.name, key, kind.lane, owner, await database_time(tx) + delay))

    async def cancel(self, tx: Tx, kind: JobKind, key: str) -> None:
        await jobs.cancel(tx, kind.name, key)

    async def backlog(self, tx: Tx) -> Mapping[Lane, Backlog]:
        return await jobs.backlog(tx)

    async def longest_wait(self, tx: Tx, kind: JobKind) -> float:
        return await jobs.longest_wait(tx, kind.name)

    def stop(self) -> None:
        self._stop.set()

    async def work(self, execute: Execute, slots: Mapping[Lane, int]) -> None:
        connector = PsycopgConnector()
        app = App(connector=connector)

        async def task(context: JobContext, /, **_: Any) -> None:
            await _run(execute, manager.fetched[jobs.id_of(context.job)], context)

        def register_task(stored: ProcrastinateJob) -> None:
            """Each kind is a task, and `execute` knows the kinds."""
            if stored.task_name not in app.tasks:
                app.task(name=stored.task_name, pass_context=True, retry=True)(task)

        stop_jobs_after = self._lease_seconds * STOP_JOBS_SHARE
        manager = WorkerJobManager(connector, self._database, slots, stop_jobs_after, register_task)
        app.job_manager = manager
        async with _worker_pool(self._database) as pool, app.open_async(pool), asyncio.TaskGroup() as tasks:
            worker = tasks.create_task(self._run_worker(app, sum(slots.values())))
            takeover = tasks.create_task(self._keep_taking_over(manager))
            try:
                await self._stop.wait()
            finally:
                manager.stop()
            takeover.cancel()
            worker.cancel()  # Procrastinate's way to ask for a graceful shutdown

    async def _run_worker(self, app: App, concurrency: int) -> None:
        await app.run_worker_async(
            concurrency=concurrency,
            delete_jobs="always",
            install_signal_handlers=False,
            fetch_job_polling_interval=POLL_SECONDS,
            abort_job_polling_interval=POLL_SECONDS,
            shutdown_graceful_timeout=SHUTDOWN_SECONDS,
            update_heartbeat_interval=self._lease_seconds * HEARTBEAT_SHARE,
            stalled_worker_timeout=self._lease_seconds,
        )
        raise RuntimeError("Procrastinate's worker stopped by itself.")

    async def _keep_taking_over(self, manager: WorkerJobManager) -> None:
        while True:
            await asyncio.sleep(self._lease_seconds * HEARTBEAT_SHARE)
            if manager.has_lease:  # or this worker would count itself as dead after an outage
                with logged_errors("cannot look for dead workers"):
                    await self._take_over(manager)

    async def _take_over(self, manager: WorkerJobManager) -> None:
        await manager.prune_stalled_workers(self._lease_seconds)
        for stored in await manager.get_stalled_jobs(seconds_since_heartbeat=self._lease_seconds):
            log.warning("taking over from a dead worker", job=stored.lock)
            job = jobs.job_of(stored)
            delay = job.crashes * SECONDS_PER_CRASH
            async with self._database.write() as tx:
                await jobs.retry(
                    tx, jobs.id_of(stored), delay, failures=job.failures, crashes=job.crashes + 1
                )


async def _run(execute: Execute, fetched: FetchedJob, context: JobContext) -> None:
    """Procrastinate aborts a job by cancelling this task. The job keeps its lock until its handler ends."""
    fetched.started = True
    if fetched.interrupted:
        raise RetryRequested
    handler = asyncio.ensure_future(execute(fetched.job))
    while not handler.done():
        try:
            await asyncio.wait([handler])
        except asyncio.CancelledError:
            fetched.job.cancel.set()
            if context.abort_reason() != AbortReason.USER_REQUEST:  # its time to stop by itself is over
                fetched.interrupt()
                handler.cancel()
    fetched.retry_after = fetched.retry(RetryAfter(0) if handler.cancelled() else handler.result())
    if fetched.retry_after:
        raise RetryRequested


def _worker_pool(database: Database) -> AsyncConnectionPool:
    """The worker's own connections, so that busy requests cannot delay its heartbeat."""
    _, arguments = database.url.get_dialect()().create_connect_args(database.url)
    return AsyncConnectionPool(
        kwargs={**arguments, **CONNECT_ARGS},
        configure=_configure,
        min_size=1,
        max_size=3,
        timeout=5,
        reconnect_timeout=2,  # the pool's backoff would outlast an outage; the next query connects anew
        open=False,
    )


async def _configure(connection: AsyncConnection) -> None:
    await connection.set_autocommit(True)
    # After a burst the table's statistics still say that it is empty. The planner would then compare every
    # waiting job with every other and sort them, where the index on priority finds the first at once.
    # JIT is off because the cost of a disabled sort would start it.
    await connection.execute("SET enable_sort = off; SET jit = off")
