"""Each observed branch runs in full once a day."""

import time
from dataclasses import replace

import pytest

from mergeward_app.pipeline.intake.daily import BUSY_PAUSE, DAY, work_daily
from mergeward_app.pipeline.reconcile import reconcile
from mergeward_app.queue.kinds import PLAN
from mergeward_app.queue.protocol import Job, background
from mergeward_app.store import runs
from mergeward_core.base.outcome import Outcome
from mergeward_core.policy.model import CoveragePolicy, Policy, TestsPolicy
from mergeward_core.results.result import TestsResult
from mergeward_core.verdict import TESTS, Gate
from tests.support.fleet import open_rig

pytestmark = pytest.mark.anyio


@pytest.fixture
async def rig(tmp_path, fake_github, database_url):
    fake_github.webhooks.dispatch = lambda delivery: None
    async with open_rig(tmp_path, fake_github, database_url=database_url) as rig:
        rig.fake_github = fake_github
        yield rig


async def branch(rig, name, outcome=Outcome.PASSED, active=True, **changes):
    """A repository whose branch last ran yesterday."""
    repo = rig.fake_github.create_repository(name, {"README.md": name})
    await reconcile(rig.services)
    if not active:
        repo.archive()
        await reconcile(rig.services)
    usual = {"status": "completed", "created_at": time.time() - DAY, "policy": Policy()}
    run = await rig.head(repo.id, **usual | {"head_sha": repo.tip()} | changes)
    gate = replace(Gate(TESTS, TESTS, "Tests"), result=TestsResult(outcome))
    async with rig.db.write() as tx:
        await runs.add_gates(tx, run.id, [runs.StoredGate(gate, run.id)])
    return run


async def started(rig):
    await work_daily(rig.services, Job("daily", ""))
    async with rig.db.read() as tx:
        return [await runs.get(tx, int(key)) for kind, key in rig.queue.waiting if kind is PLAN]


async def test_a_branch_runs_in_full_once_a_day_at_low_priority_and_keeps_its_org_checks(rig):
    old = await branch(rig, "shop")
    [run] = await started(rig)
    assert (run.previous_id, run.head_sha, rig.queue.waiting[PLAN, str(run.id)]) == (
        old.id,
        old.head_sha,
        background(),
    )
    assert [run.must_run(gate) for gate in ("tests", "coverage", "quality", "licence")] == [
        True,
        True,
        True,
        False,
    ]
    async with rig.db.write() as tx:
        await runs.change(tx, run.id, status="completed", policy=Policy())
        await runs.add_gates(tx, run.id, await runs.gates_of(tx, old))
    assert [each.id for each in await started(rig)] == [run.id]


async def test_it_runs_the_tip_that_github_has_and_not_a_stale_one(rig, fake_github):
    await branch(rig, "shop", head_sha="a" * 40)
    [run] = await started(rig)
    assert (run.head_sha, run.must_run("tests")) == (fake_github.find_repository("acme/shop").tip(), True)


async def test_a_push_today_does_not_count_since_it_may_have_reused_a_pull_requests_run(rig):
    run = await branch(rig, "shop", created_at=time.time())
    assert not await started(rig)
    await rig.head(run.repository_id, status="completed", standing=False, created_at=time.time() - DAY)
    assert [each.previous_id for each in await started(rig)] == [run.id]


async def test_a_branch_with_nothing_to_reuse_is_left_alone(rig):
    await branch(rig, "empty", Outcome.NOTHING)
    await branch(rig, "archived", active=False)
    await branch(rig, "busy", status="running")
    await branch(rig, "unobserved", branch="old")
    await branch(rig, "off", policy=Policy(tests=TestsPolicy(reuse=False)))
    await branch(rig, "uploading", policy=Policy(CoveragePolicy(uploads=("unit",))))
    assert not await started(rig)


async def test_only_a_few_wait_at_a_time(rig):
    for number in range(6):
        await branch(rig, f"shop-{number}")
    assert (await work_daily(rig.services, Job("daily", ""))).seconds == BUSY_PAUSE
    assert sum(kind is PLAN for kind, _ in rig.queue.waiting) == 4
