"""The system calls that a job may not make, as a seccomp program.

They reach parts of the kernel that no namespace divides, or that only add ways to attack it.
"""

import errno
from dataclasses import dataclass

from mergeward_checks.sandbox.bpf import (
    ALLOW,
    AT_LEAST,
    EQUALS,
    FAIL,
    HAS_BIT,
    LOAD,
    NUMBER,
    PROCESSOR,
    RETURN,
    argument,
    step,
    when,
)
from mergeward_core.base.errors import MergewardError


@dataclass(frozen=True)
class _Processor:
    audit_id: int
    socket: int
    clone: int
    unshare: int
    denied: tuple[int, ...]  # syslog, add_key, request_key, keyctl, perf_event_open, bpf and userfaultfd


_PROCESSORS = {
    "x86_64": _Processor(0xC000003E, 41, 56, 272, (103, 248, 249, 250, 298, 321, 323)),
    "aarch64": _Processor(0xC00000B7, 198, 220, 97, (116, 217, 218, 219, 241, 280, 282)),
}
# These take their arguments in memory, which a filter cannot read. Told that the kernel is too old
# for them, programs use the plain calls.
_IO_URING_SETUP, _CLONE3 = 425, 435
_FIRST_X32_CALL = 0x40000000
_NEW_USER_NAMESPACE = 0x10000000
_AF_VSOCK = 40  # leads to the hypervisor from any network namespace


def syscall_filter(machine: str) -> bytes:
    """`machine` is as `uname -m` prints it."""
    if machine not in _PROCESSORS:
        raise MergewardError(f"The sandbox runs on {' and '.join(_PROCESSORS)}, and this is {machine}.")
    calls = _PROCESSORS[machine]
    allow, deny, lack = (step(RETURN, it) for it in (ALLOW, FAIL | errno.EPERM, FAIL | errno.ENOSYS))

    def deny_where(call: int, test: int, value: int) -> bytes:
        return when(EQUALS, call, [step(LOAD, argument(0)), when(test, value, [deny]), allow])

    native = [
        step(LOAD, NUMBER),
        when(AT_LEAST, _FIRST_X32_CALL, [lack]),
        *(when(EQUALS, call, [lack]) for call in (_IO_URING_SETUP, _CLONE3)),
        *(when(EQUALS, call, [deny]) for call in calls.denied),
        deny_where(calls.clone, HAS_BIT, _NEW_USER_NAMESPACE),
        deny_where(calls.unshare, HAS_BIT, _NEW_USER_NAMESPACE),
        deny_where(calls.socket, EQUALS, _AF_VSOCK),
        allow,
    ]
    return step(LOAD, PROCESSOR) + when(EQUALS, calls.audit_id, native) + lack
