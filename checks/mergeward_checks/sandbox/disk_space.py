"""Keeps each job within its disk allowance, and a reserve free for the database.

Asking for the disk's free space is cheap, so that is done all the time. A job's folders are walked only
when the disk has lost enough for the job to be over its allowance, when the reserve is touched, and
otherwise rarely.
"""

import os
import shlex
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mergeward_checks.process import Completed, MachineFailed
from mergeward_checks.process.disk import Trash, read_past_permissions
from mergeward_checks.sandbox.processes import Processes
from mergeward_core.base.errors import CannotEvaluate, MergewardError, Problem

_MB = 2**20
_RESERVE = 512 * _MB
_RECENT_SECONDS = 3
_FAST_GROWTH = 16 * _MB  # between two walks
_WALK_SECONDS = 60  # even if the disk loses nothing, since one job may free what another takes
_CLOCK_TICK = 0.02
# Adds up outside the server, whose memory would grow with the list. Each hard link counts for its share.
_SUM = """
NF != 4 { hidden = 1; next }
{ links = ($1 == "d" || $2 < 1) ? 1 : $2; bytes = $3 * 512; size += bytes / links }
$4 > recent { growth += bytes / links; files += 1 / links }
END { printf "%.0f %.0f %.0f %d\\n", size, growth, files, hidden }
"""
_FULL = Problem("The server's disk is full", "Ask the operator to free some space, then press Re-run.")
_NO_CACHE = Problem("The job's cache was discarded", "A job that shares it took too much disk space.")
_NO_MEMORY = Problem("The server ran out of memory", "The kernel killed a process while this job ran.")


def reserve(folder: Path) -> int:
    """It depends on the disk's size alone, so it stays the same however full that gets."""
    return min(_RESERVE, shutil.disk_usage(folder).total // 4)


def spare_bytes(folder: Path) -> int:
    """The free space beyond the reserve. Negative once the reserve is touched.

    Empty files fill a disk too, so each free inode stands for no more than its share of the space.
    """
    free, disk = shutil.disk_usage(folder).free, os.statvfs(folder)
    if disk.f_files:  # zero where the file system has no fixed number
        free = min(free, disk.f_blocks * disk.f_frsize * disk.f_favail // disk.f_files)
    return free - reserve(folder)


def _lacks_only_inodes(folder: Path) -> bool:
    return spare_bytes(folder) < 0 <= shutil.disk_usage(folder).free - reserve(folder)


def _bytes_per_inode(folder: Path) -> int:
    disk = os.statvfs(folder)
    return disk.f_blocks * disk.f_frsize // disk.f_files


class DiskSpace:
    """The disk of one data folder. `make_room` removes what no job uses, if the disk is nearly full."""

    def __init__(self, folder: Path, allowance: int, trash: Trash, make_room: Callable[[], None]) -> None:
        self.folder, self._allowance, self._trash, self._make_room = folder, allowance, trash, make_room
        self._jobs: set[JobDisk] = set()
        self._deciding = threading.Lock()
        self._next_decision = 0.0

    def note_shortage(self) -> None:
        """Tells the running jobs how little is free. Call it before freeing space, which would hide that."""
        if (spare := spare_bytes(self.folder)) < 0:
            for job in list(self._jobs):
                job.note_shortage(severe=spare < -reserve(self.folder) // 2)

    def require_room(self) -> None:
        """Raises MachineFailed if no job can start."""
        if spare_bytes(self.folder) < 0:
            self._make_room()
            if spare_bytes(self.folder) < 0:
                raise MachineFailed(_FULL)

    @contextmanager
    def job(self, root: Path, cache: Path) -> Iterator["JobDisk"]:
        """Removes both folders on leaving, if the job was stopped for what it wrote."""
        half = (shutil.disk_usage(self.folder).total - reserve(self.folder)) // 2
        opened = os.open(cache, os.O_RDONLY)  # so that no new cache can get its inode
        job = JobDisk(self, root, cache, os.fstat(opened), min(self._allowance or half, half))
        self._jobs.add(job)
        try:
            yield job
        finally:
            if job.stopped:
                self.note_shortage()
                self._trash.discard(root)
                if job.has_cache():
                    self._trash.discard(cache)
                self._trash.empty()
            self._jobs.discard(job)
            os.close(opened)

    def users_of(self, cache: Path) -> int:
        return sum(job.cache == cache for job in list(self._jobs))

    def defend_reserve(self) -> None:
        """Frees what is unused. If that is not enough, stops the job that grows fastest."""
        self.note_shortage()
        with self._deciding:
            began = time.monotonic()
            if began < self._next_decision:
                return
            self._free_or_stop(list(self._jobs))
            self._next_decision = _after_pause(began)

    def _free_or_stop(self, jobs: Sequence["JobDisk"]) -> None:
        usages = {job: job.measure() for job in jobs if not job.stopped}
        if any(job.stopped for job in usages):  # one was over its allowance, so no other pays for it
            return
        if len(usages) < len(jobs):  # a stopped job's space is about to come back
            growing = [job for job, usage in usages.items() if usage.growth > _FAST_GROWTH]
        else:
            self._make_room()
            growing = [job for job, usage in usages.items() if usage.growth or usage.unreadable]
        if growing and spare_bytes(self.folder) < 0:
            max(growing, key=lambda job: usages[job].rank).stopped = MachineFailed(_FULL)


@dataclass(frozen=True)
class _Usage:
    size: int = 0
    growth: int = 0  # in the last few seconds
    unreadable: bool = False  # it has a folder that we cannot look into, which takes a job with no sandbox
    new_files: int = 0

    @property
    def rank(self) -> tuple[bool, bool, int]:
        return self.growth > _MB, self.unreadable, self.growth


class JobDisk:
    """What one job has written: its workdir, and the files of its cache that changed since it began."""

    def __init__(
        self, disk: DiskSpace, root: Path, cache: Path, cache_stat: os.stat_result, allowance: int
    ) -> None:
        self.cache = cache
        self.stopped: MergewardError | None = None
        self._disk, self._root, self._cache_stat, self._allowance = disk, root, cache_stat, allowance
        self._began = time.time() - _CLOCK_TICK
        self._free = shutil.disk_usage(disk.folder).free
        self._size = 0
        self._lost = 0  # by the whole disk, since the last walk
        self._unlinked: dict[object, int] = {}  # bytes in the deleted files that each command holds open
        self._last_shortage = self._last_full = self._next_walk = 0.0
        self._last_walk = time.monotonic()

    def run(self, command: Callable[[Callable[[Sequence[int]], str | None]], Completed]) -> Completed:
        """Raises CannotEvaluate if the job is over its allowance, and MachineFailed if the machine is at
        fault. `command` is given the function to watch it with.
        """
        self._raise_if_stopped()
        began, kills = time.monotonic(), _oom_kills()
        with self.watching() as watch:
            done = command(watch)
        self._next_walk = 0
        self._check()
        self._raise_if_stopped()
        # A command can ignore a failed write and pass, with tests left out or its report cut short.
        if (self._last_full if done.ok else self._last_shortage) >= began:
            raise MachineFailed(_FULL)
        if not done.ok and not done.over_limit and _oom_kills() > kills:
            raise MachineFailed(_NO_MEMORY)
        return done

    @contextmanager
    def watching(self) -> Iterator[Callable[[Sequence[int]], str | None]]:
        """Gives a function that says why a command must stop, given the open /proc of its sandbox."""
        scanned_at = self._free

        def watch(procs: Sequence[int]) -> str | None:
            nonlocal scanned_at
            if abs((free := shutil.disk_usage(self._disk.folder).free) - scanned_at) > _MB:
                scanned_at = free
                self._unlinked[watch] = sum(Processes(procs).unlinked_files(in_memory=False).values())
            self._check()
            failure = self._failure()
            return f"Stopped. {failure}" if failure else None

        try:
            yield watch
        finally:
            self._unlinked.pop(watch, None)

    def has_cache(self) -> bool:
        try:
            return os.path.samestat(self.cache.stat(), self._cache_stat)
        except FileNotFoundError:
            return False

    def measure(self) -> _Usage:
        """Walks the job's folders, and stops the job if it is over its allowance."""
        began, self._lost = time.monotonic(), 0
        own, cached = _written_since(self._root, 0), _written_since(self.cache, self._began)
        unlinked = sum(list(self._unlinked.values()))
        size = own.size + cached.size + unlinked
        growth = max(0, min(size - self._size, own.growth + cached.growth + unlinked))
        self._size, self._last_walk, self._next_walk = size, began, _after_pause(began)
        if size > self._allowance and not self.stopped:
            problem = Problem(
                "The job used too much disk space",
                f"It wrote more than {self._allowance // _MB} MB, the server's limit. "
                "Its cache is discarded. The operator can raise MERGEWARD_JOB_DISK_MB, up to half the disk.",
            )
            # Nothing shows which of the jobs that share a cache wrote to it, so they are tried again.
            in_doubt = size - cached.size <= self._allowance and self._disk.users_of(self.cache) > 1
            self.stopped = MachineFailed(problem) if in_doubt else CannotEvaluate(problem)
        if _lacks_only_inodes(self._disk.folder):
            growth = (own.new_files + cached.new_files) * _bytes_per_inode(self._disk.folder)
        return _Usage(size, growth, own.unreadable or cached.unreadable)

    def note_shortage(self, *, severe: bool) -> None:
        """A write may have failed. Free space is only sampled, so a `severe` shortage counts as none left."""
        self._last_shortage = time.monotonic()
        if severe:
            self._last_full = self._last_shortage

    def _check(self) -> None:
        if self.stopped:
            return
        free, now = shutil.disk_usage(self._disk.folder).free, time.monotonic()
        self._lost += max(0, self._free - free)
        self._free = free
        may_be_over = self._size + self._lost > self._allowance
        if spare_bytes(self._disk.folder) < 0:
            self._disk.defend_reserve()
        if now >= self._next_walk and (may_be_over or now - self._last_walk > _WALK_SECONDS):
            self.measure()

    def _failure(self) -> MergewardError | None:
        return self.stopped or (None if self.has_cache() else MachineFailed(_NO_CACHE))

    def _raise_if_stopped(self) -> None:
        if failure := self._failure():
            raise failure


def _after_pause(began: float) -> float:
    """When slow work that has just ended may be done again, so that it takes a fifth of the time at most."""
    now = time.monotonic()
    return now + max(0.1, 4 * (now - began))


def _written_since(folder: Path, since: float) -> _Usage:
    """By the time of change, which a job cannot set. `find` follows no link and copes with any depth."""
    unreadable = ("-type", "d", "(", "!", "-readable", "-o", "!", "-executable", ")", "-printf", r"?\n")
    changed = ("-newerct", f"@{since:.3f}", "-printf", r"%y %n %b %C@\n")
    find = shlex.join(["find", str(folder), *unreadable, "-prune", "-o", *changed])
    awk = shlex.join(["awk", "-v", f"recent={int(time.time()) - _RECENT_SECONDS}", _SUM])
    done = read_past_permissions(["sh", "-c", f"{find} | {awk}"])
    if not done.ok:
        raise MachineFailed(Problem("The job's disk space cannot be measured", done.output[-300:]))
    size, growth, files, hidden = map(int, done.output.split()[-4:])  # after errors for files that are gone
    return _Usage(size, growth, bool(hidden), files)


def _oom_kills() -> int:
    with suppress(OSError), open("/proc/vmstat", "rb") as file:
        return sum(int(line.split()[1]) for line in file if line.startswith(b"oom_kill "))
    return 0
