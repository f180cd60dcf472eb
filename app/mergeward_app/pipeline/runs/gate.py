"""The job that evaluates one gate of a run, or those that share its suites, and stores the results.

Where the suites are divided into parts, each is a job of this kind too, and the last to end evaluates.
"""

import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import structlog

from mergeward_app.github import InstallationGone
from mergeward_app.pipeline.runs import access, early_failures, lifecycle
from mergeward_app.pipeline.runs.cache import write_cache
from mergeward_app.pipeline.runs.checkout import Checkout, Fetcher, open_checkout
from mergeward_app.pipeline.runs.failures import Failure, attempt
from mergeward_app.pipeline.runs.inputs import inputs_of
from mergeward_app.pipeline.runs.job_keys import job_key
from mergeward_app.pipeline.runs.log import Sharing, open_log
from mergeward_app.pipeline.runs.scripts import SandboxedScripts, ScriptCommit
from mergeward_app.pipeline.runs.snapshot import request_snapshot
from mergeward_app.queue.protocol import Job, Queue, RetryAfter
from mergeward_app.services import Services
from mergeward_app.store import (
    check_results,
    components,
    deliveries,
    listings,
    parts,
    repositories,
    runs,
    totals,
)
from mergeward_app.store.database import Tx
from mergeward_app.store.repositories import Installed
from mergeward_app.store.runs import Run, StoredGate
from mergeward_app.store.test_history import recording
from mergeward_checks.gates import Evaluation, Inputs, errored, evaluate_together
from mergeward_checks.gates.reports.suites import evaluate_part
from mergeward_core.base.outcome import Outcome
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.policy.definition import CheckDefinition
from mergeward_core.render.gates import own_result
from mergeward_core.results.history import BranchResults
from mergeward_core.results.parts import Part, Parts
from mergeward_core.results.result import TestsResult
from mergeward_core.verdict import Gate, ScriptResult

T = TypeVar("T")


async def work_gate(services: Services, job: Job, *, may_divide: bool = True) -> RetryAfter | None:
    run_id, key, *number = job.key.split("/")
    async with services.db.read() as tx:
        run = await runs.get(tx, int(run_id))
        if not run or run.status != "running":
            return None
        repository = await repositories.get(tx, run.repository_id)
        undecided = [entry for entry in await runs.gates_of(tx, run) if not entry.gate.result]
        states = [each for each in await parts.states(tx, run.id) if each.gate == key]
    among = [entry.gate for entry in undecided]
    entries = [entry for entry in undecided if job_key(entry.gate, among) == key]
    if not repository or not entries or (number and not states):
        return None
    structlog.contextvars.bind_contextvars(delivery=run.delivery)
    started_at, check = (
        states[0].started_at if states else time.time(),
        services.configuration.checks.get(key),
    )
    work = _GateJob(services, job, run, repository, key, entries, check, started_at, len(states))
    if not (unfinished := {each.number for each in states if not each.is_done}):
        return await work.evaluate(may_divide)
    if not number:  # it was added again, perhaps at a higher priority
        async with services.db.write(repository.id) as tx:
            await lifecycle.run_parts(tx, services.queue, run)
    elif int(number[0]) in unfinished and await work.run_part(int(number[0])):
        return await work.evaluate(may_divide)  # in this slot, so that it does not wait behind later runs
    return None


@dataclass(frozen=True)
class _GateJob:
    services: Services
    job: Job
    run: Run
    repository: Installed
    key: str
    entries: Sequence[StoredGate]
    check: CheckDefinition | None
    started_at: float
    part_count: int  # 0 unless the suites have been divided

    async def run_part(self, number: int) -> bool:
        """Whether it was the last to end."""
        db, run = self.services.db, self.run
        async with db.read() as tx:
            if not (part := await parts.get(tx, run.id, number)):
                return False
        sharing = Sharing(part.label, self.part_count, run.repository_id)
        output = await self._attempt(
            lambda checkout, inputs: checkout.isolated(evaluate_part, part, inputs), sharing
        )
        if isinstance(output, Failure):
            await self._store(output)
            return False
        async with db.write(run.repository_id) as tx:
            await parts.finish(tx, run.id, number, output)
            states = await parts.states(tx, run.id)
        return bool(states) and all(each.is_done for each in states)

    async def evaluate(self, may_divide: bool) -> RetryAfter | None:
        db, queue, run = self.services.db, self.services.queue, self.run

        async def evaluate_in_child(checkout: Checkout, inputs: Inputs) -> list[Evaluation]:
            if may_divide:
                slots = self.services.settings.jobs if db.embedded else None
                inputs = replace(inputs, parts=Parts(slots, await self._outputs()))
            return await checkout.isolated(evaluate_together, [entry.gate for entry in self.entries], inputs)

        answer = await self._attempt(evaluate_in_child)
        if isinstance(answer, Failure) or not answer[0].parts:
            return await self._store(answer)
        async with db.write(run.repository_id) as tx:
            if current := await self._still_wanted(tx):
                await parts.add(tx, run.id, self.key, answer[0].parts, self.started_at)
                await lifecycle.run_parts(tx, queue, current)
        return None

    async def _outputs(self) -> list[tuple[Part, bytes]]:
        if not self.part_count:
            return []
        async with self.services.db.read() as tx:
            return await parts.outputs(tx, self.run.id)

    async def _attempt(
        self, work: Callable[[Checkout, Inputs], Awaitable[T]], sharing: Sharing | None = None
    ) -> T | Failure:
        services, run, key = self.services, self.run, self.key

        async def with_inputs() -> T:
            commits = [run.head_sha, run.base_sha]
            async with (
                open_log(services.db, run.id, key, sharing) as log,
                open_checkout(
                    Fetcher.of(services), self.repository, commits, self.job.cancel, run
                ) as checkout,
            ):
                inputs = replace(
                    inputs_of(run, checkout, services.settings, log.write), rerun=run.must_run(key)
                )
                inputs = replace(inputs, on_failures=early_failures.recorder(checkout, services.queue, run))
                if self.check:
                    scripts = await _scripts(run, self.entries[0], checkout, services.queue, log.write)
                    inputs = replace(inputs, org_checks={key: self.check}, scripts=scripts)
                return await work(checkout, inputs)

        try:
            return await attempt(self.job, with_inputs)
        except InstallationGone:
            await access.lose(services.db, services.queue, services.host, self.repository.id)
            raise

    async def _still_wanted(self, tx: Tx) -> Run | None:
        """The parts are removed by the first job that decides their gates."""
        current = await runs.get(tx, self.run.id)
        if not current or current.status != "running":
            return None
        return current if not self.part_count or await parts.states(tx, current.id) else None

    async def _store(self, answer: list[Evaluation] | Failure) -> RetryAfter | None:
        services, run, entries, check = self.services, self.run, self.entries, self.check
        evaluations = (
            [Evaluation(errored(answer.problem, check))] * len(entries)
            if isinstance(answer, Failure)
            else answer
        )
        gates = [
            evaluation.applied_to(entry.gate) for entry, evaluation in zip(entries, evaluations, strict=True)
        ]
        async with services.db.write(run.repository_id) as tx:
            if not (current := await self._still_wanted(tx)):
                return None
            if self.part_count:
                await lifecycle.drop_parts(tx, services.queue, run, but=self.job.key)
            if isinstance(answer, Failure) and answer.ours:
                await deliveries.finish(tx, run.delivery, "failed", answer.problem.title)
            for entry, evaluation, gate in zip(entries, evaluations, gates, strict=True):
                await _store_side_products(tx, services.queue, run, evaluation)
                if check:
                    await check_results.record(
                        tx, current, check, own_result(gate) if gate else ScriptResult(Outcome.NOTHING)
                    )
                if gate != entry.gate:
                    await runs.save_gate(tx, run.id, entry.gate.key, gate, self.started_at)
            if gates != [entry.gate for entry in entries]:
                await lifecycle.settle(tx, services.queue, current)
        _count(services, filter(None, gates), self.started_at)
        deadline = evaluations[0].deadline
        return RetryAfter(deadline - time.time()) if deadline else None


def _count(services: Services, gates: Iterable[Gate], started_at: float) -> None:
    for gate in gates:
        if outcome := gate.unwaived_outcome:
            services.metrics.gate_decided(gate.kind, outcome)
            seconds = round(time.time() - started_at, 2)
            structlog.get_logger().info("gate decided", gate=gate.key, outcome=outcome, seconds=seconds)


async def _scripts(
    run: Run,
    entry: StoredGate,
    checkout: Checkout,
    queue: Queue,
    log: Callable[[str], None],
) -> SandboxedScripts:
    db = checkout.fetcher.db

    async def show_check_run() -> None:
        async with db.write(run.repository_id) as tx:
            await runs.confirm_gate(tx, run.id, entry.gate.key)
            await lifecycle.publish(tx, queue, run)

    observed = run.branch in checkout.repository.observed_branches(checkout.fetcher.config)
    return SandboxedScripts(
        checkout,
        ScriptCommit.base_of(run, observed=observed),
        ScriptCommit.head_of(run),
        log,
        target_confirmed=not entry.tentative,
        on_confirmed=lambda: checkout.wait(show_check_run()),
    )


async def _store_side_products(tx: Tx, queue: Queue, run: Run, evaluation: Evaluation) -> None:
    await write_cache(tx, run, evaluation.cache_writes)
    if evaluation.excerpts:
        await listings.put(tx, run.id, evaluation.excerpts)
    if evaluation.branch_total:
        await totals.record(tx, run, evaluation.branch_total)
        if isinstance(evaluation.result, CoverageResult):
            await components.record(tx, run, evaluation.result.components)
    if evaluation.measured_sha:
        await request_snapshot(tx, queue, run, run.id, evaluation.measured_sha, awaited=False)
    if isinstance(result := evaluation.result, TestsResult):
        complete = not (result.problems or any(suite.problem for suite in evaluation.test_cases))
        await recording.record(tx, run, BranchResults(evaluation.tree_id, evaluation.test_cases, complete))
