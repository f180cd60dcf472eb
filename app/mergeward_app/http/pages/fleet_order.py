"""Sorts and filters the fleet by the coverage of each default branch, and by its trend."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mergeward_app.http.pages.summaries import TREND
from mergeward_app.http.paging import Page, page_of
from mergeward_app.store import branch_states, repositories, totals
from mergeward_app.store.database import Tx
from mergeward_app.store.repositories import Filter, Installed
from mergeward_app.store.totals import Trend


class Choice(NamedTuple):
    label: str
    holds: Callable[[Trend | None], bool]


# The bands are those of the badge's colours. A repository that shows no figure has no `Trend`.
COVERAGE = {
    "low": Choice("Below 60%", lambda it: it is not None and it.tenths < 600),
    "medium": Choice("60% to 80%", lambda it: it is not None and 600 <= it.tenths < 800),
    "high": Choice("80% or more", lambda it: it is not None and it.tenths >= 800),
    "none": Choice("No figure", lambda it: it is None),
}
TRENDS = {
    "falling": Choice("Falling", lambda it: it is not None and it.change < 0),
    "rising": Choice("Rising", lambda it: it is not None and it.change > 0),
}
SORTS: Mapping[str, Callable[[Trend], int]] = {
    "coverage": lambda it: it.tenths,
    "-coverage": lambda it: -it.tenths,
    "trend": lambda it: it.change,
    "-trend": lambda it: -it.change,
}
_LAST = 1001  # after any figure


@dataclass(frozen=True)
class FleetQuery:
    """A value that is not one of the choices is ignored."""

    text: str
    sort: str
    coverage: str
    trend: str
    after: str


async def listed(tx: Tx, query: FleetQuery, only: Filter, size: int) -> Page[Sequence[Installed]]:
    choices = list(filter(None, (COVERAGE.get(query.coverage), TRENDS.get(query.trend))))
    value_of = SORTS.get(query.sort)
    if not (choices or value_of):
        found = await repositories.search(tx, only, text=query.text, after=query.after, limit=size + 1)
        return page_of(found, size, lambda each: each.full_name)

    only &= repositories.name_has(query.text)
    trends = await totals.trends(tx, only, TREND)
    for repository_id in await branch_states.without_figure(tx, only):
        trends.pop(repository_id, None)
    keys = []
    for repository_id, name in await repositories.active_names(tx, only):
        trend = trends.get(repository_id)
        if all(choice.holds(trend) for choice in choices):
            value = 0 if not value_of else value_of(trend) if trend else _LAST
            # As text, so that it can stand in the next page's address.
            keys.append((f"{value + _LAST:04d} {name.lower()}", repository_id))
    shown = page_of(sorted(key for key in keys if key[0] > query.after), size, lambda key: key[0])
    ids = [repository_id for _, repository_id in shown.content]
    found = await repositories.find(tx, repositories.among(ids))
    return Page(sorted(found, key=lambda each: ids.index(each.id)), shown.after)
