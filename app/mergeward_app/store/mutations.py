"""What mutation showed after a run's verdict. A run has a row once it is known to have mutants."""

import time
from dataclasses import dataclass

from sqlalchemy import Column, Double, ForeignKey, Table, select, update

from mergeward_app.store.columns import CompressedJson, metadata, select_fields
from mergeward_app.store.database import Tx, upsert
from mergeward_app.store.runs import Run, runs
from mergeward_core.mutation.result import MutationResult

mutations = Table(
    "mutations",
    metadata,
    Column("run_id", ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("started_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("result", CompressedJson(MutationResult), nullable=False),  # so far, until it is finished
)


@dataclass(frozen=True)
class StoredMutation:
    started_at: float
    finished_at: float | None
    result: MutationResult


async def get(tx: Tx, run_id: int) -> StoredMutation | None:
    query = select_fields(StoredMutation, mutations).where(mutations.c.run_id == run_id)
    row = (await tx.execute(query)).first()
    return StoredMutation(*row) if row else None


async def before(tx: Tx, run: Run) -> MutationResult | None:
    """That of the newest earlier run of the same pull request that has one, finished or not."""
    same_pull = (runs.c.repository_id == run.repository_id, runs.c.number == run.number, runs.c.id < run.id)
    query = select(mutations.c.result).join(runs).where(*same_pull).order_by(runs.c.id.desc())
    found: MutationResult | None = await tx.scalar(query.limit(1))
    return found


async def start(tx: Tx, run_id: int) -> None:
    """Also drops what an earlier try found."""
    await upsert(
        tx, mutations, run_id=run_id, started_at=time.time(), finished_at=None, result=MutationResult()
    )


async def save(tx: Tx, run_id: int, result: MutationResult, *, is_finished: bool) -> None:
    finished_at = time.time() if is_finished else None
    await tx.execute(
        update(mutations).filter_by(run_id=run_id).values(result=result, finished_at=finished_at)
    )
