"""Pages and API lists at 2,000 repositories and a million results, beside a tenth of that.

Exits 1 if any takes over twice the time. The two servers are asked in turn, in this process, with no socket.
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from pathlib import Path

import httpx
from pydantic import SecretStr

from benchmarks.history import CHECKS, fill, name_of, write_checks
from benchmarks.postgres import running_postgres
from mergeward_app.config.settings import Settings
from mergeward_app.http.auth import sessions
from mergeward_app.server import make_app
from mergeward_app.services import open_services

SMALL, LARGE, TARGET = 200, 2000, 2.0
TOKEN = "benchmark-token"
REPO, CHECK = name_of(7), CHECKS[0]
PAGES = (
    "/",
    "/?only=failing",
    f"/?after={name_of(140)}",
    "/?q=service-001",
    "/?sort=coverage",
    "/?trend=falling&sort=trend",
    f"/repositories/{REPO}",
    f"/badges/{REPO}.svg",
    "/readiness",
    "/readiness?only=not-ready",
    f"/readiness/{REPO}",
    "/runs/1",
    "/checks",
    f"/checks/{CHECK}",
    f"/checks/{CHECK}?only=failing",
    f"/checks/{CHECK}?repo={REPO}",
    f"/checks/{CHECK}/runs/1",
    "/waivers",
    "/deliveries",
    "/deliveries?status=failed",
)
LISTS = (
    "/api/repositories",
    f"/api/repositories/{REPO}/coverage",
    "/api/readiness",
    "/api/backfill",
    "/api/runs",
    f"/api/runs?repo={REPO}",
    "/api/checks",
    f"/api/checks/{CHECK}/results",
    f"/api/checks/{CHECK}/results?repo={REPO}",
    f"/api/checks/{CHECK}/runs",
    f"/api/checks/{CHECK}/runs/1",
    "/api/waivers",
    "/api/deliveries",
    "/api/deliveries?status=failed",
    f"/api/deliveries?repo={REPO}",
)


@asynccontextmanager
async def server(
    size: int, database_url: str | None
) -> AsyncIterator[tuple[httpx.AsyncClient, dict[str, str]]]:
    """Gives a client, and the headers of an operator who is signed in and can read every repository."""
    with tempfile.TemporaryDirectory(prefix="mergeward-bench-") as folder:
        write_checks(Path(folder))
        url = SecretStr(database_url or f"sqlite:///{folder}/mergeward.db")
        settings = Settings(
            data_dir=Path(folder), database_url=url, api_token=SecretStr(TOKEN), public_url=None
        )
        async with open_services(settings) as services:
            await fill(services.db, size)
            cookie = await sessions.begin(
                services.db, "", "maintainer", set(range(1, size + 1)), is_first_operator=True
            )
            transport = httpx.ASGITransport(make_app(services, "http://bench"))
            async with httpx.AsyncClient(transport=transport, base_url="http://bench") as client:
                yield client, {"Cookie": f"mergeward_session={cookie}"}


async def measure(urls: list[str | None], rounds: int) -> bool:
    async with AsyncExitStack() as stack:
        large = await stack.enter_async_context(server(LARGE, urls[1]))
        small = await stack.enter_async_context(server(SMALL, urls[0]))
        print(f"{'median of ' + str(rounds):58} {SMALL:>9,} {LARGE:>9,}  ratio")
        ratios = []
        for path in (*PAGES, *LISTS):
            times: tuple[list[float], list[float]] = ([], [])
            for _ in range(rounds + 1):
                for taken, (client, signed_in) in zip(times, (small, large), strict=True):
                    headers = signed_in if path in PAGES else {"Authorization": f"Bearer {TOKEN}"}
                    began = time.perf_counter()
                    (await client.get(path, headers=headers)).raise_for_status()
                    taken.append(1000 * (time.perf_counter() - began))
            before, after = (statistics.median(taken[1:]) for taken in times)  # the first compiles templates
            ratios.append(after / before)
            print(f"{path:58} {before:6.1f} ms {after:6.1f} ms  {after / before:5.2f}")
    print(f"The worst ratio is {max(ratios):.2f}; the target is at most {TARGET:g}.")
    return max(ratios) <= TARGET


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--postgresql", action="store_true", help="instead of SQLite")
    args = parser.parse_args()
    with running_postgres() if args.postgresql else nullcontext() as postgres:
        urls = [postgres.new_database() if postgres else None for _ in (SMALL, LARGE)]
        return 0 if asyncio.run(measure(urls, args.rounds)) else 1


if __name__ == "__main__":
    sys.exit(main())
