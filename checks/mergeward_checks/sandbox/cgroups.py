"""A cgroup (version 2) for each command, so that the kernel itself holds it to the memory limit."""

import os
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_TOP = Path("/sys/fs/cgroup")
_TRIES = 5


def delegated_cgroup() -> Path | None:
    """Our own cgroup, if it belongs to our user. Root owns them all, so for root that shows nothing."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            folder = Path(_TOP, line.removeprefix("0::/"))
            if line.startswith("0::/") and folder.stat().st_uid == os.geteuid() != 0:
                return folder
    return None


class Cgroups:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ended: list[Path] = []
        self._removing = threading.Lock()

    @classmethod
    def take_over(cls, folder: Path) -> "Cgroups | None":
        """None unless the cgroup has the memory controller, and is this process's alone or its container's.

        A cgroup that limits its children may hold no process itself, so they move into a child. In a
        container those include init, and perhaps a health check that has only just begun.
        """
        for _ in range(_TRIES):
            with suppress(OSError):
                members = (folder / "cgroup.procs").read_text().split()
                ours = folder == _TOP or set(members) <= {str(os.getpid())}
                if not ours or "memory" not in (folder / "cgroup.controllers").read_text().split():
                    return None
                (folder / "server").mkdir(exist_ok=True)
                for member in members:
                    with (folder / "server" / "cgroup.procs").open("a") as procs:  # one for each write
                        procs.write(f"{member}\n")
                (folder / "cgroup.subtree_control").write_text("+memory")
                return cls(folder)
        return None

    @contextmanager
    def limited(self, memory_bytes: int) -> Iterator[Path]:
        """An empty cgroup. At its limit, the kernel kills all its processes together."""
        folder = self._folder / f"command-{uuid.uuid4().hex}"
        folder.mkdir()
        try:
            (folder / "memory.max").write_text(str(memory_bytes or "max"))
            (folder / "memory.oom.group").write_text("1")
            with suppress(OSError):  # the file is missing where the kernel does not count swap
                (folder / "memory.swap.max").write_text("0")
            yield folder
        finally:
            self._remove(folder)

    def _remove(self, folder: Path) -> None:
        """A cgroup whose processes are still dying cannot go yet, so it goes with a later one."""
        with self._removing:
            self._ended.append(folder)
            for ended in self._ended:
                with suppress(OSError):
                    ended.rmdir()
            self._ended = [ended for ended in self._ended if ended.exists()]


def killed_at_limit(cgroup: Path) -> bool:
    """`oom_kill` alone also counts kills for the whole machine's lack of memory."""
    try:
        events = dict(line.split() for line in (cgroup / "memory.events").read_text().splitlines())
    except OSError:
        return False
    return all(int(events.get(name, 0)) for name in ("oom", "oom_kill"))
