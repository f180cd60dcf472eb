"""Commits and their files, read straight from the object store, so that no filter or attribute applies."""

import threading
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import ExitStack, suppress
from typing import IO, NamedTuple

from mergeward_checks import process
from mergeward_checks.git.command import Git
from mergeward_checks.process.progress import now_reading
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.diff.parse import Record

MAX_FILE_BYTES = 128 * 2**20
_ASKED_AT_ONCE = 50  # the requests must fit in the smallest pipe, as git does not read while it answers


class Object(NamedTuple):
    id: str
    content: bytes


class Objects:
    """One `git cat-file` that serves every thread. It starts when it is first needed."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._lock = threading.Lock()
        self._running = ExitStack()
        self._pipes: tuple[IO[bytes], IO[bytes]] | None = None

    def find(self, name: str, label: str) -> Object | None:
        """`name` is one line that git can resolve, and `label` is what a message calls it."""
        with self._lock:
            found = None
            try:
                found = _answer(self._ask([name]), label)
            finally:
                if found is None:  # git dies on some names, and part of an answer may be left in the pipe
                    self._stop()
            return found

    def find_all(self, ids: Sequence[str]) -> Iterator[Object]:
        """Sends the requests in batches. Stops at the first object for which `find` would fail."""
        for start in range(0, len(ids), _ASKED_AT_ONCE):
            some = ids[start : start + _ASKED_AT_ONCE]
            found: list[Object] = []
            with self._lock:
                try:
                    with suppress(CannotEvaluate):
                        answers = self._ask(some)
                        while len(found) < len(some) and (answer := _answer(answers, "")):
                            found.append(answer)
                finally:
                    if len(found) < len(some):
                        self._stop()
            yield from found
            if len(found) < len(some):
                return

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _ask(self, names: Sequence[str]) -> IO[bytes]:
        requests, answers = self._pipes or self._start()
        requests.write("".join(f"{name}\n" for name in names).encode(errors="surrogateescape"))
        requests.flush()
        return answers

    def _start(self) -> tuple[IO[bytes], IO[bytes]]:
        argv = ["git", "cat-file", "--batch"]
        child = self._running.enter_context(process.spawn(argv, cwd=self._git.folder, env=self._git.env))
        self._pipes = (child.stdin, child.stdout)
        return self._pipes

    def _stop(self) -> None:
        self._pipes = None
        self._running.close()


def _answer(answers: IO[bytes], label: str) -> Object | None:
    header = answers.readline().split()
    if len(header) != 3 or not header[2].isdigit():
        return None
    size = int(header[2])
    if size > MAX_FILE_BYTES:
        detail = f"{label!r} has {size:,} bytes, and the limit is {MAX_FILE_BYTES // 2**20} MiB."
        raise CannotEvaluate(Problem("A file is too large to read", detail))
    content = answers.read(size)
    return Object(header[0].decode(), content) if answers.read(1) == b"\n" else None


class CommitTree:
    """A Tree that lists its files when it is first asked."""

    def __init__(self, sha: str, git: Git, objects: Objects) -> None:
        self.sha = sha
        self._git = git
        self._objects = objects
        self._lock = threading.Lock()
        self._blobs: dict[str, str] | None = None
        self._near: tuple[CommitTree, Sequence[Record]] | None = None
        self._ahead: dict[str, bytes] = {}

    @property
    def paths(self) -> Set[str]:
        return self._listing().keys()

    def entries(self) -> dict[str, str]:
        """The mode and the object's id of each file, link and submodule."""
        listed = self._ls_tree()
        with self._lock:  # so that git need not list it again
            self._blobs = self._blobs or self._files(listed)
        rows = (entry.partition("\t") for entry in listed if entry)
        return {path: f"{about[:6]} {about[-len(self.sha) :]}" for about, _, path in rows}

    def read_ahead(self, paths: Iterable[str]) -> None:
        """Makes the first `read` of each quick."""
        wanted = [path for path in paths if path in self.paths]
        found = self._objects.find_all([self._listing()[path] for path in wanted])
        self._ahead = {path: blob.content for path, blob in zip(wanted, found, strict=False)}

    def read(self, path: str) -> bytes:
        now_reading(path)
        if (content := self._ahead.pop(path, None)) is not None:
            return content
        if found := self._objects.find(self._listing()[path], path):
            return found.content
        detail = f"Git does not have the content of {path!r}. Run `git fsck`, or clone again."
        raise CannotEvaluate(Problem("The repository is incomplete", detail))

    def derive_from(self, base: "CommitTree", records: Sequence[Record]) -> None:
        """Given how two trees differ, git need list only one of them."""
        self._near = base, records
        base._near = self, [record.reversed() for record in records]

    def _listing(self) -> dict[str, str]:
        with self._lock:
            if self._blobs is None:
                self._blobs = self._derived() or self._files(self._ls_tree())
            return self._blobs

    def _derived(self) -> dict[str, str] | None:
        other, records = self._near or (self, ())
        if other._blobs is None:
            return None
        blobs = other._blobs.copy()
        for record in records:
            blobs.pop(record.old_path or "", None)
        return blobs | {record.path: record.blobs[1] for record in records if record.path and record.is_file}

    def _ls_tree(self) -> list[str]:
        return self._git.text("ls-tree", "-r", "-z", "--full-tree", self.sha).split("\0")

    def _files(self, entries: Sequence[str]) -> dict[str, str]:
        start = len("100644 blob ")
        tab = start + len(self.sha)
        return {entry[tab + 1 :]: entry[start:tab] for entry in entries if entry[:2] == "10"}  # regular files
