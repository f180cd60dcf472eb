"""Stores the tests that fail while a run's suites are still running, for its Check Runs to show."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import structlog

from mergeward_app.pipeline.runs import lifecycle
from mergeward_app.pipeline.runs.checkout import Checkout
from mergeward_app.queue.protocol import Queue
from mergeward_app.store import runs
from mergeward_app.store.database import DatabaseError, Tx
from mergeward_app.store.runs import Run
from mergeward_core.results.early import MOST_EARLY_FAILURES
from mergeward_core.results.result import FailedTest
from mergeward_core.verdict import TESTS


def recorder(checkout: Checkout, queue: Queue, run: Run) -> Callable[[Sequence[FailedTest]], None]:
    """For the job's thread."""

    async def record(failed: Sequence[FailedTest]) -> None:
        try:
            async with checkout.fetcher.db.write(run.repository_id) as tx:
                await _add(tx, queue, run.id, failed)
        except DatabaseError:  # the verdict will name them, so this is no reason to run the tests again
            structlog.get_logger().exception("cannot store a failed test")

    return lambda failed: checkout.wait(record(failed))


async def _add(tx: Tx, queue: Queue, run_id: int, failed: Sequence[FailedTest]) -> None:
    """Several jobs may add to one gate, and a job that is tried again repeats itself."""
    if not (run := await runs.get(tx, run_id)) or run.status != "running":
        return
    gate = next((each.gate for each in await runs.gates_of(tx, run) if each.gate.kind == TESTS), None)
    if not gate or gate.result:
        return
    known = {(test.folder, test.name) for test in gate.failed_so_far}
    new = [test for test in failed if (test.folder, test.name) not in known]
    if (merged := (*gate.failed_so_far, *new)[:MOST_EARLY_FAILURES]) != gate.failed_so_far:
        await runs.save_gate(tx, run.id, gate.key, replace(gate, failed_so_far=merged), time.time())
        await lifecycle.publish(tx, queue, run)
