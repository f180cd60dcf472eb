"""The child's view of a workdir.

The server masks the job's secrets, which the child never learns, in pieces of a fixed size. All else that
grows with a job's output or files is done here.
"""

import os
import select
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, BinaryIO, Protocol

from mergeward_checks.process import Completed
from mergeward_checks.process.output import Output
from mergeward_checks.process.progress import now_reading
from mergeward_checks.workspace.protocol import Command, Folder, Workdir
from mergeward_core.base.masking import mask

_LOG_EVERY_SECONDS = 0.25
_MOST_LOGGED_AT_ONCE = 1_000_000  # characters; the server keeps no more of a log
_PIECE = 1 << 16
_CUT = "[earlier output was dropped]\n"


class HostedMasker(Protocol):
    def feed(self, piece: str) -> str: ...

    def finish(self) -> str: ...


class HostedFolder(Folder, Protocol):
    def find(self, pattern: str, take: Callable[[Sequence[str]], None]) -> None:
        """Hands over the matches of `glob` a few at a time, in no order."""


class HostedWorkdir(Workdir, Protocol):
    """What the server's workdirs offer to the child."""

    def masker(self) -> HostedMasker | None:
        """For the job's secrets. None if it has none."""

    def run_unread(self, command: Command, output: BinaryIO) -> Completed:
        """Writes the output, less the job's secrets, to `output` and closes that. None of it is logged."""

    def log_output(self, text: str) -> None:
        """The text is masked already."""


class CollectingFolder:
    """Implements Folder. However many files match, only the child holds their names."""

    def __init__(self, hosted: HostedFolder) -> None:
        self._hosted = hosted

    def __getattr__(self, name: str) -> Any:
        return getattr(self._hosted, name)

    def glob(self, pattern: str) -> list[str]:
        found: list[str] = []
        self._hosted.find(pattern, found.extend)
        names = sorted(found)
        found.clear()  # the connection keeps the callback, and so this list
        return names


class MaskingWorkdir:
    """Implements Workdir."""

    def __init__(self, hosted: HostedWorkdir) -> None:
        self._hosted = hosted

    def __getattr__(self, name: str) -> Any:
        return getattr(self._hosted, name)

    def mask(self, text: str) -> str:
        if not (masker := self._hosted.masker()):
            return mask(text)
        pieces = [masker.feed(text[start : start + _PIECE]) for start in range(0, len(text), _PIECE)]
        return "".join([*pieces, masker.finish()])

    def run(self, command: Command) -> Completed:
        now_reading(f"the output of `{mask(str(command), command.secrets)[:200]}`")
        log = _BatchedLog(self._hosted.log_output)

        def on_output(text: str) -> None:
            log.write(text)
            if command.on_output:
                command.on_output(text)

        output = Output(command.secrets, on_output)
        reading, writing = os.pipe()
        # The pipe closes before the thread is joined, so that an error here stops the command.
        with ThreadPoolExecutor(1) as thread, open(reading, "rb", buffering=0) as pipe:
            sent = open(writing, "wb")  # noqa: SIM115 - it moves to the server
            running = thread.submit(self._hosted.run_unread, replace(command, on_output=None), sent)
            running.add_done_callback(lambda _: sent.close())
            while True:
                if select.select([pipe], [], [], _LOG_EVERY_SECONDS)[0]:
                    if not (chunk := pipe.read(_PIECE)):
                        break
                    output.write(chunk)
                log.flush_if_due()
        text = output.finish()
        log.write("\n" if text and not text.endswith("\n") else "")
        log.flush()
        return replace(running.result(), output=text, truncated=output.truncated)


class _BatchedLog:
    """However much a command prints, the server gets a few messages a second."""

    def __init__(self, send: Callable[[str], None]) -> None:
        self._send, self._due = send, 0.0
        self._pieces: list[str] = []
        self.write = self._pieces.append

    def flush_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        text = "".join(self._pieces)
        self._pieces.clear()
        if text:
            self._send(_CUT + text[-_MOST_LOGGED_AT_ONCE:] if len(text) > _MOST_LOGGED_AT_ONCE else text)
            self._due = time.monotonic() + _LOG_EVERY_SECONDS
