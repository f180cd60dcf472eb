"""The only place where processes start. None outlives its caller, even one that was killed."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import IO, BinaryIO, cast

from mergeward_checks.process.output import CopiedOutput, Output
from mergeward_core.base.errors import MergewardError, Problem

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 1
# Its stdin closes when we die, however we die.
_WATCHDOG = f'read -r _; kill -s TERM -- "-$0"; sleep {_GRACE_SECONDS}; kill -s KILL -- "-$0"'

_Directory = str | os.PathLike[str]


class Cancelled(Exception):
    """The job is no longer wanted."""


class MachineFailed(MergewardError):
    """The machine let a job down, so it is worth another try. No gate takes this for its answer."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(f"{problem.title}: {problem.detail}")
        self._problem = problem

    @property
    def problem(self) -> Problem:
        return self._problem


class Cancel:
    """Lets any thread stop a job."""

    def __init__(self) -> None:
        self._event = threading.Event()

    def set(self) -> None:
        self._event.set()

    def is_set(self) -> bool:
        return self._event.is_set()

    def check(self) -> None:
        if self.is_set():
            raise Cancelled


@dataclass(frozen=True)
class Completed:
    code: int  # as a shell gives it: 128 plus the signal for a process that one ended
    output: str  # the last 64 KB, masked
    truncated: bool = False
    timed_out: bool = False
    seconds: float = 0
    over_limit: bool = False  # it was stopped for a reason that ends its output
    used_network: bool = False  # whether it tried to reach anything outside its sandbox

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out


class Process:
    """A running program with a pipe for each of its streams."""

    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        self.stdin = cast(BinaryIO, child.stdin)
        self.stdout = cast(BinaryIO, child.stdout)
        self.stderr = cast(BinaryIO, child.stderr)
        self.pid = child.pid
        self.poll = child.poll
        self.wait = child.wait


@contextmanager
def spawn(
    argv: Sequence[str], *, cwd: _Directory, env: Mapping[str, str], pass_fds: Sequence[int] = ()
) -> Iterator[Process]:
    """Starts a program with pipes, and ends it on leaving. Raises OSError if it cannot start."""
    with _started(argv, cwd, env, subprocess.PIPE, subprocess.PIPE, pass_fds) as child:
        yield Process(child)


def run(
    argv: Sequence[str],
    *,
    cwd: _Directory,
    env: Mapping[str, str],
    timeout: float,
    cancel: Cancel | None = None,
    on_output: Callable[[str], None] | None = None,
    stdin: bytes | None = None,
    stdout: BinaryIO | None = None,
    secrets: Sequence[str] = (),
    pass_fds: Sequence[int] = (),
    watch: Callable[[], str | None] | None = None,
    most_bytes: int | None = None,
    copy_to: BinaryIO | None = None,
    extra_seconds: Callable[[], float] = float,
    killed_for: Callable[[], str | None] = lambda: None,
) -> Completed:
    """Runs a program to its end, then ends whatever is left of its process group.

    stdout and stderr are one stream, unless `stdout` takes the first (whole and unmasked).
    `copy_to` takes the output, less the `secrets`, in place of `on_output` and the result.
    `watch` is asked often for a reason to stop it, which then ends the output.
    Printing more than `most_bytes` is such a reason too.
    `killed_for` is asked at the end whether the kernel stopped it for one.
    `extra_seconds` says how much to add to `timeout` so far.
    A program that cannot start gives code 126 or 127. Raises Cancelled.
    """
    cancel = cancel or Cancel()
    cancel.check()
    began = time.monotonic()
    output = CopiedOutput(copy_to, secrets) if copy_to else Output(secrets, on_output)
    source = subprocess.PIPE if stdin else subprocess.DEVNULL
    errors = subprocess.STDOUT if stdout is None else subprocess.PIPE
    with ExitStack() as stack:
        try:
            child = stack.enter_context(_started(argv, cwd, env, source, errors, pass_fds))
        except OSError as error:
            output.write(f"{error.filename or argv[0]}: {error.strerror}\n".encode(errors="replace"))
            return Completed(127 if isinstance(error, FileNotFoundError) else 126, output.finish())
        pipes = _Pipes(stack.enter_context(selectors.DefaultSelector()))
        pipes.write(child.stdin, stdin or b"")
        pipes.read(child.stdout, output.write if stdout is None else stdout.write)
        pipes.read(child.stderr, output.write)
        timed_out, exceeded_limit = False, None
        while child.poll() is None and not (timed_out or exceeded_limit):
            pipes.move(child)
            if stdout:
                stdout.flush()  # it may be read while it grows
            cancel.check()
            timed_out = child.poll() is None and time.monotonic() - began >= timeout + extra_seconds()
            exceeded_limit = watch() if watch else None
            if most_bytes and pipes.received > most_bytes:
                exceeded_limit = (
                    f"Stopped: the job printed more than {most_bytes >> 20} MB, the server's limit."
                )
        _end(child)
        pipes.drain(child)
        exceeded_limit = exceeded_limit or killed_for()
    code = child.returncode if child.returncode >= 0 else 128 - child.returncode
    if exceeded_limit:
        output.write(f"\n{exceeded_limit}\n".encode())
        code = 128 + signal.SIGKILL
    seconds = time.monotonic() - began
    return Completed(code, output.finish(), output.truncated, timed_out, seconds, bool(exceeded_limit))


class _Pipes:
    """Moves bytes to and from a child without ever blocking on it."""

    def __init__(self, selector: selectors.BaseSelector) -> None:
        self._selector = selector
        self._unsent = memoryview(b"")
        self.received = 0

    @property
    def open(self) -> bool:
        return bool(self._selector.get_map())

    def read(self, pipe: IO[bytes] | None, sink: Callable[[bytes], object]) -> None:
        if pipe:
            self._selector.register(pipe, selectors.EVENT_READ, sink)

    def write(self, pipe: IO[bytes] | None, content: bytes) -> None:
        if pipe:
            os.set_blocking(pipe.fileno(), False)
            self._unsent = memoryview(content)
            self._selector.register(pipe, selectors.EVENT_WRITE)

    def move(self, child: subprocess.Popen[bytes]) -> None:
        """Returns when something has happened, or after a moment."""
        if not self.open:
            with suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_SECONDS)
            return
        for key, _ in self._selector.select(_POLL_SECONDS):
            more = self._receive(key.fd, key.data) if key.data else self._send(key.fd)
            if not more:
                self._selector.unregister(key.fileobj)
                cast(IO[bytes], key.fileobj).close()

    def drain(self, child: subprocess.Popen[bytes]) -> None:
        """Reads the remaining output. A process that left the group may hold a pipe open for ever."""
        deadline = time.monotonic() + _GRACE_SECONDS
        while self.open:
            self.move(child)
            if time.monotonic() > deadline:
                return

    def _receive(self, pipe: int, sink: Callable[[bytes], object]) -> bool:
        if chunk := os.read(pipe, 1 << 16):
            self.received += len(chunk)
            sink(chunk)
        return bool(chunk)

    def _send(self, pipe: int) -> bool:
        try:
            self._unsent = self._unsent[os.write(pipe, self._unsent) :]
        except BrokenPipeError:
            return False
        return bool(self._unsent)


@contextmanager
def _started(
    argv: Sequence[str],
    cwd: _Directory,
    env: Mapping[str, str],
    stdin: int,
    stderr: int,
    pass_fds: Sequence[int] = (),
) -> Iterator[subprocess.Popen[bytes]]:
    with ExitStack() as stack:
        child = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            pass_fds=pass_fds,
            start_new_session=True,  # a group to end as one, and no terminal to read or type into
        )
        stack.callback(_close, child)
        try:
            watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, str(child.pid)],
                cwd="/",
                env={"PATH": os.defpath},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            stack.enter_context(watchdog)
            stack.callback(watchdog.kill)
            yield child
        finally:
            _end(child)


def _end(child: subprocess.Popen[bytes]) -> None:
    """Sends SIGTERM before SIGKILL, so that git can remove its lock files."""
    if child.poll() is None:
        _signal_group(child, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
    _signal_group(child, signal.SIGKILL)
    child.wait()


def _signal_group(child: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number)


def _close(child: subprocess.Popen[bytes]) -> None:
    for pipe in filter(None, (child.stdin, child.stdout, child.stderr)):
        with suppress(BrokenPipeError):
            pipe.close()
