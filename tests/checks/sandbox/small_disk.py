"""Scenarios for a data folder on a small disk. test_disk_space.py runs each in a mount namespace."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mergeward_checks.process import MachineFailed
from mergeward_checks.process.disk import disk_usage
from mergeward_core.base.errors import CannotEvaluate
from tests.support.machine import Machine, eventually, sh

MB = 2**20
DISK_MB = 160  # so the reserve is 40 MB, and a job's allowance 60
INODES = 5000
GROW = "while head -c 2000000 /dev/zero >> /job/cache/large; do sleep 0.05; done"


def fill(machine, leaving):
    (machine.data / "other").write_bytes(bytes(shutil.disk_usage(machine.data).free - leaving * MB))


def leave_an_unused_cache(machine):
    """Removing it frees more than the reserve."""
    machine.says("head -c 55000000 /dev/zero > /job/cache/package", repository_id=2)
    machine.host.sweep()


def only_the_growing_job_is_stopped(machine):
    with machine.workdir(repository_id=2) as idle, ThreadPoolExecutor() as pool:
        script = (
            "head -c 45000000 /dev/zero > large; sleep 4; touch ready; until [ -e go ]; do sleep .1; done"
        )
        waiting = pool.submit(sh, idle, script)
        eventually((idle.checkout.root / "ready").exists)
        fill(machine, leaving=60)
        try:
            for _ in range(2):
                with pytest.raises(MachineFailed, match="disk is full"):
                    machine.run(GROW)
                assert shutil.disk_usage(machine.data).free > 55 * MB
        finally:
            idle.checkout.write("go", b"")
        assert waiting.result().ok


def no_job_takes_more_than_half_the_disk(machine):
    machine.says("echo kept > /job/cache/package", repository_id=2)
    with pytest.raises(CannotEvaluate, match="more than 60 MB"):
        machine.run("cat /dev/zero > /job/cache/large")
    assert machine.says("ls /job/cache") == ""
    assert machine.says("cat /job/cache/package", repository_id=2) == "kept"


def a_full_disk_loses_its_caches_first(machine):
    machine.says("head -c 50000000 /dev/zero > /job/cache/package")
    machine.says("head -c 40000000 /dev/zero > /job/cache/package", repository_id=2)
    machine.host.sweep()
    fill(machine, leaving=0)
    machine.host.make_room()
    assert not list(machine.data.glob("caches/*/*"))
    assert len(list(machine.data.glob("mirrors/*"))) == 2


def a_command_that_fails_on_a_full_disk_is_not_blamed(machine):
    with machine.workdir() as workdir:
        fill(machine, leaving=0)
        with pytest.raises(MachineFailed, match="disk is full"):
            sh(workdir, "head -c 100000 /dev/zero > file")


def a_command_that_passes_on_a_full_disk_is_not_believed(machine):
    """Its write fails, and removing the unused cache then hides that the disk was full."""
    leave_an_unused_cache(machine)
    with machine.workdir() as workdir:
        fill(machine, leaving=0)
        with pytest.raises(MachineFailed, match="disk is full"):
            sh(workdir, "head -c 100000 /dev/zero > report; true")


def nor_is_it_if_another_job_made_room_meanwhile(machine):
    leave_an_unused_cache(machine)

    def command(_):
        fill(machine, leaving=0)
        machine.host.make_room()
        return passed

    with machine.workdir() as workdir:
        passed = sh(workdir, "true")
        with pytest.raises(MachineFailed, match="disk is full"):
            workdir._disk.run(command)


def a_command_that_passes_with_most_of_the_reserve_free_is_believed(machine):
    with machine.workdir() as workdir:
        workdir._disk.measure()  # or its checkout would count as growth
        fill(machine, leaving=30)
        assert sh(workdir, "true").ok


def empty_files_fill_a_disk_too(machine):
    with machine.workdir(repository_id=2) as other:
        with pytest.raises(MachineFailed, match="disk is full"):
            machine.run(
                "cd /job/cache; for n in $(seq 99); do seq -f $n-%g 200 | xargs touch; sleep .1; done"
            )
        assert sh(other, "seq 1000 | xargs touch").ok
    assert machine.says("ls /job/cache") == ""


SCENARIOS = [
    empty_files_fill_a_disk_too,
    only_the_growing_job_is_stopped,
    no_job_takes_more_than_half_the_disk,
    a_full_disk_loses_its_caches_first,
    a_command_that_fails_on_a_full_disk_is_not_blamed,
    a_command_that_passes_on_a_full_disk_is_not_believed,
    nor_is_it_if_another_job_made_room_meanwhile,
    a_command_that_passes_with_most_of_the_reserve_free_is_believed,
]


def a_closed_folder_counts(machine):
    """For a plain user, since root can read any folder."""
    script = "mkdir /job/cache/a; exec 3>/job/cache/a/b; chmod 0 /job/cache/a; head -c {} /dev/zero >&3"
    machine.says(script.format(30 * MB))
    assert disk_usage(machine.data / "caches") >= 30 * MB
    with pytest.raises(CannotEvaluate, match="more than 60 MB"):
        machine.run(script.format(70 * MB), repository_id=2)


if __name__ == "__main__":
    globals()[sys.argv[1]](Machine(Path(sys.argv[2])))
