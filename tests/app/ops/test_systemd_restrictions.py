"""The server under what bubblewrap can imitate of the systemd unit's restrictions."""

import sys

from mergeward_demo import launch
from tests.support import samples


def test_a_plain_user_with_a_closed_home_and_a_read_only_system_gets_a_verdict(
    world, tmp_path, monkeypatch, pytestconfig
):
    homes, folder = tmp_path / "home", str(world.server.folder)
    homes.mkdir(mode=0)
    installed = (sys.prefix, str(pytestconfig.rootpath))  # they may lie in /tmp
    restrictions = (
        *("bwrap", "--die-with-parent", "--unshare-user", "--uid", "999", "--gid", "999"),
        *("--cap-drop", "ALL", "--ro-bind", "/", "/", "--bind", "/proc", "/proc", "--dev", "/dev"),
        *("--tmpfs", "/tmp", "--ro-bind", str(homes), str(homes), "--bind", folder, folder),
        *(word for path in installed for word in ("--ro-bind", path, path)),
        *("sh", "-c", 'umask 077; unset PYENV_ROOT RUSTUP_HOME CARGO_HOME; exec "$@"', "sh"),
    )
    monkeypatch.setattr(launch, "MERGEWARD", (*restrictions, *launch.MERGEWARD))
    home = homes / "mergeward"
    world.server.variables |= {"HOME": str(home), "PATH": f"{home}/bin:/usr/local/bin:/usr/bin:/bin"}
    pull = world.start().repository(samples.SHELL).open_pull(samples.SHELL_UNTESTED)
    assert "33.3%" in world.finished(pull, "mergeward / coverage").title
    said = world.run("doctor").output
    assert "a job starts in it" in said
    assert "Permission denied" not in said
