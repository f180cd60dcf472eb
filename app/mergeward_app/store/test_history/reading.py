"""A branch's tests and each one's history. Each list follows an index, so a large suite costs no more."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, func, select, tuple_

from mergeward_app.store.columns import safe_text, select_fields
from mergeward_app.store.database import Tx
from mergeward_app.store.test_history.tables import outcome_changes, tested_branches, tests
from mergeward_core.results.history import HistoryOutcome
from mergeward_core.results.plan import SuiteKey

Selection = Literal["failing", "flaky", "slowest", "all"]

_EXISTS = tests.c.outcome != "removed"
# Which tests each has, and by what it is ordered, from the highest.
_SELECTIONS: dict[Selection, tuple[ColumnElement[bool], tuple[ColumnElement[Any], ...]]] = {
    "failing": (tests.c.outcome == "failed", (tests.c.since_run_id, tests.c.id)),
    "flaky": ((tests.c.passes_to_clear > 0) & _EXISTS, (tests.c.passes_to_clear, tests.c.id)),
    "slowest": (tests.c.seconds > 0, (tests.c.seconds, tests.c.id)),
    "all": (_EXISTS, (tests.c.id,)),
}


@dataclass(frozen=True)
class BranchTests:
    """The columns of `tested_branches` explain the fields."""

    id: int
    repository_id: int
    branch: str
    run_id: int
    sha: str
    total: int
    recorded_at: float


@dataclass(frozen=True)
class StoredTest:
    """The columns of `tests` explain the fields."""

    id: int
    branch_id: int
    ecosystem: str
    folder: str
    name: str
    outcome: HistoryOutcome
    seconds: float
    passes_to_clear: int
    since_run_id: int
    since_sha: str
    since_at: float
    flakes: int
    flaked_at: float | None
    failed_at: float | None
    failed_sha: str | None
    message: str | None
    path: str | None
    line: int | None


@dataclass(frozen=True)
class OutcomeChange:
    id: int
    outcome: HistoryOutcome
    seconds: float
    run_id: int
    sha: str
    created_at: float


async def branch(tx: Tx, **columns: object) -> BranchTests | None:
    row = (await tx.execute(select_fields(BranchTests, tested_branches).filter_by(**columns))).first()
    return BranchTests(*row) if row else None


async def get(tx: Tx, test_id: int) -> tuple[BranchTests, StoredTest] | None:
    row = (await tx.execute(select_fields(StoredTest, tests).filter_by(id=test_id))).first()
    its_branch = await branch(tx, id=row.branch_id) if row else None
    return (its_branch, StoredTest(*row)) if row and its_branch else None


async def count(tx: Tx, branch_id: int, selection: Selection) -> int:
    query = select(func.count()).where(tests.c.branch_id == branch_id, _SELECTIONS[selection][0])
    return await tx.scalar(query) or 0


async def listed(
    tx: Tx, branch_id: int, selection: Selection, *, text: str = "", after: int = 0, limit: int
) -> list[StoredTest]:
    """`text` is a part of the name, and `after` is the id of the test that the page before ended with."""
    condition, order = _SELECTIONS[selection]
    query = select_fields(StoredTest, tests).where(tests.c.branch_id == branch_id, condition)
    if text:
        # SQLite's LIKE ignores case by itself, and lowering each name first doubles its time.
        contains = tests.c.name.contains if tx.dialect.name == "sqlite" else tests.c.name.icontains
        query = query.where(contains(text, autoescape=True))
    if after:
        last = (await tx.execute(select(*order).filter_by(id=after, branch_id=branch_id))).first()
        if not last:
            return []
        query = query.where(tuple_(*order) < tuple(last))
    query = query.order_by(*(column.desc() for column in order)).limit(limit)
    return [StoredTest(*row) for row in await tx.execute(query)]


async def of_suite(
    tx: Tx, branch_id: int, suite: SuiteKey, selection: Selection
) -> dict[str, tuple[int, str]]:
    """By name, each test's id and the commit where its outcome began."""
    ecosystem, folder = map(safe_text, suite)
    query = select(tests.c.name, tests.c.id, tests.c.since_sha).where(_SELECTIONS[selection][0])
    rows = await tx.execute(query.filter_by(branch_id=branch_id, ecosystem=ecosystem, folder=folder))
    return {row.name: (row.id, row.since_sha) for row in rows}


async def seconds_by_file(tx: Tx, branch_id: int) -> dict[SuiteKey, dict[str, float]]:
    query = select(tests.c.ecosystem, tests.c.folder, tests.c.name, tests.c.seconds)
    found: dict[SuiteKey, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for row in await tx.execute(query.where(tests.c.branch_id == branch_id, _EXISTS)):
        found[row.ecosystem, row.folder][row.name.partition(" › ")[0]] += row.seconds
    return found


async def changes(tx: Tx, test_id: int, *, below: int, limit: int) -> list[OutcomeChange]:
    """Newest first."""
    query = select_fields(OutcomeChange, outcome_changes).filter_by(test_id=test_id)
    query = query.where(outcome_changes.c.id < below).order_by(outcome_changes.c.id.desc()).limit(limit)
    return [OutcomeChange(*row) for row in await tx.execute(query)]
