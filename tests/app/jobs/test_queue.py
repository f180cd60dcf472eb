"""The queue's promises."""

import asyncio
import contextlib
from collections import Counter

import pytest

from mergeward_app.jobs.queue import Again, JobKind, Lane
from mergeward_app.services import make_queue
from mergeward_app.store.database import Database
from mergeward_app.store.migrate import migrate

pytestmark = pytest.mark.anyio
WORK, TALK = JobKind("work", Lane.WORK), JobKind("talk", Lane.TALK)


class Bench:
    """Jobs that run until they are let go or cancelled."""

    def __init__(self, database):
        self.database, self.queue = database, make_queue(database)
        self.started, self.running, self.answers = [], set(), {}

    async def execute(self, job):
        assert job.key not in self.running
        self.started.append(job)
        self.running.add(job.key)
        await until(lambda: job.key in self.answers or job.cancel.is_set())
        self.running.remove(job.key)
        return self.answers.pop(job.key, None)

    async def add(self, *keys, kind=WORK, **options):
        async with self.database.write() as tx:
            for key in keys:
                await self.queue.add(tx, kind, key, **options)

    async def drained(self):
        while True:
            async with self.database.read() as tx:
                if not any(lane.waiting or lane.running for lane in (await self.queue.backlog(tx)).values()):
                    return
            await asyncio.sleep(0.01)

    @contextlib.asynccontextmanager
    async def working(self, slots=1):
        task = asyncio.create_task(self.queue.work(self.execute, {Lane.WORK: slots, Lane.TALK: 1}))
        try:
            yield
        finally:
            self.queue.stop()
            await task

    @property
    def keys(self):
        return [job.key for job in self.started]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


@pytest.fixture
async def bench(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/queue.db")
    await migrate(database)
    yield Bench(database)
    await database.close()


async def test_a_job_added_twice_while_it_waits_runs_once_at_the_earlier_time(bench):
    await bench.add("a", delay=3600)
    await bench.add("a", "a")
    await bench.add("a", delay=3600)
    bench.answers["a"] = None
    async with bench.working():
        await bench.drained()
    assert bench.keys == ["a"]


async def test_a_job_added_while_it_runs_runs_again_afterwards(bench):
    await bench.add("a")
    async with bench.working(slots=2):
        await until(lambda: bench.running)
        await bench.add("a", "b")
        await until(lambda: "b" in bench.running)
        assert bench.keys == ["a", "b"]
        bench.answers["a"] = None
        await until(lambda: bench.keys == ["a", "b", "a"])


async def test_a_transaction_that_fails_adds_nothing(bench):
    with contextlib.suppress(ZeroDivisionError):
        async with bench.database.write() as tx:
            await bench.queue.add(tx, WORK, "lost")
            raise ZeroDivisionError
    await bench.add("kept")
    async with bench.working(slots=2):
        await until(lambda: bench.running)
    assert bench.keys == ["kept"]


async def test_cancelling_stops_a_running_job_and_drops_a_waiting_one(bench):
    await bench.add("running")
    async with bench.working():
        await until(lambda: bench.running)
        await bench.add("waiting")
        async with bench.database.write() as tx:
            await bench.queue.cancel(tx, WORK, "waiting")
            await bench.queue.cancel(tx, WORK, "running")
        await bench.drained()
    assert [(job.key, job.cancel.is_set()) for job in bench.started] == [("running", True)]


async def test_a_job_that_waits_holds_no_slot_and_its_failures_are_counted(bench):
    await bench.add("limited")
    await bench.add("flaky")
    bench.answers = {"limited": Again(3600), "flaky": Again(0, failed=True)}
    async with bench.working():
        await until(lambda: len(bench.started) == 3)
    assert [(job.key, job.failures) for job in bench.started] == [("limited", 0), ("flaky", 0), ("flaky", 1)]


async def test_full_slots_do_not_hold_up_another_lane(bench):
    await bench.add("a", "b")
    async with bench.working():
        await until(lambda: bench.running)
        await bench.add("c", kind=TALK)
        await until(lambda: len(bench.running) == 2)
    assert bench.keys[1:] == ["c"]


async def test_a_busy_owner_leaves_a_slot_for_the_others(bench):
    await bench.add(*(f"busy {n}" for n in range(10)), owner="busy")
    async with bench.working(slots=3):
        await until(lambda: len(bench.running) >= 2)
        await bench.add("quiet", owner="quiet")
        await until(lambda: "quiet" in bench.running)
        assert Counter(key.split()[0] for key in bench.keys) == {"busy": 2, "quiet": 1}


async def test_owners_take_turns(bench):
    await bench.add("busy 1", "busy 2", "busy 3", owner="busy")
    await bench.add("quiet", owner="quiet")
    bench.answers = dict.fromkeys(["busy 1", "busy 2", "busy 3", "quiet"])
    async with bench.working():
        await bench.drained()
    assert "quiet" in bench.keys[:2]


async def test_stopping_hands_a_job_back_and_counts_no_crash(bench):
    await bench.add("a")
    async with bench.working():
        await until(lambda: bench.running)
    successor = Bench(bench.database)
    async with successor.working():
        await until(lambda: successor.running)
    assert [(job.key, job.crashes) for job in successor.started] == [("a", 0)]
