"""The job that mutates a pull request's changed lines once its verdict is in. It gives way to any gate."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace

import structlog

from mergeward_app.github import InstallationGone
from mergeward_app.pipeline.runs import access, lifecycle
from mergeward_app.pipeline.runs.checkout import Fetcher, open_checkout
from mergeward_app.pipeline.runs.failures import Failure, attempt
from mergeward_app.pipeline.runs.inputs import inputs_of
from mergeward_app.pipeline.runs.log import open_log
from mergeward_app.queue.kinds import GATE
from mergeward_app.queue.protocol import Job, RetryAfter
from mergeward_app.services import Services
from mergeward_app.store import mutations, repositories, runs
from mergeward_app.store.database import DatabaseError, Tx
from mergeward_app.store.runs import Run
from mergeward_checks.gates.mutation import Earlier, mutate
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.mutation.result import MUTATION, MutationResult
from mergeward_core.results.result import TestsResult

LOOK_EVERY = 0.25  # seconds. A gate that has waited as long has found no free slot
STAND_BACK = 2.0  # seconds


async def work_mutation(services: Services, job: Job) -> RetryAfter | None:
    async with services.db.read() as tx:
        run, stored = await runs.get(tx, int(job.key)), await mutations.get(tx, int(job.key))
        if not run or not run.is_current or (stored and stored.finished_at):
            return None
        if await services.queue.longest_wait(tx, GATE) > LOOK_EVERY:
            return RetryAfter(STAND_BACK)
        repository = await repositories.get(tx, run.repository_id)
        verdict = runs.verdict_of(run, await runs.gates_of(tx, run))
        earlier = Earlier(stored.result.trials, stored.result.seconds) if stored else await _kept(tx, run)
    coverage, tests = verdict.find(CoverageResult), verdict.find(TestsResult)
    if not (repository and coverage and tests):
        return None
    structlog.contextvars.bind_contextvars(delivery=run.delivery)

    async def mutate_in_child() -> MutationResult | None:
        commits = [run.head_sha, run.base_sha]
        async with (
            _giving_way(services, job, run),
            open_log(services.db, run.id, MUTATION) as log,
            open_checkout(Fetcher.of(services), repository, commits, job.cancel, run) as checkout,
        ):
            return await checkout.isolated(
                mutate,
                inputs_of(run, checkout, services.settings, log.write),
                coverage,
                tests,
                earlier,
                lambda so_far: checkout.wait(_store(services, run, so_far, is_finished=False)),
            )

    try:
        answer = await attempt(job, mutate_in_child)
    except InstallationGone:
        await access.lose(services.db, services.queue, services.host, repository.id)
        raise
    if answer:
        result = MutationResult(problem=answer.problem) if isinstance(answer, Failure) else answer
        await _store(services, run, result, is_finished=True)
    return None


async def _kept(tx: Tx, run: Run) -> Earlier:
    result = None if run.must_run(MUTATION) else await mutations.before(tx, run)
    return Earlier(tuple(replace(trial, is_kept=True) for trial in result.trials) if result else ())


async def _store(services: Services, run: Run, result: MutationResult, *, is_finished: bool) -> None:
    """GitHub hears only of the start and the end."""
    async with services.db.write(run.repository_id) as tx:
        if not (current := await runs.get(tx, run.id)) or not current.is_current:
            return
        if is_new := not await mutations.get(tx, run.id):
            await mutations.start(tx, run.id)
        await mutations.save(tx, run.id, result, is_finished=is_finished)
        if is_new or is_finished:
            await lifecycle.publish(tx, services.queue, run)
        if is_finished and result.survivors:
            await lifecycle.comment(tx, services.queue, run)


@contextlib.asynccontextmanager
async def _giving_way(services: Services, job: Job, run: Run) -> AsyncIterator[None]:
    """Once a gate waits for a slot, stops the job and queues it again. It goes on from its stored trials."""

    async def watch() -> None:
        while not job.cancel.is_set():
            await asyncio.sleep(LOOK_EVERY)
            with contextlib.suppress(DatabaseError):
                async with services.db.read() as tx:
                    waited = await services.queue.longest_wait(tx, GATE)
                if waited > LOOK_EVERY:
                    async with services.db.write() as tx:
                        await lifecycle.run_mutation(tx, services.queue, run, delay=STAND_BACK)
                    job.cancel.set()

    watcher = asyncio.create_task(watch())
    try:
        yield
    finally:
        watcher.cancel()
        await asyncio.wait([watcher])
