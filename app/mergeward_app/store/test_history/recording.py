"""Stores a run's test results, by writing only what differs from the branch's last ones."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Executable, bindparam, insert, select, update

from mergeward_app.store.columns import LAST_ID, safe_text
from mergeward_app.store.database import Tx
from mergeward_app.store.runs import Run
from mergeward_app.store.test_history.tables import outcome_changes, tested_branches, tests
from mergeward_core.results.cases import SuiteCases, TestCase
from mergeward_core.results.history import (
    BranchResults,
    KnownTest,
    advance,
    attempts_to_keep,
    outcome_in,
    time_moved,
)

Values = dict[str, Any]

# Rows for one step, so that a large suite does not hold the event loop.
READ_BATCH, WRITE_BATCH = 4000, 500
_COMPARED = ("id", "ecosystem", "folder", "name", "seconds", *KnownTest._fields)


async def record(tx: Tx, run: Run, results: BranchResults) -> None:
    """Inside the repository's write lock. Only a push counts, and only one newer than the last recorded."""
    if run.kind != "push" or run.fork:
        return
    key = {"repository_id": run.repository_id, "branch": run.branch}
    branch = (await tx.execute(select(tested_branches).filter_by(**key))).first()
    if branch.run_id >= run.id if branch else not results.suites:
        return
    same_tree = branch is not None and branch.complete_tree == results.tree_id
    difference = _Difference(run, results, same_tree, time.time())
    await asyncio.to_thread(difference.find, await _stored(tx, branch.id) if branch else [])
    values = {
        "run_id": run.id,
        "sha": run.head_sha,
        "complete_tree": results.tree_id if results.complete or same_tree else "",
        "total": difference.total,
        "recorded_at": difference.now,
    }
    if branch:
        await tx.execute(update(tested_branches).filter_by(id=branch.id).values(values))
        branch_id = branch.id
    else:
        added = insert(tested_branches).values(key | values).returning(tested_branches.c.id)
        branch_id = (await tx.execute(added)).scalar_one()
    await _write(tx, branch_id, difference)


async def _stored(tx: Tx, branch_id: int) -> list[Sequence[Any]]:
    query = select(*(tests.c[name] for name in _COMPARED)).filter_by(branch_id=branch_id).order_by(tests.c.id)
    rows: list[Sequence[Any]] = []
    async with tx.stream(query) as result:
        async for batch in result.partitions(READ_BATCH):
            rows += batch
    return rows


@dataclass
class _Difference:
    run: Run
    results: BranchResults
    same_tree: bool
    now: float
    total: int = 0
    has_new_outcomes: bool = False
    added: list[Values] = field(default_factory=list)
    changed: list[Values] = field(default_factory=list)  # "row" is the test's id
    flaked: list[Values] = field(default_factory=list)

    def find(self, stored: Sequence[Sequence[Any]]) -> None:
        suites = {
            (safe_text(it.suite.ecosystem), safe_text(it.suite.folder)): it for it in self.results.suites
        }
        unmatched = {
            key: {safe_text(case.name): case for case in attempts_to_keep(suite).values()}
            for key, suite in suites.items()
        }
        for id, ecosystem, folder, name, seconds, outcome, passes_to_clear, failed_tree in stored:
            key = ecosystem, folder
            suite = suites.get(key)
            if suite and (case := unmatched[key].pop(name, None)):
                self.total += 1
                # A reused pass is no further sign that a flake has gone.
                if (passes_to_clear and not suite.reused_from) or not outcome == case.outcome != "failed":
                    self._update(id, KnownTest(outcome, passes_to_clear, failed_tree), suite, case)
                elif time_moved(seconds, case.seconds):
                    self.changed.append({"row": id, "seconds": case.seconds})
            elif outcome != "removed":
                # A suite that stopped says nothing about the tests that it did not reach.
                if not suite.problem if suite else self.results.complete:
                    self.changed.append({"row": id, "outcome": "removed", "seconds": 0} | self._since())
                else:
                    self.total += 1
        for (ecosystem, folder), cases in unmatched.items():
            for name, case in reversed(cases.items()):
                values, flaked = self._values(KnownTest(), suites[ecosystem, folder], case)
                identity = {"ecosystem": ecosystem, "folder": folder, "name": name}
                self.added.append(
                    values | identity | ({"flakes": 1, "flaked_at": self.now} if flaked else {})
                )
        self.total += len(self.added)

    def _update(self, id: int, known: KnownTest, suite: SuiteCases, case: TestCase) -> None:
        values, flaked = self._values(known, suite, case)
        self.changed.append(values | {"row": id})
        if flaked:
            self.flaked.append({"row": id, "flaked_at": self.now})

    def _values(self, known: KnownTest, suite: SuiteCases, case: TestCase) -> tuple[Values, bool]:
        after, flaked = advance(
            known, outcome_in(suite, case), self.results.tree_id, same_tree=self.same_tree
        )
        values: Values = after._asdict() | {"seconds": case.seconds}
        if after.outcome != known.outcome:
            values |= self._since()
        if case.outcome == "failed":
            path, line = (case.place.path, case.place.line) if case.place else (None, None)
            values |= {"failed_at": self.now, "failed_sha": self.run.head_sha, "message": case.message}
            values |= {"path": path, "line": line if line and 0 < line <= LAST_ID else None}
        return values, flaked

    def _since(self) -> Values:
        self.has_new_outcomes = True
        return {"since_run_id": self.run.id, "since_sha": self.run.head_sha, "since_at": self.now}


async def _write(tx: Tx, branch_id: int, difference: _Difference) -> None:
    one_test = update(tests).where(tests.c.id == bindparam("row"))
    await _for_each(tx, insert(tests).values(branch_id=branch_id), difference.added)
    await _for_each(tx, one_test, difference.changed)
    await _for_each(tx, one_test.values(flakes=tests.c.flakes + 1), difference.flaked)
    if not difference.has_new_outcomes:
        return
    began_here = select(tests.c.id).filter_by(branch_id=branch_id, since_run_id=difference.run.id)
    newest = select(outcome_changes.c.id).where(outcome_changes.c.test_id == tests.c.id)
    ended = began_here.with_only_columns(
        newest.order_by(outcome_changes.c.id.desc()).limit(1).correlate(tests).scalar_subquery()
    )
    await tx.execute(
        update(outcome_changes).where(outcome_changes.c.id.in_(ended)).values(ended_at=difference.now)
    )
    rows = began_here.add_columns(
        tests.c.outcome, tests.c.seconds, tests.c.since_run_id, tests.c.since_sha, tests.c.since_at
    )
    columns = ("test_id", "outcome", "seconds", "run_id", "sha", "created_at")
    await tx.execute(insert(outcome_changes).from_select(columns, rows))


async def _for_each(tx: Tx, statement: Executable, rows: Sequence[Values]) -> None:
    """One call can take only rows that have the same columns."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row)].append(row)
    for group in groups.values():
        for start in range(0, len(group), WRITE_BATCH):
            await tx.execute(statement, group[start : start + WRITE_BATCH])
