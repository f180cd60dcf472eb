"""Workdirs for the command line: the user's own tools and settings, and no sandbox."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

from mergeward_checks.git.command import Git
from mergeward_checks.git.submodules import Submodule
from mergeward_checks.process import Cancel
from mergeward_checks.process.disk import remove_tree
from mergeward_checks.sandbox.environment import users_environment
from mergeward_checks.sandbox.runner import Unsandboxed
from mergeward_checks.workspace.packages import PackageCache, channel_of
from mergeward_checks.workspace.protocol import Workdir
from mergeward_checks.workspace.workdir import DiskWorkdir, WorkspaceContext
from mergeward_core.base.errors import CannotEvaluate, Problem


class LocalWorkspace:
    """Each workdir is a temporary clone, so the user's files, index and refs stay as they are."""

    machine = None

    def __init__(
        self,
        git_dir: Path,
        *,
        log: Callable[[str], None],
        env: Mapping[str, str] = MappingProxyType({}),
    ) -> None:
        self._git_dir = git_dir.resolve()
        self._source = Git.isolated(_common_folder(self._git_dir))
        self._context = WorkspaceContext(Cancel(), log, {}, self._find_submodule)
        self._env = env

    @contextmanager
    def open(self, sha: str) -> Iterator[Workdir]:
        root = Path(tempfile.mkdtemp(prefix="mergeward-")).resolve()
        try:
            runner = Unsandboxed(root, users_environment(os.environ), rlimits={})
            cache = _cache(root)
            context = replace(self._context, packages=_packages(cache))
            with closing(DiskWorkdir(root, runner, context, str(cache), self._env, locks=cache)) as workdir:
                workdir.check_out(self._source, sha)
                yield workdir
        finally:
            remove_tree(root)

    def log(self, line: str) -> None:
        self._context.log_line(line)

    def _find_submodule(self, parent: Git, submodule: Submodule) -> Git:
        places = [parent.folder / "modules" / submodule.name]
        if parent == self._source:
            places += [
                self._git_dir / "modules" / submodule.name,
                self._git_dir.parent / submodule.path / ".git",
            ]
        for place in places:
            if (place / "objects").is_dir():
                return Git.isolated(place)
        raise CannotEvaluate(Problem("Not initialised", "run `git submodule update --init --recursive`."))


def _common_folder(git_dir: Path) -> Path:
    """A linked worktree keeps its objects and refs in the main one's git folder."""
    pointer = git_dir / "commondir"
    return (git_dir / os.fsdecode(pointer.read_bytes().strip())).resolve() if pointer.exists() else git_dir


def _packages(cache: Path) -> PackageCache | None:
    channel = channel_of(os.environ.get("MERGEWARD_TOOLCHAIN_CHANNEL"))
    folder = os.environ.get("MERGEWARD_TOOLCHAIN_DIR") or cache / "toolchains"
    return PackageCache(Path(folder).expanduser(), channel) if channel else None


def _cache(root: Path) -> Path:
    """The user's cache folder, or one that goes with the workdir where home is read-only."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "mergeward").absolute()
    try:
        cache.mkdir(parents=True, exist_ok=True)
    except OSError:
        cache = root / "cache"
        cache.mkdir()
    return cache
