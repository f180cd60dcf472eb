"""Disks that are small enough to fill."""

import errno
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


def with_own_mounts(argv: Sequence[str]) -> list[str]:
    """The command in a mount namespace, so that it needs no root and leaves no mount behind."""
    return ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), *argv]


@contextmanager
def small_disk(folder: Path, megabytes: int) -> Iterator[None]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=700", "none", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(file: Path) -> None:
    """Takes the last byte of the file's disk, as another program on the machine might."""
    with file.open("ab", buffering=0) as ballast:
        try:
            while True:
                ballast.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
