"""Runs each observed branch in full once a day. That renews the records for reuse, and audits them."""

import time
from dataclasses import replace

import structlog

from mergeward_app.github import GitHubError, Unavailable
from mergeward_app.pipeline.intake import pacing
from mergeward_app.pipeline.intake.backfill import AFTER_REFUSAL, MAX_WAITING
from mergeward_app.pipeline.intake.heads import DeliveryContext
from mergeward_app.pipeline.intake.unprompted import look_at
from mergeward_app.pipeline.runs.uploads.choice import awaited_names
from mergeward_app.queue.protocol import Job, RetryAfter
from mergeward_app.services import Services
from mergeward_app.store import full_runs, repositories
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
        # The stored head may be stale, as after an upgrade or a restore, so GitHub is asked for the tip.
        context = replace(DeliveryContext.of(services, repository), background=True, requested_by="")
        try:
            if await pacing.rate_limit_wait(services, repository.installation_id):
                postponed = True
            else:
                await look_at(context, 0, run.branch, IN_FULL)
                room -= 1
        except Unavailable:
            return RetryAfter(AFTER_REFUSAL)
        except GitHubError as error:
            structlog.get_logger().warning(
                "the daily run waits", repository=repository.full_name, reason=str(error)
            )
            postponed = True
    return RetryAfter(AFTER_REFUSAL if postponed else HOUR - now % HOUR)
