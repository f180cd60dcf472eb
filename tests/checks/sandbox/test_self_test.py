import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

import h11
import pytest
import uv

import mergeward_checks
import mergeward_core
from mergeward_checks.gates.script_runner import is_targeted
from mergeward_checks.sandbox import diagnosis
from mergeward_checks.workspace.host import Host
from mergeward_core.base.errors import CannotEvaluate, ConfigError, MergewardError

# Those that we use of bubblewrap 0.4's. Ubuntu 22.04 ships 0.6, and Debian 12 came with 0.8.
OLD_OPTIONS = {
    *("--unshare-all", "--unshare-user", "--cap-drop", "--die-with-parent", "--uid", "--gid", "--hostname"),
    *("--proc", "--dev", "--tmpfs", "--bind", "--ro-bind", "--ro-bind-try", "--remount-ro", "--symlink"),
    *("--chdir", "--seccomp"),
}
AS_A_USER = """
import os, pathlib, sys
from mergeward_checks.workspace.host import Limits
from mergeward_checks.workspace.protocol import Command
from machine import Machine, eventually, sh

assert os.getuid()
machine = Machine(pathlib.Path(sys.argv[1]), limits=Limits(processes=20))
machine.host.self_test()
machine.says("cd /job/cache; mkdir -p go/module; echo warm > go/module/file; chmod -R a-w .")
print(machine.says("cat /job/cache/go/module/file README; mkdir -p a/b; chmod 0 a/b a .", scope="pr-1"))
print(machine.run("for n in $(seq 25); do sleep 5 & done").output)
with machine.workdir() as workdir:
    started = workdir.start(Command(["sh", "-c", "readlink /proc/self/ns/net; sleep 99"]))
    later = sh(workdir, "readlink /proc/self/ns/net; grep '^Cap...:.*[1-9a-f]' /proc/self/status")
    assert later.output.startswith("net:") and started.wait_for(later.output, 60), later.output
machine.host.prune(0, 0)
eventually(lambda: not any(machine.data.glob("*/*/*")))
"""


@pytest.fixture
def bubblewrap(tmp_path, monkeypatch):
    """Puts a script in bubblewrap's place."""

    def install(script):
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin/bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")

    return install


def test_the_self_test_passes_with_options_that_old_bubblewraps_have(tmp_path, bubblewrap):
    bubblewrap(f'echo "$@" > {tmp_path}/asked; exec {shutil.which("bwrap")} "$@"')
    Host(tmp_path / "data").self_test()
    assert set(re.findall(r"(?<!\S)--[a-z-]+", (tmp_path / "asked").read_text())) == OLD_OPTIONS


@pytest.mark.parametrize(
    ("said", "fix"),
    [
        ("No permissions to create new namespace, likely because the kernel does not allow", "seccomp"),
        ("Creating new namespace failed: Operation not permitted", "user.max_user_namespaces"),
        ("Failed to make / slave: Permission denied", "apparmor"),
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", "apparmor_parser"),
        ("setting up uid map: Permission denied", "apparmor_parser"),
        ("Can't mount proc on /newroot/proc: Operation not permitted", "systempaths=unconfined"),
        ("loopback: Failed to create NETLINK_ROUTE socket", "AF_NETLINK"),
        ("something new", "noexec"),
    ],
)
def test_a_failed_self_test_quotes_bubblewrap_and_names_the_fix(tmp_path, bubblewrap, said, fix):
    bubblewrap(f'echo "bwrap: {said}" >&2; exit 1')
    with pytest.raises(MergewardError) as raised:
        Host(tmp_path / "data").self_test()
    assert str(raised.value).startswith(f"The sandbox does not work (bwrap: {said}). ")
    assert fix in str(raised.value)


def test_a_sandbox_that_fails_to_start_is_not_taken_for_a_target_scripts_no(machine, bubblewrap):
    with machine.workdir() as workdir:
        bubblewrap('echo "bwrap: Creating new namespace failed: Cannot allocate memory" >&2; exit 1')
        with pytest.raises(CannotEvaluate, match="could not start"):
            is_targeted(workdir, "true", env={})


def test_a_missing_bubblewrap_is_named_and_only_the_setting_runs_without_it(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for program in ("nice", "rm"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(MergewardError, match="apt-get install bubblewrap"):
        Host(tmp_path / "data").self_test()
    Host(tmp_path / "data", sandboxed=False).self_test()


def test_a_tool_path_that_is_no_folder_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="typo is not a folder"):
        Host(tmp_path / "data", tool_paths=[tmp_path / "typo"]).self_test()


def test_the_files_that_fixes_name_exist(pytestconfig):
    named = set(re.findall(r"deploy/[\w-]+(?:\.\w+)?", Path(diagnosis.__file__).read_text()))
    assert len(named) == 3
    assert [name for name in named if not (pytestconfig.rootpath / name).exists()] == []


def test_jobs_run_for_a_server_that_is_not_root(pytestconfig):
    """Root runs it as `nobody`, from a copy, since root's own files may be out of that user's reach."""
    as_root = not os.getuid()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for package in (mergeward_checks, mergeward_core, h11, uv):
            shutil.copytree(package.__path__[0], folder / package.__name__)
        (folder / "mergeward.dist-info").mkdir()
        (folder / "mergeward.dist-info/METADATA").write_text(distribution("mergeward").read_text("METADATA"))
        shutil.copytree(pytestconfig.rootpath / "tests/support", folder / "tests/support")
        shutil.copy(folder / "tests/support/machine.py", folder)
        (folder / "bin").mkdir()
        shutil.copy(uv.find_uv_bin(), folder / "bin")
        user = {"user": 65534, "group": 65534, "extra_groups": []} if as_root else {}
        if as_root:
            os.chown(folder, 65534, 65534)
        done = subprocess.run(
            ["/usr/bin/python3" if as_root else sys.executable, "-c", AS_A_USER, folder / "work"],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "HOME": str(folder / "home")},
            capture_output=True,
            text=True,
            timeout=120,
            **user,
        )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("warm\nShop\n")
    assert "Cannot fork" in done.stdout
