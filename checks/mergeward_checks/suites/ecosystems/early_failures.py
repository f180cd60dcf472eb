"""Follows a test command, so that a failed test is shown before its suite ends."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial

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


class FailureFollower:
    """Shows one suite's failed tests: as its command reports them, or else when that ends."""

    def __init__(
        self,
        folder: str,
        early: Callable[[], EarlyFailures | None],
        record: Callable[[Iterable[TestCase]], Iterable[TestCase]],
    ) -> None:
        self._folder, self._early, self._record = folder, early, record
        self._followed = False  # whether failed tests were seen while those not yet checked ran

    @contextmanager
    def following(self, new: NewFailures | None) -> Iterator[None]:
        """While a command runs."""
        with _polling(partial(self._show, new)) if new and self._early() else nullcontext():
            yield
        if new and self._followed:
            self._show(new)

    def checked(self, failed: Iterable[TestCase]) -> None:
        """Not shown both ways, since a build tool's output and its results files name a test differently."""
        if (early := self._early()) and not self._followed:
            early.add(self._folder, failed)
        self._followed = False

    def _show(self, new: NewFailures) -> None:
        if (early := self._early()) and (failed := list(new())):
            self._followed = True
            early.add(self._folder, self._record(failed))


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
def _polling(poll: Callable[[], None]) -> Iterator[None]:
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
