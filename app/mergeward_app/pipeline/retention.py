"""Removes old rows. Waivers, approvals and coverage history are small, and are kept."""

import time

from mergeward_app.queue.protocol import Job, RetryAfter
from mergeward_app.services import Services
from mergeward_app.store import retention
from mergeward_app.store.vacuum import release_free_pages

EVERY = 3600.0
DAY = 86400.0
REDELIVERY_DAYS = 8  # GitHub can send an id again for up to 7 days, and we must still know it
# Of the disk budget, for each of logs, cached results, snapshots, uploads and checks' results.
TABLE_SHARE = 0.05


async def work_retention(services: Services, job: Job) -> RetryAfter:
    db, settings = services.db, services.settings
    before = time.time() - settings.retention_days * DAY
    share = int(settings.disk_budget_gb * 2**30 * TABLE_SHARE)
    await retention.expire_deliveries(db, time.time() - REDELIVERY_DAYS * DAY)
    await retention.expire_runs(db, before)
    await retention.expire_test_history(db, before)
    await retention.expire_logs(db, share)
    await retention.expire_cached_results(db, before, share)
    await retention.expire_snapshots(db, share)
    await retention.expire_blocks(db)
    await retention.expire_uploads(db, before, share, time.time() - settings.upload_deadline)
    await release_free_pages(db)
    return RetryAfter(EVERY)
