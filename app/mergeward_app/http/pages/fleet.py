"""Every repository by every check, with the queue and the waivers."""

import time

from starlette.responses import Response

from mergeward_app.http.pages import fleet_order, summaries
from mergeward_app.http.pages.fleet_order import FleetQuery
from mergeward_app.http.pages.request import PageRequest
from mergeward_app.http.paging import page_of
from mergeward_app.store import advisory, backfill, repositories, toggles, waivers

PAGE, RECENT_WAIVERS = 50, 5
ADVISORY_DAYS = 30


async def show(request: PageRequest) -> Response:
    services, viewer = request.services, request.viewer
    query = FleetQuery(*(request.query(name).strip() for name in ("q", "sort", "coverage", "trend", "after")))
    async with services.db.read() as tx:
        failing = await summaries.failing(tx, services.configuration, viewer.sees)
        only = repositories.among(failing) if request.query("only") == "failing" else repositories.ALL
        shown = await fleet_order.listed(tx, query, viewer.sees & only, PAGE)
        rows = await summaries.summarise(tx, services.configuration, shown.content)
        checks = await toggles.enabled(tx, services.configuration.checks)
        total = await repositories.count_active(tx, viewer.sees)
        would_fail = await advisory.would_fail(tx, viewer.sees, time.time() - ADVISORY_DAYS * 86400)
        progress = await backfill.progress(tx, services.settings.backfill, viewer.sees)
        backlog = (await services.queue.backlog(tx)).values()
        recent = await waivers.newest(tx, viewer.sees, limit=RECENT_WAIVERS + 1)
    return await request.page(
        "fleet.html",
        rows=rows,
        after=shown.after,
        checks=[check for check in checks if any(check.slug in row.results for row in rows)],
        choices={"coverage": fleet_order.COVERAGE, "trend": fleet_order.TRENDS},
        total=total,
        progress=progress,
        would_fail=would_fail,
        advisory_days=ADVISORY_DAYS,
        failing=len(failing),
        backlog=list(backlog),
        waivers=page_of(recent, RECENT_WAIVERS),
    )


async def list_waivers(request: PageRequest) -> Response:
    repo, gate, by, text = (request.query(name).strip() for name in ("repo", "gate", "by", "q"))
    only = waivers.chosen(repo=repo, gate=gate, waived_by=by.removeprefix("@"), text=text)
    async with request.services.db.read() as tx:
        rows = await waivers.newest(tx, request.viewer.sees, *only, below=request.below(), limit=PAGE + 1)
    return await request.page("waivers.html", waivers=page_of(rows, PAGE), filtered=bool(only))
