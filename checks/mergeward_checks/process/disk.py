"""Removes and measures folders of any size."""

import os
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mergeward_checks import process

_TIMEOUT_SECONDS = 3600
_NOT_FOUND = 127
_AS_READER = (
    *("bwrap", "--unshare-user", "--uid", "0", "--gid", "0", "--ro-bind", "/", "/"),
    *("--cap-drop", "ALL", "--cap-add", "CAP_DAC_READ_SEARCH", "--"),
)


def remove_tree(folder: Path) -> None:
    """Whatever its depth, and even where its folders are read-only, as Go's modules are."""
    if not _coreutil("rm", "-rf", "--", str(folder)).ok:
        _coreutil("chmod", "-R", "u+rwX", str(folder))
        _coreutil("rm", "-rf", "--", str(folder))


def disk_usage(folder: Path) -> int:
    printed = read_past_permissions(["nice", "du", "-sk", "--", str(folder)]).output
    total = printed.rstrip("\n").rpartition("\n")[2].partition("\t")[0]  # errors come before it
    return int(total) * 1024 if total.isdigit() else 0


def read_past_permissions(argv: Sequence[str]) -> process.Completed:
    """Runs a program that may look into all of our user's folders, even those that a job has closed.

    A user namespace grants that, so where bubblewrap cannot make one the program runs as it is.
    """
    done = _run([*_AS_READER, *argv])
    return _run(argv) if done.code == _NOT_FOUND or done.output.startswith("bwrap: ") else done


def _coreutil(*argv: str) -> process.Completed:
    """At low priority, so that jobs and requests go first."""
    return _run(["nice", *argv])


def _run(argv: Sequence[str]) -> process.Completed:
    env = {"PATH": os.environ.get("PATH", os.defpath)}
    return process.run(argv, cwd="/", env=env, timeout=_TIMEOUT_SECONDS)


class Trash:
    """Discarding a folder only renames it, so that no job waits for the slow removal."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._emptying = threading.Lock()

    def discard(self, folder: Path) -> None:
        try:
            self._folder.mkdir(exist_ok=True)
            folder.rename(self._folder / uuid.uuid4().hex)
        except OSError:  # on a full disk even a rename can fail
            remove_tree(folder)

    def empty(self) -> None:
        with self._emptying, suppress(FileNotFoundError):
            for folder in list(self._folder.iterdir()):
                remove_tree(folder)

    def empty_soon(self) -> None:
        threading.Thread(target=self.empty, name="trash", daemon=True).start()
