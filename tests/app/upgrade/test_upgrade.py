"""What each release stored opens, whole, in today's code. README.md describes the files."""

import asyncio
import contextlib
import gzip
import json
import subprocess
import tarfile
from pathlib import Path

import httpx
import pytest

from benchmarks.postgres import find_initdb
from mergeward_app.config.credentials import FILE as CREDENTIALS
from mergeward_app.config.settings import Settings
from mergeward_app.ops import backup
from mergeward_app.queue.protocol import Lane
from mergeward_app.server import make_app
from mergeward_app.services import open_services
from tests.app.upgrade.make_fixture import SHOP, count_rows
from tests.support import samples
from tests.support.visitors import execute, words

pytestmark = pytest.mark.server

RELEASES = sorted(Path(__file__).with_name("releases").iterdir())
FROM_ENVIRONMENT = ("app_id", "private_key_file", "webhook_secret", "client_id", "client_secret")


def settings_of(world, **changes):
    return Settings(**world.server.settings | changes)


def unpack(archive, world):
    with tarfile.open(archive) as files:
        files.extractall(world.data_dir, filter="data")


def data_folder(release, world, url):
    unpack(release / "sqlite-data.tar.gz", world)


def restored_backup(release, world, url):
    backup.restore(settings_of(world), release / "backup.tar.gz")


def dump(release, world, url):
    unpack(release / "postgresql-data.tar.gz", world)
    psql = [find_initdb().resolve().with_name("psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1", url]
    script = gzip.decompress((release / "postgresql.sql.gz").read_bytes())
    subprocess.run(psql, input=script, check=True, stdout=subprocess.DEVNULL)


def missing(old, new, path):
    """Where `new` differs from `old`. It may have more fields, and must have the same rows."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [it for key in old for it in missing(old[key], new.get(key, ...), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [it for n, row in enumerate(old) for it in missing(row, new[n], f"{path}[{n}]")]
    return [] if old == new else [f"{path}: {old!r} became {new!r}"]


@contextlib.asynccontextmanager
async def without_jobs(settings):
    """The server with no worker, which would remove the old deliveries."""
    async with open_services(settings) as services:
        transport = httpx.ASGITransport(make_app(services, settings.public_url))
        services.configuration.refresh()
        headers = {"Authorization": f"Bearer {settings.api_token.get_secret_value()}"}
        async with httpx.AsyncClient(
            transport=transport, base_url=settings.public_url, headers=headers
        ) as http:
            yield services, http


async def check_what_is_stored(settings, expected):
    answers = expected["answers"]
    async with without_jobs(settings) as (services, http):
        now = {path: (await http.get(path)).json() for path in answers}
        assert missing(answers, now, "") == []

        pages = ["/", "/waivers", "/checks", "/checks/licence", "/deliveries"]
        pages += [f"/repositories/acme/{name}" for name in expected["repositories"]]
        pages += [it.removeprefix("/api") for it in answers if "/runs/" in it or "/deliveries/" in it]
        shown = " ".join([words((await http.get(page)).raise_for_status()) for page in pages])
        for text in ("src/cart.py", "Unfinished", "looked at acme/shop", "needs hardware", "The suite ran"):
            assert text in shown

        async with services.db.read() as tx:
            backlog = (await services.queue.backlog(tx))[Lane.WORK]
        assert backlog.waiting + backlog.running == 2


def recreate_github(world, expected):
    """The same App and repositories, at this test's address and with this test's key."""
    github, path = world.fake_github, world.data_dir / CREDENTIALS
    stored = json.loads(path.read_text())
    path.write_text(json.dumps(stored | {"private_key": github.app.pem}))
    github.app.id, github.app.webhook_secret = stored["app_id"], stored["webhook_secret"]
    github.installation.id = expected["installation"]
    for name, repository_id in expected["repositories"].items():
        with github.webhooks.held():
            repo = world.repository(SHOP, name)
        repo.id = repository_id
        execute(world, f"UPDATE repositories SET clone_url = '{repo.html_url}.git' WHERE id = {repo.id}")


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
@pytest.mark.parametrize(
    ("load", "database"),
    [
        (data_folder, "sqlite"),
        (restored_backup, "sqlite"),
        (restored_backup, "postgresql"),
        (dump, "postgresql"),
    ],
)
def test_what_a_release_stored_is_shown_and_its_unfinished_jobs_run(request, world, release, load, database):
    url = request.getfixturevalue("postgres").new_database() if database == "postgresql" else None
    world.server.settings |= dict.fromkeys(FROM_ENVIRONMENT) | {"database_url": url, "retention_days": 36500}
    written_on = "postgresql" if load is dump else "sqlite"
    expected = json.loads(gzip.decompress((release / f"{written_on}-expected.json.gz").read_bytes()))
    load(release, world, url)
    recreate_github(world, expected)

    asyncio.run(check_what_is_stored(settings_of(world, public_url=expected["public_url"]), expected))
    assert count_rows(world) == expected["rows"]
    assert all(expected["rows"].values())

    world.start()
    world.until(lambda: not world.get("/api/checks/licence/status")["running"], "the sweep to end")
    sweep = world.get(f"/api/checks/licence/runs/{expected['unfinished_sweep']}")
    assert (sweep["total_repos"], sweep["passed_repos"]) == (2, 2)

    # The release measured this very tree, so its cache entry is either used or a miss.
    shop = world.fake_github.find_repository("acme/shop")
    shop.push(samples.DOCS_ONLY)
    assert world.finished(shop).conclusion == "success"


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_coverage_that_a_release_stored_opens_in_the_explorer(world, release):
    world.server.settings |= dict.fromkeys(FROM_ENVIRONMENT) | {"retention_days": 36500}
    data_folder(release, world, None)
    recreate_github(world, json.loads(gzip.decompress((release / "sqlite-expected.json.gz").read_bytes())))
    shop = world.fake_github.find_repository("acme/shop")
    with world.fake_github.webhooks.held():
        same_tree = shop.push(samples.DOCS_ONLY, "not-observed")  # as the release measured, in another commit
    [(run_id,)] = execute(
        world, f"SELECT min(id) FROM runs WHERE repository_id = {shop.id} AND kind = 'push'"
    )
    execute(world, f"UPDATE runs SET head_sha = '{same_tree}' WHERE id = {run_id}")

    file = world.start().get("/api/repositories/acme/shop/file", run=run_id, path=samples.SHELL_SOURCE)
    assert (file["covered"], file["file"]["branches"]["total"]) == ([1, 2], 0)
