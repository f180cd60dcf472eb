"""Reads and writes in a folder that a job may have tampered with, one path component at a time."""

import errno
import os
import posixpath
import re
import stat
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from fnmatch import translate
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from mergeward_checks.sandbox.watching import FileAccess, watch
from mergeward_core.base.errors import CannotEvaluate, Problem

LARGEST_FILE = 2 * 1024**3
_DEEPEST = 100
_LONGEST_PATTERN = 1024
_BATCH = 1000
_SEARCH_SECONDS = 60  # of processor time, for one pattern
_AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class SafeFolder:
    """Never follows a link and never blocks on a pipe. `path` is where commands see `root`."""

    def __init__(self, root: Path, path: str) -> None:
        self.root = root
        self.path = path

    def glob(self, pattern: str) -> list[str]:
        names: list[str] = []
        self.find(pattern, names.extend)
        return sorted(names)

    def find(self, pattern: str, take: Callable[[Sequence[str]], None]) -> None:
        """Hands over the matches as it goes, so that its memory does not grow with their number."""
        if len(pattern) > _LONGEST_PATTERN:  # fnmatch takes time quadratic in its length
            raise _refusal(pattern[:60], f"is a pattern of over {_LONGEST_PATTERN:,} characters")
        with (
            suppress(PermissionError),
            self._folder([]) as root,
            closing(_Search(self._parts(pattern)).matches(root, "", frozenset({0}))) as matches,
        ):
            while batch := list(islice(matches, _BATCH)):
                take(batch)

    def open(self, name: str) -> BinaryIO:
        *folders, last = self._parts(name)
        try:
            with self._folder(folders) as folder:
                descriptor = os.open(last, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        except (FileNotFoundError, NotADirectoryError):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name) from None
        except OSError as error:
            linked = error.errno == errno.ELOOP
            reason = "is a link or lies behind one" if linked else f"cannot be opened ({error.strerror})"
            raise _refusal(name, reason) from None
        status = os.fstat(descriptor)
        if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE:
            return os.fdopen(descriptor, "rb")
        os.close(descriptor)
        too_large = f"is larger than {LARGEST_FILE >> 30} GB"
        raise _refusal(name, too_large if stat.S_ISREG(status.st_mode) else "is not a regular file")

    def create(self, name: str, *, executable: bool = False) -> BinaryIO:
        """A new, empty file in place of whatever was there."""
        *folders, last = self._parts(name)
        mode = 0o755 if executable else 0o644
        try:
            with self._folder(folders, make=True) as folder:
                _clear(folder, last)
                descriptor = os.open(last, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder)
        except OSError as error:
            raise _refusal(name, f"cannot be written ({error.strerror})") from None
        return os.fdopen(descriptor, "wb")

    def write(self, name: str, content: bytes, *, executable: bool = False) -> None:
        with self.create(name, executable=executable) as file:
            file.write(content)

    def make_folder(self, name: str) -> None:
        with self._folder(self._parts(name), make=True):
            pass

    def remove(self, name: str) -> None:
        *folders, last = self._parts(name)
        try:
            with self._folder(folders) as folder:
                _clear(folder, last)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                raise _refusal(name, f"cannot be removed ({error.strerror})") from None

    def watch(self) -> AbstractContextManager[FileAccess]:
        return watch(self.root)

    def _parts(self, name: str) -> list[str]:
        parts = posixpath.normpath(name.removeprefix(f"{self.path}/")).split("/")
        if parts[0] in ("", ".", "..") or "\0" in name:
            raise _refusal(name, "is not a path inside the job's folder")
        return parts

    @contextmanager
    def _folder(self, parts: Sequence[str], *, make: bool = False) -> Iterator[int]:
        folder = os.open(self.root, _AS_FOLDER)
        try:
            for part in parts:
                if make and not stat.S_ISDIR(_mode(folder, part)):
                    _clear(folder, part)
                    os.mkdir(part, dir_fd=folder)
                if stat.S_ISLNK(_mode(folder, part)):  # which opening would report as "not a directory"
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                parent, folder = folder, os.open(part, _AS_FOLDER, dir_fd=folder)
                os.close(parent)
            yield folder
        finally:
            os.close(folder)


def _mode(folder: int, name: str) -> int:
    try:
        return os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode
    except FileNotFoundError:
        return 0


def _clear(folder: int, name: str) -> None:
    if stat.S_ISDIR(_mode(folder, name)):
        _empty(folder, name)
        os.rmdir(name, dir_fd=folder)
    else:
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=folder)


def _empty(folder: int, name: str) -> None:
    """`shutil.rmtree` would hold each whole listing in memory."""
    child = os.open(name, _AS_FOLDER, dir_fd=folder)
    try:
        with os.scandir(child) as listing:
            for entry in listing:
                _clear(child, entry.name)
    finally:
        os.close(child)


class _Search:
    """Visits each folder once, carrying every position in the pattern that its path can have reached."""

    def __init__(self, parts: list[str]) -> None:
        self._parts = parts
        self._tests = [re.compile(translate(part)).match for part in parts]
        self._deadline = time.thread_time() + _SEARCH_SECONDS

    def matches(self, folder: int, prefix: str, at: frozenset[int]) -> Generator[str, None, None]:
        parts, positions = self._parts, set(at)
        for index, part in enumerate(parts[:-1]):
            if index in positions and part == "**":
                positions.add(index + 1)
        any_name = {index for index in positions if parts[index] in ("*", "**")}
        others = positions - any_name
        with os.scandir(folder) as listing:
            for number, entry in enumerate(listing):
                if number % 64 == 0 and time.thread_time() > self._deadline:
                    raise _refusal("/".join(parts)[:60], f"took over {_SEARCH_SECONDS} s to look for")
                name, matched = entry.name, any_name
                if others:
                    matched = matched | {i for i in others if name == parts[i] or self._tests[i](name)}
                if entry.is_file(follow_symlinks=False) and len(parts) - 1 in matched:
                    yield prefix + name
                elif entry.is_dir(follow_symlinks=False) and prefix.count("/") < _DEEPEST:
                    onward = frozenset(i if parts[i] == "**" else i + 1 for i in matched) - {len(parts)}
                    if onward:
                        yield from self._below(folder, name, prefix, onward)

    def _below(self, folder: int, name: str, prefix: str, at: frozenset[int]) -> Iterator[str]:
        try:
            child = os.open(name, _AS_FOLDER, dir_fd=folder)
        except OSError:  # the job took its permissions away
            return
        try:
            yield from self.matches(child, f"{prefix}{name}/", at)
        finally:
            os.close(child)


def _refusal(name: str, reason: str) -> CannotEvaluate:
    return CannotEvaluate(Problem("Unusable file", f"{name!r} {reason}."))
