"""This machine as a place to run jobs: its mirrors, caches and workdirs, and its sandbox."""

import os
import shutil
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from types import MappingProxyType

from mergeward_checks.git.command import Git
from mergeward_checks.git.mirror import AccessDenied, Mirror, NotFound
from mergeward_checks.git.submodules import Submodule, SubmoduleReader, read_submodules
from mergeward_checks.process import Cancel, Completed
from mergeward_checks.process.disk import Trash
from mergeward_checks.process.locks import shared_lock
from mergeward_checks.sandbox.bubblewrap import Sandbox, Sandboxed
from mergeward_checks.sandbox.cgroups import Cgroups
from mergeward_checks.sandbox.diagnosis import suggest_fix
from mergeward_checks.sandbox.disk_space import DiskSpace, reserve, spare_bytes
from mergeward_checks.sandbox.egress.sources import PackageSources
from mergeward_checks.sandbox.egress.upstream import Upstreams
from mergeward_checks.sandbox.environment import PROXY_VARIABLES, cache_environment, jobs_environment, pick
from mergeward_checks.sandbox.limits import Limits
from mergeward_checks.sandbox.runner import Launch, Runner, Unsandboxed
from mergeward_checks.sandbox.toolchains import find_toolchains
from mergeward_checks.workspace.caches import Caches
from mergeward_checks.workspace.machine import SandboxedMachine
from mergeward_checks.workspace.packages import PackageCache
from mergeward_checks.workspace.protocol import Machine, Workdir, Workspace
from mergeward_checks.workspace.retention import Retention, discard_if_unused
from mergeward_checks.workspace.spare import Spare, is_worth_a_spare
from mergeward_checks.workspace.workdir import DiskWorkdir, WorkspaceContext
from mergeward_core.base.errors import CannotEvaluate, ConfigError, MergewardError, Problem
from mergeward_core.policy.network import Network

__all__ = ["AccessDenied", "Host", "Limits", "Mirror", "Network", "NotFound"]

_SELF_TEST = 'git --version && uv --version && cp /bin/true "$HOME/true" && "$HOME/true"'
_ANY_HOST, _USUAL_LIMITS = Network(), Limits()


class _HostWorkspace:
    def __init__(
        self,
        context: WorkspaceContext,
        workdir: Callable[[str], AbstractContextManager[Workdir]],
        machine: Machine | None,
    ) -> None:
        self._context, self._workdir, self.machine = context, workdir, machine

    def open(self, sha: str) -> AbstractContextManager[Workdir]:
        return self._workdir(sha)

    def log(self, line: str) -> None:
        self._context.log_line(line)


class Host:
    """Any number of threads and processes may share one data folder.

    `tool_paths` are folders that jobs see read-only, with their `bin` first on PATH. The data folder's
    `tools` is always one.
    `secret_paths` are files, such as the App's key, to hide even if they lie in a toolchain's folder.
    Toolchains and services that the machine lacks come from `packages`, if there is one.
    Jobs may reach `service_urls`, such as GitHub's, even at a private address.
    """

    def __init__(
        self,
        data_dir: Path,
        *,
        sandboxed: bool = True,
        network: Network = _ANY_HOST,
        limits: Limits = _USUAL_LIMITS,
        tool_paths: Sequence[Path | str] = (),
        secret_paths: Sequence[Path | str] = (),
        packages: PackageCache | None = None,
        service_urls: Sequence[str] = (),
    ) -> None:
        self.sandboxed, self.packages = sandboxed, packages
        self._data = data_dir.resolve()
        self._network, self._limits, self._service_urls = network, limits, service_urls
        self._tool_paths = [Path(path).absolute() for path in tool_paths]
        self._tool_paths += filter(Path.is_dir, [self._data / "tools"])
        self._secret_paths = [self._data, *map(Path, secret_paths)]
        self._trash = Trash(self._data / "trash")
        self._retention = Retention(self._trash, _collect_garbage)
        self._disk = DiskSpace(self._data, limits.disk_bytes, self._trash, self.make_room)
        self._cgroups: Cgroups | None = None

    def use_cgroups(self, delegated: Path) -> bool:
        """Gives each command a cgroup below that one, if it can. Call it before any process is started."""
        self._cgroups = Cgroups.take_over(delegated) if self.sandboxed else None
        return self._cgroups is not None

    def self_test(self) -> None:
        """Starts a command as a job would. Raises MergewardError with the fix."""
        for path in self._tool_paths:
            if not path.is_dir():
                raise ConfigError(f"The tool path {path} is not a folder.")
        if self.sandboxed and not shutil.which("bwrap"):
            raise MergewardError(
                "The sandbox needs bubblewrap (Linux only). Install it: `sudo apt-get install bubblewrap`."
            )
        done = self.probe(_SELF_TEST)
        if not done.ok:
            subject = "The sandbox does not work" if self.sandboxed else "Jobs cannot start"
            last_line = done.output.strip().rpartition("\n")[2] or f"exit code {done.code}"
            raise MergewardError(f"{subject} ({last_line}). {suggest_fix(last_line)}")

    def probe(self, script: str) -> Completed:
        """Runs a shell script with what a job gets, and no repository."""
        with self._job_folder() as root:
            runner = self._runner(root, report=_ignore)
            argv = ["/bin/sh", "-c", script]
            return runner.run(Launch(argv, "/", runner.environment, 120, Cancel(), _ignore))

    def probe_shared_network(self) -> Completed:
        """Starts a command as a job with services would."""
        with self._job_folder() as root, ExitStack() as stack:
            runner = self._runner(root, report=_ignore)
            runner.keep_network(stack, Cancel())
            return runner.run(Launch(["true"], "/", runner.environment, 120, Cancel(), _ignore))

    def sweep(self) -> None:
        """Removes the workdirs of jobs whose process died."""
        for folder in self._data.glob("workdirs/*"):
            discard_if_unused(folder, self._trash)
        self._trash.empty()

    def make_room(self) -> None:
        """On a nearly full disk, removes what no job uses until twice the reserve is free.

        Caches go first, then mirrors, then toolchains; of each, the least recently used.
        """
        if spare_bytes(self._data) >= 0:
            return
        self._disk.note_shortage()
        self.sweep()
        toolchains = self.packages.folders() if self.packages else []
        for folders in (self._data.glob("caches/*/*"), self._data.glob("mirrors/*"), toolchains):
            for folder in sorted(folders, key=_last_used):
                if spare_bytes(self._data) >= reserve(self._data):
                    return
                discard_if_unused(folder, self._trash)
                self._trash.empty()

    def prune(self, max_age_days: float, budget_bytes: int) -> int:
        """Removes mirrors, caches and toolchains that are too old or over budget. Returns bytes freed."""
        stored = [*self._data.glob("mirrors/*"), *self._data.glob("caches/*/*")]
        stored += self.packages.folders() if self.packages else []
        freed = self._retention.evict(stored, max_age_days, budget_bytes)
        self.sweep()
        return freed

    def forget(self, repository_id: int, scope: str | None = None) -> None:
        """Removes a repository's mirror and caches, or only one scope's cache.

        What a job still uses is removed by the next `prune`.
        """
        folders = list(self._data.glob(f"caches/{repository_id:d}/{f'*-{scope}' if scope else '*'}"))
        if not scope:
            folders.append(self._data / "mirrors" / f"{repository_id:d}")
        for folder in folders:
            if not discard_if_unused(folder, self._trash):
                with suppress(FileNotFoundError):
                    os.utime(folder, (0, 0))
        self._trash.empty_soon()

    @contextmanager
    def mirror(self, repository_id: int) -> Iterator[Mirror]:
        if self._data.exists():
            self.make_room()
        with shared_lock(self._data / "mirrors" / f"{repository_id:d}") as folder:
            yield Mirror(folder, repository_id)

    def workspace(
        self,
        mirror: Mirror,
        *,
        scope: str | None,
        cancel: Cancel,
        log: Callable[[str], None],
        fork: bool = False,
        variables: Mapping[str, str] = MappingProxyType({}),
        withheld: Mapping[str, str] = MappingProxyType({}),
        submodules: Callable[[str, str], Mirror] | None = None,
        read_submodules: SubmoduleReader = read_submodules,
    ) -> Workspace:
        """`scope` names a pull request's own cache, or is None for a trusted branch. A `fork`'s starts empty.

        `withheld` has secrets by placeholder. A command that lists one among its `secrets` gets the secret
        wherever its `env` has the placeholder.
        `submodules(url, sha)` gives a mirror that has the commit and stays locked for as long as
        `mirror` does, or raises CannotEvaluate. The job can read all of that mirror.
        """

        def find_submodule(parent: Git, submodule: Submodule) -> Git:
            if not submodules:
                raise CannotEvaluate(Problem("Submodules are not fetched for this job"))
            return submodules(submodule.url, submodule.sha).git

        context = WorkspaceContext(
            cancel, log, variables, find_submodule, self.packages, read_submodules, withheld
        )
        machine = (
            SandboxedMachine(lambda: self._sandbox, variables, self.packages, fork)
            if self.sandboxed
            else None
        )
        return _HostWorkspace(context, lambda sha: self._workdir(mirror, scope, fork, context, sha), machine)

    @contextmanager
    def _workdir(
        self, mirror: Mirror, scope: str | None, fork: bool, context: WorkspaceContext, sha: str
    ) -> Iterator[Workdir]:
        self._disk.require_room()
        caches = Caches(
            self._data / "caches" / str(mirror.repository_id), lambda at: self._runner(at, context.log_line)
        )
        with ExitStack() as held:
            held.callback(self._trash.empty_soon)
            files = held.enter_context(caches.use(scope, fork=fork, cancel=context.cancel))
            spare = Spare(files.with_name("spare"), self._trash)
            with self._job_folder(empty_trash=False) as root, self._disk.job(root, files) as disk:
                runner = self._runner(root, context.log_line, context.variables)
                cache = runner.share(files, "cache", writable=True)
                env = cache_environment(cache)
                workdir = DiskWorkdir(root, runner, context, cache, env, files.parent, disk)
                try:
                    workdir.check_out(mirror.git, sha, present=spare.take(workdir.checkout.root))
                    # Without the sandbox, a job could reach the spare.
                    wants_spare = self.sandboxed and is_worth_a_spare(workdir.checkout.root)
                    yield workdir
                finally:
                    workdir.close()
                    spare.withdraw()
            if wants_spare and not (context.cancel.is_set() or disk.stopped):
                with suppress(OSError):  # the disk is full
                    arguments = spare, spare.order(sha), mirror.git, sha, context, held.pop_all()
                    threading.Thread(target=self._make_spare, args=arguments, daemon=True).start()

    def _make_spare(
        self, spare: Spare, name: str, source: Git, sha: str, context: WorkspaceContext, held: ExitStack
    ) -> None:
        """`held` locks the cache, and then empties the trash, which would compete for the disk."""

        def stop_for(_: Sequence[int]) -> str | None:
            return None if spare.is_wanted(name) and spare_bytes(self._data) >= 0 else "No longer wanted."

        own = WorkspaceContext(Cancel(), _ignore, {}, context.find_submodule)
        with held, suppress(MergewardError, OSError), self._job_folder(empty_trash=False) as root:
            with closing(DiskWorkdir(root, self._runner(root, _ignore), own, "", {}, root)) as workdir:
                workdir.write_files(source, sha, writers=1, watch=stop_for)
            spare.keep(name, workdir.checkout.root)

    @contextmanager
    def _job_folder(self, *, empty_trash: bool = True) -> Iterator[Path]:
        with shared_lock(self._data / "workdirs" / uuid.uuid4().hex) as root:
            try:
                yield root
            finally:
                self._trash.discard(root)
                if empty_trash:
                    self._trash.empty_soon()

    def _runner(
        self, root: Path, report: Callable[[str], None], variables: Mapping[str, str] = MappingProxyType({})
    ) -> Runner:
        if self.sandboxed:
            return Sandboxed(self._sandbox, root, report, variables)
        tools = self._sandbox.toolchains
        own = {"HOME": root / "home", "TMPDIR": root / "tmp"}
        for folder in own.values():
            folder.mkdir()
        environment = {**self._sandbox.environment, **tools.variables, **pick(os.environ, *PROXY_VARIABLES)}
        environment |= {name: str(folder) for name, folder in own.items()}
        environment["PATH"] = os.pathsep.join(map(str, tools.path))
        return Unsandboxed(root, environment, self._limits.rlimits(own_user=False))

    @cached_property
    def _sandbox(self) -> Sandbox:
        toolchains = find_toolchains(os.environ, self._tool_paths, self._secret_paths)
        upstreams = Upstreams.read(os.environ) if self.sandboxed else Upstreams()
        sources = PackageSources(os.environ, toolchains, self._service_urls)
        environment = jobs_environment(os.environ)
        return Sandbox(
            toolchains, environment, self._network, upstreams, self._limits, sources, self._cgroups
        )


def _last_used(folder: Path) -> float:
    try:
        return folder.stat().st_mtime
    except FileNotFoundError:
        return 0


def _collect_garbage(folder: Path) -> None:
    if (folder / "repository.git").exists():
        with suppress(CannotEvaluate):
            Mirror(folder, int(folder.name)).collect_garbage()


def _ignore(text: str) -> None:
    """For output that needs no log."""
