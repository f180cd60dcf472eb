"""Runs c8. Most of its time goes to starting Node and loading it, so that is done while the tests run."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from mergeward_checks.process import Completed
from mergeward_checks.suites.ecosystems.javascript.hooks import write_hook
from mergeward_checks.suites.ecosystems.javascript.managers import tool_folder, with_tool
from mergeward_checks.suites.ecosystems.session import Finished, SuiteSession
from mergeward_checks.suites.ecosystems.suite_workdir import provided_version
from mergeward_checks.workspace.observing import INSTALLERS
from mergeward_checks.workspace.protocol import Command

_PACKAGE, _FOR_OLD_NODE = "c8@10", "c8@7"
_OLDEST_NODE = 18  # that c8 10 runs on


class C8:
    def __init__(self, session: SuiteSession) -> None:
        self._session = session
        major = (provided_version(session, "node") or "").partition(".")[0]
        self._package = _FOR_OLD_NODE if major and int(major) < _OLDEST_NODE else _PACKAGE
        self._waiting: tuple[Command, Future[Completed]] | None = None

    @contextmanager
    def preloaded(self) -> Iterator[None]:
        """It is one of the suite's commands like any other, so that what it reads is recorded."""
        session = self._session
        script = write_hook(session, self._folder, "c8_preload.cjs")
        argv = ["node", script, tool_folder(session, self._package)]
        command = Command(
            argv, session.folder, dict(session.env), list(session.path), session.context.time_left
        )
        observer = session.context.observer
        with ThreadPoolExecutor(1, initializer=observer.use_in_thread, initargs=(INSTALLERS,)) as thread:
            self._waiting = command, thread.submit(session.workdir.run, command)
            try:
                yield
            finally:
                if self._waiting:
                    self._release(())

    def run(self, *arguments: str) -> Finished:
        """Raises CannotEvaluate if c8 cannot be downloaded."""
        session = self._session
        if waiting := self._waiting:
            started = time.monotonic()
            self._release(arguments)
            preloaded = Finished(waiting[0], waiting[1].result())
            session.context.spent += time.monotonic() - started
            if preloaded.ok:
                return preloaded
        with session.context.observer.using(INSTALLERS):  # it may first have to be downloaded
            finished = session.run(with_tool(session, self._package, "c8", *arguments)[0])
        if not finished.ok and re.search(r"(?m)^npm (error|ERR!)", finished.output):
            raise session.install_failed(finished)
        return finished

    def _release(self, arguments: Sequence[str]) -> None:
        """With none, it just ends."""
        self._waiting = None
        self._session.write(f"{self._folder}/arguments", json.dumps(arguments))
        self._session.write(f"{self._folder}/go", "")

    @property
    def _folder(self) -> str:
        return self._session.for_attempt("c8-preload")
