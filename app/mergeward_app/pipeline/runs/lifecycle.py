"""How a run starts, ends and is replaced. Each function works inside its repository's write lock."""

import time
from dataclasses import replace

from mergeward_app.pipeline.runs.job_keys import job_keys
from mergeward_app.queue.kinds import COMMENT, GATE, MUTATE, PLAN, PUBLISH
from mergeward_app.queue.protocol import Queue, background
from mergeward_app.store import approvals, mutations, parts, runs
from mergeward_app.store.database import Tx
from mergeward_app.store.runs import EVERY_GATE, Head, Run
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.mutation.result import may_mutate
from mergeward_core.results.result import TestsResult
from mergeward_core.verdict import Verdict


async def start(
    tx: Tx,
    queue: Queue,
    head: Head,
    delivery: str,
    *,
    previous: Run | None = None,
    rerun: str = "",
    background: bool = False,
    requested_by: str | None = None,
) -> int:
    """Queues a new run, which takes the place of `previous`."""
    if previous and requested_by is None and delivery == previous.delivery:
        requested_by = previous.requested_by
    previous_id = previous.id if previous else None
    if previous:
        same = previous.head_sha == head.head_sha
        if same and previous.open and previous.rerun:  # "Re-run failed checks" sends an event for each
            rerun = await _with_unfinished_reruns(tx, previous, rerun)
            if previous.status == "queued":  # it has not taken over the results that it was to keep
                previous_id = previous.previous_id
        reason = "Replaced by a new run" if same else "Replaced by a newer commit"
        if (
            same
            and previous.status == "held"
            and await approvals.exist(tx, head.repository_id, head.head_sha)
        ):
            reason = "Approved, and replaced by a new run"
        await retire(tx, queue, previous, reason)
    run_id = await runs.add(
        tx,
        head,
        delivery,
        previous_id=previous_id,
        rerun=rerun,
        background=background,
        requested_by=requested_by,
    )
    await queue.add(tx, PLAN, str(run_id), owner=_owner(head, background))
    await publish(tx, queue, head)
    return run_id


async def promote(tx: Tx, queue: Queue, run: Run, delivery: str) -> None:
    """An event has come for a head that the backfill saw first, so the run becomes that event's."""
    await runs.change(tx, run.id, background=False, delivery=delivery, requested_by=None)
    if run.status == "queued":
        await queue.add(tx, PLAN, str(run.id), owner=_owner(run, False))
    for key in job_keys([each.gate for each in await runs.gates_of(tx, run) if not each.gate.result]):
        await run_gate(tx, queue, replace(run, background=False), key)


def _owner(head: Head, low_priority: bool) -> str:
    return background() if low_priority else str(head.repository_id)


async def _with_unfinished_reruns(tx: Tx, unfinished: Run, rerun: str) -> str:
    """Adds the gates that `unfinished` was asked to run again and has not decided."""
    pending = unfinished.rerun.split()
    if unfinished.status == "running":
        undecided = (entry.gate.key for entry in await runs.gates_of(tx, unfinished) if not entry.gate.result)
        pending = list(filter(unfinished.must_run, undecided))
    keys = {*pending, *rerun.split()}
    return EVERY_GATE if EVERY_GATE in keys else " ".join(sorted(keys))


async def retire(tx: Tx, queue: Queue, run: Run, reason: str) -> None:
    """The run is no longer current, and is cancelled if it has not ended."""
    await runs.retire(tx, run.id)
    if run.open or run.status == "held":
        await runs.change(tx, run.id, status="cancelled", note=reason, finished_at=time.time())
        await queue.cancel(tx, PLAN, str(run.id))
        for stored in await runs.gates_of(tx, run):
            await queue.cancel(tx, GATE, f"{run.id}/{stored.gate.key}")
        await drop_parts(tx, queue, run)
    elif run.kind == "pull_request":
        await queue.cancel(tx, MUTATE, str(run.id))
    await _comment_on_same_head(tx, queue, run)
    await publish(tx, queue, run)


async def settle(tx: Tx, queue: Queue, run: Run) -> None:
    """Call it when anything in a planned run's verdict has changed."""
    verdict = runs.verdict_of(run, await runs.gates_of(tx, run))
    if verdict.outcome:
        finished_at = run.finished_at or time.time()
        await runs.change(tx, run.id, status="completed", outcome=verdict.outcome, finished_at=finished_at)
        if not run.finished_at and _wants_mutation(run, verdict):
            await run_mutation(tx, queue, run)
    if verdict.outcome or any(gate.awaiting for gate in verdict.gates):
        await comment(tx, queue, run)
        await _comment_on_same_head(tx, queue, run)
    await publish(tx, queue, run)


async def run_gate(tx: Tx, queue: Queue, run: Run, key: str) -> None:
    await queue.add(tx, GATE, f"{run.id}/{key}", owner=_owner(run, run.background))


async def run_parts(tx: Tx, queue: Queue, run: Run) -> None:
    for part in await parts.states(tx, run.id):
        if not part.is_done:
            await run_gate(tx, queue, run, f"{part.gate}/{part.number}")


async def drop_parts(tx: Tx, queue: Queue, run: Run, *, but: str = "") -> None:
    """Cancels their jobs, except the one with the key `but`."""
    for part in await parts.states(tx, run.id):
        if (key := f"{run.id}/{part.gate}/{part.number}") != but:
            await queue.cancel(tx, GATE, key)
    await parts.remove(tx, run.id)


def _wants_mutation(run: Run, verdict: Verdict) -> bool:
    coverage, tests = verdict.find(CoverageResult), verdict.find(TestsResult)
    is_enabled = run.kind == "pull_request" and run.policy and run.policy.mutation.enabled
    return bool(is_enabled and coverage and tests and may_mutate(coverage, tests))


async def run_mutation(tx: Tx, queue: Queue, run: Run, *, delay: float = 0) -> None:
    await queue.add(tx, MUTATE, str(run.id), owner=background(str(run.repository_id)), delay=delay)


async def rerun_mutation(tx: Tx, queue: Queue, run: Run) -> bool:
    """In the same run, so that its verdict stands. False where the run has no mutation that has ended."""
    if not (stored := await mutations.get(tx, run.id)) or not stored.finished_at:
        return False
    await mutations.start(tx, run.id)
    await run_mutation(tx, queue, run)
    await publish(tx, queue, run)
    if stored.result.survivors:
        await comment(tx, queue, run)
    return True


async def publish(tx: Tx, queue: Queue, head: Head) -> None:
    await queue.add(tx, PUBLISH, f"{head.repository_id}/{head.head_sha}")


async def comment(tx: Tx, queue: Queue, head: Head) -> None:
    if head.kind == "pull_request":
        await queue.add(tx, COMMENT, f"{head.repository_id}/{head.number}")


async def _comment_on_same_head(tx: Tx, queue: Queue, run: Run) -> None:
    """Updates the comments of other pull requests with this head, as each mentions the rest."""
    if run.kind == "pull_request":
        for other in await runs.current(tx, run.repository_id, kind=run.kind, head_sha=run.head_sha):
            if other.number != run.number:
                await comment(tx, queue, other)
