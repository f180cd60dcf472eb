"""The job that builds a measured commit's folders for the explorer.

It follows the verdict and has a child of its own, so that it can neither delay nor fail a check.
"""

import asyncio

from mergeward_app.github import InstallationGone
from mergeward_app.pipeline.runs.cache import StoredCache
from mergeward_app.pipeline.runs.checkout import Fetcher, open_checkout
from mergeward_app.pipeline.runs.failures import Failure, attempt
from mergeward_app.queue.kinds import SNAPSHOT
from mergeward_app.queue.protocol import Job, Queue, background
from mergeward_app.services import Services
from mergeward_app.store import repositories, runs, snapshots
from mergeward_app.store.database import Tx
from mergeward_app.store.runs import Run
from mergeward_app.store.snapshots import Packed
from mergeward_checks.gates.explorer import take_snapshot
from mergeward_core.policy.model import Policy


async def request_snapshot(tx: Tx, queue: Queue, run: Run, ran_in: int, sha: str, *, awaited: bool) -> None:
    await snapshots.request(tx, run, ran_in, sha)
    owner = str(run.repository_id) if awaited else background()
    await queue.add(tx, SNAPSHOT, f"{run.id}/{ran_in}", owner=owner)


async def work_snapshot(services: Services, job: Job) -> None:
    run_id, ran_in = map(int, job.key.split("/"))
    async with services.db.read() as tx:
        run, snapshot = await runs.get(tx, run_id), await snapshots.get(tx, ran_in)
        repository = await repositories.get(tx, run.repository_id) if run else None
    if not (run and snapshot and snapshot.is_pending and repository and repository.active):
        return

    async def build() -> Packed:
        async with open_checkout(Fetcher.of(services), repository, [snapshot.sha], job.cancel) as checkout:
            policy, cache = (run.policy or Policy()).coverage, StoredCache(services.db, checkout, run)
            folders, pieces = await checkout.isolated(
                take_snapshot, checkout.git, snapshot.sha, policy, cache
            )
        return await asyncio.to_thread(snapshots.pack, folders, pieces)

    try:
        built = await attempt(job, build)
    except InstallationGone:
        return
    async with services.db.write(repository.id) as tx:
        if isinstance(built, Failure):
            await snapshots.fail(tx, snapshot, f"{built.problem.title}. {built.problem.detail}")
        else:
            await snapshots.fill(tx, snapshot, built)
