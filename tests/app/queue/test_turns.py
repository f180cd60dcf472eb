import asyncio

import pytest

from mergeward_app.queue.turns import Turns

pytestmark = pytest.mark.anyio


async def test_slow_work_outlives_its_request_and_holds_up_only_its_owner():
    turns, release, done = Turns(slots=2), asyncio.Event(), []

    async def slow(cancel):
        await release.wait()
        done.append("slow")

    async def quick(cancel):
        done.append("quick")

    for work in (slow, quick):
        with pytest.raises(TimeoutError):
            await turns.run(1, work, 0.01)
    await turns.run(2, quick, 60)
    release.set()
    await turns.run(1, quick, 60)
    assert done == ["quick", "slow", "quick"]


async def test_closing_cancels_what_is_under_way():
    turns, ended = Turns(slots=1), []

    async def until_cancelled(cancel):
        while not cancel.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        ended.append(True)

    with pytest.raises(TimeoutError):
        await turns.run(1, until_cancelled, 0.01)
    await turns.close()
    assert ended
