"""Keeps mirrors and caches within an age and a disk budget."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mergeward_checks.storage import Trash, disk_usage, unused

_DAY = 86_400


@dataclass(frozen=True, order=True)
class _Stored:
    last_used: float
    size: int
    folder: Path


def evict(folders: Iterable[Path], trash: Trash, max_age_days: float, budget_bytes: int) -> int:
    """Throws away the old, then the longest unused, but nothing that a job holds. Returns the bytes freed."""
    stored = []
    for folder in folders:
        with suppress(FileNotFoundError):
            stored.append(_Stored(folder.stat().st_mtime, disk_usage(folder), folder))
    total = sum(entry.size for entry in stored)
    oldest_allowed = time.time() - max_age_days * _DAY
    freed = 0
    for entry in sorted(stored):
        unwanted = entry.last_used < oldest_allowed or total - freed > budget_bytes
        if unwanted and throw_if_unused(entry.folder, trash):
            freed += entry.size
    return freed


def throw_if_unused(folder: Path, trash: Trash) -> bool:
    with unused(folder) as free:
        if free:
            trash.throw(folder)
        return free
