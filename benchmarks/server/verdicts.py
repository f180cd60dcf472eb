"""From a webhook to the verdict and the comment."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.cluster import Cluster, running_cluster
from benchmarks.server.row import Row
from mergeward_demo.fake_github import FakePull
from mergeward_demo.waiting import wait_for

Change = Callable[[], dict[str, str]]  # the files of the next push; with none, it edits shop/cart.py

ROUNDS = 7
TESTS = """\
import pytest

from shop.cart import total


@pytest.mark.parametrize("price", range(50))
def test_total(price):
    for more in range(120):
        assert total(range(price, 45_000 + more)) >= price
"""
PYTHON = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
    "shop/__init__.py": "",
    "shop/cart.py": "def total(prices):\n    return sum(prices)\n",
    "tests/test_cart.py": TESTS,
}
NODE_TESTS = """\
const assert = require("node:assert");
const { test } = require("node:test");
const { total } = require("../src/cart.js");

const prices = Array.from({ length: 45000 }, (_, price) => price);
for (let price = 0; price < 50; price++) {
  test(`total ${price}`, () => {
    for (let more = 0; more < 70; more++) assert(total([price, more, ...prices]) >= price);
  });
}
"""
NODE = {
    "package.json": '{"name": "shop", "scripts": {"test": "node --test"}}\n',
    "src/cart.js": "exports.total = (prices) => prices.reduce((sum, price) => sum + price, 0);\n",
    "test/cart.test.js": NODE_TESTS,
}
TRIVIAL = {
    ".mergeward.yml": "coverage:\n  command: sh run.sh\n  reports: [lcov.info]\n",
    "run.sh": "printf 'SF:shop/cart.py\\nDA:1,1\\nDA:2,1\\nend_of_record\\n' >lcov.info\n",
    "shop/cart.py": PYTHON["shop/cart.py"],
}
CHECK = "name: Check\ndescription: Passes\ntargets: {regex: '.*'}\nscript: 'true'\n"


def suite() -> Iterator[Row]:
    with running_cluster() as cluster:
        pull = _warm(cluster, PYTHON)
        checkout, command = ready_pytest(cluster, pull)
        ours, bare = _in_turns(cluster, pull, lambda: timed_run(*command, cwd=checkout))
    yield Row("Verdict on a Python source change, against pytest --cov", "s", ours, bare, at_most=1.15)


def node_suite() -> Iterator[Row]:
    def change() -> dict[str, str]:
        return {"src/cart.js": NODE["src/cart.js"].replace(";", f" + {time.time_ns()};")}

    with running_cluster() as cluster:
        pull = _warm(cluster, NODE, change)
        checkout, tools = cluster.folder / "checkout", cluster.folder / "tools"
        timed_run("git", "clone", pull.repo.history.path, checkout)
        timed_run("npm", "install", "--prefix", tools, "c8@10")
        command = (tools / "node_modules/.bin/c8", "--reporter=lcovonly", "node", "--test")
        ours, bare = _in_turns(cluster, pull, lambda: timed_run(*command, cwd=checkout), change)
    yield Row("Verdict on a JavaScript source change, against c8 node --test", "s", ours, bare, at_most=1.15)


def large_repository() -> Iterator[Row]:
    lines = "".join(f"    value = value * {number} + 1\n" for number in range(30))
    files = {
        f"lib/part{number // 100}/module{number}.py": f"def step{number}(value):\n{lines}"
        for number in range(20_000)
    }
    with running_cluster() as cluster:
        pull = _warm(cluster, files | TRIVIAL)
        checkout = cluster.folder / "checkout"

        def clone() -> float:
            seconds = timed_run("git", "clone", pull.repo.history.path, checkout)
            shutil.rmtree(checkout)
            return seconds

        ours, bare = _in_turns(cluster, pull, clone)
    yield Row("Verdict on 20,000 files, against git clone", "s", ours, bare, at_most=1.0)


def api_calls() -> Iterator[Row]:
    with running_cluster(files={f"checks/check-{number}.yaml": CHECK for number in range(5)}) as cluster:
        pull = _warm(cluster, TRIVIAL)
        cluster.fake_github.calls.clear()
        timed_push(cluster, pull)
        calls = sum(count for name, count in cluster.fake_github.calls.items() if not name.startswith("git/"))
        check_runs = len(pull.repo.runs(pull.sha))
    what = f"API calls for a push with {check_runs} Check Runs, against 2 each plus 4"
    yield Row(what, "calls", calls, 2 * check_runs + 4, at_most=1)


def ready_pytest(cluster: Cluster, pull: FakePull) -> tuple[Path, Sequence[str | Path]]:
    """A checkout, and the command that a developer would run there."""
    checkout, venv = cluster.folder / "checkout", cluster.folder / "venv"
    timed_run("git", "clone", pull.repo.history.path, checkout)
    timed_run(sys.executable, "-m", "uv", "venv", venv)
    timed_run(sys.executable, "-m", "uv", "pip", "install", "--compile-bytecode", "-p", venv, "pytest-cov")
    command = (venv / "bin/python", "-m", "pytest", "--cov=shop", "--cov-report=xml")
    return checkout, command


def _warm(cluster: Cluster, files: dict[str, str], change: Change = dict) -> FakePull:
    pull = cluster.fake_github.create_repository("shop", files).open_pull({"NEWS.md": "A change\n"})
    cluster.verdict(pull)
    timed_push(cluster, pull, change())
    return pull


def _in_turns(
    cluster: Cluster, pull: FakePull, baseline: Callable[[], float], change: Change = dict
) -> tuple[float, float]:
    baseline()
    rounds = [(timed_push(cluster, pull, change()), baseline()) for _ in range(ROUNDS)]
    return statistics.median(ours for ours, _ in rounds), statistics.median(bare for _, bare in rounds)


def timed_push(cluster: Cluster, pull: FakePull, files: dict[str, str] | None = None) -> float:
    """By default it edits the source, so that nothing is reused."""
    with cluster.fake_github.webhooks.held() as deliveries:
        pull.push(
            files or {"shop/cart.py": f"def total(prices):\n    return sum(prices) + {time.time_ns()}\n"}
        )
    began = time.perf_counter()
    for delivery in deliveries:
        cluster.fake_github.webhooks.send(delivery)
    conclusion = cluster.verdict(pull)
    seconds = time.perf_counter() - began
    if conclusion != "success":
        raise RuntimeError(pull.bot_comments[0].body)
    wait_for(cluster.idle, "the server to rest")
    wait_for(lambda: not any(cluster.servers[0].data_dir.glob("trash/*")), "the workdir to be removed")
    return seconds


def timed_run(*argv: str | Path, cwd: Path | None = None) -> float:
    began = time.perf_counter()
    subprocess.run(argv, cwd=cwd, check=True, capture_output=True)
    return time.perf_counter() - began
