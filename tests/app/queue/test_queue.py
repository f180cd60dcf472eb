"""The queue's promises, on both databases."""

import asyncio
import contextlib
from collections import Counter

import pytest

from mergeward_app.queue import embedded
from mergeward_app.queue.protocol import Backlog, Lane, RetryAfter, background
from mergeward_app.queue.shared import queue as shared
from tests.support.queue import API, WORK, open_bench, until

pytestmark = [pytest.mark.slow, pytest.mark.anyio]


@pytest.fixture
async def bench(database_url):
    async with open_bench(database_url) as bench:
        yield bench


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
        await bench.cancel("waiting", "running")
        await bench.drained()
    assert [(job.key, job.cancel.is_set()) for job in bench.started] == [("running", True)]


async def test_a_job_that_waits_holds_no_slot_and_its_failures_are_counted(bench):
    await bench.add("limited")
    await bench.add("flaky")
    bench.answers = {"limited": RetryAfter(3600), "flaky": RetryAfter(0, failed=True)}
    async with bench.working():
        await until(lambda: len(bench.started) == 3)
    assert [(job.key, job.failures) for job in bench.started] == [("limited", 0), ("flaky", 0), ("flaky", 1)]


async def test_full_slots_do_not_hold_up_another_lane(bench):
    await bench.add("a", "b")
    async with bench.working():
        await until(lambda: bench.running)
        await bench.add("c", kind=API)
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
    successor = bench.another()
    async with successor.working():
        await until(lambda: successor.running)
    assert [(job.key, job.crashes) for job in successor.started] == [("a", 0)]


async def test_a_job_that_ignores_the_stop_is_handed_back_too(bench, monkeypatch):
    for module in (embedded, shared):
        monkeypatch.setattr(module, "SHUTDOWN_SECONDS", 0.1)
    bench.stops_on_cancel = False
    await bench.add("a")
    async with bench.working():
        await until(lambda: bench.running)
    backlog = (await bench.backlog())[Lane.WORK]
    assert (backlog.waiting, backlog.running) == (1, 0)


async def test_a_dead_workers_job_is_taken_over_and_each_crash_is_counted(bench):
    await bench.add("a")
    assert [await bench.die_in_a_job(), await bench.die_in_a_job()] == [0, 1]
    third = bench.another(lease_seconds=1)
    async with third.working():
        await until(lambda: third.started)
    assert third.started[0].crashes == 2


async def test_a_job_that_ends_forgets_its_failures(bench):
    await bench.add("a")
    bench.answers["a"] = RetryAfter(0, failed=True)
    async with bench.working():
        await until(lambda: len(bench.started) == 2)
        await bench.add("a")
        bench.answers["a"] = None
        await until(lambda: len(bench.started) == 3)
    assert [job.failures for job in bench.started] == [0, 1, 0]


async def test_adding_a_job_that_backs_off_brings_it_forward_with_its_failures(bench):
    await bench.add("a")
    bench.answers["a"] = RetryAfter(3600, failed=True)
    async with bench.working():
        await until(lambda: bench.started)
        await bench.drained()
        await bench.add("a")
        await until(lambda: len(bench.started) == 2)
    assert bench.started[1].failures == 1


async def test_a_job_cancelled_and_added_again_runs_again(bench):
    await bench.add("a")
    async with bench.working():
        await until(lambda: bench.running)
        async with bench.database.write() as tx:
            await bench.queue.cancel(tx, WORK, "a")
            await bench.queue.add(tx, WORK, "a")
        await until(lambda: len(bench.started) == 2)
        assert [job.cancel.is_set() for job in bench.started] == [True, False]


async def test_a_cancelled_job_cannot_ask_to_run_again(bench):
    bench.stops_on_cancel = False
    await bench.add("a")
    async with bench.working():
        await until(lambda: bench.running)
        await bench.cancel("a")
        bench.answers["a"] = RetryAfter(0)
        await bench.drained()
    assert bench.keys == ["a"]


async def test_the_backlog_counts_what_is_due_and_what_runs(bench):
    await bench.add("a")
    await bench.add("later", delay=3600)
    async with bench.working():
        await until(lambda: bench.running)
        await bench.add("b", "c", "a")
        await asyncio.sleep(0.05)
        backlog = await bench.backlog()
    assert (backlog[Lane.WORK].waiting, backlog[Lane.WORK].running) == (2, 1)
    assert 0.05 <= backlog[Lane.WORK].oldest < 600
    assert backlog[Lane.API] == Backlog()


async def test_the_longest_wait_is_of_one_kind_and_of_what_is_due(bench):
    async def longest_wait(kind):
        async with bench.database.read() as tx:
            return await bench.queue.longest_wait(tx, kind)

    await bench.add("a")
    await bench.add("later", delay=3600)
    async with bench.working():
        await until(lambda: bench.running)
        assert await longest_wait(WORK) == 0
        await bench.add("b")
        await asyncio.sleep(0.05)
        assert 0.05 <= await longest_wait(WORK) < 600
        assert await longest_wait(API) == 0


async def test_keys_and_owners_are_only_text(bench):
    key = "1/it's 100% :odd \\ ü"
    await bench.add(key, owner="a/b%")
    async with bench.working():
        await until(lambda: bench.running)
    assert bench.keys == [key]


async def test_background_jobs_go_last_however_long_they_have_waited(bench):
    await bench.add("low", owner=background("1"))
    await bench.add("first", "second", owner="2")
    bench.answers = dict.fromkeys(["low", "first", "second"])
    async with bench.working():
        await bench.drained()
    assert bench.keys == ["first", "second", "low"]


async def test_background_jobs_of_all_owners_together_leave_a_slot_free(bench):
    for owner in "123":
        await bench.add(f"low {owner}", owner=background(owner))
    async with bench.working(slots=2):
        await until(lambda: bench.running)
        await bench.add("live", owner="4")
        await until(lambda: "live" in bench.running)
        assert bench.keys == ["low 1", "live"]


async def test_a_job_added_at_both_priorities_has_the_higher(bench):
    await bench.add("low", "raised", owner=background())
    await bench.add("raised", "kept", owner="1")
    await bench.add("kept", owner=background())
    bench.answers = dict.fromkeys(["low", "raised", "kept"])
    async with bench.working():
        await bench.drained()
    assert bench.keys == ["raised", "kept", "low"]
