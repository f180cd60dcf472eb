"""Runs in the sandbox as the command's parent, and sees each of its system calls that takes a path.

The kernel holds the call until we have noted it (seccomp's user notification). The filter is inherited,
so no child escapes it. The launcher runs this code, so it imports nothing of ours.
The trace's format is in mergeward_core.results.reuse.trace.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import ctypes
import fcntl
import os
import struct
import sys
import time

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# From <linux/seccomp.h>. With WAIT_KILLABLE, of Linux 5.19, no signal interrupts a call that we hold.
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 1 << 3, 1 << 5
_RECEIVE, _SEND, _SET_FLAGS, _SAME_PROCESSOR, _CONTINUE = 0xC0502100, 0xC0182101, 0x40082104, 1, 1
_NOTIFICATION = struct.Struct("=QI4xi12x6Q")  # its id, the thread, the call and the arguments
_RESPONSE = struct.Struct("=Q12xI")
_PR_SET_CHILD_SUBREAPER = 36
_AT_FDCWD, _DESCRIPTOR_BITS = 0xFFFFFF9C, 0xFFFFFFFF
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_SHORT_PATH, _LONGEST_PATH, _PAGE, _MOST_LINKS, _MOST_INTERPRETERS = 256, 4096, 4096, 40, 5
_MOST_ENTRIES = 300_000
_DISCOVERY_BEGINS, _DISCOVERY_ENDS = b"/mergeward/discovery-begins", b"/mergeward/discovery-ends"

_libc = ctypes.CDLL(None, use_errno=True)


def start(orders: "dict[str, Any]") -> None:
    """Returns in a child, which is traced if the kernel allows it. The parent exits as that child does."""
    ours, theirs = _socket.socketpair()
    # Yama lets us read only our descendants' memory, so orphans must stay among them.
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if not (command := os.fork()):
        os.setpgid(0, 0)
        _send_listener(orders, theirs)
        return
    _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())  # a test may signal its parent
    theirs.close()
    tracer = None
    for _, _, packed in ours.recvmsg(1, _socket.CMSG_SPACE(4))[1]:
        tracer = Tracer(int.from_bytes(packed, sys.byteorder), orders)
        _thread.start_new_thread(tracer.serve, ())
    child = status = 0
    while child != command:
        child, status = os.wait()
    code = os.waitstatus_to_exitcode(status)
    try:
        with open(orders["file"], "wb") as file:
            file.write(tracer.trace() if tracer else b"?the kernel cannot trace it\0.")
    finally:
        os._exit(code if code >= 0 else 128 - code)


def _send_listener(orders: "dict[str, Any]", channel: _socket.socket) -> None:
    steps = ctypes.create_string_buffer(orders["filter"])
    program = struct.pack("HP", len(orders["filter"]) // 8, ctypes.addressof(steps))
    listener = _libc.syscall(orders["seccomp"], _SET_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, program)
    if listener >= 0:
        packed = listener.to_bytes(4, sys.byteorder)
        channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])
        os.close(listener)
    channel.close()


class Tracer:
    """Takes the kernel's notifications, and gives the recorder the whole path of each."""

    def __init__(self, listener: int, orders: "dict[str, Any]") -> None:
        self._listener, self._seccomp = listener, orders["seccomp"]
        self._recorder = recorder = Recorder(
            os.fsencode(orders["checkout"]), list(map(os.fsencode, orders["finders"]))
        )
        self._calls = {
            number: [(getattr(recorder, action), *places) for action, *places in uses]
            for number, uses in orders["calls"].items()
        }
        self._text = ctypes.create_string_buffer(_LONGEST_PATH)
        self._here = (ctypes.c_size_t * 2)(ctypes.addressof(self._text), _LONGEST_PATH)
        self._there = (ctypes.c_size_t * 2)()

    def trace(self) -> bytes:
        entries = [
            b"X" + entry[1:] if entry[:1] == b"W" and not os.path.lexists(entry[1:]) else entry
            for entry in list(self._recorder.entries)
        ]
        return b"\0".join([*entries, b"=%d" % (time.process_time() * 1000), b"."])

    def serve(self) -> None:
        listener, ioctl, empty, last = self._listener, fcntl.ioctl, bytes(_NOTIFICATION.size), None
        _libc.ioctl(listener, _SET_FLAGS, _SAME_PROCESSOR)  # several times as quick, from Linux 6.6
        while True:
            try:
                id, thread, call, *arguments = _NOTIFICATION.unpack(ioctl(listener, _RECEIVE, empty))
                if last is not None and id != last + 1:  # a signal took a call back before we had it
                    self._recorder.entries.add(b"!")
                last = id
                self._note(thread, call, arguments)
                ioctl(listener, _SEND, _RESPONSE.pack(id, _CONTINUE))
            except OSError:  # the caller was killed meanwhile
                continue

    def _note(self, thread: int, call: int, arguments: list[int]) -> None:
        recorder = self._recorder
        recorder.thread = thread
        try:
            if call == self._seccomp and arguments[1] & _NEW_LISTENER:  # the kernel allows only one
                recorder.entries.add(b"!")
            for action, folder, place, flags in self._calls[call]:
                path = b"" if place is None else self._string(thread, arguments[place])
                if path[:1] != b"/":
                    start = _AT_FDCWD if folder is None else arguments[folder] & _DESCRIPTOR_BITS
                    link = b"cwd" if start == _AT_FDCWD else b"fd/%d" % start
                    path = os.readlink(b"/proc/%d/%s" % (thread, link)) + b"/" + path
                recorder.note(action, path, 0 if flags is None else arguments[flags])
        except (FileNotFoundError, ProcessLookupError):  # the call will fail too, or its thread has ended
            pass
        except PermissionError:
            recorder.lose(b"a process could not be read")
        except Exception:  # whatever it is, the command must go on
            recorder.lose(b"a system call was not understood")

    def _string(self, thread: int, address: int) -> bytes:
        """A read that runs into an unmapped page may give nothing, so none crosses a page's end."""
        text = b""
        while address and len(text) < _LONGEST_PATH:
            self._there[0], self._there[1] = address, min(_SHORT_PATH, _PAGE - address % _PAGE)
            size = _libc.process_vm_readv(thread, self._here, 1, self._there, 1, 0)
            if size <= 0:
                raise OSError(ctypes.get_errno(), "process_vm_readv")
            part, end, _ = ctypes.string_at(self._text, size).partition(b"\0")
            text, address = text + part, address + size
            if end:
                break
        return text


class Recorder:
    """Follows each path as the kernel is about to, and notes the links on the way and the place at the end.

    In test discovery, a runner uses `stat` only to find its files. `finders` are programs that always do.
    Any other begins discovery by looking up a marker, and ends it by another or by opening a project's file.
    """

    def __init__(self, checkout: bytes, finders: list[bytes]) -> None:
        self.entries: set[bytes] = set()
        self.thread = 0  # the one whose call is being noted
        self._checkout, self._finders = checkout + b"/", finders
        self._discovering: set[int] = set()  # the threads that have said so
        self._noted: set[object] = set()  # calls that would add nothing if they were made again
        self._folders: dict[bytes, bytes] = {}  # the real path of each that was followed
        self._unsteady = {b"/proc"}  # where a path through it may lead elsewhere the next time
        self._is_steady = True  # of the call that is being noted
        self._moves_links = self._is_lost = False

    def lose(self, why: bytes) -> None:
        self._is_lost = True
        self.entries.add(b"?" + why)

    def note(self, action: "Callable[[bytes, int], None]", path: bytes, flags: int) -> None:
        if self._discovering and action == self.open and not flags & os.O_DIRECTORY:
            self._end_discovery_by(path)
        if (call := (action, path, flags)) in self._noted or self._is_lost:
            return
        self._is_steady = True
        action(path, flags)
        if self._is_steady:
            self._noted.add(call)
        if len(self._noted) > _MOST_ENTRIES:
            self._noted.clear()
        if len(self.entries) > _MOST_ENTRIES:
            self.lose(b"it used too many paths")

    def look_up(self, path: bytes, flags: int) -> None:
        if path in (_DISCOVERY_BEGINS, _DISCOVERY_ENDS):
            (self._discovering.add if path == _DISCOVERY_BEGINS else self._discovering.discard)(self.thread)
            self._is_steady = False
        else:
            self._add(b"N", self._real(path))

    def stat(self, path: bytes, flags: int) -> None:
        is_discovery = self.thread in self._discovering or self._is_finder()
        self._add(b"N" if is_discovery else b"S", self._real(path))
        self._is_steady &= not is_discovery  # a test may yet ask the same

    def open(self, path: bytes, flags: int) -> None:
        if flags & os.O_DIRECTORY:
            self._add(b"N", self._real(path))
        elif flags & _WRITING:
            self._add(b"NW" if flags & (os.O_TRUNC | os.O_EXCL) else b"RW", self._real(path))
        else:
            self._add(b"R", self._real(path))

    def list(self, path: bytes, flags: int) -> None:
        self._add(b"L", self._real(path))

    def modify(self, path: bytes, flags: int) -> None:
        self._add(b"RW", self._real(path))

    def execute(self, path: bytes, flags: int) -> None:
        """The kernel opens a script's interpreter itself, with no further call."""
        self._is_steady = False
        for _ in range(_MOST_INTERPRETERS):
            self._add(b"R", real := self._real(path))
            if not (os.path.isfile(real) and os.access(real, os.R_OK)):
                return
            with open(real, "rb", buffering=0) as file:
                line = file.read(_SHORT_PATH).partition(b"\n")[0]
            if not (line[:2] == b"#!" and (words := line[2:].split())):
                return
            if (path := words[0])[:1] != b"/":
                path = b"/proc/self/cwd/" + path

    def create(self, path: bytes, flags: int) -> None:
        real = self._real(path, follow=False)
        self._add(b"N" if os.path.lexists(real) else b"NW", real)

    def make_link(self, path: bytes, flags: int) -> None:
        self.create(path, flags)
        self._unsettle(self._real(path, follow=False))

    def remove(self, path: bytes, flags: int) -> None:
        real, self._is_steady = self._real(path, follow=False), False
        if os.path.islink(real):
            self._unsettle(real)
        # Only an empty folder can be removed.
        self._add(b"LW" if os.path.isdir(real) else b"NW" if os.path.lexists(real) else b"N", real)

    def move(self, path: bytes, flags: int) -> None:
        """What is read under the new name later would not be known by the old one."""
        real, self._is_steady = self._real(path, follow=False), False
        is_link, is_folder = os.path.islink(real), os.path.isdir(real)
        self._add(b"TW" if is_folder else b"RW", real)
        if is_link:
            self._add(b"R", self._real(path))  # `linkat` may follow it
        self._moves_links = is_link or is_folder
        if self._moves_links:
            self._unsettle(real)

    def move_to(self, path: bytes, flags: int) -> None:
        """The second path of the same call. The two may be exchanged, so it counts as moved too."""
        if self._moves_links:
            self._unsettle(self._real(path, follow=False))
        self.move(path, flags)

    def _add(self, kinds: bytes, path: bytes) -> None:
        self.entries.add(kinds[:1] + path)
        if kinds[1:]:
            self.entries.add(kinds[1:] + path)

    def _end_discovery_by(self, opened: bytes) -> None:
        """The process may be loading the project's code, in any of its threads."""
        own = [
            each for each in self._discovering if os.path.exists(b"/proc/%d/task/%d" % (each, self.thread))
        ]
        if own and self._real(opened).startswith(self._checkout):
            self._discovering.difference_update(own)

    def _is_finder(self) -> bool:
        if not self._finders:
            return False
        return os.readlink(b"/proc/%d/exe" % self.thread).rpartition(b"/")[2] in self._finders

    def _unsettle(self, path: bytes) -> None:
        """A link is about to appear or vanish at or below the path, at a moment that we do not see."""
        self._unsteady.add(path)
        self._noted.clear()
        self._folders.clear()
        self._is_steady = False

    def _real(self, path: bytes, *, follow: bool = True) -> bytes:
        folder, _, name = path.rstrip(b"/").rpartition(b"/")
        if (start := self._folders.get(folder)) is None:
            was_steady, self._is_steady = self._is_steady, True
            start = self._follow(b"", folder)
            if self._is_steady:
                self._folders[folder] = start
            self._is_steady &= was_steady
        if follow or name in (b"", b".", b".."):
            return self._follow(start, name) or b"/"
        return start + b"/" + name

    def _follow(self, real: bytes, rest: bytes) -> bytes:
        """`real` has no link in it, and is empty for the root."""
        names, links = rest.split(b"/")[::-1], 0
        while names:
            name = names.pop()
            if name in (b"", b"."):
                continue
            if name == b"..":
                self._add(b"N", real or b"/")  # it must exist, though the path leaves it
                real = real.rpartition(b"/")[0]
                continue
            if real == b"/proc" and name in (b"self", b"thread-self"):
                name = b"%d" % self.thread
            place = real + b"/" + name
            if place in self._unsteady:
                self._is_steady = False
            try:
                target = os.readlink(place)
            except OSError:
                real = place
                continue
            self._add(b"N", place)
            if (links := links + 1) > _MOST_LINKS:
                return place
            names += target.split(b"/")[::-1]
            real = b"" if target[:1] == b"/" else real
        return real
