"""Total coverage of each observed branch over time."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Double,
    FromClause,
    Index,
    Integer,
    Table,
    Text,
    delete,
    func,
    select,
)

from mergeward_app.store.columns import Id, metadata, select_fields
from mergeward_app.store.database import Tx, insert
from mergeward_app.store.repositories import Filter, repositories
from mergeward_app.store.runs import Run
from mergeward_core.coverage.result import Ratio

# Total coverage of each observed branch over time. It outlives the runs.
totals = Table(
    "totals",
    metadata,
    Column("id", Id, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("branch", Text, nullable=False),
    Column("sha", Text, nullable=False),
    Column("run_id", BigInteger, nullable=False),
    Column("covered", Integer, nullable=False),
    Column("total", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Index(None, "repository_id", "branch", "id"),
    sqlite_autoincrement=True,
)


async def record(tx: Tx, run: Run, total: Ratio) -> None:
    commit = {"repository_id": run.repository_id, "branch": run.branch, "sha": run.head_sha}
    await tx.execute(delete(totals).filter_by(**commit))
    await tx.execute(
        insert(tx, totals).values(**commit, **vars(total), run_id=run.id, created_at=time.time())
    )


@dataclass(slots=True)  # not frozen, which is slower to build: the fleet page reads hundreds
class Total:
    id: int
    repository_id: int
    branch: str
    sha: str
    run_id: int
    covered: int
    total: int
    created_at: float


async def history(tx: Tx, repository_id: int, branch: str, *, below: int, limit: int) -> list[Total]:
    """Newest first."""
    query = select_fields(Total, totals).filter_by(repository_id=repository_id, branch=branch)
    query = query.where(totals.c.id < below).order_by(totals.c.id.desc()).limit(limit)
    return [Total(*row) for row in await tx.execute(query)]


async def latest(tx: Tx, only: Filter) -> dict[int, Total]:
    """By repository, that of its default branch."""
    newest = (
        select(totals.c.id)
        .where(totals.c.repository_id == repositories.c.id, totals.c.branch == repositories.c.default_branch)
        .order_by(totals.c.id.desc())
        .limit(1)
    )
    ids = await tx.scalars(select(newest.scalar_subquery()).select_from(repositories).where(only))
    query = select_fields(Total, totals).where(totals.c.id.in_(list(filter(None, ids))))
    return {row.repository_id: Total(*row) for row in await tx.execute(query)}


async def recent(tx: Tx, only: Filter, pushes: int, branch: str | None = None) -> list[Total]:
    """Each repository's last `pushes` totals, oldest first, read without touching the older ones.

    By default, the branch is each repository's default branch. Totals with no lines are left out.
    """
    is_recent = _its_own(totals, branch) & (totals.c.id >= _oldest_of(pushes, branch))
    query = (
        select_fields(Total, totals)
        .join_from(repositories, totals, is_recent)
        .where(totals.c.total > 0, only)
        .order_by(totals.c.repository_id, totals.c.id)
    )
    return [Total(*row) for row in (await tx.execute(query)).all()]


class Trend(NamedTuple):
    tenths: int  # of a percent, rounded down
    change: int  # in the same unit


async def trends(tx: Tx, only: Filter, pushes: int) -> dict[int, Trend]:
    """By repository, from the first and the last of the totals that `recent` gives."""
    tenths = totals.c.covered.cast(BigInteger) * 1000 // totals.c.total
    own = select(tenths).where(_its_own(totals, None), totals.c.total > 0).correlate(repositories).limit(1)
    first = own.where(totals.c.id >= _oldest_of(pushes, None)).order_by(totals.c.id).scalar_subquery()
    last = own.order_by(totals.c.id.desc()).scalar_subquery()
    rows = await tx.execute(select(repositories.c.id, first, last).where(only))
    return {key: Trend(now, now - before) for key, before, now in rows.all() if before is not None}


def _its_own(table: FromClause, branch: str | None) -> ColumnElement[bool]:
    on_branch = table.c.branch == (branch or repositories.c.default_branch)
    return (table.c.repository_id == repositories.c.id) & on_branch


def _oldest_of(pushes: int, branch: str | None) -> ColumnElement[int]:
    """The id at which a repository's last `pushes` totals begin."""
    earlier = totals.alias()
    newest_first = select(earlier.c.id).where(_its_own(earlier, branch)).order_by(earlier.c.id.desc())
    oldest = newest_first.offset(pushes - 1).limit(1)
    return func.coalesce(oldest.correlate(repositories).scalar_subquery(), 0)
