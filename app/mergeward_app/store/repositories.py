"""The repositories that we serve."""

from dataclasses import dataclass, fields

from sqlalchemy import ColumnElement, func, select

from mergeward_app.store.database import Tx
from mergeward_app.store.tables.repositories import repositories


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


async def where(tx: Tx, *conditions: ColumnElement[bool]) -> list[Installed]:
    query = select(*(repositories.c[field.name] for field in fields(Installed))).where(*conditions)
    return [Installed(*row) for row in await tx.execute(query.order_by(func.lower(repositories.c.full_name)))]


async def get(tx: Tx, repository_id: int) -> Installed | None:
    """Also one that is no longer active."""
    return next(iter(await where(tx, repositories.c.id == repository_id)), None)


async def named(tx: Tx, full_name: str) -> Installed | None:
    """The active repository of that name, in any letter case."""
    found = await where(tx, func.lower(repositories.c.full_name) == full_name.lower(), repositories.c.active)
    return next(iter(found), None)


async def active(tx: Tx) -> list[Installed]:
    return await where(tx, repositories.c.active)
