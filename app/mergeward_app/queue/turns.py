"""Work that a request waits for, and that must be done on this machine, so that it can be no job."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from mergeward_checks.process import Cancel

T = TypeVar("T")


class Turns:
    """One piece of work at a time for each owner, and `slots` in all."""

    def __init__(self, slots: int) -> None:
        self._slots, self._cancel = asyncio.Semaphore(slots), Cancel()
        self._owners: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._started: set[asyncio.Task[Any]] = set()

    async def run(self, owner: int, work: Callable[[Cancel], Awaitable[T]], seconds: float) -> T:
        """Raises TimeoutError after so long. Work that has had its owner's turn goes on to its end."""

        async def in_turn() -> T:
            try:
                async with self._slots:
                    return await work(self._cancel)
            finally:
                self._owners[owner].release()

        async with asyncio.timeout(seconds):
            await self._owners[owner].acquire()
            self._started.add(task := asyncio.create_task(in_turn()))
            task.add_done_callback(self._started.discard)
            return await asyncio.shield(task)

    async def close(self) -> None:
        self._cancel.set()
        await asyncio.gather(*self._started, return_exceptions=True)
