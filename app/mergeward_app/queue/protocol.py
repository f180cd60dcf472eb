"""The queue's interface.

A job is a kind and a key, and carries nothing else: its handler reads the store and does what is
still to be done. So running a job twice is harmless, and that is what every recovery relies on.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from mergeward_app.store.database import Tx
from mergeward_app.store.jobs import BACKGROUND
from mergeward_checks.process import Cancel

MAX_CRASHES = 4
# Back off after each crash, so that jobs which ran beside the crashing one are not blamed.
SECONDS_PER_CRASH = 2


class Lane(StrEnum):
    """Each has slots of its own, so that long tests never hold up a Check Run."""

    API = "talk"  # the database and GitHub's API. The value is stored, and is a label in /metrics
    FETCH = "fetch"  # git, on a mirror
    WORK = "work"  # a repository's code: the job limit


@dataclass(frozen=True)
class JobKind:
    name: str
    lane: Lane
    at_start: bool = False  # added with the key "" whenever a process starts


@dataclass(frozen=True)
class Job:
    kind: str
    key: str
    failures: int = 0  # tries in a row that asked to be retried
    crashes: int = 0  # tries in a row whose worker died
    cancel: Cancel = field(default_factory=Cancel)  # set by `Queue.cancel`, and at shutdown

    @property
    def is_crash_looping(self) -> bool:
        """It keeps killing its worker, so its handler should record an error instead of trying."""
        return self.crashes >= MAX_CRASHES


@dataclass(frozen=True)
class RetryAfter:
    """Run the job again after a while. It holds no slot meanwhile."""

    seconds: float
    failed: bool = False


@dataclass(frozen=True)
class Backlog:
    waiting: int = 0  # due and not started
    running: int = 0
    oldest: float = 0  # seconds that the longest has waited


def background(owner: str = "") -> str:
    """The owner to give a job of low priority.

    Such a job starts only when no other job of its lane can, and together they leave a slot free where the
    lane has several. Add them a few at a time: on PostgreSQL each waiting job slows the queue's listing.
    """
    return BACKGROUND + owner


Execute = Callable[[Job], Awaitable[RetryAfter | None]]


class Queue(Protocol):
    async def add(self, tx: Tx, kind: JobKind, key: str = "", *, owner: str = "", delay: float = 0) -> None:
        """The job will start at least once after `tx` commits, and never beside itself.

        Added again while it waits, it runs once, at the earlier time and the higher priority. Slots
        are shared fairly between owners.
        """

    async def cancel(self, tx: Tx, kind: JobKind, key: str) -> None:
        """Once `tx` commits, the job no longer waits, and if it runs its `cancel` is set."""

    async def backlog(self, tx: Tx) -> Mapping[Lane, Backlog]: ...

    async def longest_wait(self, tx: Tx, kind: JobKind) -> float:
        """The seconds for which a job of this kind has been due and not started; 0 where there is none."""

    async def work(self, execute: Execute, slots: Mapping[Lane, int]) -> None:
        """Runs jobs until `stop`, and takes over those of workers that died."""

    def stop(self) -> None:
        """Cancels this process's jobs. `work` returns once they are handed back."""
