"""The fleet, sorted and filtered by coverage and its trend."""

import html
import re

import httpx
import pytest

from mergeward_app.config.settings import Settings
from mergeward_app.http.pages import fleet
from mergeward_app.server import make_app
from mergeward_app.services import open_services
from mergeward_app.store import repositories, runs, totals
from mergeward_app.store.repositories import Installed
from mergeward_core.coverage.result import Ratio

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

# Each push's percentage. None is a run that gave no total.
PUSHES = {
    "abandoned": [5, None],
    "falling": [90, 70],
    "fresh": [],
    "Poor": [12],
    "recovered": [99, *[60] * 11, 80],  # the first push is older than the trend
    "rising": [96, 98],
}


@pytest.fixture
async def names(database_url, tmp_path, monkeypatch):
    """Gives the repositories under a query, from every page."""
    monkeypatch.setattr(fleet, "PAGE", 2)
    settings = Settings(data_dir=tmp_path, database_url=database_url, api_token="a-token-for-this-test")
    async with open_services(settings) as services:
        async with services.db.write() as tx:
            for id, (name, pushes) in enumerate(PUSHES.items(), 1):
                await repositories.save(tx, Installed(id, 1, f"acme/{name}", "main", True, "", "", True), 0)
                for number, percent in enumerate(pushes):
                    head = runs.Head(id, "push", None, "main", "main", f"{number:040x}", False, "")
                    run = await runs.get(tx, await runs.add(tx, head, "", previous_id=None, rerun=""))
                    await runs.change(tx, run.id, status="completed", outcome="pass")
                    if percent:
                        await totals.record(tx, run, Ratio(percent * 100_000, 10_000_000))

        async def listed(query):
            found, link = [], [f"/?{query}"]
            while link:
                page = (await http.get(html.unescape(link[0]))).raise_for_status().text
                found += re.findall(r'href="/repositories/acme/(\w+)"', page)
                link = re.findall(r'rel="next" href="([^"]+)"', page)
            return " ".join(found)

        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(make_app(services, "http://test")),
            base_url="http://test",
            headers={"Authorization": "Bearer a-token-for-this-test"},
        ) as http:
            yield listed


async def test_the_fleet_sorts_and_filters_across_its_pages(names):
    expected = {
        "": "abandoned falling fresh Poor recovered rising",
        "sort=coverage": "Poor falling recovered rising abandoned fresh",
        "sort=-coverage": "rising recovered falling Poor abandoned fresh",
        "sort=trend": "falling Poor rising recovered abandoned fresh",
        "sort=-trend": "recovered rising Poor falling abandoned fresh",
        "coverage=low": "Poor",
        "coverage=medium": "falling",
        "coverage=high&sort=-coverage": "rising recovered",
        "coverage=none": "abandoned fresh",
        "trend=falling": "falling",
        "trend=rising&q=RIS": "rising",
        "trend=rising&coverage=low": "",
        "sort=sideways&coverage=%00&q=ing": "falling rising",
    }
    assert {query: await names(query) for query in expected} == expected
