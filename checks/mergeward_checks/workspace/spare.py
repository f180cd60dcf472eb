"""A checkout that no job has touched, so that the next job of a large repository writes only what changed."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from mergeward_checks.process.disk import Trash

_LARGE_INDEX = 200_000  # bytes, which is about 2,000 files
_INDEX = ".git/index"


def is_worth_a_spare(checkout: Path) -> bool:
    """To be asked before any command has run in it."""
    return (checkout / _INDEX).stat().st_size >= _LARGE_INDEX


class Spare:
    """For the jobs that share one cache, and out of their sight. Threads and processes may share it.

    Build tools take a file that is older than their cached output for unchanged. So a spare is good only
    until the next of those jobs starts or ends.
    """

    def __init__(self, folder: Path, trash: Trash) -> None:
        self._folder, self._trash = folder, trash
        self._wanted = folder / "wanted"  # names the one spare that is good, which may not be there yet

    def take(self, into: Path) -> str | None:
        """Moves it to where that folder would be, and gives its commit."""
        name = self._wanted_name()
        self.withdraw()
        if name:
            with suppress(OSError):
                (self._folder / name).rename(into)
                return name.partition("-")[0]
        return None

    def withdraw(self) -> None:
        self._wanted.unlink(missing_ok=True)

    def order(self, sha: str) -> str:
        """Gives the name to `keep` it under."""
        self._folder.mkdir(exist_ok=True)
        for outdated in self._folder.glob("*-*"):
            self._trash.discard(outdated)
        self._wanted.write_text(name := f"{sha}-{uuid.uuid4().hex}")
        return name

    def is_wanted(self, name: str) -> bool:
        return self._wanted_name() == name

    def keep(self, name: str, checkout: Path) -> None:
        # Git reads each file again that is from the same second as its index, in case it was edited since.
        later = (checkout / _INDEX).stat().st_mtime + 1
        os.utime(checkout / _INDEX, (later, later))
        checkout.rename(self._folder / name)

    def _wanted_name(self) -> str:
        try:
            return self._wanted.read_text()
        except FileNotFoundError:
            return ""
