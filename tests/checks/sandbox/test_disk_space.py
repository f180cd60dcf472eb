import subprocess
import sys

import pytest

from mergeward_checks.isolation.errors import describe, rebuild
from mergeward_checks.process import MachineFailed
from mergeward_checks.sandbox import disk_space
from mergeward_checks.workspace.host import Limits
from mergeward_core.base.errors import CannotEvaluate, Problem
from tests.checks.sandbox import small_disk
from tests.support.machine import Machine, sh

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("scenario", [it.__name__ for it in small_disk.SCENARIOS])
def test_on_a_small_disk(tmp_path, scenario, pytestconfig):
    on_a_small_disk(tmp_path, scenario, pytestconfig)


def test_files_in_a_folder_that_the_job_closed_count(tmp_path, pytestconfig):
    plain_user = ["unshare", "--map-user=999", "--map-group=999"]
    on_a_small_disk(tmp_path, "a_closed_folder_counts", pytestconfig, plain_user)


def on_a_small_disk(tmp_path, scenario, pytestconfig, wrapper=()):
    (tmp_path / "data").mkdir()
    size = f"size={small_disk.DISK_MB}m,nr_inodes={small_disk.INODES}"
    mount = f'mount -t tmpfs -o {size} none "$0/data" && exec "$@" "$0"'
    argv = [
        "unshare",
        "-Urm",
        "sh",
        "-c",
        mount,
        tmp_path,
        *wrapper,
        sys.executable,
        "-m",
        small_disk.__name__,
    ]
    done = subprocess.run([*argv, scenario], cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("opening", ["exec 3>/tmp/file", "exec 3>file; rm file"], ids=["kept", "deleted"])
def test_a_job_is_stopped_at_its_allowance(tmp_path, opening):
    machine = Machine(tmp_path, limits=Limits(disk_bytes=8 << 20))
    script = f"{opening}; for n in $(seq 20); do head -c 3000000 /dev/zero >&3; sleep 0.3; done"
    with pytest.raises(CannotEvaluate, match="more than 8 MB"):
        machine.run(script)


def test_what_earlier_jobs_cached_does_not_count(tmp_path):
    machine = Machine(tmp_path, limits=Limits(disk_bytes=8 << 20))
    for name in "ab":
        with machine.workdir() as workdir:
            assert sh(workdir, f"head -c 6000000 /dev/zero > /job/cache/{name}; sleep 0.1").ok
            assert workdir._disk.measure().size < 7 << 20


def test_a_job_that_writes_little_is_never_walked(machine, monkeypatch):
    monkeypatch.setattr(disk_space, "_written_since", lambda *_: pytest.fail("walked"))
    machine.says("echo x > file; sleep 0.6")


def test_a_failure_while_the_kernel_killed_for_memory_is_the_machines(machine, monkeypatch):
    monkeypatch.setattr(disk_space, "_oom_kills", iter(range(99)).__next__)
    with machine.workdir() as workdir, pytest.raises(MachineFailed, match="out of memory"):
        sh(workdir, "exit 137")


def test_the_machines_failure_crosses_to_the_parser_process():
    crossed = rebuild(describe(MachineFailed(Problem("Full")), with_traceback=False))
    assert (type(crossed), crossed.problem) == (MachineFailed, Problem("Full"))
