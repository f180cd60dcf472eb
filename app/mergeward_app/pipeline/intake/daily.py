"""Runs each observed branch in full once a day. That renews the records for reuse, and audits them."""

import time

from mergeward_app.pipeline.intake import pacing
from mergeward_app.pipeline.intake.backfill import MAX_WAITING
from mergeward_app.pipeline.runs import lifecycle
from mergeward_app.pipeline.runs.uploads.choice import awaited_names
from mergeward_app.queue.protocol import Job, RetryAfter
from mergeward_app.services import Services
from mergeward_app.store import full_runs, repositories, runs
from mergeward_app.store.full_runs import IN_FULL

HOUR, DAY = 3600.0, 86400.0
BUSY_PAUSE = 15.0


async def work_daily(services: Services, job: Job) -> RetryAfter:
    """At low priority, and a few at a time. Records last until midnight UTC, so it starts then."""
    now = time.time()
    async with services.db.read() as tx:
        due = await full_runs.due(tx, since=now - now % DAY)
        room = MAX_WAITING - sum(lane.waiting for lane in (await services.queue.backlog(tx)).values())
    postponed = False
    for run in due:
        if not (run.policy and run.policy.tests.reuse) or awaited_names(run):
            continue
        async with services.db.read() as tx:
            repository = await repositories.get(tx, run.repository_id)
        if not (repository and run.branch in repository.observed_branches(services.configuration.config)):
            continue
        if room <= 0:
            return RetryAfter(BUSY_PAUSE)
        if await pacing.rate_limit_wait(services, repository.installation_id):
            postponed = True
            continue
        async with services.db.write(run.repository_id) as tx:
            if (current := await runs.get(tx, run.id)) and current.is_current:
                await lifecycle.start(
                    tx,
                    services.queue,
                    run,
                    "",
                    previous=current,
                    rerun=IN_FULL,
                    background=True,
                    requested_by="",
                )
                room -= 1
    return RetryAfter(4 * BUSY_PAUSE if postponed else HOUR - now % HOUR)
