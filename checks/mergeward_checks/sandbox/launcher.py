"""The program that starts each of a job's commands. It runs alone, so it imports nothing of ours.

Its orders come on stdin. On a command line the secrets among them would show in `ps`, and in the
environment a repository's LD_PRELOAD would act on bubblewrap, outside the sandbox.
It starts once per command, hence the bare C modules: `socket` and `signal` would double its time.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import resource
import sys

_PR_SET_CHILD_SUBREAPER = 36
_SEGMENTS = "/proc/sysvipc/shm"  # lists those of the namespace that it was opened in
_NICENESS = 10  # the server answers webhooks first


def main() -> None:
    orders = marshal.loads(sys.stdin.buffer.read())
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if "channel" in orders:
        for namespace in orders["namespaces"]:
            os.close(namespace)
        send_descriptors(orders["channel"], orders["listeners"])
        os.setpgid(0, 0)  # or a signal to its own group would reach bubblewrap, outside
        os.nice(_NICENESS)
        os.umask(0o022)  # as on a developer's machine, however strict the server's is
        if tracing := orders.get("tracing"):
            tracer = type(sys)("tracer")
            exec(
                marshal.loads(tracing["code"]), vars(tracer)
            )  # compiled already, which saves each command 10 ms
            tracer.start(tracing)
    elif sys.platform == "linux":
        supervise()
    for name, wanted in orders["limits"].items():
        hard = resource.getrlimit(getattr(resource, name))[1]
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(getattr(resource, name), (limit, limit))
    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    exec_command(orders["argv"], orders["cwd"], orders["env"])


def send_descriptors(channel: int, listeners: int | None) -> None:
    """Gives the server the sandbox's /proc, its list of shared memory, its network and sockets in that.

    It waits until those listen. `listeners` is None in a network where the proxy listens already.
    """
    kinds = [] if listeners is None else [_socket.SOCK_DGRAM, *[_socket.SOCK_STREAM] * listeners]
    sockets = [_socket.socket(type=kind) for kind in kinds]
    segments = _SEGMENTS if os.path.exists(_SEGMENTS) else os.devnull
    descriptors = [os.open(path, os.O_RDONLY) for path in ("/proc", segments, "/proc/self/ns/net")]
    descriptors += [endpoint.fileno() for endpoint in sockets]
    packed = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in descriptors)
    server = _socket.socket(fileno=channel)
    server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])
    if complaint := server.recv(1024):
        print(complaint.decode(), file=sys.stderr)
        sys.exit(126)
    server.close()


def supervise() -> None:
    """Returns in a child. The parent adopts even the daemons among its descendants, and ends them all."""
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    awaited = {_signal.SIGTERM, _signal.SIGCHLD}
    before = _signal.pthread_sigmask(_signal.SIG_BLOCK, awaited)
    command = os.fork()
    if not command:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, before)
        return
    code = None
    while code is None:
        stopped = _signal.sigwait(awaited) == _signal.SIGTERM
        code = -_signal.SIGTERM if stopped else reap(command)
    end_descendants()
    os._exit(code if code >= 0 else 128 - code)


def reap(command: int) -> int | None:
    """Collects the children that have ended. The command's code, if it is among them."""
    while True:
        child, status = os.waitpid(-1, os.WNOHANG)
        if child == command:
            return os.waitstatus_to_exitcode(status)
        if not child:
            return None


def end_descendants() -> None:
    """Each child that dies leaves its own children to us, until there are none."""
    while True:
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
        children = [int(pid) for pid in os.listdir("/proc") if pid.isdigit() and parent(pid) == os.getpid()]
        for child in children:
            os.kill(child, _signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)


def parent(pid: str) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


def exec_command(argv: list[str], cwd: str, env: dict[str, str]) -> None:
    subject = cwd
    try:
        os.chdir(cwd)
        subject = argv[0]
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        print(f"{subject}: {getattr(error, 'strerror', error)}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


if __name__ == "__main__":
    main()
