"""A folder's entries as tiles whose areas are their lines, on a plot that is 100 wide and 100 high."""

import heapq
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from mergeward_core.explorer.entries import SORTS, Entry, summed

MOST_TILES = 60
ASPECT = 1.5  # the plot's width over its height, as explorer.css draws it
SHADES = (40, 60, 70, 80, 90)  # the percentages at which the colour changes


class Tile(NamedTuple):
    entry: Entry
    merged: int  # for the last tile, how many small entries it stands for; else 0
    x: float
    y: float
    width: float
    height: float

    @property
    def shade(self) -> int:
        return bisect_right(SHADES, self.entry.covered * 100 // self.entry.total)


def tiles_of(entries: Sequence[Entry]) -> list[Tile]:
    """The largest first, in strips along the shorter side, each with the number that keeps them squarest."""
    shown = heapq.nsmallest(MOST_TILES, entries, key=SORTS["lines"])
    merged = [0] * len(shown)
    if len(entries) > MOST_TILES:
        kept = {entry.path for entry in shown[:-1]}
        rest = [entry for entry in entries if entry.path not in kept]
        shown[-1], merged[-1] = summed("", rest), len(rest)
    lines = sum(entry.total for entry in shown)
    areas = [entry.total * ASPECT / lines for entry in shown]
    places: list[tuple[float, float, float, float]] = []
    x = y = 0.0
    while areas:
        is_column = ASPECT - x >= 1 - y
        side = 1 - y if is_column else ASPECT - x
        count = 1
        while count < len(areas) and _stretch(areas[: count + 1], side) <= _stretch(areas[:count], side):
            count += 1
        strip, areas = areas[:count], areas[count:]
        thickness, along = sum(strip) / side, 0.0
        for length in (area / thickness for area in strip):
            places.append(
                (x, y + along, thickness, length) if is_column else (x + along, y, length, thickness)
            )
            along += length
        x, y = (x + thickness, y) if is_column else (x, y + thickness)
    scales = (100 / ASPECT, 100, 100 / ASPECT, 100)
    return [
        Tile(entry, count, *(round(value * scale, 2) for value, scale in zip(place, scales, strict=True)))
        for entry, count, place in zip(shown, merged, places, strict=True)
    ]


def _stretch(strip: Sequence[float], side: float) -> float:
    """The longer side over the shorter, for the least square of a strip's tiles."""
    square = (sum(strip) / side) ** 2
    return max(max(strip) / square, square / min(strip))
