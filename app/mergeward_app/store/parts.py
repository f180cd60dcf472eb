"""The parts of a run's suites, from when their jobs are queued until their gates are decided."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Column, Double, ForeignKey, Integer, LargeBinary, Table, Text, delete, select, update

from mergeward_app.store.columns import CompressedJson, metadata
from mergeward_app.store.database import Tx, insert
from mergeward_app.store.runs import runs
from mergeward_core.results.parts import Part

parts = Table(
    "parts",
    metadata,
    Column("run_id", ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("gate", Text, nullable=False),  # the key of the job that divided the suites
    Column("started_at", Double, nullable=False),  # when that job did
    Column("part", CompressedJson(Part), nullable=False),
    Column("output", LargeBinary),  # only the parser process reads it
)


@dataclass(frozen=True)
class PartState:
    number: int
    gate: str
    started_at: float
    is_done: bool


async def add(tx: Tx, run_id: int, gate: str, planned: Sequence[Part], started_at: float) -> None:
    common = {"run_id": run_id, "gate": gate, "started_at": started_at}
    await tx.execute(
        insert(tx, parts),
        [common | {"number": number, "part": part} for number, part in enumerate(planned, 1)],
    )


async def states(tx: Tx, run_id: int) -> list[PartState]:
    query = select(parts.c.number, parts.c.gate, parts.c.started_at, parts.c.output.is_not(None))
    rows = await tx.execute(query.filter_by(run_id=run_id).order_by(parts.c.number))
    return [PartState(*row) for row in rows]


async def get(tx: Tx, run_id: int, number: int) -> Part | None:
    found: Part | None = await tx.scalar(select(parts.c.part).filter_by(run_id=run_id, number=number))
    return found


async def finish(tx: Tx, run_id: int, number: int, output: bytes) -> None:
    await tx.execute(update(parts).filter_by(run_id=run_id, number=number).values(output=output))


async def outputs(tx: Tx, run_id: int) -> list[tuple[Part, bytes]]:
    query = select(parts.c.part, parts.c.output).filter_by(run_id=run_id).order_by(parts.c.number)
    return [(part, output) for part, output in await tx.execute(query)]


async def remove(tx: Tx, run_id: int) -> None:
    await tx.execute(delete(parts).filter_by(run_id=run_id))
