"""Toolchains in the version that a project names, from the machine or from the channel."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from mergeward_checks.workspace.host import Host
from mergeward_checks.workspace.packages import PackageCache
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.results.plan import Needs, Service, Toolchain


def needs(name, version):
    return Needs((Toolchain(name, version, "a file"),))


@pytest.fixture
def own_node(tmp_path):
    """Tool paths on which the machine's Node.js says that it is 16.3.0."""
    program = tmp_path / "node-16" / "bin" / "node"
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\necho v16.3.0\n")
    program.chmod(0o755)
    return {"tool_paths": [program.parent.parent]}


@pytest.mark.parametrize("sandboxed", [True, False])
def test_the_named_node_is_downloaded_with_its_npm(equipped, own_node, sandboxed):
    with equipped(needs("node", "22"), sandboxed=sandboxed, **own_node) as job:
        assert job.says("npm exec -c 'node --version'").startswith("v22.")
        assert job.notes == []


def test_a_job_cannot_change_it_and_the_next_needs_no_channel(equipped, own_node, downloads, tmp_path):
    with equipped(needs("node", "22"), **own_node) as job:
        assert "Read-only file system" in job.run('touch "$(command -v node)"').output
    offline = PackageCache(downloads.folder, (tmp_path / "no-channel").as_uri())
    with equipped(needs("node", "22"), packages=offline, **own_node) as job:
        assert job.says("node --version").startswith("v22.")


@pytest.mark.parametrize("version", ["16", ">=14", "v16.3.0"])
def test_the_machines_own_is_used_where_it_satisfies(equipped, own_node, tmp_path, version):
    with equipped(needs("node", version), packages=PackageCache(tmp_path / "cache"), **own_node) as job:
        assert (job.says("node --version"), job.notes) == ("v16.3.0", [])
    assert not (tmp_path / "cache").exists()


def test_a_release_that_the_channel_lacks_is_replaced_and_named(equipped, own_node):
    with equipped(needs("node", "22.999.0"), **own_node) as job:
        used = job.says("node --version")
        assert used.startswith("v22.")
        assert job.notes == [
            f"a file asks for Node.js 22.999.0, which could not be had, so {used[1:]} was used."
        ]


def test_a_version_that_cannot_be_had_is_the_verdicts_cause(equipped, own_node):
    with pytest.raises(CannotEvaluate) as raised, equipped(needs("node", "99"), **own_node):
        pass
    assert raised.value.problem.title == "Missing toolchain: Node.js 99"
    assert "The machine has 16.3.0, and the channel has " in raised.value.problem.detail


def test_another_languages_toolchain_only_gets_a_note(equipped, own_node):
    with equipped(needs("node", "99"), ecosystem="python", **own_node) as job:
        assert "Node.js 99, which could not be had" in job.notes[0]


def test_a_mirror_that_fails_is_not_given_away(equipped, own_node, tmp_path):
    packages = PackageCache(tmp_path / "cache", (tmp_path / "t" / "s3cret" / "channel").as_uri())
    with (
        pytest.raises(CannotEvaluate) as raised,
        equipped(needs("node", "22"), packages=packages, **own_node),
    ):
        pass
    assert "The download failed" in raised.value.problem.detail
    assert "s3cret" not in repr(raised.value.problem)


def test_with_downloads_off_the_machines_own_runs_and_is_named(equipped, own_node):
    with equipped(needs("node", "22"), packages=None, **own_node) as job:
        assert job.says("node --version") == "v16.3.0"
        assert job.notes == ["a file asks for Node.js 22, which could not be had, so 16.3.0 was used."]


def test_jobs_at_once_share_one_install_which_retention_takes_only_when_unused(equipped, tmp_path):
    packages = PackageCache(tmp_path / "cache")
    wanted = Needs(services=(Service("redis:6.2", "ci"),))

    def ping(_):
        with equipped(wanted, packages=packages) as job:
            return job.says("redis-cli ping")

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(ping, range(3))) == ["PONG"] * 3
    host = Host(tmp_path / "data", packages=packages)
    with equipped(wanted, packages=packages):
        host.prune(0, 0)
        assert len(list(packages.folder.glob("*/prefix"))) == 1
    assert host.prune(0, 0) > 0
    assert packages.folders() == []


def test_a_downloaded_python_makes_environments(equipped):
    with equipped(needs("python", "3.14"), ecosystem="python") as job:
        assert (
            job.says("python -m venv v && v/bin/python -c 'import ssl, sys; print(sys.version)'")[:4]
            == "3.14"
        )


def test_a_downloaded_go_has_its_own_root_and_the_machines_c_compiler(equipped):
    with equipped(needs("go", "1.22"), ecosystem="go") as job:
        assert "go1.22." in job.says("go tool compile -V")
        assert job.says('"$(go env CC)" --version >/dev/null && go env CGO_ENABLED') == "1"


def test_a_downloaded_ruby_runs_bundler_and_compiles_extensions(equipped):
    files = {"extconf.rb": 'require "mkmf"\ncreate_makefile "a"\n', "a.c": "void Init_a(void) {}\n"}
    with equipped(needs("ruby", "3.3"), ecosystem="ruby", files=files) as job:
        assert job.says("ruby -e 'print RUBY_VERSION'").startswith("3.3.")
        job.says("bundle --version && ruby extconf.rb && make && ruby -r./a -rminitest -rcoverage -e 1")
