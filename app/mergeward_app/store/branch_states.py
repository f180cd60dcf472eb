"""What the last completed run on a branch found. It holds until the next one completes.

By default, the branch is each repository's default branch.
"""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, FromClause, Join, exists, func, select

from mergeward_app.store.database import Tx
from mergeward_app.store.repositories import Filter, repositories
from mergeward_app.store.runs import gates, runs
from mergeward_app.store.totals import totals
from mergeward_core.base.outcome import Outcome
from mergeward_core.verdict import COVERAGE, FROM_SUITES


@dataclass(frozen=True)
class BrokenSince:
    """The first of the broken runs that lead up to a branch's tip."""

    run_id: int
    sha: str
    follows_a_pass: bool  # otherwise no earlier run is stored, and it may have begun before


async def broken(tx: Tx, only: Filter, branch: str | None = None) -> dict[int, int]:
    """By repository: that run, if its tests broke or it never got as far as its gates."""
    return await _last_runs(tx, branch, only, repositories.c.active, _broke(runs))


async def broken_since(tx: Tx, run_ids: Collection[int]) -> dict[int, BrokenSince]:
    """By repository, for the runs that `broken` gave. A cancelled run neither begins nor ends a series."""
    if not run_ids:
        return {}
    other, first = runs.alias(), runs.alias()
    same_branch = select(other.c.id).where(
        other.c.repository_id == runs.c.repository_id,
        other.c.branch == runs.c.branch,
        other.c.kind == "push",
        other.c.status == "completed",
    )
    passes = same_branch.where(other.c.id < runs.c.id, ~_broke(other)).order_by(other.c.id.desc())
    last_pass = passes.limit(1).correlate(runs).scalar_subquery()
    later = same_branch.where(other.c.id > func.coalesce(last_pass, 0)).order_by(other.c.id)
    query = (
        select(runs.c.repository_id, first.c.id, first.c.head_sha, last_pass.is_not(None))
        .join_from(runs, first, first.c.id == later.limit(1).correlate(runs).scalar_subquery())
        .where(runs.c.id.in_(list(run_ids)))
    )
    return {row[0]: BrokenSince(*row[1:]) for row in await tx.execute(query)}


async def unmeasured(tx: Tx, only: Filter, branch: str | None = None) -> dict[int, int]:
    """By repository: that run, if it gave no total, so that the branch's earlier totals are out of date."""
    return await _last_runs(tx, branch, only, _gave_no_total())


async def without_figure(tx: Tx, only: Filter) -> Collection[int]:
    """The repositories that are `broken` or `unmeasured`."""
    return await _last_runs(tx, None, only, _broke(runs) | _gave_no_total())


def _gave_no_total() -> ColumnElement[bool]:
    newest_total = (
        select(totals.c.id)
        .where(totals.c.repository_id == runs.c.repository_id, totals.c.branch == runs.c.branch)
        .order_by(totals.c.id.desc())
        .limit(1)
        .correlate(runs)
    )
    # A re-run of another gate keeps the coverage of an earlier run.
    ran_in = (
        select(gates.c.ran_in).where(gates.c.run_id == runs.c.id, gates.c.key == COVERAGE).correlate(runs)
    )
    total = totals.alias()
    measured = exists().where(
        total.c.id == newest_total.scalar_subquery(),
        total.c.total > 0,
        total.c.run_id >= func.coalesce(ran_in.scalar_subquery(), runs.c.id),
    )
    return ~measured.correlate(runs)


async def _last_runs(tx: Tx, branch: str | None, *conditions: ColumnElement[bool]) -> dict[int, int]:
    query = select(repositories.c.id, runs.c.id).select_from(_with_last_run(branch)).where(*conditions)
    return {row[0]: row[1] for row in await tx.execute(query)}


def _with_last_run(branch: str | None) -> Join:
    each = runs.alias()
    last = select(func.max(each.c.id)).where(
        each.c.repository_id == repositories.c.id,
        each.c.kind == "push",
        each.c.branch == (branch or repositories.c.default_branch),
        each.c.status == "completed",
    )
    return repositories.join(runs, runs.c.id == last.correlate(repositories).scalar_subquery())


def _broke(run: FromClause) -> ColumnElement[bool]:
    blocking = [outcome.value for outcome in Outcome if outcome.blocks_if_enforced]
    its_gates = exists().where(gates.c.run_id == run.c.id)
    tests_broke = its_gates.where(gates.c.key.in_(FROM_SUITES), gates.c.outcome.in_(blocking))
    return run.c.outcome.in_(blocking) & (tests_broke | ~its_gates)
