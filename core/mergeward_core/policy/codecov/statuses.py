"""Codecov's status checks as the keys that gate coverage."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

StatusKind = Literal["patch", "project"]


@dataclass(frozen=True)
class Status:
    kind: StatusKind
    enabled: bool = True
    informational: bool = False
    target: Decimal | None = None  # None is Codecov's `auto`: the base's total
    slack: Decimal = Decimal(0)  # Codecov's `threshold`: the points by which the target may be missed

    @property
    def blocks(self) -> bool:
        return self.enabled and not self.informational

    @property
    def least(self) -> Decimal | None:
        return None if self.target is None else max(self.target - self.slack, Decimal(0))


def is_advisory(whole: Sequence[Status], of_components: Sequence[Status]) -> bool:
    """Whether they only inform. Where the file says nothing of it, the patch status blocks."""
    every = (*whole, *of_components)
    return (
        any(status.kind == "patch" for status in whole)
        and any(status.enabled for status in every)
        and not any(status.blocks for status in every)
    )


def gating_keys(statuses: Sequence[Status], *, advisory: bool, is_component: bool = False) -> dict[str, str]:
    """Of several statuses the strictest counts. An informational one counts only where nothing blocks."""
    counted = [status for status in statuses if (status.enabled if advisory else status.blocks)]
    patch, project = ([status for status in counted if status.kind == kind] for kind in ("patch", "project"))
    keys: dict[str, Decimal] = {}
    if targets := [status.least for status in patch if status.least is not None]:
        keys["threshold"] = max(targets)
    elif not patch and not is_component and any(status.kind == "patch" for status in statuses):
        keys["threshold"] = Decimal(0)
    if drops := [status.slack for status in project if status.target is None]:
        keys["max_drop"] = min(drops)
    elif totals := [status.least for status in project if status.least is not None]:
        keys |= {"max_drop": Decimal(0), "max_drop_below": max(totals)}
    return {key: f"{value.normalize():f}%" for key, value in keys.items()}
