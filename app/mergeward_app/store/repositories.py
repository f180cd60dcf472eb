"""The repositories that we serve."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    Index,
    Table,
    Text,
    delete,
    func,
    select,
    true,
    update,
)

from mergeward_app.store.columns import SafeText, metadata, select_fields
from mergeward_app.store.database import Tx, insert, upsert
from mergeward_core.policy.operator import OperatorConfig

repositories = Table(
    "repositories",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),  # GitHub's: names change
    Column("installation_id", BigInteger, nullable=False),
    Column("full_name", Text, nullable=False),
    Column("default_branch", Text, nullable=False),
    Column("private", Boolean, nullable=False),
    Column("clone_url", Text, nullable=False),
    Column("html_url", Text, nullable=False),
    Column("active", Boolean, nullable=False),  # installed, allowed, not suspended and not archived
    Column("behind", Boolean, nullable=False, default=False),  # GitHub sent no events for a while
    Column("seen_at", Double, nullable=False),
    # For the backfill:
    Column("listed_branches", Text),  # those observed when its heads were listed; null while that is to do
    Column("pushed_at", Double, nullable=False, server_default="0"),
    Column("postponed_until", Double, nullable=False, server_default="0"),
    Column("postponed_because", SafeText, nullable=False, server_default=""),
)
Index("ix_repositories_name", func.lower(repositories.c.full_name))

# As on GitHub, an old name leads to its repository until another repository takes it.
former_names = Table(
    "former_names",
    metadata,
    Column("name", Text, primary_key=True),  # in lower case
    Column("repository_id", BigInteger, nullable=False),
    Column("checked_at", Double, nullable=False),  # when it was last known to lead there on GitHub
)

# Narrows a query that joins this table. Callers get one from `among` or `sessions.visible_to`.
Filter = ColumnElement[bool]
ALL: Filter = true()
# GitHub no longer tells us when an inactive repository turns private.
PUBLIC: Filter = repositories.c.active & ~repositories.c.private
_NAME = func.lower(repositories.c.full_name)


@dataclass(frozen=True)
class Installed:
    id: int
    installation_id: int
    full_name: str
    default_branch: str
    private: bool
    clone_url: str
    html_url: str
    active: bool

    def observed_branches(self, config: OperatorConfig) -> tuple[str, ...]:
        return config.observed_branches(self.full_name, self.default_branch)


def with_id(repository_id: int) -> Filter:
    return repositories.c.id == repository_id


def of_installation(installation_id: int) -> Filter:
    return repositories.c.installation_id == installation_id


def among(ids: Collection[int]) -> Filter:
    return repositories.c.id.in_(ids)


def name_has(text: str) -> Filter:
    return _NAME.contains(text.lower(), autoescape=True) if text else ALL


async def find(tx: Tx, *only: Filter) -> list[Installed]:
    """By name, also those that are no longer active."""
    query = select_fields(Installed, repositories).where(*only)
    return [Installed(*row) for row in await tx.execute(query.order_by(_NAME))]


async def get(tx: Tx, repository_id: int, only: Filter = ALL) -> Installed | None:
    """Also one that is no longer active."""
    return next(iter(await find(tx, with_id(repository_id), only)), None)


async def named(tx: Tx, full_name: str) -> Installed | None:
    """The active repository of that name, in any letter case."""
    found = await find(tx, func.lower(repositories.c.full_name) == full_name.lower(), repositories.c.active)
    return next(iter(found), None)


async def ever_named(tx: Tx, full_name: str, only: Filter) -> Installed | None:
    """The active one, also by a former name, or else the newest deleted or archived one of that name."""
    renamed = select(former_names.c.repository_id).filter_by(name=full_name.lower()).scalar_subquery()
    found = await find(tx, (repositories.c.id == renamed) | _NAME.in_([full_name.lower()]), only)
    return max(found, key=lambda repository: (repository.active, repository.id), default=None)


async def active(tx: Tx) -> list[Installed]:
    return await find(tx, repositories.c.active)


async def active_by_id(
    tx: Tx, only: Filter = ALL, *, from_id: int = 0, limit: int | None = None
) -> list[Installed]:
    query = select_fields(Installed, repositories).where(
        repositories.c.active, repositories.c.id >= from_id, only
    )
    return [Installed(*row) for row in await tx.execute(query.order_by(repositories.c.id).limit(limit))]


async def search(tx: Tx, *only: Filter, text: str, after: str, limit: int) -> list[Installed]:
    """Active ones whose name contains `text`, by name."""
    query = select(repositories.c.id).where(repositories.c.active, after.lower() < _NAME, *only)
    query = query.where(name_has(text))
    return await find(tx, among(list(await tx.scalars(query.order_by(_NAME).limit(limit)))))


async def active_names(tx: Tx, only: Filter) -> list[tuple[int, str]]:
    """Each one's id and name."""
    query = select(repositories.c.id, repositories.c.full_name).where(repositories.c.active, only)
    return [(row[0], row[1]) for row in (await tx.execute(query)).all()]


async def count_active(tx: Tx, only: Filter) -> int:
    return await tx.scalar(select(func.count()).where(repositories.c.active, only)) or 0


async def is_empty(tx: Tx) -> bool:
    return await tx.scalar(select(repositories.c.id).limit(1)) is None


async def save(tx: Tx, repository: Installed, seen_at: float) -> Literal["outdated", "reactivated", "saved"]:
    """One that becomes active again is marked as behind, because it has missed events."""
    before = (await tx.execute(select(repositories).where(repositories.c.id == repository.id))).first()
    if before and before.seen_at > seen_at:
        return "outdated"
    reactivated = bool(before and not before.active and repository.active)
    behind = reactivated or bool(before and before.behind)
    await upsert(tx, repositories, **vars(repository), seen_at=seen_at, behind=behind)
    if not before or reactivated or before.full_name != repository.full_name:
        await forget_former_name(tx, repository.full_name)
    if before and before.full_name != repository.full_name and not await named(tx, before.full_name):
        former = {"name": before.full_name.lower(), "repository_id": repository.id}
        await upsert(tx, former_names, **former, checked_at=seen_at)
    return "reactivated" if reactivated else "saved"


async def former_names_to_check(tx: Tx, limit: int) -> list[tuple[str, int, int]]:
    """The name, repository and installation of those that were checked longest ago."""
    query = (
        select(former_names.c.name, repositories.c.id, repositories.c.installation_id)
        .where(repositories.c.id == former_names.c.repository_id, repositories.c.active)
        .order_by(former_names.c.checked_at)
    )
    return [(row[0], row[1], row[2]) for row in await tx.execute(query.limit(limit))]


async def confirm_former_name(tx: Tx, name: str, checked_at: float) -> None:
    await tx.execute(update(former_names).filter_by(name=name).values(checked_at=checked_at))


async def forget_former_name(tx: Tx, name: str) -> None:
    await tx.execute(delete(former_names).filter_by(name=name.lower()))


async def add_all(tx: Tx, found: Iterable[Installed], seen_at: float) -> None:
    rows = [vars(it) | {"seen_at": seen_at, "behind": False} for it in sorted(found, key=lambda it: it.id)]
    await tx.execute(insert(tx, repositories).on_conflict_do_nothing(), rows)


async def mark_behind(tx: Tx, installation_id: int) -> None:
    await tx.execute(update(repositories).where(of_installation(installation_id)).values(behind=True))
