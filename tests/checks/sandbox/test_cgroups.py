"""Against a plain folder that stands in for a delegated cgroup, so the kernel's own part is not tested."""

import os

import pytest

from mergeward_checks.sandbox import cgroups, disk_space
from mergeward_checks.sandbox.cgroups import Cgroups
from mergeward_checks.workspace.host import Limits
from tests.support.machine import Machine, sh


@pytest.fixture
def delegated(tmp_path):
    folder = tmp_path / "cgroup"
    folder.mkdir()
    (folder / "cgroup.procs").write_text(f"{os.getpid()}\n")
    (folder / "cgroup.controllers").write_text("memory pids\n")
    return folder


@pytest.mark.parametrize(
    ("name", "text"),
    [("procs", f"1\n{os.getpid()}\n"), ("controllers", "pids\n")],
    ids=["shared", "no memory"],
)
def test_a_cgroup_that_cannot_serve_is_left_as_it_is(delegated, name, text):
    (delegated / f"cgroup.{name}").write_text(text)
    assert Cgroups.take_over(delegated) is None
    assert len(list(delegated.iterdir())) == 2


def test_in_a_container_init_moves_too(delegated, monkeypatch):
    monkeypatch.setattr(cgroups, "_TOP", delegated)
    (delegated / "cgroup.procs").write_text(f"1\n{os.getpid()}\n")
    assert Cgroups.take_over(delegated)
    assert (delegated / "server/cgroup.procs").read_text() == f"1\n{os.getpid()}\n"
    assert (delegated / "cgroup.subtree_control").read_text() == "+memory"


@pytest.mark.slow
def test_a_command_joins_a_cgroup_and_a_kill_at_its_limit_is_its_own_fault(tmp_path, delegated, monkeypatch):
    machine = Machine(tmp_path, limits=Limits(memory_bytes=64 << 20))
    assert machine.host.use_cgroups(delegated)
    assert (delegated / "server/cgroup.procs").read_text() == f"{os.getpid()}\n"
    assert (delegated / "cgroup.subtree_control").read_text() == "+memory"
    monkeypatch.setattr(disk_space, "_oom_kills", iter(range(99)).__next__)

    def kill(_):
        for cgroup in delegated.glob("command-*"):
            (cgroup / "memory.events").write_text("max 9\noom 1\noom_kill 2\n")

    with machine.workdir() as workdir:
        assert sh(workdir, "ulimit -d").output == "unlimited\n"
        done = sh(workdir, "echo allocating; exit 137", on_output=kill)
    assert "used more than 64 MB of memory" in done.output
    made = list(delegated.glob("command-*"))
    assert {(it / "memory.max").read_text() for it in made} == {str(64 << 20)}
    assert len({int((it / "cgroup.procs").read_text()) for it in made}) == len(made) >= 2
