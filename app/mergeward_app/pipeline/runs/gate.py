"""The job that evaluates one gate of a run, or those that share its suites, and stores the results."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

import structlog

from mergeward_app.github import InstallationGone
from mergeward_app.pipeline.runs import access, early_failures, lifecycle
from mergeward_app.pipeline.runs.cache import write_cache
from mergeward_app.pipeline.runs.checkout import Checkout, Fetcher, open_checkout
from mergeward_app.pipeline.runs.failures import Failure, attempt
from mergeward_app.pipeline.runs.inputs import inputs_of
from mergeward_app.pipeline.runs.job_keys import job_key
from mergeward_app.pipeline.runs.log import open_log
from mergeward_app.pipeline.runs.scripts import SandboxedScripts, ScriptCommit
from mergeward_app.pipeline.runs.snapshot import request_snapshot
from mergeward_app.queue.protocol import Job, Queue, RetryAfter
from mergeward_app.services import Services
from mergeward_app.store import check_results, components, deliveries, listings, repositories, runs, totals
from mergeward_app.store.database import Tx
from mergeward_app.store.runs import Run, StoredGate
from mergeward_app.store.test_history import recording
from mergeward_checks.gates import Evaluation, errored, evaluate_together
from mergeward_core.base.outcome import Outcome
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.render.gates import own_result
from mergeward_core.results.history import BranchResults
from mergeward_core.results.result import TestsResult
from mergeward_core.verdict import Gate, ScriptResult


async def work_gate(services: Services, job: Job) -> RetryAfter | None:
    run_id, _, key = job.key.partition("/")
    async with services.db.read() as tx:
        run = await runs.get(tx, int(run_id))
        if not run or run.status != "running":
            return None
        repository = await repositories.get(tx, run.repository_id)
        undecided = [entry for entry in await runs.gates_of(tx, run) if not entry.gate.result]
    among = [entry.gate for entry in undecided]
    entries = [entry for entry in undecided if job_key(entry.gate, among) == key]
    if not repository or not entries:
        return None
    structlog.contextvars.bind_contextvars(delivery=run.delivery)
    check, started_at = services.configuration.checks.get(key), time.time()

    async def evaluate_in_child() -> list[Evaluation]:
        commits = [run.head_sha, run.base_sha]
        async with (
            open_log(services.db, run.id, key) as log,
            open_checkout(Fetcher.of(services), repository, commits, job.cancel, run) as checkout,
        ):
            inputs = replace(inputs_of(run, checkout, services.settings, log.write), rerun=run.must_run(key))
            inputs = replace(inputs, on_failures=early_failures.recorder(checkout, services.queue, run))
            if check:
                scripts = await _scripts(run, entries[0], checkout, services.queue, log.write)
                inputs = replace(inputs, org_checks={key: check}, scripts=scripts)
            return await checkout.isolated(evaluate_together, [entry.gate for entry in entries], inputs)

    try:
        answer = await attempt(job, evaluate_in_child)
    except InstallationGone:
        await access.lose(services.db, services.queue, services.host, repository.id)
        raise
    evaluations = (
        [Evaluation(errored(answer.problem, check))] * len(entries) if isinstance(answer, Failure) else answer
    )
    gates = [
        evaluation.applied_to(entry.gate) for entry, evaluation in zip(entries, evaluations, strict=True)
    ]
    async with services.db.write(repository.id) as tx:
        if not (current := await runs.get(tx, run.id)) or current.status != "running":
            return None
        if isinstance(answer, Failure) and answer.ours:
            await deliveries.finish(tx, run.delivery, "failed", answer.problem.title)
        for entry, evaluation, gate in zip(entries, evaluations, gates, strict=True):
            await _store_side_products(tx, services.queue, run, evaluation)
            if check:
                await check_results.record(
                    tx, current, check, own_result(gate) if gate else ScriptResult(Outcome.NOTHING)
                )
            if gate != entry.gate:
                await runs.save_gate(tx, run.id, entry.gate.key, gate, started_at)
        if gates != [entry.gate for entry in entries]:
            await lifecycle.settle(tx, services.queue, current)
    _count(services, filter(None, gates), started_at)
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
