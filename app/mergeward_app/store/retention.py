"""Removing rows by age, and to keep a table within its share of the disk."""

from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Table, delete, exists, func, literal, or_, select

from mergeward_app.store.blocks import blocks
from mergeward_app.store.check_runs import check_runs
from mergeward_app.store.database import Database, Tx
from mergeward_app.store.deliveries import deliveries
from mergeward_app.store.logs import logs
from mergeward_app.store.pulls import pulls
from mergeward_app.store.result_cache import result_cache
from mergeward_app.store.runs import runs
from mergeward_app.store.snapshots import snapshots
from mergeward_app.store.test_history.tables import outcome_changes, tested_branches, tests
from mergeward_app.store.uploads import uploads

BATCH = 200


async def expire_deliveries(db: Database, before: float) -> None:
    await _remove(db, deliveries, (deliveries.c.received_at < before) & (deliveries.c.status != "pending"))


async def expire_runs(db: Database, before: float) -> None:
    """With their Check Runs and closed pull requests. A pull request's or branch's current run stays."""
    later = runs.alias()
    completed_since = exists().where(
        *(later.c[name] == runs.c[name] for name in ("repository_id", "kind", "branch", "status")),
        later.c.id > runs.c.id,
    )
    # The pages show it while the branch's next run is under way.
    last_on_branch = (runs.c.kind == "push") & (runs.c.status == "completed") & ~completed_since
    replaced = ~runs.c.standing & ~last_on_branch
    await _remove(db, runs, (runs.c.created_at < before) & (replaced | (runs.c.kind == "merge_group")))
    has_run = exists().where(
        runs.c.repository_id == check_runs.c.repository_id, runs.c.head_sha == check_runs.c.head_sha
    )
    async with db.write() as tx:
        await tx.execute(delete(check_runs).where(check_runs.c.updated_at < before, ~has_run))
        await tx.execute(delete(pulls).where(pulls.c.updated_at < before, pulls.c.state != "open"))


async def expire_test_history(db: Database, before: float) -> None:
    """An observed branch keeps each test that still exists, with the change where its outcome began."""
    await _remove(db, outcome_changes, outcome_changes.c.ended_at < before)
    # Naming the branches lets the search use the index.
    of_any_branch = tests.c.branch_id.in_(select(tested_branches.c.id))
    await _remove(db, tests, of_any_branch & (tests.c.outcome == "removed") & (tests.c.since_at < before))
    has_run = exists().where(
        runs.c.repository_id == tested_branches.c.repository_id,
        runs.c.kind == "push",
        runs.c.branch == tested_branches.c.branch,
    )
    abandoned = (tested_branches.c.recorded_at < before) & ~has_run
    await _remove(db, tests, tests.c.branch_id.in_(select(tested_branches.c.id).where(abandoned)))
    await _remove(db, tested_branches, abandoned)


async def expire_logs(db: Database, budget: int) -> None:
    """A run's logs go together, so that none is left without its start."""
    async with db.read() as tx:
        last = await _newest_over(tx, budget, logs.c.run_id, logs.c.size)
    if last:
        await _remove(db, logs, logs.c.run_id <= last)


async def expire_cached_results(db: Database, before: float, budget: int) -> None:
    await _remove(db, result_cache, result_cache.c.created_at < before)
    await _fit(db, result_cache, budget)


async def expire_snapshots(db: Database, budget: int) -> None:
    """One goes with the last run on its commit. Over the budget the oldest go, but never a current run's."""
    has_run = exists().where(
        runs.c.repository_id == snapshots.c.repository_id, runs.c.head_sha == snapshots.c.head_sha
    )
    await _remove(db, snapshots, ~has_run)
    async with db.read() as tx:
        last = await _newest_over(tx, budget, snapshots.c.id, snapshots.c.size)
    if last:
        await _remove(db, snapshots, (snapshots.c.id <= last) & ~has_run.where(runs.c.standing))


async def expire_blocks(db: Database) -> None:
    """Under each repository's lock, or a block could go just as a new commit takes it up."""
    is_used = (
        exists().where(
            users.c.repository_id == blocks.c.repository_id,
            users.c.created_at.between(blocks.c.first_used, blocks.c.last_used),
        )
        for users in (snapshots, result_cache)
    )
    unused = ~or_(*is_used)
    async with db.read() as tx:
        owners = list(await tx.scalars(select(blocks.c.repository_id).where(unused).distinct()))
    for repository_id in owners:
        await _remove(db, blocks, (blocks.c.repository_id == repository_id) & unused, lock=repository_id)


async def expire_uploads(db: Database, before: float, budget: int, awaited_since: float) -> None:
    """Removes those from `before`, and the oldest over the budget unless a run may still be waiting."""
    created_at = uploads.c.created_at
    async with db.write() as tx:
        last = await _newest_over(tx, budget, created_at, func.length(uploads.c.archive))
        over_budget = (created_at <= last) & (created_at < awaited_since)
        await tx.execute(delete(uploads).where((created_at <= before) | over_budget))


async def _fit(db: Database, table: Table, budget: int) -> None:
    """Removes the oldest rows until the rest are within the budget."""
    async with db.read() as tx:
        last = await _newest_over(tx, budget, table.c.id, table.c.size)
    if last:
        await _remove(db, table, table.c.id <= last)


async def _newest_over(tx: Tx, budget: int, order: ColumnElement[Any], size: ColumnElement[int]) -> float:
    """Adds up sizes from the newest row. Returns `order` of the first row past the budget, or 0."""
    sums = select(
        order.label("position"), func.sum(size).over(order_by=order.desc()).label("size")
    ).subquery()
    over = sums.c.size > literal(budget, BigInteger)
    return await tx.scalar(select(func.max(sums.c.position)).where(over)) or 0


async def _remove(
    db: Database, table: Table, condition: ColumnElement[bool], lock: int | None = None
) -> None:
    """In small transactions, so that webhooks never wait long for the database."""
    some = select(table.c.id).where(condition).limit(BATCH)
    while True:
        async with db.write(lock) as tx:
            if not (await tx.execute(delete(table).where(table.c.id.in_(some)))).rowcount:
                return
