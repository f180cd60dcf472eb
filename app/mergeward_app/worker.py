"""Runs the queue's jobs in this process. HANDLERS lists every kind of job."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import structlog

from mergeward_app.fleet.branch_check import work_task
from mergeward_app.fleet.fan_out import fan_out
from mergeward_app.fleet.retention import expire
from mergeward_app.fleet.schedules import tick
from mergeward_app.fleet.unblock import unblock
from mergeward_app.github import GitHubError, RateLimited
from mergeward_app.pipeline.intake.backfill import work_backfill
from mergeward_app.pipeline.intake.daily import work_daily
from mergeward_app.pipeline.intake.inbox import work_inbox
from mergeward_app.pipeline.intake.redelivery import work_redelivery
from mergeward_app.pipeline.publish.check_runs import work_publish
from mergeward_app.pipeline.publish.comment import work_comment
from mergeward_app.pipeline.reconcile import work_reconcile
from mergeward_app.pipeline.retention import TABLE_SHARE, work_retention
from mergeward_app.pipeline.runs.failures import MAX_FAILURES, FetchFailed, backoff
from mergeward_app.pipeline.runs.gate import work_gate
from mergeward_app.pipeline.runs.mutation import work_mutation
from mergeward_app.pipeline.runs.plan import work_plan
from mergeward_app.pipeline.runs.snapshot import work_snapshot
from mergeward_app.queue import kinds
from mergeward_app.queue.protocol import Job, JobKind, Lane, RetryAfter
from mergeward_app.services import Services
from mergeward_app.store.database import DatabaseError
from mergeward_checks.process import Cancelled, MachineFailed

Handler = Callable[[Services, Job], Awaitable[RetryAfter | None]]

HANDLERS: Mapping[JobKind, Handler] = {
    kinds.INBOX: work_inbox,
    kinds.PLAN: work_plan,
    kinds.GATE: work_gate,
    kinds.MUTATE: work_mutation,
    kinds.SNAPSHOT: work_snapshot,
    kinds.PUBLISH: work_publish,
    kinds.COMMENT: work_comment,
    kinds.RECONCILE: work_reconcile,
    kinds.REDELIVER: work_redelivery,
    kinds.BACKFILL: work_backfill,
    kinds.DAILY: work_daily,
    kinds.EXPIRE: work_retention,
    kinds.FLEET_SCHEDULES: tick,
    kinds.FLEET_UNBLOCK: unblock,
    kinds.FLEET_FAN_OUT: fan_out,
    kinds.FLEET_TASK: work_task,
    kinds.FLEET_EXPIRE: expire,
}
API_SLOTS, FETCH_SLOTS = 8, 4
PRUNE_EVERY = 600.0
RESTART_AFTER = 1.0

log = structlog.get_logger()


class Worker:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._handlers = {kind.name: handler for kind, handler in HANDLERS.items()}
        self._task: asyncio.Task[None] | None = None
        self._stopping = False

    @property
    def alive(self) -> bool:
        return self._task is not None and not self._task.done()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On leaving, jobs that have not ended are handed back to the queue."""
        services = self._services
        threads = services.settings.jobs * 2 + FETCH_SLOTS + API_SLOTS + 8
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(threads))
        self._task = asyncio.create_task(self._work())
        pruner = asyncio.create_task(self._keep_pruning())
        try:
            yield
        finally:
            self._stopping = True
            pruner.cancel()
            services.queue.stop()
            if not services.connected.is_set():
                self._task.cancel()
            await asyncio.wait([self._task, pruner])

    async def _work(self) -> None:
        services = self._services
        await services.connected.wait()
        slots = {Lane.API: API_SLOTS}
        if services.settings.jobs:
            slots |= {Lane.FETCH: FETCH_SLOTS, Lane.WORK: services.settings.jobs}
        while not self._stopping:
            try:
                async with services.db.write() as tx:
                    for kind in HANDLERS:
                        if kind.at_start:
                            await services.queue.add(tx, kind)
                await services.queue.work(self._execute, slots)
            except DatabaseError as error:  # once it has started, the queue waits these out itself
                log.error("cannot start the worker yet", error=str(error))
                await asyncio.sleep(RESTART_AFTER)
            except Exception:
                log.exception("the worker stopped")
                return

    async def _execute(self, job: Job) -> RetryAfter | None:
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(job=f"{job.kind} {job.key}".strip())
        try:
            await asyncio.to_thread(self._services.configuration.refresh)
            return await self._handlers[job.kind](self._services, job)
        except Cancelled:
            return None
        except RateLimited as error:
            log.warning("waiting out a rate limit", seconds=round(error.retry_after))
            return RetryAfter(error.retry_after)
        except (GitHubError, FetchFailed, MachineFailed) as error:
            log.warning("will try again", error=str(error))
        except Exception:
            log.exception("job failed and will be tried again")
        if job.failures > MAX_FAILURES * 2 and job.kind in (kinds.PUBLISH.name, kinds.COMMENT.name):
            log.error("gave up on a write that GitHub has refused for a day")
            return None
        return RetryAfter(backoff(job.failures), failed=True)

    async def _keep_pruning(self) -> None:
        """Mirrors and caches are each worker's own, so this is no job of the shared queue."""
        settings, host = self._services.settings, self._services.host
        budget = int(settings.disk_budget_gb * 2**30 * (1 - 5 * TABLE_SHARE))  # the rest is the database's
        while True:
            await asyncio.sleep(PRUNE_EVERY)
            try:
                await asyncio.to_thread(host.prune, settings.retention_days, budget)
            except OSError:
                log.exception("cannot prune mirrors and caches")
