"""The words for the limits that a change missed."""

import math
from collections.abc import Sequence
from decimal import Decimal

from mergeward_core.coverage.result import Drop, Shortfall
from mergeward_core.render.wording import count, threshold

_IN_A_TITLE = 2


def shortfalls_title(shortfalls: Sequence[Shortfall]) -> str:
    said = "; ".join(map(shortfall_text, shortfalls[:_IN_A_TITLE]))
    more = len(shortfalls) - _IN_A_TITLE
    return f"{said}; {count(more, 'more limit')} missed" if more > 0 else said


def shortfall_text(shortfall: Shortfall) -> str:
    whose = f"{shortfall.component}: " if shortfall.component else ""
    if shortfall.before:
        fell = points_of(Drop(shortfall.before, shortfall.reached))
        unit, allowed = "point" if fell == 1 else "points", f"{shortfall.limit.normalize():f} allowed"
        return f"{whose}{'total' if whose else 'Total'} coverage fell {fell:f} {unit}, {allowed}"
    what = "lines covered" if shortfall.kind == "lines" else "branches taken"
    return f"{whose}{shortfall.reached.percent} of changed {what}, {threshold(shortfall.limit)} needed"


def shortfall_sentence(shortfall: Shortfall) -> str:
    """With the counts behind it."""
    reached = f"{shortfall.reached.covered:,} of {shortfall.reached.total:,}"
    if before := shortfall.before:
        reached = f"from {before.covered:,} of {count(before.total, 'line')} to {reached}, deleted code aside"
    return f"{shortfall_text(shortfall)} ({reached})."


def points_of(drop: Drop) -> Decimal:
    """Rounded up, so that a fall past the limit never reads as the limit itself."""
    return (Decimal(math.ceil(drop.points * 100)) / 100).normalize()
