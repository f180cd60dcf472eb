"""Recovers the deliveries that never reached us, from the App's delivery log. GitHub never retries."""

import asyncio
import itertools
import json
import time

import structlog

from mergeward_app.github import DeliveryRow, GitHubApp, NotFound, Unavailable
from mergeward_app.pipeline.intake import enqueue
from mergeward_app.pipeline.intake.events import is_handled
from mergeward_app.pipeline.runs.failures import backoff
from mergeward_app.queue.kinds import BACKFILL
from mergeward_app.queue.protocol import Job, Queue, RetryAfter
from mergeward_app.services import Services
from mergeward_app.store import backfill, deliveries, key_values, repositories
from mergeward_app.store.database import Database
from mergeward_app.store.deliveries import Delivery

POSITION, READ_AT = "delivery log", "delivery log read at"
SLOW_POLLING, FAST_POLLING = 300.0, 10.0  # seconds: beside webhooks, and in place of them
STARTED_AT = time.time()  # of this process
HOUR = 3600.0
LONG_PAUSE = 48 * HOUR  # GitHub.com keeps the log for 3 days
OVERLAP = 120.0  # an attempt is listed only once it has ended, so a new entry can be dated in the past
BATCH, CONCURRENT_FETCHES = 100, 8

log = structlog.get_logger()


async def work_redelivery(services: Services, job: Job) -> RetryAfter:
    chosen = services.settings.redelivery_interval
    try:
        attempts = await _catch_up(services, job)
    except Unavailable as error:  # a long log takes many calls, and one that fails must not slow the rest
        log.warning("will try again", error=str(error))
        return RetryAfter(min(chosen or SLOW_POLLING, backoff(job.failures)), failed=True)
    expected_to_fail = services.credentials and services.credentials.fast_polling
    failing = not attempts[0].arrived if attempts else expected_to_fail
    return RetryAfter(chosen or (FAST_POLLING if failing else SLOW_POLLING))


async def _catch_up(services: Services, job: Job) -> list[DeliveryRow]:
    """Returns the attempts that it read, newest first."""
    db, queue, github = services.db, services.queue, services.github
    async with db.read() as tx:
        position = float(await key_values.get(tx, POSITION) or 0)
    attempts = await _since(github, position - OVERLAP)
    await _note_reading(services, unbroken=any(it.delivered_at.timestamp() <= position for it in attempts))
    remaining = reversed(attempts)
    while batch := list(itertools.islice(remaining, BATCH)):
        missing = await _missing(db, batch, position)
        for start in range(0, len(missing), CONCURRENT_FETCHES):
            job.cancel.check()
            await _recover(db, queue, github, missing[start : start + CONCURRENT_FETCHES])
        reached = max(attempt.delivered_at.timestamp() for attempt in batch)
        if reached > position:
            async with db.write() as tx:
                await key_values.put(tx, POSITION, str(reached))
    return attempts


async def _note_reading(services: Services, *, unbroken: bool) -> None:
    """After a stop, only a log that still reaches back to our position shows that no event was lost."""
    async with services.db.read() as tx:
        read_at, now = float(await key_values.get(tx, READ_AT) or 0), time.time()
    stopped = read_at < STARTED_AT or now - read_at > LONG_PAUSE
    if stopped or now - read_at > HOUR:
        async with services.db.write() as tx:
            await key_values.put(tx, READ_AT, str(now))
            if stopped and not unbroken:
                await backfill.list_again(tx, repositories.ALL)
                await services.queue.add(tx, BACKFILL)


async def _since(github: GitHubApp, moment: float) -> list[DeliveryRow]:
    attempts = []
    async for attempt in github.deliveries():
        if attempt.delivered_at.timestamp() < moment:
            break
        attempts.append(attempt)
    return attempts


async def _missing(db: Database, batch: list[DeliveryRow], position: float) -> list[DeliveryRow]:
    attempts = {attempt.guid: attempt for attempt in batch if is_handled(attempt.event, attempt.action)}
    async with db.read() as tx:
        known = await deliveries.statuses(tx, attempts)

    def asked_again(attempt: DeliveryRow) -> bool:
        """Someone pressed Redeliver on one that failed here, and that did not reach us either."""
        new = attempt.delivered_at.timestamp() > position
        return attempt.redelivery and new and not attempt.arrived and known[attempt.guid] == "failed"

    return [attempt for guid, attempt in attempts.items() if guid not in known or asked_again(attempt)]


async def _recover(db: Database, queue: Queue, github: GitHubApp, attempts: list[DeliveryRow]) -> None:
    fetched = await asyncio.gather(*(_fetch(github, each) for each in attempts), return_exceptions=True)
    if found := [each for each in fetched if isinstance(each, Delivery)]:
        async with db.write() as tx:
            await enqueue.add(tx, queue, found)
    for each in fetched:
        if isinstance(each, Delivery):
            log.info("took up a missed delivery", delivery=each.guid, github_event=each.event)
        elif not isinstance(each, NotFound):  # NotFound means that it has aged out of the log
            raise each


async def _fetch(github: GitHubApp, attempt: DeliveryRow) -> Delivery:
    payload = await github.delivery_payload(attempt.id)
    return await asyncio.to_thread(Delivery.of, attempt.guid, attempt.event, json.dumps(payload).encode())
