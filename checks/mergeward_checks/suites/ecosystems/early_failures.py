"""Follows a test command, so that a failed test is shown before its suite ends."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from mergeward_checks.workspace.protocol import Folder
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.results.cases import TestCase, TestId, without_ordinal
from mergeward_core.results.early import MOST_EARLY_FAILURES
from mergeward_core.results.result import FailedTest, Label

NewFailures = Callable[[], Iterable[TestCase]]  # the failed cases since it was last called

_POLL_SECONDS = 0.5
_READ_AT_ONCE = 4 * 2**20  # a longer line is skipped


class EarlyFailures:
    """Passes on the first few failed tests of a workdir's suites, each once."""

    def __init__(
        self, show: Callable[[Sequence[FailedTest]], None], is_wanted: Callable[[TestId], bool]
    ) -> None:
        self._show, self._is_wanted = show, is_wanted
        self._shown: set[tuple[str, TestId]] = set()

    @property
    def has_room(self) -> bool:
        return len(self._shown) < MOST_EARLY_FAILURES

    def add(self, folder: str, failed: Iterable[TestCase]) -> None:
        """The cases are recorded ones, and so hold no secret."""
        new = []
        for case in failed:
            key = folder, without_ordinal(case.id)
            if self.has_room and key not in self._shown and self._is_wanted(case.id):
                self._shown.add(key)
                path, line = (case.place.path, case.place.line or 0) if case.place else ("", 0)
                new.append(
                    FailedTest(case.name, Label.FAILING, folder, message=case.message, path=path, line=line)
                )
        if new:
            self._show(new)


class Tail:
    """Implements NewFailures, for a file that a command adds lines to."""

    def __init__(
        self, folder: Folder, name: str, read: Callable[[Sequence[bytes]], Iterable[TestCase]]
    ) -> None:
        self._folder, self._name, self._read = folder, name, read
        self._offset = 0

    def __call__(self) -> Iterable[TestCase]:
        try:
            with self._folder.open(self._name) as stream:
                stream.seek(self._offset)
                chunk = stream.read(_READ_AT_ONCE)
        except (FileNotFoundError, CannotEvaluate):
            return ()
        whole = chunk[: chunk.rfind(b"\n") + 1]
        self._offset += len(whole) or (len(chunk) if len(chunk) == _READ_AT_ONCE else 0)
        return self._read(whole.splitlines())


@contextmanager
def polling(poll: Callable[[], None]) -> Iterator[None]:
    """Calls it from another thread until the block ends."""
    ended = threading.Event()

    def keep_polling() -> None:
        while not ended.wait(_POLL_SECONDS):
            poll()

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(keep_polling)
        try:
            yield
        finally:
            ended.set()
    running.result()
