"""How a gate ended, and the notes that it leaves on lines."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Protocol


class Outcome(StrEnum):
    """In order, from the one that says least to the worst."""

    NOTHING = "nothing"  # there was nothing to run: grey, never green
    WARNING = "warning"  # a check of severity `warning` failed
    PASSED = "pass"
    UNPROVEN = "unproven"  # nothing is known to be the change's fault, but something was not shown: grey
    WOULD_FAIL = "would_fail"  # it would be red, but the mode is advisory: grey
    FAILED = "fail"
    ERROR = "error"  # could not evaluate

    @property
    def blocks(self) -> bool:
        return self in (Outcome.FAILED, Outcome.ERROR)

    @property
    def blocks_if_enforced(self) -> bool:
        return self.blocks or self is Outcome.WOULD_FAIL

    @property
    def exit_code(self) -> int:
        return {Outcome.FAILED: 1, Outcome.ERROR: 2}.get(self, 0)


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """The overall outcome. It is green only if something passed, and nothing blocks or is unproven."""
    return max(outcomes, key=list(Outcome).index, default=Outcome.NOTHING)


@dataclass(frozen=True)
class Annotation:
    path: str
    start_line: int
    end_line: int
    level: Literal["notice", "warning", "failure"]
    message: str
    title: str = ""


class PlaceMap(Protocol):
    """Gives the paths and lines of one commit as another commit has them."""

    def path(self, path: str) -> str: ...

    def line(self, path: str, line: int) -> int: ...
