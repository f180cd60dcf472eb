"""The files of commits, read straight from the object store, so that no filter or attribute applies."""

import threading
from collections.abc import Set
from contextlib import ExitStack
from functools import cached_property
from typing import IO

from mergeward_checks import process
from mergeward_checks.git.command import Git
from mergeward_core.errors import CannotEvaluate, Problem

MAX_FILE_BYTES = 128 * 2**20


class Blobs:
    """One `git cat-file` that serves every thread. It starts when it is first needed."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._lock = threading.Lock()
        self._running = ExitStack()
        self._pipes: tuple[IO[bytes], IO[bytes]] | None = None

    def read(self, blob: str, path: str) -> bytes:
        with self._lock:
            try:
                return self._read(blob, path)
            except BaseException:
                self._stop()  # part of an answer may be left in the pipe
                raise

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _read(self, blob: str, path: str) -> bytes:
        requests, answers = self._pipes or self._start()
        requests.write(f"{blob}\n".encode())
        requests.flush()
        header = answers.readline().split()
        if len(header) == 3:
            size = int(header[2])
            if size > MAX_FILE_BYTES:
                detail = f"{path!r} has {size:,} bytes, and the limit is {MAX_FILE_BYTES // 2**20} MiB."
                raise CannotEvaluate(Problem("A file is too large to read", detail))
            content = answers.read(size)
            if answers.read(1) == b"\n":
                return content
        detail = f"Git does not have the content of {path!r}. Run `git fsck`, or clone again."
        raise CannotEvaluate(Problem("The repository is incomplete", detail))

    def _start(self) -> tuple[IO[bytes], IO[bytes]]:
        argv = ["git", "cat-file", "--batch"]
        child = self._running.enter_context(process.spawn(argv, cwd=self._git.folder, env=self._git.env))
        self._pipes = (child.stdin, child.stdout)
        return self._pipes

    def _stop(self) -> None:
        self._pipes = None
        self._running.close()


class CommitTree:
    """A Tree that lists its files when it is first asked."""

    def __init__(self, sha: str, git: Git, blobs: Blobs) -> None:
        self.sha = sha
        self._git = git
        self._blobs = blobs

    @property
    def paths(self) -> Set[str]:
        return self._files.keys()

    def read(self, path: str) -> bytes:
        return self._blobs.read(self._files[path], path)

    @cached_property
    def _files(self) -> dict[str, str]:
        files = {}
        for entry in self._git.text("ls-tree", "-r", "-z", "--full-tree", self.sha).split("\0"):
            if entry.startswith("10"):  # the modes of regular files
                summary, _, path = entry.partition("\t")
                files[path] = summary.rpartition(" ")[2]
        return files
