"""One long suite, split between workers."""

import os
import statistics
import time
from collections.abc import Iterator

from benchmarks.cluster import Cluster, running_cluster
from benchmarks.postgres import running_postgres
from benchmarks.server.row import Row
from benchmarks.server.verdicts import PYTHON, timed_push
from mergeward_demo.fake_github import FakePull
from mergeward_demo.waiting import wait_for

SECONDS, SHARDS, FILES, ROUNDS = 120, 4, 15, 2
POLICY = "tests: {{shards: {}}}\nmutation: {{enabled: false}}\n"  # mutation starts after the verdict
TESTS = """\
import time

import pytest

from shop.cart import total


@pytest.mark.parametrize("price", range(10))
def test_total(price):
    {spend}
    assert total([price]) >= price
"""
SLEEP = "time.sleep({})"
COMPUTE = "end = time.process_time() + {}\n    while time.process_time() < end:\n        sum(range(10_000))"


def shards() -> Iterator[Row]:
    """The files' times differ fifteenfold. The tests compute only where each worker can have a core."""
    computes = len(os.sched_getaffinity(0)) > SHARDS
    unit = SECONDS / sum(range(FILES + 1)) / 10
    files = {name: text for name, text in PYTHON.items() if not name.startswith("tests/")} | {
        f"tests/test_{number}.py": TESTS.format(spend=(COMPUTE if computes else SLEEP).format(number * unit))
        for number in range(1, FILES + 1)
    }
    with (
        running_postgres() as postgres,
        running_cluster(workers=SHARDS, database_url=postgres.new_database(), jobs=1) as cluster,
    ):
        pulls = [_warm(cluster, files, count) for count in (SHARDS, 1)]
        rounds = [[timed_push(cluster, pull, _change()) for pull in pulls] for _ in range(ROUNDS)]
        if (
            f"ran in {SHARDS} shards"
            not in pulls[0].repo.latest_runs(pulls[0].sha)["mergeward / tests"].summary
        ):
            raise RuntimeError("The suite was not split")
    # The quickest unsplit run, since another may have met a worker with a cold cache.
    split, whole = statistics.median(each[0] for each in rounds), min(each[1] for each in rounds)
    what = f"A {SECONDS} s suite that {'computes' if computes else 'sleeps'}, in {SHARDS} shards"
    yield Row(f"{what} on {SHARDS} workers, against unsplit", "s", split, whole, at_most=0.33)


def _warm(cluster: Cluster, files: dict[str, str], count: int) -> FakePull:
    """Where the suite is split, a run on main records its times first."""
    repo = cluster.fake_github.create_repository(
        f"shop-{count}", files | {".mergeward.yml": POLICY.format(count)}
    )
    if count > 1:
        repo.push(_change())
        wait_for(lambda: repo.latest_runs(repo.tip()).get("mergeward (branch)"), "main's run to start")
        wait_for(cluster.idle, "main's run to end", 1200)
    pull = repo.open_pull(_change())
    cluster.verdict(pull)
    return pull


def _change() -> dict[str, str]:
    return {"shop/cart.py": f"def total(prices):\n    return sum(prices) + {time.time_ns()}\n"}
