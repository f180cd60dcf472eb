"""Verdicts that reuse suites, and what recording their reads costs. Every suite computes, and none sleeps."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from benchmarks.cluster import Cluster, running_cluster
from benchmarks.server.row import Row
from benchmarks.server.verdicts import ready_pytest, timed_push, timed_run
from mergeward_checks.process import Cancel
from mergeward_checks.sandbox.runner import INTERPRETER, Tracing
from mergeward_checks.workspace.host import Host
from mergeward_checks.workspace.protocol import Command
from mergeward_core.results.reuse.trace import read_trace
from mergeward_demo.fake_github import FakePull
from mergeward_demo.waiting import wait_for

ROUNDS = 3
NO_MUTATION = {".mergeward.yml": "mutation: {enabled: false}\n"}  # it starts after the verdict
TESTS = """\
import time

import pytest

from shop.cart import total


@pytest.mark.parametrize("price", range(50))
def test_total(price):
    end = time.process_time() + {seconds} / 50
    while time.process_time() < end:
        assert total([price, sum(range(10_000))]) >= price
"""
# Compiles each module of the standard library: the mix of looking for files, reading and computing
# that a suite has while it imports, kept up for the whole run.
READING = """\
import os, pathlib, warnings
warnings.simplefilter("ignore")
library = pathlib.Path(os.__file__).parent
for package in ("asyncio", "email", "xml", "unittest", "importlib", "concurrent", "logging", "json", "http"):
    for path in 3 * sorted((library / package).rglob("*.py")):
        if path.is_file():
            compile(path.read_bytes(), path, "exec")
"""
ONLY_FILES = """\
import os
for number in range(20_000):
    open(f"/tmp/{number}", "w").close()
    os.stat(f"/tmp/{number}")
    os.remove(f"/tmp/{number}")
"""
_TIMED = "import os, subprocess, sys; subprocess.check_call(sys.argv[1:]); print(sum(os.times()[:4]))"


def _project(seconds: float, folder: str = "") -> dict[str, str]:
    files = {
        "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
        "shop/__init__.py": "",
        "shop/cart.py": _cart(),
        "tests/test_cart.py": TESTS.format(seconds=seconds),
    }
    return {folder + name: text for name, text in files.items()}


def _cart() -> str:
    return f"def total(prices):\n    return sum(prices) + {time.time_ns()}\n"


def docs_only() -> Iterator[Row]:
    files = _project(30) | {"README.md": "A shop\n"}
    ours, bare = _against_pytest(files, [""], lambda: {"README.md": f"A shop, at {time.time_ns()}\n"})
    yield Row("Verdict on a docs-only change, against the 30 s suite", "s", ours, bare, at_most=0.1)


def monorepo() -> Iterator[Row]:
    folders = [f"project{number}/" for number in range(10)]
    files = {name: text for folder in folders for name, text in _project(3, folder).items()}
    ours, bare = _against_pytest(files, folders, lambda: {"project4/shop/cart.py": _cart()})
    yield Row("Verdict on one of 10 projects, against all suites in turn", "s", ours, bare, at_most=0.2)


def _against_pytest(
    files: Mapping[str, str], folders: list[str], change: Callable[[], dict[str, str]]
) -> tuple[float, float]:
    with running_cluster() as cluster:
        pull = _after_main_ran(cluster, {**files, **NO_MUTATION}, change())
        checkout, command = ready_pytest(cluster, pull)
        rounds = [
            (
                timed_push(cluster, pull, change()),
                sum(timed_run(*command, cwd=checkout / folder) for folder in folders),
            )
            for _ in range(ROUNDS)
        ]
    return statistics.median(ours for ours, _ in rounds), statistics.median(bare for _, bare in rounds)


def _after_main_ran(cluster: Cluster, files: dict[str, str], change: dict[str, str]) -> FakePull:
    repo = cluster.fake_github.create_repository("shop", files)
    repo.push({"NEWS.md": "The first push\n"})
    wait_for(lambda: repo.latest_runs(repo.tip()).get("mergeward (branch)"), "main's run to start")
    wait_for(cluster.idle, "main's run to end", 1200)
    pull = repo.open_pull(change)
    cluster.verdict(pull)
    return pull


def tracing() -> Iterator[Row]:
    """In CPU time, of the command and the tracer together."""
    with tempfile.TemporaryDirectory(prefix="mergeward-bench-") as name:
        folder = Path(name)
        origin, venv, host = folder / "origin", folder / "venv", folder / "data"
        for path, text in (_project(5) | {"reading.py": READING, "files.py": ONLY_FILES}).items():
            (origin / path).parent.mkdir(parents=True, exist_ok=True)
            (origin / path).write_text(text)
        git = ("git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost")
        for words in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "Start")):
            timed_run(*git, *words, cwd=origin)
        timed_run(sys.executable, "-m", "uv", "venv", "-p", INTERPRETER, venv)
        timed_run(
            sys.executable, "-m", "uv", "pip", "install", "--compile-bytecode", "-p", venv, "pytest-cov"
        )
        cases = {
            "a 5 s pytest suite": ["-m", "pytest", "--cov=shop"],
            "reading and compiling files": ["reading.py"],
            "only making and removing files": ["files.py"],
        }
        yield from _traced_and_not(Host(host, tool_paths=[venv]), origin, cases)


def _traced_and_not(host: Host, origin: Path, cases: Mapping[str, list[str]]) -> Iterator[Row]:
    with host.mirror(1) as mirror:
        mirror.fetch(origin.as_uri(), None, ["refs/heads/main"], Cancel())
        workspace = host.workspace(mirror, scope=None, cancel=Cancel(), log=lambda _: None)
        with workspace.open(mirror.tip("refs/heads/main")) as workdir:
            traced = Tracing(f"{workdir.scratch.path}/trace", workdir.checkout.path)

            def seconds(arguments: list[str], tracing: Tracing | None) -> float:
                argv = ["python", "-S", "-c", _TIMED, "python", *arguments]
                if not (done := workdir.run(Command(argv, tracing=tracing))).ok:
                    raise RuntimeError(done.output)
                own = float(done.output.split()[-1])
                if not tracing:
                    return own
                with workdir.scratch.open("trace") as stream:
                    return own + read_trace(stream.read()).seconds

            for what, arguments in cases.items():
                rounds = [(seconds(arguments, traced), seconds(arguments, None)) for _ in range(ROUNDS)]
                ours, bare = map(statistics.median, zip(*rounds, strict=True))
                yield Row(f"Tracing {what}, against no tracing", "s of CPU", ours, bare, at_most=1.1)
