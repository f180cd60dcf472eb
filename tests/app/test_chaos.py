"""A short run of the chaos command, and proof that its audit can fail."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.chaos.audit import audit
from benchmarks.chaos.people import COVERAGE, OPERATOR_FILES, OVERALL, People
from benchmarks.cluster import running_cluster
from benchmarks.postgres import find_initdb
from mergeward_demo.waiting import wait_for

pytestmark = pytest.mark.server

# A test machine may be busy, so the time of /healthz is left to a full run.
SHORT = "--seed 7 --deliveries 80 --repositories 4 --kills 3 --full-disks 1 --awkward 0.3 --health-seconds 60"


def chaos(options):
    argv = [sys.executable, "-m", "benchmarks.chaos", *options.split()]
    done = subprocess.run(argv, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    rows = (line.split(maxsplit=1) for line in done.stdout.splitlines())
    return done, {name: int(figure) for figure, name in rows}


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_short_chaos_run_loses_and_doubles_nothing(database, tmp_path):
    if database == "postgresql" and not find_initdb():
        pytest.skip("not installed: PostgreSQL")
    log = tmp_path / "servers.log"
    done, counts = chaos(f"{SHORT} --log {log} {'--postgresql' if database == 'postgresql' else ''}")
    assert done.returncode == 0, done.stderr + (log.read_text() if log.exists() else "")
    assert (counts["kills"], counts["full disks"]) == (3, 1)
    assert all(
        counts[name] for name in ("API faults", "dropped", "duplicated", "awkward heads", "Check Runs")
    )


def test_a_slow_health_check_fails_the_run():
    done, counts = chaos("--deliveries 1 --repositories 1 --kills 0 --full-disks 0 --health-seconds 0")
    assert (done.returncode, counts["lost"]) == (1, 0)
    assert counts["too slow"] == counts["requests to /healthz"] > 0


def test_the_audit_sees_what_is_wrong_doubled_or_left_open():
    with running_cluster(files=OPERATOR_FILES) as cluster:
        people = People(cluster.fake_github, repositories=1, seed=2)  # whose first pull request is no fork
        people.act()
        [pull] = people.contents
        wait_for(lambda: not audit(cluster, people).faults, "a clean audit")
        runs = pull.repo.latest_runs(pull.sha)
        runs[OVERALL].conclusion = "neutral"
        pull.repo.check_runs.append(replace(runs[COVERAGE], status="in_progress"))
        pull.comments += pull.comments
        found = audit(cluster, people)
    assert (len(found.lost), len(found.doubled), len(found.left_behind)) == (1, 3, 1)
