"""Runs commands in bubblewrap, with only those of its options that version 0.4 has."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from mergeward_checks.process import Cancel, Completed
from mergeward_checks.sandbox import settings
from mergeward_checks.sandbox.cgroups import Cgroups, killed_at_limit
from mergeward_checks.sandbox.egress.link import Link
from mergeward_checks.sandbox.egress.proxy import Proxy
from mergeward_checks.sandbox.egress.sources import PackageSources
from mergeward_checks.sandbox.egress.upstream import Upstreams
from mergeward_checks.sandbox.limits import Limits, ProcessorWait, UsageMeter
from mergeward_checks.sandbox.runner import INTERPRETER, LAUNCHER, Launch
from mergeward_checks.sandbox.safe_folder import SafeFolder
from mergeward_checks.sandbox.seccomp import syscall_filter
from mergeward_checks.sandbox.toolchains import SYSTEM, Toolchains
from mergeward_checks.sandbox.tracing.calls import tracer_orders
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.policy.network import Network

# There is no --new-session: each command has a session without a terminal already, and staying
# in it lets one signal end the whole sandbox even while that is still being built.
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent"),
    *("--uid", str(settings.USER_ID), "--gid", str(settings.USER_ID), "--hostname", "sandbox"),
    *("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"),
)
# When the machine runs out of memory, the kernel ends a job rather than the server. And where it shares
# the processors between sessions, only the session's own niceness lets the server go first.
_LOWER_PRIORITY = "{ echo 1000 >/proc/self/oom_score_adj; echo 10 >/proc/self/autogroup; } 2>/dev/null"
_OOM_FIRST = ("/bin/sh", "-c", f'{_LOWER_PRIORITY}; exec "$@"', "sh")
_JOIN_CGROUP = ("/bin/sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"')
_FROM_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "timezone", "os-release"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/java", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf"),
    *("debian_version", "fonts", "mime.types", "protocols", "services"),
    *("java*", "maven", "gradle", "python3*", "php*"),
)
_FIRST, _LAST = "/job/bin", "/job/python"
_NS_GET_USERNS = 0xB701
_START_SECONDS = 120


@dataclass(frozen=True)
class Sandbox:
    """What is the same for every job on this machine."""

    toolchains: Toolchains
    environment: Mapping[str, str]
    network: Network
    upstreams: Upstreams
    limits: Limits
    sources: PackageSources
    cgroups: Cgroups | None = None

    @cached_property
    def etc(self) -> list[Path]:
        return [place for pattern in _FROM_ETC for place in Path("/etc").glob(pattern) if place.exists()]


class Sandboxed:
    """The Runner. `root` is the job's own folder, where its home and /tmp last between commands."""

    isolated = True

    def __init__(
        self, sandbox: Sandbox, root: Path, report: Callable[[str], None], variables: Mapping[str, str]
    ) -> None:
        self._sandbox, self._root = sandbox, root
        is_source = partial(sandbox.sources.include, variables)
        self._proxy = Proxy(sandbox.network, sandbox.upstreams, is_source, report)
        self._namespaces: dict[str, int] = {}  # those that commands join, by nsenter's name for each
        self._background: list[Link] = []
        self._kept = ExitStack()
        tools = sandbox.toolchains
        path = os.pathsep.join([_FIRST, *map(str, tools.path), _LAST])
        self.environment = {**sandbox.environment, **tools.variables, **settings.VARIABLES, "PATH": path}
        files = SafeFolder(root, str(root))
        for folder, contents in (("etc", settings.ETC), ("home", settings.HOME_FILES)):
            for name, content in contents.items():
                files.write(f"{folder}/{name}", content.encode())
        files.write("empty", b"")
        files.make_folder("tmp")
        files.make_folder("shm")
        self._mounts = [word for mount in self._fixed_mounts() for word in mount]
        self.share(root / "home", "home", writable=True)

    def share(self, folder: Path, name: str, *, writable: bool) -> str:
        self._mounts += ["--bind" if writable else "--ro-bind", str(folder), f"/job/{name}"]
        return f"/job/{name}"

    def has(self, program: str) -> bool:
        tools = self._sandbox.toolchains
        if program == "uv" or program in tools.extras:
            return True
        found = (shutil.which(program, path=folder) for folder in tools.path)
        return any(tools.shows(Path(place).resolve()) for place in found if place)

    def run(self, launch: Launch) -> Completed:
        link = Link(None if self._namespaces else self._proxy)
        if launch.background:  # its link stays open, so that other threads can read its /proc
            channel = self._kept.enter_context(link.open())
            self._background.append(link)
            return self._run(launch, link, channel)
        with link.open() as channel:
            return self._run(launch, link, channel)

    def keep_network(self, stack: ExitStack, cancel: Cancel) -> None:
        """Keeps the network of a sandbox that ends at once, and the proxy in it.

        Joining costs each command a little time, so a workdir does this only once it needs to.
        """
        if self._namespaces:
            return
        stack.enter_context(self._kept)
        link = Link(self._proxy)
        launch = Launch(["true"], "/", self.environment, _START_SECONDS, cancel, lambda _: None)
        done = self._run(launch, link, self._kept.enter_context(link.open()))
        if link.network is None:
            raise CannotEvaluate(Problem("The sandbox could not start", output=done.output))
        owner = fcntl.ioctl(link.network, _NS_GET_USERNS)
        self._kept.callback(os.close, owner)
        self._namespaces = {"user": owner, "net": link.network}

    def add_host(self, name: str, address: str) -> None:
        with (self._root / "etc" / "hosts").open("a") as hosts:
            hosts.write(f"{address} {name}\n")

    def _run(self, launch: Launch, link: Link, channel: int) -> Completed:
        launcher = [str(INTERPRETER), "-I", "-S", "/job/launcher.py"]
        argv = [*_OOM_FIRST, *self._bubblewrap(), *self._mounts, "--remount-ro", "/", "--chdir", "/"]
        limits, namespaces = self._sandbox.limits, list(self._namespaces.values())
        meter, wait = UsageMeter(limits), ProcessorWait(launch.timeout)
        counted = [link] if launch.background else [link, *self._background]

        def own_proc() -> list[int]:
            return [] if link.proc is None else [link.proc]

        def watch() -> str | None:
            procs = [each.proc for each in counted if each.proc is not None]
            segments = [each.segments for each in counted if each.segments is not None]
            return meter.exceeded_limit(procs, segments) or launch.watch(own_proc())

        orders: dict[str, object] = {
            "channel": channel,
            "listeners": link.listeners,
            "namespaces": namespaces,
        }
        if launch.tracing:
            orders["tracing"] = tracer_orders(os.uname().machine) | asdict(launch.tracing)
        cgroups, requests = self._sandbox.cgroups, self._proxy.requests
        with (
            _readable(syscall_filter(os.uname().machine)) as rules,
            cgroups.limited(limits.memory_bytes) if cgroups else nullcontext() as cgroup,
        ):
            joining = [*_JOIN_CGROUP, str(cgroup)] if cgroup else []
            done = launch.through(
                [*joining, *argv, "--seccomp", str(rules), "--", *launcher],
                # A cgroup counts what is used, so merely reserving memory, as sanitizers do, needs no limit.
                (replace(limits, memory_bytes=0) if cgroup else limits).rlimits(own_user=True),
                orders,
                pass_fds=[channel, rules, *namespaces],
                watch=watch,
                extra_seconds=lambda: wait.seconds(own_proc()),
                killed_for=lambda: limits.memory_message if cgroup and killed_at_limit(cgroup) else None,
            )
        done = replace(done, used_network=self._proxy.requests > requests)
        # Bubblewrap's own failure is exit 1, which would pass for the command's answer.
        return done if link.proc is not None else replace(done, code=126)

    def _bubblewrap(self) -> list[str]:
        """Bubblewrap cannot join a network. The command gets a user namespace below the network's owner,
        and so has no power over it.
        """
        bubblewrap = [shutil.which("bwrap") or "bwrap", *_ISOLATION]
        if not self._namespaces:
            return bubblewrap
        joined = (f"--{name}=/proc/self/fd/{descriptor}" for name, descriptor in self._namespaces.items())
        nsenter = shutil.which("nsenter") or "nsenter"
        return [nsenter, "--preserve-credentials", *joined, "--", *bubblewrap, "--share-net"]

    def _fixed_mounts(self) -> Iterator[tuple[str, ...]]:
        tools = self._sandbox.toolchains
        for place in SYSTEM:
            if place.is_symlink():
                yield "--symlink", os.readlink(place), str(place)
            elif place.is_dir():
                yield "--ro-bind", str(place), str(place)
        for place in self._sandbox.etc:
            yield "--ro-bind-try", str(place), str(place)
        for name in settings.ETC:
            yield "--ro-bind", str(self._root / "etc" / name), f"/etc/{name}"
        # All that a job can write to is on disk: what a tmpfs holds would escape the memory limit.
        yield "--bind", str(self._root / "shm"), "/dev/shm"
        yield "--remount-ro", "/dev"
        yield "--bind", str(self._root / "tmp"), "/tmp"
        yield "--bind", str(self._root / "tmp"), "/var/tmp"
        yield from self._toolchain_mounts()
        yield "--ro-bind", str(LAUNCHER), "/job/launcher.py"
        yield "--ro-bind", str(tools.uv), f"{_FIRST}/uv"
        for name, program in tools.extras.items():
            yield "--symlink", str(program), f"{_LAST}/{name}"

    def _toolchain_mounts(self) -> Iterator[tuple[str, ...]]:
        tools = self._sandbox.toolchains
        # Bubblewrap follows links on the way to a mount point. Where the job can write, that way
        # starts at a mount of its own, which no command can swap for a link before the next one.
        writable = (Path("/tmp"), Path("/var/tmp"))
        fenced = {parent for place in tools.shown for parent in place.parents if parent.parent in writable}
        covers = []
        for place in sorted({*fenced, *tools.shown, *tools.hidden}):
            if place in tools.shown:
                if not any(place.is_relative_to(shown) for shown in self._sandbox.etc):
                    yield "--ro-bind-try", str(place), str(place)
            elif place.is_dir():
                covers.append(place)
                yield "--tmpfs", str(place)
            elif place.exists():
                yield "--ro-bind", str(self._root / "empty"), str(place)
        for place in covers:
            yield "--remount-ro", str(place)


@contextmanager
def _readable(content: bytes) -> Iterator[int]:
    """A descriptor to read a few bytes from."""
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb") as pipe:
            pipe.write(content)
        yield reading
