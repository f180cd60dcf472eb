"""The parts into which a commit's suites are divided, each of which is a job."""

from collections.abc import Sequence
from dataclasses import dataclass

from mergeward_core.results.plan import SuiteKey
from mergeward_core.results.shards import Shard


@dataclass(frozen=True)
class Part:
    """Whole suites that share a checkout, or one shard of a suite."""

    label: str  # starts its lines in the log
    suites: tuple[SuiteKey, ...]
    shard: Shard | None = None
    traced: bool = False


@dataclass(frozen=True)
class Parts:
    """Given by a caller that can run parts side by side."""

    slots: int | None  # how many can run at once; None where any number of workers may join
    done: Sequence[tuple[Part, bytes]] = ()  # every part that was asked for, with its output
