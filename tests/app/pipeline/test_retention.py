"""Old rows go, and the tables that can grow large stay within their share of the disk."""

import re
import time

import pytest
from sqlalchemy import insert, select, update

from mergeward_app.config.settings import Settings
from mergeward_app.pipeline.intake import enqueue
from mergeward_app.pipeline.retention import DAY, TABLE_SHARE, work_retention
from mergeward_app.pipeline.runs import lifecycle
from mergeward_app.pipeline.runs.log import CHUNK, KEEP, START, Sharing, open_log
from mergeward_app.queue.protocol import Job
from mergeward_app.services import open_services
from mergeward_app.store import deliveries, github_writes, uploads
from mergeward_app.store.deliveries import deliveries as delivery_rows
from mergeward_app.store.logs import logs
from mergeward_app.store.runs import Head, runs

pytestmark = [pytest.mark.slow, pytest.mark.anyio]


@pytest.fixture
async def services(tmp_path, database_url):
    budget = 1000 / TABLE_SHARE / 2**30
    async with open_services(
        Settings(data_dir=tmp_path, database_url=database_url, disk_budget_gb=budget)
    ) as made:
        yield made


async def add_run(services, days_old=0, standing=True):
    head = Head(1, "push", None, "main", "main", "a" * 40, False, "")
    async with services.db.write() as tx:
        run_id = await lifecycle.start(tx, services.queue, head, "")
        age = {"created_at": time.time() - days_old * DAY, "standing": standing}
        await tx.execute(update(runs).where(runs.c.id == run_id).values(age))
        await tx.execute(insert(logs).values(run_id=run_id, gate="coverage", size=400, text="x" * 400))
    return run_id


async def left(services, column):
    async with services.db.read() as tx:
        return list(await tx.scalars(select(column).order_by(column.table.c.id)))


async def test_old_runs_go_with_their_logs_unless_they_still_stand(services):
    standing, _, recent = [await add_run(services, *case) for case in ((99, True), (99, False), (1, False))]
    await work_retention(services, Job("expire", ""))
    assert await left(services, runs.c.id) == await left(services, logs.c.run_id) == [standing, recent]


async def test_the_oldest_logs_go_when_they_are_over_the_budget(services):
    ids = [await add_run(services) for _ in range(4)]
    await work_retention(services, Job("expire", ""))
    assert await left(services, logs.c.run_id) == ids[2:]


async def test_the_default_budget_keeps_small_logs(services):
    services.settings = Settings(data_dir=services.settings.data_dir)
    ids = [await add_run(services) for _ in range(4)]
    await work_retention(services, Job("expire", ""))
    assert await left(services, logs.c.run_id) == ids


async def test_a_delivery_is_kept_while_it_is_pending_or_github_can_send_it_again(services):
    cases = {"a": (99, "done"), "b": (99, "pending"), "c": (7, "done")}
    async with services.db.write() as tx:
        await enqueue.add(tx, services.queue, [deliveries.Delivery.of(guid, "push", b"{}") for guid in cases])
        for guid, (days, status) in cases.items():
            values = {"received_at": time.time() - days * DAY, "status": status}
            await tx.execute(update(delivery_rows).filter_by(guid=guid).values(values))
    await work_retention(services, Job("expire", ""))
    assert await left(services, delivery_rows.c.guid) == ["b", "c"]


async def test_the_oldest_uploads_go_when_over_the_budget_unless_they_may_be_awaited(services):
    async def names_after(hours_old):
        async with services.db.write() as tx:
            for name, hours in hours_old.items():
                made = time.time() - hours * 3600
                await uploads.put(
                    tx, uploads.Upload(1, "a", "ref", name, "a", "", 1, 1, name, made), b"x" * 400
                )
        await work_retention(services, Job("expire", ""))
        async with services.db.read() as tx:
            return "".join(upload.name for upload in await uploads.of_commit(tx, 1, "a", ["ref"]))

    assert await names_after({"a": 5, "b": 4, "c": 3}) == "bc"
    assert await names_after({"d": 1, "e": 0.5, "f": 0}) == "def"


@pytest.mark.parametrize("lines_per_flush", [9_000, 70_000, 170_000, 400_000])
async def test_a_loud_job_keeps_the_start_and_end_of_its_log_and_marks_the_gap(services, lines_per_flush):
    run_id, lines = await add_run(services), [f"{number:09}\n" for number in range(400_000)]
    async with open_log(services.db, run_id, "loud") as log:
        for number, line in enumerate(lines, 1):
            log.write(line)
            if number % lines_per_flush == 0:
                await log.flush()
        log.write("the\0end\udcff")
    kept, whole = "".join((await left(services, logs.c.text))[1:]), "".join(lines) + "the\ufffdend?"
    start, dropped, end = re.split(r"\n\[([\d,]+) characters of output were dropped here\]\n", kept)
    assert KEEP - CHUNK <= len(start + end) <= KEEP
    assert (start == whole[:START], end == whole[START + int(dropped.replace(",", "")) :]) == (True, True)


async def test_a_log_at_the_limit_is_whole(services):
    async with open_log(services.db, await add_run(services), "loud") as log:
        log.write("y" * KEEP)
    assert len("".join((await left(services, logs.c.text))[1:])) == KEEP


async def test_jobs_that_share_a_log_write_whole_lines_and_share_its_size(services):
    run_id = await add_run(services)
    async with (
        open_log(services.db, run_id, "tests", Sharing("api", 2, 1)) as api,
        open_log(services.db, run_id, "tests", Sharing("web", 2, 1)) as web,
    ):
        for log, text in ((api, "one "), (web, "y\n" * KEEP + "no end"), (api, "line\n")):
            log.write(text)
            await log.flush()
    text = "".join(await left(services, logs.c.text))
    assert text.endswith("[web] y\n[api] one line\n[web] no end\n")
    assert len(text) < KEEP / 2 + 100


async def test_a_branchs_last_result_stays_while_its_next_run_is_under_way(services):
    ids = [await add_run(services, *case) for case in ((99, False), (98, False), (0, True))]
    async with services.db.write() as tx:
        await tx.execute(update(runs).where(runs.c.id < ids[2]).values(status="completed"))
        for run_id in ids:
            await github_writes.record(tx, github_writes.Write(run_id, 1, "a" * 40))
    await work_retention(services, Job("expire", ""))
    assert (
        await left(services, runs.c.id)
        == await left(services, github_writes.github_writes.c.run_id)
        == ids[1:]
    )
