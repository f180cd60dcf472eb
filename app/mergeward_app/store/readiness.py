"""The current run of each default branch and open pull request, read without loading a result."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import case, exists, func, select

from mergeward_app.store.backfill import backfill_heads
from mergeward_app.store.columns import select_fields
from mergeward_app.store.database import Tx
from mergeward_app.store.pulls import pulls
from mergeward_app.store.repositories import Filter, repositories
from mergeward_app.store.runs import Status, gates, runs
from mergeward_core.base.outcome import Outcome
from mergeward_core.verdict import COVERAGE

PullState = Literal["passing", "grey", "blocked", "held", "pending"]

_BLOCKS = runs.c.outcome.in_([outcome.value for outcome in Outcome if outcome.blocks])
_FAILS = runs.c.outcome.in_([outcome.value for outcome in Outcome if outcome.blocks_if_enforced])
_ON_DEFAULT_BRANCH = (
    (runs.c.repository_id == repositories.c.id)
    & runs.c.standing
    & (runs.c.kind == "push")
    & (runs.c.branch == repositories.c.default_branch)
)
_MEASURED = exists().where(
    gates.c.run_id == runs.c.id, gates.c.key == COVERAGE, gates.c.outcome == Outcome.PASSED.value
)
# The default branch's coverage was measured, and no gate fails there.
READY: Filter = exists().where(_ON_DEFAULT_BRANCH, runs.c.status == "completed", ~_FAILS, _MEASURED)


@dataclass(frozen=True)
class OpenPull:
    number: int
    title: str
    author: str
    run_id: int
    status: Status
    outcome: str | None


async def default_branch_runs(tx: Tx, only: Filter) -> dict[int, int]:
    """By repository, the id of the current run."""
    query = select(repositories.c.id, runs.c.id).join_from(repositories, runs, _ON_DEFAULT_BRANCH)
    return {row[0]: row[1] for row in await tx.execute(query.where(only))}


async def pull_counts(tx: Tx, repository_ids: Collection[int]) -> dict[int, Counter[PullState]]:
    """By repository. One that waits for the backfill is pending, whatever an older head's run said."""
    waiting = select(backfill_heads.c.repository_id, func.count()).where(
        backfill_heads.c.repository_id.in_(repository_ids), backfill_heads.c.number > 0
    )
    is_waiting = exists().where(
        backfill_heads.c.repository_id == runs.c.repository_id, backfill_heads.c.number == runs.c.number
    )
    state = case(
        (runs.c.status == "held", "held"),
        (runs.c.status != "completed", "pending"),
        (_BLOCKS, "blocked"),
        (runs.c.outcome == Outcome.PASSED.value, "passing"),
        else_="grey",
    )
    current = select(runs.c.repository_id, state).where(
        runs.c.repository_id.in_(repository_ids), runs.c.standing, runs.c.kind == "pull_request", ~is_waiting
    )
    counts: dict[int, Counter[PullState]] = defaultdict(Counter)
    for repository_id, name in await tx.execute(current):
        counts[repository_id][name] += 1
    for repository_id, count in await tx.execute(waiting.group_by(backfill_heads.c.repository_id)):
        counts[repository_id]["pending"] += count
    return counts


async def open_pulls(tx: Tx, repository_id: int, *, below: int, limit: int) -> list[OpenPull]:
    """Those that have a run, by number from the highest."""
    query = (
        select_fields(OpenPull, pulls, status=runs.c.status, outcome=runs.c.outcome)
        .join_from(pulls, runs, runs.c.id == pulls.c.run_id)
        .where(
            pulls.c.repository_id == repository_id, runs.c.standing, pulls.c.number < min(below, 2**31 - 1)
        )
    )
    return [OpenPull(*row) for row in await tx.execute(query.order_by(pulls.c.number.desc()).limit(limit))]
