"""Where a repository's commands run. The gates know only these protocols."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import BinaryIO, Protocol

from mergeward_checks.process import Completed
from mergeward_checks.sandbox.runner import Tracing
from mergeward_checks.sandbox.watching import FileAccess

HOST_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,62}", re.ASCII)


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]  # the program is looked up on the PATH that the command sees
    cwd: str = ""  # relative to the checkout
    env: Mapping[str, str] = field(default_factory=dict)  # added to the workdir's own
    path: Sequence[str] = ()  # folders to put first on PATH
    timeout: float = 1800
    secrets: Sequence[str] = ()  # masked in the output
    stdout: str | None = None  # a file in the scratch folder that takes stdout, leaving stderr as the output
    on_output: Callable[[str], None] | None = None  # gets all of the output, masked, as it comes
    tracing: Tracing | None = None

    def __str__(self) -> str:
        return self.argv[2] if list(self.argv[:2]) == ["/bin/sh", "-c"] else shlex.join(self.argv)


class Folder(Protocol):
    """A folder that commands may have tampered with. No method follows a link."""

    @property
    def path(self) -> str:
        """Its absolute path, as commands see it."""

    def glob(self, pattern: str) -> list[str]:
        """The regular files that match, relative and sorted. `**` crosses folders."""

    def open(self, name: str) -> BinaryIO:
        """Raises FileNotFoundError, or CannotEvaluate for a link, a special file or one over the limit."""

    def write(self, name: str, content: bytes, *, executable: bool = False) -> None:
        """Makes the folders on the way, and replaces whatever is there."""

    def remove(self, name: str) -> None:
        """Does nothing where there is no such file."""

    def watch(self) -> AbstractContextManager[FileAccess]:
        """What is read and written below it until the block ends."""


class Background(Protocol):
    """A command that runs beside later ones."""

    def wait_for(self, text: str, timeout: float) -> bool:
        """Whether it printed the text in time, and still runs. Raises Cancelled if the job is."""

    def ended(self) -> Completed | None: ...

    def stop(self) -> Completed:
        """Ends all its processes."""


class Packages(Protocol):
    """The machine's cache of conda packages. A `tool` is a key of `packages.PACKAGES`."""

    def versions(self, tool: str) -> list[str]:
        """Those that can be downloaded. Raises CannotEvaluate."""

    def installed(self, tool: str) -> list[str]:
        """The versions for which `install` needs no download."""

    def install(self, tool: str, version: str) -> str:
        """A read-only prefix, as commands see it. Raises CannotEvaluate."""


class Workdir(Protocol):
    """A checkout of one commit."""

    @property
    def checkout(self) -> Folder: ...

    @property
    def scratch(self) -> Folder:
        """Empty at first and outside the checkout: for environments, reports and scripts."""

    @property
    def cache(self) -> str:
        """A folder for downloads, as commands see it. It may be warm from earlier jobs."""

    @property
    def empty_submodules(self) -> Sequence[str]:
        """A sentence or two on each submodule that could not be checked out."""

    def lock(self, name: str) -> AbstractContextManager[object]:
        """Waits until no other job with this cache holds the lock. Raises Cancelled if the job is."""

    def has(self, program: str) -> bool:
        """Whether commands find the program on their PATH. They always find `uv` and `git`."""

    def run(self, command: Command) -> Completed:
        """Raises Cancelled if the job is. A program that cannot start gives code 126 or 127."""

    def start(self, command: Command, *, before_stop: Command | None = None) -> Background:
        """Keeps it running until the workdir closes, on a loopback that later commands share.

        It has no time limit, and its output is not logged. `before_stop` lets it end cleanly.
        """

    @property
    def isolated(self) -> bool:
        """Whether the loopback is the workdir's own, rather than the machine's."""

    def add_host(self, name: str, address: str) -> None:
        """Lets later commands resolve the name, if the workdir is isolated."""

    def unset(self, prefixes: Sequence[str]) -> None:
        """Keeps from later commands the inherited variables whose names start so."""

    @property
    def packages(self) -> Packages | None:
        """None where downloads of toolchains are turned off."""

    def mask(self, text: str) -> str:
        """Hides the job's secrets in text from a file that a command wrote. Output is masked already."""


class Machine(Protocol):
    """What a job's commands get besides the checkout."""

    @property
    def folders(self) -> Sequence[str]:
        """The machine's own that commands see."""

    @property
    def for_fork(self) -> bool:
        """A fork gets no private submodule."""

    def fingerprint(self, paths: Sequence[str]) -> str | None:
        """Differs if the variables, the settings, a program on PATH or one of the paths does.

        A path that ends in a slash stands for a folder's files. None if one changed during this job.
        """

    def downloaded(self) -> list[str]:
        """The toolchains and services in its cache, from which a version is chosen first."""


class Workspace(Protocol):
    """One job's means of checking out a repository."""

    @property
    def machine(self) -> Machine | None:
        """None without the sandbox, where nothing is known of what commands read."""

    def open(self, sha: str) -> AbstractContextManager[Workdir]:
        """A clean workdir at that commit, removed on leaving."""

    def log(self, line: str) -> None:
        """Adds a line of progress to the job's log, where commands and their output go too."""
