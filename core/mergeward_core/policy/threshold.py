"""A percentage, read exactly. Apart from the schema, so that a flag can use it without pydantic."""

import re
from decimal import Decimal

from mergeward_core.base.errors import ConfigError

PERCENTAGE = re.compile(r"\+?([0-9]++\.?[0-9]*+|\.[0-9]+)\s*(%?)")


class BadThreshold(ConfigError, ValueError):
    """Also a ValueError, which is what argparse and pydantic expect of a converter."""


def parse_points(text: str) -> Decimal:
    """A difference of two percentages. Below 1 it is not ambiguous, since nobody means 50 points by 0.5."""
    match = PERCENTAGE.fullmatch(text.strip()) if len(text) < 40 else None
    if not match or Decimal(match[1]) > 100:
        raise BadThreshold(f"{text[:40]!r} is not a number of points from 0 to 100, such as 0, 0.5 or 2")
    return Decimal(match[1])


def parse_threshold(text: str) -> Decimal:
    match = PERCENTAGE.fullmatch(text.strip()) if len(text) < 40 else None
    if not match or Decimal(match[1]) > 100:
        raise BadThreshold(f"{text[:40]!r} is not a percentage from 0 to 100, such as 80, 72.5 or 80%")
    value = Decimal(match[1])
    # Other tools take a fraction. Read as a percentage, 0.8 would let nearly everything pass.
    if 0 < value < 1 and not match[2]:
        raise BadThreshold(
            f"{text!r} could be a fraction or a percentage: write {(value * 100).normalize():f}% or {value}%"
        )
    return value
