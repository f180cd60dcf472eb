"""Commits share what did not change, and retention takes only what nothing needs."""

import random

import pytest
from sqlalchemy import func, select

from mergeward_app.store import retention, runs, snapshots
from mergeward_app.store.blocks import blocks
from mergeward_app.store.migrate import migrate
from mergeward_app.store.opening import opened
from mergeward_app.store.result_cache import CacheEntry, ResultCache
from mergeward_checks.gates.explorer import read_marks
from mergeward_core.explorer.snapshot import snapshot
from mergeward_core.policy.model import CoveragePolicy
from tests.support.changes import coverage_of
from tests.support.trees import MemoryTree

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

CHANCE = random.Random(0)
REPORT = {
    "/".join([*CHANCE.choices(["a", "a-b", "a0", "é"], k=CHANCE.randrange(4)), f"f{number}.py"]): "-"
    + "".join(CHANCE.choices("+- ", k=60))
    for number in range(3000)
}
EDITED = REPORT | {"a/new.py": "+-"}
FOREVER, ROOMY = 2e9, 10**9


def folders_of(report):
    changes = {path: len(path) % 5 for path in report}
    return snapshot(MemoryTree(dict.fromkeys(report, "")), coverage_of(report), CoveragePolicy(), changes)


@pytest.fixture
async def db(database_url):
    async with opened(database_url, create=True) as database:
        await migrate(database)
        yield database


async def store(db, report, sha, repository_id=1):
    async with db.write(repository_id) as tx:
        head = runs.Head(repository_id, "push", None, "main", "main", sha * 40, False, "")
        run = await runs.get(tx, await runs.add(tx, head, "", previous_id=None, rerun=""))
        await snapshots.request(tx, run, run.id, run.head_sha)
        await snapshots.fill(
            tx,
            await snapshots.get(tx, run.id),
            snapshots.pack(folders_of(report), coverage_of(report).pieces()),
        )
        await ResultCache(repository_id, sha).put(tx, "", CacheEntry(run.id, coverage_of(report).dumps()))
    return run.id


async def stored_bytes(db):
    async with db.read() as tx:
        return await tx.scalar(select(func.sum(func.length(blocks.c.content)))) or 0


async def files_of(db, run_id):
    async with db.read() as tx:
        found = await snapshots.get(tx, run_id)
        return found and {entry.path for entry in await snapshots.files_below(tx, found, "", "", 10**6)}


async def retire(db, run_id):
    async with db.write() as tx:
        await runs.retire(tx, run_id)


async def test_every_folder_and_file_reads_back_as_it_was_built(db):
    run_id = await store(db, REPORT, "a")
    async with db.read() as tx:
        stored = await snapshots.get(tx, run_id)
        for built in folders_of(REPORT):
            found = await snapshots.folder(tx, stored, built.path)
            assert found.listed("name") == [it._replace(marks="") for it in built.listed("name")]
            assert [it.path for it in found.hotspots] == [it.path for it in built.hotspots]
            file = built.listed("name")[-1]
            entry, piece = await snapshots.file(tx, stored, file.path)
            assert entry._replace(marks=read_marks(piece, file.path)) == file
        below = [""]
        while page := await snapshots.files_below(tx, stored, "a", below[-1], 97):
            below += [entry.path for entry in page]
    assert sorted(below[1:]) == sorted(path for path in REPORT if path.startswith("a/"))


async def test_lines_are_stored_once_for_the_cache_and_the_explorer_and_outlive_the_cache(db):
    coverage = coverage_of(REPORT)
    run_id = await store(db, REPORT, "a")
    entries = sum(map(len, snapshots.pack(folders_of(REPORT), coverage.pieces()).contents))
    assert await stored_bytes(db) < entries + 1.2 * len(coverage.dumps())  # the cache joins tiny pieces
    async with db.write(1) as tx:
        await ResultCache(1, "a").remove(tx, "")
    await retention.expire_blocks(db)
    built = {entry.path: entry.marks for folder in folders_of(REPORT) for entry in folder.entries}
    async with db.read() as tx:
        for path in (min(REPORT), max(REPORT)):  # in the first piece and in the last
            _, piece = await snapshots.file(tx, await snapshots.get(tx, run_id), path)
            assert read_marks(piece, path) == built[path]


async def test_a_commit_that_changes_little_adds_little_and_outlives_the_one_before(db):
    first = await store(db, REPORT, "a")
    whole = await stored_bytes(db)
    second = await store(db, EDITED, "b")
    both = await stored_bytes(db)
    assert both - whole < whole / 5

    await retire(db, first)
    await retention.expire_runs(db, FOREVER)
    await retention.expire_snapshots(db, ROOMY)
    async with db.write(1) as tx:
        await ResultCache(1, "a").remove(tx, "")
    await retention.expire_blocks(db)
    assert await stored_bytes(db) < both
    assert (await files_of(db, first), await files_of(db, second)) == (None, set(EDITED))
    async with db.read() as tx:
        assert (await ResultCache(1, "b").get(tx, None)).content == coverage_of(EDITED).dumps()


async def test_over_the_budget_only_current_runs_keep_their_files_and_in_the_end_nothing_is_left(db):
    current, replaced = await store(db, REPORT, "a"), await store(db, EDITED, "b", repository_id=2)
    await retire(db, replaced)
    await retention.expire_cached_results(db, FOREVER, ROOMY)
    await retention.expire_snapshots(db, 1)
    await retention.expire_blocks(db)
    assert (await files_of(db, current), await files_of(db, replaced)) == (set(REPORT), None)

    await retire(db, current)
    await retention.expire_snapshots(db, 1)
    await retention.expire_blocks(db)
    assert await stored_bytes(db) == 0
