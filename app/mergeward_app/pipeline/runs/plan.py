"""Plans a run: fetches its commits, reads the policy and decides which gates apply.

None of the repository's code runs here, so a fork's commit can be planned before it is approved.
"""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace

import structlog

from mergeward_app.config.settings import Settings
from mergeward_app.github import InstallationGone
from mergeward_app.pipeline.runs import access, lifecycle
from mergeward_app.pipeline.runs.checkout import Checkout, Fetcher, open_checkout
from mergeward_app.pipeline.runs.failures import Failure, attempt
from mergeward_app.pipeline.runs.inputs import inputs_of
from mergeward_app.pipeline.runs.job_keys import job_keys
from mergeward_app.queue.protocol import Job, Queue
from mergeward_app.services import Services
from mergeward_app.store import approvals, deliveries, repositories, runs, toggles
from mergeward_app.store.database import Tx
from mergeward_app.store.runs import Run, StoredGate
from mergeward_checks.gates import Inputs
from mergeward_checks.gates.run_plan import RunPlan, plan_run
from mergeward_core.base.errors import Problem
from mergeward_core.policy.definition import CheckDefinition
from mergeward_core.policy.model import Policy
from mergeward_core.verdict import COVERAGE, TESTS, Errored, Verdict

NO_UPLOADS = Problem("A fork cannot upload coverage", "GitHub gives a fork's workflow no OIDC token.")
FORK_UPLOADS_NOTE = (
    "This repository uploads its coverage from its own CI, and a fork's workflow gets no token for that. "
    "Approving runs the tests on the Mergeward server instead. "
    "Or a maintainer can comment: /mergeward waive coverage REASON"
)


async def work_plan(services: Services, job: Job) -> None:
    async with services.db.read() as tx:
        run = await runs.get(tx, int(job.key))
        repository = await repositories.get(tx, run.repository_id) if run else None
        checks = await toggles.enabled(tx, services.configuration.checks)
    if not run or not repository or run.status != "queued":
        return
    structlog.contextvars.bind_contextvars(delivery=run.delivery)

    async def fetch_and_plan() -> RunPlan:
        async with open_checkout(Fetcher.of(services), repository, _to_fetch(run), job.cancel) as checkout:
            return await _plan(run, checkout, services.settings, checks)

    try:
        plan = await attempt(job, fetch_and_plan)
    except InstallationGone:
        await access.lose(services.db, services.queue, services.host, repository.id)
        raise
    async with services.db.write(repository.id) as tx:
        if not (current := await runs.get(tx, run.id)) or current.status != "queued":
            return
        if isinstance(plan, Failure):
            # Only the operator's mode counts: the repository's own could not lift the org checks.
            mode = services.configuration.config.policy_for(repository.full_name).mode
            remarks = Verdict(problem=plan.problem, advisory=mode == "advisory")
            await runs.change(tx, run.id, remarks=remarks)
            await lifecycle.settle(tx, services.queue, replace(run, remarks=remarks))
            if plan.ours:
                await deliveries.finish(tx, run.delivery, "failed", plan.problem.title)
        else:
            await _schedule_gates(tx, services.queue, current, plan)


def _to_fetch(run: Run) -> list[str]:
    wanted = [run.head_sha]
    if run.kind != "push":
        wanted.append(f"refs/heads/{run.branch}")
    if run.kind == "merge_group":
        wanted.append(run.base_sha)
    return wanted


async def _plan(
    run: Run, checkout: Checkout, settings: Settings, checks: Sequence[CheckDefinition]
) -> RunPlan:
    config, name = checkout.policy_config, checkout.repository.full_name
    if run.kind == "push":
        tip, base_sha = run.head_sha, None
    else:
        tip = await asyncio.to_thread(checkout.mirror.tip, f"refs/heads/{run.branch}")
        # A merge group's base holds the pull requests ahead of it. They decide neither its policy nor gates.
        base_sha = run.base_sha if run.kind == "merge_group" else tip

    def inputs_under(policy: Policy) -> Inputs:
        at_tip = inputs_of(replace(run, policy=policy, base_sha=tip), checkout, settings)
        return replace(at_tip, org_checks={check.slug: check for check in checks})

    return await checkout.isolated(
        plan_run, checkout.git, tip, run.head_sha, base_sha, config, name, inputs_under
    )


async def _schedule_gates(tx: Tx, queue: Queue, run: Run, plan: RunPlan) -> None:
    found = {name: value for name, value in vars(plan).items() if name != "gates"}
    await runs.change(tx, run.id, **found)
    run = replace(run, **found)
    # A fork cannot upload. If such a gate is waived, it needs no approval to run on the server instead.
    without_uploads = {each.gate.key for each in plan.gates if each.needs_uploads and run.fork}
    skipped = without_uploads.intersection(await runs.waivers_of(tx, run) if without_uploads else ())
    planned = [
        StoredGate(replace(each.gate, result=Errored(NO_UPLOADS)), run.id, finished_at=time.time())
        if each.gate.key in skipped
        else StoredGate(each.gate, run.id, each.tentative)
        for each in plan.gates
        if not (each.gate.kind == TESTS and COVERAGE in skipped and not plan.policy.requires_test_results)
    ]
    planned = await _carry_over(tx, run, planned)
    to_run = [entry.gate for entry in planned if not entry.gate.result]
    if to_run and run.fork and not await approvals.exist(tx, run.repository_id, run.head_sha):
        note = FORK_UPLOADS_NOTE if any(gate.key in without_uploads for gate in to_run) else ""
        await runs.change(tx, run.id, status="held", note=note)
        await lifecycle.publish(tx, queue, run)
        await lifecycle.comment(tx, queue, run)
        return
    await runs.change(tx, run.id, status="running")
    await runs.add_gates(tx, run.id, planned)
    for key in job_keys(to_run):
        await lifecycle.run_gate(tx, queue, run, key)
    await lifecycle.settle(tx, queue, run)


async def _carry_over(tx: Tx, run: Run, planned: list[StoredGate]) -> list[StoredGate]:
    """Re-running one gate keeps the others' results, if the commits and the policy are the same."""
    previous = await runs.get(tx, run.previous_id) if run.rerun and run.previous_id else None
    if not previous or _reuse_key(previous) != _reuse_key(run):
        return planned
    decided = {
        (entry.gate.kind, entry.gate.key): entry
        for entry in await runs.gates_of(tx, previous)
        if entry.gate.result and not run.must_run(entry.gate.key)
    }
    return [decided.get((entry.gate.kind, entry.gate.key), entry) for entry in planned]


def _reuse_key(run: Run) -> object:
    return run.head_sha, run.branch, run.merge_base, run.policy
