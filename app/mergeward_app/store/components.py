"""Each component's coverage at the last pushes to each observed branch."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import BigInteger, Column, Double, Index, Table, Text, delete, select

from mergeward_app.store.columns import CompressedJson, Id, metadata, select_fields
from mergeward_app.store.database import Tx, insert
from mergeward_app.store.runs import Run
from mergeward_app.store.totals import Total, totals
from mergeward_core.coverage.result import ComponentResult

KEPT = 100  # pushes to a branch

# Covered lines, lines, taken branches and branches. The last two are 0 where branches were not measured.
Counts = tuple[int, int, int, int]

component_totals = Table(
    "component_totals",
    metadata,
    Column("id", Id, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("branch", Text, nullable=False),
    Column("sha", Text, nullable=False),
    Column("run_id", BigInteger, nullable=False),
    Column("counts", CompressedJson(dict[str, Counts]), nullable=False),
    Column("created_at", Double, nullable=False),
    Index(None, "repository_id", "branch", "id"),
    sqlite_autoincrement=True,
)


@dataclass(frozen=True)
class Push:
    id: int
    branch: str
    sha: str
    run_id: int
    counts: dict[str, Counts]  # by component
    created_at: float


async def record(tx: Tx, run: Run, components: Sequence[ComponentResult]) -> None:
    branch = {"repository_id": run.repository_id, "branch": run.branch}
    await tx.execute(delete(component_totals).filter_by(**branch, sha=run.head_sha))
    if not components:
        return
    row = {"sha": run.head_sha, "run_id": run.id, "created_at": time.time()}
    counts = {each.name: _counts(each) for each in components}
    await tx.execute(insert(tx, component_totals).values(**branch, **row, counts=counts))
    ids = select(component_totals.c.id).filter_by(**branch).order_by(component_totals.c.id.desc())
    if last := await tx.scalar(ids.offset(KEPT).limit(1)):
        await tx.execute(delete(component_totals).filter_by(**branch).where(component_totals.c.id <= last))


async def recent(tx: Tx, repository_id: int, branch: str, pushes: int = KEPT) -> list[Push]:
    """Newest first. There are none if the branch's last measured commit has no components."""
    own = {"repository_id": repository_id, "branch": branch}
    query = select_fields(Push, component_totals).filter_by(**own).order_by(component_totals.c.id.desc())
    found = [Push(*row) for row in await tx.execute(query.limit(pushes))]
    if not found:
        return []
    newest = await tx.scalar(select(totals.c.sha).filter_by(**own).order_by(totals.c.id.desc()).limit(1))
    return found if found[0].sha == newest else []


async def history(tx: Tx, repository_id: int, branch: str, name: str) -> list[Total]:
    """One component's, newest first."""
    return [
        Total(push.id, repository_id, branch, push.sha, push.run_id, counts[0], counts[1], push.created_at)
        for push in await recent(tx, repository_id, branch)
        if (counts := push.counts.get(name))
    ]


def _counts(component: ComponentResult) -> Counts:
    lines, branches = component.total, component.total_branches
    return lines.covered, lines.total, branches.covered if branches else 0, branches.total if branches else 0
