"""What we have put on GitHub as Check Runs."""

import time
from dataclasses import dataclass

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Table,
    Text,
    select,
)

from mergeward_app.store.columns import metadata, select_fields
from mergeward_app.store.database import Tx, upsert

# The newest Check Run of each name on a commit. A row is written before the call that it describes.
check_runs = Table(
    "check_runs",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("head_sha", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("external_id", Text, nullable=False),
    Column("github_id", BigInteger),
    Column("digest", Text, nullable=False),  # of the report that it shows, or is being sent
    Column("conclusion", Text),  # null while it is open
    Column("unsure", Boolean, nullable=False),  # a write began and was not seen to end
    Column("updated_at", Double, nullable=False),
    Index(None, "updated_at"),
)


@dataclass(frozen=True)
class PublishedCheckRun:
    """What we know of the newest Check Run of one name. The table explains the fields."""

    name: str
    external_id: str
    github_id: int | None = None
    digest: str = ""
    conclusion: str | None = None
    unsure: bool = False


async def on_commit(tx: Tx, repository_id: int, head_sha: str) -> dict[str, PublishedCheckRun]:
    """By name."""
    query = select_fields(PublishedCheckRun, check_runs).filter_by(
        repository_id=repository_id, head_sha=head_sha
    )
    return {row.name: PublishedCheckRun(*row) for row in await tx.execute(query)}


async def saved_since(tx: Tx, repository_id: int, head_sha: str, since: float) -> bool:
    query = select(check_runs.c.name).filter_by(repository_id=repository_id, head_sha=head_sha)
    return await tx.scalar(query.where(check_runs.c.updated_at >= since).limit(1)) is not None


async def save(tx: Tx, repository_id: int, head_sha: str, published: PublishedCheckRun) -> None:
    commit = {"repository_id": repository_id, "head_sha": head_sha}
    await upsert(tx, check_runs, **commit, **vars(published), updated_at=time.time())


async def unfinished_commits(tx: Tx, repository_id: int) -> list[str]:
    """Those with a Check Run that is open, or whose last write was not seen to end."""
    unfinished = check_runs.c.conclusion.is_(None) | check_runs.c.unsure
    query = select(check_runs.c.head_sha).where(check_runs.c.repository_id == repository_id, unfinished)
    return list(await tx.scalars(query.distinct()))
