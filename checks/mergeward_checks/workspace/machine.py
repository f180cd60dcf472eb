"""Tells whether the machine would give a job the same toolchains and variables as it gave an earlier one."""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from mergeward_checks.sandbox.bubblewrap import Sandbox
from mergeward_checks.sandbox.toolchains import SYSTEM
from mergeward_checks.workspace.packages import PackageCache

_VERSION = version("mergeward")
_BYTECODE = "__pycache__"  # the machine's own Python writes it at any time, and checks it against the source


class _Changed(Exception):
    """While the job ran, so it is unknown which version the job saw."""


class SandboxedMachine:
    """Implements Machine. Files are known by size and time, which machines made from one image share."""

    def __init__(
        self,
        sandbox: Callable[[], Sandbox],
        variables: Mapping[str, str],
        packages: PackageCache | None,
        for_fork: bool,
    ) -> None:
        self._sandbox, self._variables, self._packages = sandbox, variables, packages
        self.for_fork, self._began = for_fork, time.time()

    @cached_property
    def folders(self) -> list[str]:
        sandbox = self._sandbox()
        return list(map(str, (*SYSTEM, *sandbox.toolchains.shown, *sandbox.etc)))

    def fingerprint(self, paths: Sequence[str]) -> str | None:
        shown, hidden = _prefixes(self.folders), _prefixes(self._sandbox().toolchains.hidden)
        seen = (
            path
            for path in paths
            if f"{path}/".startswith(shown) and not f"{path}/".startswith(hidden)
            if {"..", _BYTECODE}.isdisjoint(path.split("/"))
        )
        try:
            return _digest((self._common, [(path, list(self._states(path))) for path in seen]))
        except _Changed:
            return None

    def downloaded(self) -> list[str]:
        return [folder.name for folder in self._packages.folders()] if self._packages else []

    @cached_property
    def _common(self) -> str:
        sandbox = self._sandbox()
        tools = sandbox.toolchains
        programs = [*(f"{folder}/" for folder in tools.path), *map(str, (tools.uv, *tools.extras.values()))]
        variables = sorted({**sandbox.environment, **tools.variables, **self._variables}.items())
        states = [(path, list(self._states(path))) for path in programs]
        return _digest((_VERSION, variables, sandbox.limits, bool(self._packages), states))

    def _states(self, path: str) -> Iterator[object]:
        yield self._state(path)
        if path.endswith("/"):
            with suppress(OSError, ValueError):
                yield from (
                    (name, self._state(path + name)) for name in sorted(os.listdir(path)) if name != _BYTECODE
                )

    def _state(self, path: str) -> object:
        try:
            found = os.stat(path)
        except (OSError, ValueError):
            return None
        if not stat.S_ISREG(found.st_mode):
            return stat.S_IFMT(found.st_mode)
        if found.st_ctime > self._began:  # a package manager keeps the older time of the content
            raise _Changed
        return found.st_mode, found.st_size, found.st_mtime_ns


def _prefixes(folders: Sequence[str | Path]) -> tuple[str, ...]:
    return tuple(f"{folder}/" for folder in folders)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
