"""Which observed branches have yet to run in full."""

from sqlalchemy import exists, select

from mergeward_app.store.database import Tx
from mergeward_app.store.repositories import repositories
from mergeward_app.store.runs import EVERY_GATE, Run, gates, matching, runs
from mergeward_core.base.outcome import Outcome
from mergeward_core.verdict import BUILT_IN

IN_FULL = " ".join(BUILT_IN)  # as a run's `rerun`. The org checks keep their results


async def due(tx: Tx, since: float) -> list[Run]:
    """The finished current runs of branches that ran tests or linters, and not in full since that time.

    A branch whose first run is later has had nothing older to reuse.
    """
    other = runs.alias()
    of_branch = exists().where(
        other.c.repository_id == runs.c.repository_id, other.c.kind == "push", other.c.branch == runs.c.branch
    )
    in_full = (other.c.created_at >= since) & other.c.rerun.in_([IN_FULL, EVERY_GATE])
    return await matching(
        tx,
        runs.c.standing,
        runs.c.kind == "push",
        runs.c.status == "completed",
        runs.c.repository_id.in_(select(repositories.c.id).where(repositories.c.active)),
        exists().where(
            gates.c.run_id == runs.c.id, gates.c.key.in_(BUILT_IN), gates.c.outcome != Outcome.NOTHING
        ),
        of_branch.where(other.c.created_at < since),
        ~of_branch.where(in_full, other.c.status != "cancelled"),
    )
