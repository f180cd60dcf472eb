"""Sees which files below a folder are read and written, by any process, through inotify.

It does not see `stat`, a failed look-up, or anything inside a folder that is made while it watches.
"""

import ctypes
import os
import select
import struct
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from mergeward_core.project.paths import join

# From <sys/inotify.h>.
_ACCESS, _MODIFY, _ATTRIB, _OPEN = 0x1, 0x2, 0x4, 0x20
_MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x40, 0x80, 0x100, 0x200
_OVERFLOW, _IS_FOLDER = 0x4000, 0x40000000
_MADE, _REMOVED = _CREATE | _MOVED_TO, _DELETE | _MOVED_FROM
_WATCHED = _ACCESS | _OPEN | _MODIFY | _ATTRIB | _MADE | _REMOVED
_EVENT = struct.Struct("iIII")  # the watch, the mask, a cookie and the length of the name that follows
_MOST_PATHS, _LONGEST_PATH = 200_000, 1024


@dataclass
class AccessedFiles:
    """Paths relative to the watched folder. A file that was made and removed again is in none of them."""

    read: set[str] = field(default_factory=set)  # files opened before anything replaced them
    listed: set[str] = field(default_factory=set)  # folders
    written: set[str] = field(default_factory=set)  # files made or changed, and new folders
    removed: set[str] = field(default_factory=set)
    complete: bool = False  # if not, nothing is known: there is no inotify, or it hit one of its limits


class FileAccess(Protocol):
    """That of a folder which is being watched."""

    def stop(self) -> AccessedFiles:
        """Ends the watch, and gives all that it saw."""


class _Watch(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.seen = AccessedFiles()

    def stop(self) -> AccessedFiles:
        self.close()
        return self.seen


@contextmanager
def watch(root: Path) -> Iterator[FileAccess]:
    with _Watch() as stack:
        if sys.platform == "linux":
            libc = ctypes.CDLL(None)
            descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            if descriptor >= 0:
                stack.callback(os.close, descriptor)
                if folders := _add_watches(libc, descriptor, root):
                    stack.enter_context(_Recorder(descriptor, folders, stack.seen).recording())
        yield stack


def _add_watches(libc: ctypes.CDLL, descriptor: int, root: Path) -> dict[int, str] | None:
    """The folder of each watch. Folders are named by descriptor, so that no link is followed."""
    folders: dict[int, str] = {}

    def add(name: str | Path, parent: int | None, path: str) -> None:
        folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            number = libc.inotify_add_watch(descriptor, b"/proc/self/fd/%d" % folder, _WATCHED)
            if number < 0 or len(folders) >= _MOST_PATHS or len(path) > _LONGEST_PATH:
                raise OSError
            folders[number] = path
            with os.scandir(folder) as listing:  # `os.fwalk` would hold each whole listing in memory
                for entry in listing:
                    if entry.is_dir(follow_symlinks=False):
                        add(entry.name, folder, join(path, entry.name))
        finally:
            os.close(folder)

    try:
        add(root, None, "")
    except (OSError, RecursionError):
        return None
    return folders


class _Recorder:
    def __init__(self, descriptor: int, folders: dict[int, str], access: AccessedFiles) -> None:
        self._descriptor, self._folders, self._access = descriptor, folders, access
        self._made: set[str] = set()
        self._missed = False

    @contextmanager
    def recording(self) -> Iterator[None]:
        """In a thread, since the kernel's queue holds only some thousands of events."""
        for _ in self._events():  # those of our own walk
            pass
        stopped, stop = os.pipe()
        reader = threading.Thread(target=self._read_until, args=[stopped], name="inotify")
        reader.start()
        try:
            yield
        finally:
            os.write(stop, b".")
            reader.join()
            os.close(stop)
            os.close(stopped)

    def _read_until(self, stopped: int) -> None:
        waiting = select.poll()
        for descriptor in (self._descriptor, stopped):
            waiting.register(descriptor, select.POLLIN)
        while not self._missed:
            is_last = stopped in dict(waiting.poll())
            for event in self._events():
                self._record(*event)
                if self._missed:
                    return
            if is_last:
                self._access.complete = True
                return

    def _events(self) -> Iterator[tuple[int, int, str]]:
        while True:
            try:
                data = os.read(self._descriptor, 1 << 18)
            except BlockingIOError:
                return
            end = 0
            while end < len(data):
                number, mask, _, length = _EVENT.unpack_from(data, end)
                end += _EVENT.size + length
                yield number, mask, os.fsdecode(data[end - length : end].rstrip(b"\0"))

    def _record(self, number: int, mask: int, name: str) -> None:
        access = self._access
        if mask & _OVERFLOW or len(access.written) + len(access.read) > _MOST_PATHS:
            self._missed = True
            return
        folder = self._folders[number]
        path = join(folder, name) if name else folder
        if mask & _MADE:
            # A rename may replace a file, so only a plain creation shows that there was none.
            if mask & _CREATE and path not in access.removed:
                self._made.add(path)
            access.written.add(path)
            access.removed.discard(path)
        elif mask & _REMOVED:
            access.written.discard(path)
            if path not in self._made:
                access.removed.add(path)
        elif mask & _IS_FOLDER:
            if mask & _ACCESS and not name:
                access.listed.add(path)
        elif mask & (_MODIFY | _ATTRIB):
            access.written.add(path)
        elif mask & _OPEN and path not in access.written:
            access.read.add(path)
