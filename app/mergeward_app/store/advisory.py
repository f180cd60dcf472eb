"""How often pull requests would have failed, had the mode not been advisory."""

from dataclasses import dataclass

from sqlalchemy import case, func, select

from mergeward_app.store.database import Tx
from mergeward_app.store.repositories import Filter, repositories
from mergeward_app.store.runs import runs
from mergeward_core.base.outcome import Outcome


@dataclass(frozen=True)
class WouldFail:
    commits: int
    of: int  # the commits of pull requests that got a verdict


async def would_fail(tx: Tx, only: Filter, since: float) -> dict[int, WouldFail]:
    """By repository, for those where any would have. A commit counts once, however often it ran."""
    recent = (runs.c.kind == "pull_request") & (runs.c.status == "completed") & (runs.c.created_at >= since)
    would = runs.c.outcome == Outcome.WOULD_FAIL.value
    affected = (
        select(repositories.c.id)
        .join_from(runs, repositories, repositories.c.id == runs.c.repository_id)
        .where(would, recent, only, repositories.c.active)
        .correlate(None)
    )
    failing = case((would, runs.c.head_sha))
    query = select(
        runs.c.repository_id, func.count(failing.distinct()), func.count(runs.c.head_sha.distinct())
    )
    rows = await tx.execute(
        query.where(recent, runs.c.repository_id.in_(affected)).group_by(runs.c.repository_id)
    )
    return {row[0]: WouldFail(*row[1:]) for row in rows}
