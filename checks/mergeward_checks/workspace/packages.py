"""Conda packages, installed once for the machine. Any number of threads and processes may share them."""

import hashlib
import json
import os
import re
import site
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from mergeward_checks import process
from mergeward_checks.process import Cancel
from mergeward_checks.process.disk import remove_tree
from mergeward_checks.process.locks import exclusive_lock, shared_lock
from mergeward_checks.sandbox.environment import CERTIFICATE_VARIABLES, PROXY_VARIABLES, pick
from mergeward_checks.sandbox.runner import Runner
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.base.masking import secrets_in

DEFAULT_CHANNEL = "conda-forge"
# No other package is ever asked for. The first of each has the tool's version.
PACKAGES = {
    "node": ("nodejs",),
    "python": ("python", "pip"),
    "go": ("go",),
    "rust": ("rust",),
    "java": ("openjdk",),
    "dotnet": ("dotnet-sdk", "dotnet-aspnetcore"),
    "ruby": ("ruby", "c-compiler", "cxx-compiler"),  # gems with C code need the compilers that built Ruby
    "llvm": ("llvm-tools",),
    "cargo-llvm-cov": ("cargo-llvm-cov",),
    "postgres": ("postgresql",),
    "pgvector": ("postgresql", "pgvector"),
    "postgis": ("postgresql", "postgis"),
    "redis": ("redis-server",),
    "valkey": ("valkey-server",),
    "mysql": ("mysql-server", "mysql-client"),
}
_VERSION = re.compile(r"[0-9]{1,8}(\.[0-9]{1,8}){0,5}")
_PROGRAM = Path(__file__).with_name("conda.py")
_LIST_SECONDS, _INSTALL_SECONDS = 120, 1800
_LIST_LIFETIME, _RETRY_SECONDS = 86_400, 600


def channel_of(setting: str | None) -> str | None:
    """The channel that MERGEWARD_TOOLCHAIN_CHANNEL names, or None where it turns downloads off."""
    channel = (setting or "").strip() or DEFAULT_CHANNEL
    return None if channel.lower() in ("none", "off", "false") else channel


class PackageCache:
    """Each entry is a folder with a shared lock for its users. Its `prefix` appears only when complete."""

    def __init__(self, folder: Path, channel: str = DEFAULT_CHANNEL) -> None:
        self.folder, self._channel = folder.absolute(), channel
        self._index = self.folder / f"index-{_digest(channel)}"

    def in_folder(self, folder: Path) -> "PackageCache":
        return PackageCache(folder, self._channel)

    def folders(self) -> list[Path]:
        """What retention may remove: ours alone, whatever else the operator keeps there."""
        entries = {lock.parent for lock in self.folder.glob("*/mergeward.lock")}
        return sorted(entries)

    def versions(self, name: str, cancel: Cancel) -> list[str]:
        """An old list serves while the channel cannot be reached."""
        listed = self._index / f"{name}.txt"
        with shared_lock(self._index), exclusive_lock(self._index / "mergeward.lock", cancel):
            if not listed.exists() or time.time() - listed.stat().st_mtime >= _LIST_LIFETIME:
                draft = listed.with_suffix(".draft")
                try:
                    self._conda({"list": name, "into": str(draft)}, _LIST_SECONDS, cancel)
                    draft.replace(listed)
                except CannotEvaluate:
                    if not listed.exists():
                        raise
                    os.utime(listed, (0, time.time() - _LIST_LIFETIME + _RETRY_SECONDS))
            return listed.read_text().split()

    def fill(self, entry: Path, specs: Sequence[str], seen_at: str, cancel: Cancel) -> None:
        """Packages hold their own path, so `seen_at` says where commands will find the prefix."""
        with exclusive_lock(entry / "mergeward.lock", cancel), shared_lock(self._index):
            if (entry / "prefix").exists():
                return
            draft, downloads = entry / "draft", entry / "downloads"
            orders = {"install": specs, "into": str(draft), "downloads": str(downloads), "prefix": seen_at}
            remove_tree(draft)
            try:
                self._conda(orders, _INSTALL_SECONDS, cancel)
                remove_tree(draft / "conda-meta")  # it names the channel, whose address may hold a password
                if seen_at == str(entry / "prefix"):  # no read-only mount will protect it
                    process.run(["chmod", "-R", "a-w", *os.listdir(draft)], cwd=draft, env={}, timeout=600)
                draft.rename(entry / "prefix")
            finally:
                remove_tree(draft)
                remove_tree(downloads)

    def _conda(self, orders: Mapping[str, object], timeout: float, cancel: Cancel) -> None:
        env = pick(os.environ, *CERTIFICATE_VARIABLES, *PROXY_VARIABLES) | {"HOME": str(self._index)}
        done = process.run(
            [sys.executable, "-P", str(_PROGRAM)],
            cwd="/",
            env=env | pick(os.environ, "PYTHONPATH") | {"PYTHONUSERBASE": site.getuserbase()},
            timeout=timeout,
            cancel=cancel,
            stdin=json.dumps({**orders, "channel": self._channel, "index": str(self._index)}).encode(),
            secrets=secrets_in([*pick(env, *PROXY_VARIABLES).values(), *self._private_address()]),
        )
        if not done.ok:
            detail = "The download timed out." if done.timed_out else "The download failed."
            raise CannotEvaluate(Problem("Could not download", detail, output=done.output))

    def _private_address(self) -> list[str]:
        """A mirror's address may hold a password, or a token as part of its path."""
        if self._channel == DEFAULT_CHANNEL:
            return []
        return [self._channel, self._channel.partition("://")[2].partition("/")[2].strip("/")]


class JobPackages:
    """Implements Packages. What a workdir was given stays locked until `stack` closes."""

    def __init__(
        self,
        cache: PackageCache,
        runner: Runner,
        stack: ExitStack,
        cancel: Cancel,
        log: Callable[[str], None],
    ) -> None:
        self._cache, self._runner, self._stack, self._cancel, self._log = cache, runner, stack, cancel, log
        self._shared: dict[str, str] = {}

    def versions(self, tool: str) -> list[str]:
        try:
            return self._cache.versions(PACKAGES[tool][0], self._cancel)
        except OSError as error:
            raise _unusable(error) from None

    def installed(self, tool: str) -> list[str]:
        prefixes = self._cache.folder.glob(f"{self._entry(tool, '*')}/prefix")
        return [prefix.parent.name.split("-")[-2] for prefix in prefixes]

    def install(self, tool: str, version: str) -> str:
        if not _VERSION.fullmatch(version):
            raise ValueError(f"{version!r} is not a version")
        name, (first, *others) = self._entry(tool, version), PACKAGES[tool]
        if name not in self._shared:
            # PostGIS is built for only some releases of each PostgreSQL series.
            spec = f"{first} {version.partition('.')[0]}.*" if tool == "postgis" else f"{first} =={version}"
            try:
                self._shared[name] = self._share(name, [spec, *others])
            except OSError as error:
                raise _unusable(error) from None
        return self._shared[name]

    def _share(self, name: str, specs: Sequence[str]) -> str:
        entry = self._stack.enter_context(shared_lock(self._cache.folder / name))
        prefix, mount = entry / "prefix", f"toolchains/{name}"
        if not prefix.exists():
            self._log(f"Downloading {', '.join(specs)}")
            self._cache.fill(
                entry, specs, f"/job/{mount}" if self._runner.isolated else str(prefix), self._cancel
            )
        return self._runner.share(prefix, mount, writable=False)

    def _entry(self, tool: str, version: str) -> str:
        place = "" if self._runner.isolated else str(self._cache.folder)
        return f"{PACKAGES[tool][0]}-{version}-{_digest((list(PACKAGES[tool]), place))}"


def _unusable(error: OSError) -> CannotEvaluate:
    return CannotEvaluate(
        Problem("Could not download", f"The toolchain cache is unusable: {error.strerror}.")
    )


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]
