"""Runs and their gates. A run is one attempt at a verdict on one head."""

import time
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    delete,
    false,
    select,
    update,
)

from mergeward_app.store.columns import CompressedJson, Id, SafeText, metadata, select_fields
from mergeward_app.store.database import Tx, insert
from mergeward_app.store.pulls import pulls
from mergeward_app.store.waivers import waivers
from mergeward_core.policy.model import Policy
from mergeward_core.verdict import BUILT_IN, FROM_SUITES, Gate, Kind, Verdict, Waiver

EVERY_GATE = "*"
UPLOADED = " ".join(BUILT_IN)  # the gates that read uploads
Status = Literal["queued", "held", "running", "completed", "cancelled"]


runs = Table(
    "runs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),  # pull_request, merge_group or push
    Column("number", Integer),  # the pull request, also of a merge group
    Column("branch", Text, nullable=False),  # the base branch, or the one that was pushed
    Column("head_branch", Text, nullable=False),
    Column("head_sha", Text, nullable=False),
    Column("fork", Boolean, nullable=False),
    Column("base_sha", Text, nullable=False),  # the base branch's tip when the run was planned
    Column("merge_base", Text, nullable=False),
    Column("change_id", Text, nullable=False, default=""),  # equal for the same edit on another base
    Column("rerun", Text, nullable=False),  # the gates that must run anew, or "*" for all
    Column("previous_id", BigInteger),
    Column("delivery", SafeText, nullable=False),
    Column("status", Text, nullable=False),  # queued, held, running, completed or cancelled
    Column("outcome", Text),  # an Outcome, once completed
    Column("note", SafeText, nullable=False, default=""),  # why it is held or was cancelled
    Column("standing", Boolean, nullable=False),  # `Run.is_current`
    Column("created_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("policy", CompressedJson(Policy)),
    Column("remarks", CompressedJson(Verdict)),  # the verdict without its gates
    Column("background", Boolean, nullable=False, server_default=false()),  # its jobs have low priority
    # Who started it, where no delivery did: an operator's login, or "" for nobody on GitHub.
    Column("requested_by", Text),
    Index(None, "background", "status"),
    Index(None, "repository_id", "head_sha"),
    Index(None, "repository_id", "standing"),
    Index(None, "repository_id", "id"),
    Index(None, "repository_id", "number", "id"),
    Index(None, "repository_id", "kind", "branch", "status", "id"),
    Index(None, "created_at"),
    Index(None, "outcome", "kind", "standing"),
    sqlite_autoincrement=True,
)

gates = Table(
    "gates",
    metadata,
    Column("run_id", ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("ran_in", BigInteger, nullable=False),  # an earlier run, where only another gate was re-run
    Column("tentative", Boolean, nullable=False),  # not known to apply yet, so it has no Check Run
    Column("outcome", Text),  # null until decided; waivers are not counted here
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("gate", CompressedJson(Gate), nullable=False),
)


@dataclass(frozen=True)
class Head:
    """What a run is about. The columns of `runs` explain the fields."""

    repository_id: int
    kind: Kind
    number: int | None
    branch: str
    head_branch: str
    head_sha: str
    fork: bool
    base_sha: str


@dataclass(frozen=True)
class Run(Head):
    id: int
    merge_base: str
    change_id: str
    rerun: str
    previous_id: int | None
    delivery: str
    status: Status
    outcome: str | None
    note: str
    is_current: bool
    created_at: float
    finished_at: float | None
    policy: Policy | None
    remarks: Verdict | None
    background: bool = False
    requested_by: str | None = None

    @property
    def open(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def scope(self) -> str | None:
        """Whose caches it may write to. None is the repository's own, which every job reads."""
        if self.kind == "push":
            return None
        return f"pr-{self.number}" if self.kind == "pull_request" else f"queue-{self.number}"

    def must_run(self, gate: str) -> bool:
        """Gates that share a run of the suites run again together."""
        together = FROM_SUITES if gate in FROM_SUITES else (gate,)
        return self.rerun == EVERY_GATE or any(key in together for key in self.rerun.split())


@dataclass(frozen=True)
class StoredGate:
    gate: Gate
    ran_in: int
    tentative: bool = False
    started_at: float | None = None
    finished_at: float | None = None


async def matching(tx: Tx, *conditions: ColumnElement[bool]) -> list[Run]:
    """Newest first."""
    query = select_fields(Run, runs, is_current=runs.c.standing).where(*conditions)
    return [Run(*row) for row in await tx.execute(query.order_by(runs.c.id.desc()))]


async def get(tx: Tx, run_id: int) -> Run | None:
    return next(iter(await matching(tx, runs.c.id == run_id)), None)


async def current(tx: Tx, repository_id: int, **columns: object) -> list[Run]:
    """The newest run of each open pull request, merge group and observed branch."""
    matches = (runs.c[name] == value for name, value in columns.items())
    return await matching(tx, runs.c.repository_id == repository_id, runs.c.standing, *matches)


async def on_commit(tx: Tx, repository_id: int, head_sha: str) -> list[Run]:
    """Newest first, current or not."""
    return await matching(tx, runs.c.repository_id == repository_id, runs.c.head_sha == head_sha)


async def add(
    tx: Tx, head: Head, delivery: str, *, previous_id: int | None, rerun: str, **columns: object
) -> int:
    """A queued run, which becomes its pull request's newest."""
    values = {field.name: getattr(head, field.name) for field in fields(Head)} | {
        **columns,
        "merge_base": "",
        "rerun": rerun,
        "previous_id": previous_id,
        "delivery": delivery,
        "status": "queued",
        "standing": True,
        "created_at": time.time(),
    }
    run_id: int = (await tx.execute(insert(tx, runs).values(values).returning(runs.c.id))).scalar_one()
    if head.kind == "pull_request":
        this_pull = update(pulls).filter_by(repository_id=head.repository_id, number=head.number)
        await tx.execute(this_pull.values(run_id=run_id))
    return run_id


async def retire(tx: Tx, run_id: int) -> None:
    """Marks it as no longer current."""
    await change(tx, run_id, standing=False)


async def change(tx: Tx, run_id: int, **values: Any) -> None:
    await tx.execute(update(runs).where(runs.c.id == run_id).values(values))


async def gates_of(tx: Tx, run: Run) -> list[StoredGate]:
    """In order, each with its waiver."""
    rows = await tx.execute(select(gates).where(gates.c.run_id == run.id).order_by(gates.c.position))
    waived = await waivers_of(tx, run)
    return [
        StoredGate(
            replace(row.gate, waiver=waived.get(row.key)),
            row.ran_in,
            row.tentative,
            row.started_at,
            row.finished_at,
        )
        for row in rows
    ]


async def add_gates(tx: Tx, run_id: int, planned: list[StoredGate]) -> None:
    for position, entry in enumerate(planned):
        result = entry.gate.result
        row = vars(entry) | {"key": entry.gate.key, "outcome": result and result.outcome}
        await tx.execute(insert(tx, gates).values(run_id=run_id, position=position, **row))


async def save_gate(tx: Tx, run_id: int, key: str, gate: Gate | None, started_at: float) -> None:
    """None removes a gate that turned out not to apply."""
    this = (gates.c.run_id == run_id) & (gates.c.key == key)
    if not gate:
        await tx.execute(delete(gates).where(this))
    elif not gate.result:
        await tx.execute(update(gates).where(this).values(gate=gate))
    else:
        times = {"started_at": started_at, "finished_at": time.time()}
        await tx.execute(
            update(gates).where(this).values(gate=gate, outcome=gate.result.outcome, tentative=False, **times)
        )


async def confirm_gate(tx: Tx, run_id: int, key: str) -> None:
    """A tentative gate turned out to apply."""
    await tx.execute(update(gates).filter_by(run_id=run_id, key=key).values(tentative=False))


async def waivers_of(tx: Tx, run: Run) -> dict[str, Waiver]:
    """By gate. A waiver holds for one head's change, in its pull request and in the merge queue."""
    if run.number is None:
        return {}
    query = select(waivers).where(
        waivers.c.repository_id == run.repository_id,
        waivers.c.number == run.number,
        waivers.c.change_id == run.change_id,
    )
    if run.kind == "pull_request":
        query = query.where(waivers.c.head_sha == run.head_sha)
    else:
        queued_head = select(runs.c.head_sha).where(
            runs.c.repository_id == run.repository_id,
            runs.c.kind == "pull_request",
            runs.c.number == run.number,
        )
        query = query.where(
            waivers.c.head_sha == queued_head.order_by(runs.c.id.desc()).limit(1).scalar_subquery()
        )
    rows = await tx.execute(query.order_by(waivers.c.id))
    return {row.gate: Waiver(row.waived_by, row.reason) for row in rows}


def verdict_of(run: Run, stored: list[StoredGate]) -> Verdict:
    """Its outcome means something only once the run is completed."""
    return replace(run.remarks or Verdict(), gates=tuple(entry.gate for entry in stored))
