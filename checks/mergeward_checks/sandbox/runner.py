"""How a command is started: here without a sandbox, in `bubblewrap` with one."""

import marshal
import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Protocol

import uv

from mergeward_checks import process
from mergeward_checks.process import Cancel, Completed

# The interpreter that our virtual environment was made from.
INTERPRETER = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
LAUNCHER = Path(__file__).with_name("launcher.py")


@dataclass(frozen=True)
class Tracing:
    """Asks for a trace of the paths that a command uses. Without the sandbox, none is written."""

    file: str  # as the command sees it
    checkout: str
    finders: Sequence[str] = ()  # programs that run none of the project's code, and `stat` only to find files


@dataclass(frozen=True)
class Launch:
    """A command with nothing left to fill in. Its paths are as it will see them."""

    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    timeout: float
    cancel: Cancel
    on_output: Callable[[str], None]
    secrets: Sequence[str] = ()
    stdout: BinaryIO | None = None
    background: bool = False  # it runs beside later commands
    copy_to: BinaryIO | None = None  # takes the output, less the secrets, for another process
    # Given the open /proc of the command's sandbox, if it has one, says why the command must stop.
    watch: Callable[[Sequence[int]], str | None] = lambda _: None
    tracing: Tracing | None = None

    def through(
        self,
        launcher: Sequence[str],
        rlimits: Mapping[str, int],
        orders: Mapping[str, object] | None = None,
        *,
        pass_fds: Sequence[int] = (),
        watch: Callable[[], str | None] | None = None,
        extra_seconds: Callable[[], float] = float,
        killed_for: Callable[[], str | None] = lambda: None,
    ) -> Completed:
        command = {"argv": list(self.argv), "cwd": self.cwd, "env": dict(self.env)}
        return process.run(
            launcher,
            cwd="/",
            env={"LC_ALL": "C.UTF-8"},
            timeout=self.timeout,
            cancel=self.cancel,
            on_output=self.on_output,
            stdin=marshal.dumps({**command, "limits": dict(rlimits), **(orders or {})}),
            stdout=self.stdout,
            secrets=self.secrets,
            pass_fds=pass_fds,
            watch=watch or (lambda: self.watch([])),
            extra_seconds=extra_seconds,
            killed_for=killed_for,
            copy_to=self.copy_to,
            most_bytes=rlimits.get("RLIMIT_FSIZE"),  # we store the output, so the kernel does not count it
        )


class Runner(Protocol):
    """Starts the commands of one workdir."""

    @property
    def environment(self) -> Mapping[str, str]:
        """What every command starts from."""

    def share(self, folder: Path, name: str, *, writable: bool) -> str:
        """Lets later commands see a folder, and says where."""

    def has(self, program: str) -> bool: ...

    def run(self, launch: Launch) -> Completed: ...

    @property
    def isolated(self) -> bool:
        """Whether commands have a loopback and a file system of their own."""

    def keep_network(self, stack: ExitStack, cancel: Cancel) -> None:
        """Until `stack` closes, all commands share one loopback. Raises CannotEvaluate."""

    def add_host(self, name: str, address: str) -> None:
        """Lets later commands resolve the name, if they are isolated."""


class Unsandboxed:
    """Commands see all that we see. `root` is a folder that lasts as long as the workdir."""

    isolated = False

    def __init__(self, root: Path, environment: Mapping[str, str], rlimits: Mapping[str, int]) -> None:
        programs = root / "bin"
        programs.mkdir()
        (programs / "uv").symlink_to(uv.find_uv_bin())
        path = [str(programs), environment.get("PATH", os.defpath), str(INTERPRETER.parent)]
        self.environment = {**environment, "PATH": os.pathsep.join(path)}
        self._rlimits = dict(rlimits)

    def share(self, folder: Path, name: str, *, writable: bool) -> str:
        return str(folder)

    def has(self, program: str) -> bool:
        return shutil.which(program, path=self.environment["PATH"]) is not None

    def run(self, launch: Launch) -> Completed:
        return launch.through([str(INTERPRETER), "-I", "-S", str(LAUNCHER)], self._rlimits)

    def keep_network(self, stack: ExitStack, cancel: Cancel) -> None:
        """They share the machine's."""

    def add_host(self, name: str, address: str) -> None:
        """The machine's names are not ours to change."""
