"""`/healthz` and `/metrics`."""

import asyncio
import shutil
from types import SimpleNamespace

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from mergeward_app.server import make_app
from mergeward_app.services import make_queue
from mergeward_app.store.database import DatabaseError
from mergeward_app.worker import Worker
from mergeward_core.base.outcome import Outcome
from tests.support import samples
from tests.support.fleet import TOKEN, check_file, open_rig
from tests.support.pipeline import idle
from tests.support.postgres import outage
from tests.support.world import DEADLINE

BEARER = {"Authorization": f"Bearer {TOKEN}"}


def figures(reply):
    assert reply.status_code == 200
    samples = (sample for family in text_string_to_metric_families(reply.text) for sample in family.samples)
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


@pytest.fixture
async def server(tmp_path, fake_github, database_url):
    """The application without its worker, whose place a test can change."""
    async with open_rig(tmp_path, fake_github, database_url=database_url) as rig:
        rig.services.queue = make_queue(rig.db)
        app = make_app(rig.services, "http://127.0.0.1")
        app.state.worker = SimpleNamespace(alive=True)
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1") as http:
            yield SimpleNamespace(rig=rig, get=http.get, worker=app.state.worker)


@pytest.mark.anyio
async def test_health_fails_when_the_worker_has_stopped_or_the_disk_is_full(server, monkeypatch):
    assert (await server.get("/healthz")).json() == {"status": "ok", "faults": []}
    server.worker.alive = False
    usage = shutil.disk_usage("/")._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    reply = await server.get("/healthz")
    assert (reply.status_code, reply.json()["faults"]) == (
        503,
        ["the disk is full", "the worker has stopped"],
    )


@pytest.mark.anyio
async def test_the_worker_outlasts_a_database_that_refuses_its_first_write(server, monkeypatch):
    queue, attempts, working = server.rig.services.queue, [], asyncio.Event()
    work = queue.work

    async def failing_once(*arguments):
        attempts.append(arguments)
        if len(attempts) == 1:
            raise DatabaseError("disk I/O error")
        working.set()
        await work(*arguments)

    monkeypatch.setattr(queue, "work", failing_once)
    worker = Worker(server.rig.services)
    async with worker.running():
        await asyncio.wait_for(working.wait(), DEADLINE)
        assert worker.alive


@pytest.mark.anyio
async def test_check_status_names_repositories_only_to_the_token(server):
    rig = server.rig
    rig.define("lock", targets={"regex": "acme/secret-.*"})
    rig.define("off", enabled=False)
    outcomes = {"secret-a": Outcome.PASSED, "secret-b": Outcome.FAILED, "untargeted": Outcome.FAILED}
    for name, outcome in outcomes.items():
        repository = await rig.repository(f"acme/{name}")
        for slug in ("lock", "off"):
            await rig.record(slug, repository, outcome)

    public = await server.get("/metrics")
    assert "acme" not in public.text
    assert "lock" not in public.text
    counts = {("mergeward_check_branches", "", outcome): 1 for outcome in ("pass", "fail")}
    assert {key: n for key, n in figures(public).items() if "_check_" in key[0]} == counts
    named = figures(await server.get("/metrics", headers=BEARER))
    assert {key[1:]: n for key, n in named.items() if key[0] == "mergeward_check_passed"} == {
        ("main", "lock", "acme/secret-a"): 1,
        ("main", "lock", "acme/secret-b"): 0,
    }
    assert "acme" not in (await server.get("/metrics")).text
    assert (await server.get("/metrics", headers={"Authorization": "Bearer wrong"})).status_code == 401


def test_a_servers_work_and_a_database_outage_both_show(world, postgres):
    url = postgres.new_database()
    world.write(*check_file("fine"))
    world.start(database_url=url)
    world.comment(world.repository(samples.SHELL).open_pull(samples.SHELL_UNTESTED))
    idle(world)
    seen = figures(world.http.get("/metrics"))
    assert seen["mergeward_verdicts_total", "pull_request", "fail"] == 1
    assert seen["mergeward_time_to_verdict_seconds_count", "pull_request"] == 1
    assert seen["mergeward_gates_total", "script", "pass"] == 1
    assert seen["mergeward_github_calls_total", "issues/create-comment", "201"] == 1
    assert seen["mergeward_queue_age_seconds", "work"] == 0
    assert seen["mergeward_database_up",] == seen["mergeward_configuration_valid",] == 1
    assert '"level": "error"' not in world.server.log

    world.write("config.yaml", "acounts: [acme]")
    with outage(postgres, url):
        reply = world.http.get("/healthz")
        assert (reply.status_code, reply.json()["faults"]) == (503, ["the database does not answer"])
        assert figures(world.http.get("/metrics"))["mergeward_database_up",] == 0
    world.until(lambda: world.http.get("/healthz").is_success, "health to return")
    world.until(lambda: figures(world.http.get("/metrics"))["mergeward_configuration_valid",] == 0)
