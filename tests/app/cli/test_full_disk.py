import errno

from mergeward_app.cli import validate
from mergeward_app.cli.main import main


def test_a_full_disk_is_named_with_no_traceback(monkeypatch, capsys):
    def run(args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(validate, "run", run)
    assert main(["validate"]) == 2
    assert capsys.readouterr().err == "mergeward: The disk is full. Free some space, and try again.\n"
