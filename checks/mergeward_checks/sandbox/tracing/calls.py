"""The system calls that take a path, and the seccomp program that stops them for the tracer."""

import marshal
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mergeward_checks.sandbox.bpf import (
    ALLOW,
    AT_LEAST,
    EQUALS,
    HAS_BIT,
    LOAD,
    NUMBER,
    RETURN,
    argument,
    step,
    when,
)

_NOTIFY = 0x7FC00000
_AT_FDCWD, _AT_EMPTY_PATH = 0xFFFFFF9C, 0x1000
_FIRST_UNKNOWN = 470  # a call that is newer than this table loses the trace
_TRACER = Path(__file__).with_name("tracer.py")


class _Use(NamedTuple):
    """What a call does with one path. The numbers are positions among its arguments."""

    action: str  # a method of the tracer's `Recorder`
    folder: int | None  # the descriptor that the path starts from; None for the working directory
    path: int | None  # None where the descriptor alone names the file
    flags: int | None = None


def _plain(action: str, path: int = 0) -> tuple[_Use]:
    return (_Use(action, None, path),)


def _at(action: str, folder: int = 0) -> tuple[_Use]:
    return (_Use(action, folder, folder + 1),)


# By name: the number on x86_64, the number on aarch64, and the paths.
_CALLS: dict[str, tuple[int, int | None, tuple[_Use, ...]]] = {
    "newfstatat": (262, 79, (_Use("stat", 0, 1, 3),)),
    "statx": (332, 291, (_Use("stat", 0, 1, 2),)),
    "stat": (4, None, _plain("stat")),
    "lstat": (6, None, _plain("stat")),
    "openat": (257, 56, (_Use("open", 0, 1, 2),)),
    "open": (2, None, (_Use("open", None, 0, 1),)),
    "openat2": (437, 437, _at("modify")),  # its flags are in memory
    "open_tree": (428, 428, _at("stat")),
    "open_tree_attr": (467, 467, _at("stat")),
    "getdents64": (217, 61, (_Use("list", 0, None),)),
    "getdents": (78, None, (_Use("list", 0, None),)),
    "execve": (59, 221, _plain("execute")),
    "execveat": (322, 281, _at("execute")),
    "access": (21, None, _plain("look_up")),
    "faccessat": (269, 48, _at("look_up")),
    "faccessat2": (439, 439, _at("look_up")),
    "readlink": (89, None, _plain("look_up")),
    "readlinkat": (267, 78, _at("look_up")),
    "chdir": (80, 49, _plain("look_up")),
    "statfs": (137, 43, _plain("look_up")),
    "inotify_add_watch": (254, 27, _plain("look_up", 1)),
    "fanotify_mark": (301, 263, _at("look_up", 3)),
    "name_to_handle_at": (303, 264, _at("look_up")),
    "chown": (92, None, _plain("look_up")),
    "lchown": (94, None, _plain("look_up")),
    "fchownat": (260, 54, _at("look_up")),
    "utime": (132, None, _plain("look_up")),
    "utimes": (235, None, _plain("look_up")),
    "futimesat": (261, None, _at("look_up")),
    "utimensat": (280, 88, _at("look_up")),
    **{f"xattr {n}": (188 + n, 5 + n, _plain("look_up")) for n in (0, 1, 3, 4, 6, 7, 9, 10)},
    **{f"xattrat {n}": (n, n, _at("look_up")) for n in (463, 464, 465, 466, 468, 469)},
    "creat": (85, None, _plain("modify")),
    "truncate": (76, 45, _plain("modify")),
    "chmod": (90, None, _plain("modify")),
    "fchmodat": (268, 53, _at("modify")),
    "fchmodat2": (452, 452, _at("modify")),
    "mkdir": (83, None, _plain("create")),
    "mkdirat": (258, 34, _at("create")),
    "mknod": (133, None, _plain("create")),
    "mknodat": (259, 33, _at("create")),
    "symlink": (88, None, _plain("make_link", 1)),
    "symlinkat": (266, 36, _at("make_link", 1)),
    "unlink": (87, None, _plain("remove")),
    "unlinkat": (263, 35, _at("remove")),
    "rmdir": (84, None, _plain("remove")),
    "rename": (82, None, _plain("move") + _plain("move_to", 1)),
    "renameat": (264, 38, _at("move") + _at("move_to", 2)),
    "renameat2": (316, 276, _at("move") + _at("move_to", 2)),
    "link": (86, None, _plain("move") + _plain("move_to", 1)),
    "linkat": (265, 37, _at("move") + _at("move_to", 2)),
    "seccomp": (317, 277, ()),
}


@cache
def tracer_orders(machine: str) -> dict[str, object]:
    """What the launcher needs to start the tracer. `machine` is one that the sandbox runs on."""
    numbers = {name: call[1] if machine == "aarch64" else call[0] for name, call in _CALLS.items()}
    calls = {number: _CALLS[name][2] for name, number in numbers.items() if number is not None}
    return {
        "code": marshal.dumps(compile(_TRACER.read_bytes(), _TRACER.name, "exec")),
        "filter": _filter(calls),
        "calls": {number: [tuple(use) for use in uses] for number, uses in calls.items()},
        "seccomp": numbers["seccomp"],
    }


def _filter(calls: dict[int, tuple[_Use, ...]]) -> bytes:
    """The sandbox's own filter has refused the calls of other processors already."""
    allow, notify = step(RETURN, ALLOW), step(RETURN, _NOTIFY)
    steps = [step(LOAD, NUMBER), when(AT_LEAST, _FIRST_UNKNOWN, [notify])]
    for number, uses in calls.items():
        answer = [notify]
        if uses and uses[0].action == "stat" and uses[0].flags:  # how libc does fstat, on a file that is open
            of_descriptor = [step(LOAD, argument(0)), when(EQUALS, _AT_FDCWD, [notify]), allow]
            answer[:0] = [step(LOAD, argument(uses[0].flags)), when(HAS_BIT, _AT_EMPTY_PATH, of_descriptor)]
        steps.append(when(EQUALS, number, answer))
    return b"".join([*steps, allow])
