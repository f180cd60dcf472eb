"""Compares what a failed step, such as a type check, printed at the head and at the merge base."""

import re
from collections import Counter
from collections.abc import Iterable

from mergeward_core.diff.change import Change

# Line numbers, times, hashes and temporary paths differ though the error is the same.
_VARYING = re.compile(r"\b(?=\w*\d)\w+|(?<![\w.])/\S+")
_TOTAL = re.compile(r"\b\d+ (error|warning|problem|file)s?\b", re.IGNORECASE)


def new_errors(attempts: Iterable[str], at_base: str, change: Change) -> list[str]:
    """The lines that each attempt at the head printed more often than the base did."""
    old = Counter(map(_plain, _lines(_with_new_paths(at_base, change))))
    first, *others = map(_lines, attempts)
    steady = Counter(map(_plain, first))
    for lines in others:
        steady &= Counter(map(_plain, lines))
    added = steady - old
    return [line for line in first if _plain(line) in added]


def _lines(output: str) -> list[str]:
    return [line for line in output.splitlines() if re.search(r"[^\W\d_]", line) and not _is_total(line)]


def _is_total(line: str) -> bool:
    """Such as "Found 2 errors", which also changes where errors were fixed."""
    return bool(_TOTAL.search(line[:30]))


def _plain(line: str) -> str:
    return " ".join(_VARYING.sub("", line).split())


def _with_new_paths(output: str, change: Change) -> str:
    """A step prints paths from its own folder, so a renamed file's path may lack its start."""
    endings: dict[str, str] = {}
    for file in change.files:
        before, after = (path.split("/") if path else [] for path in (file.old_path, file.path))
        while before and after and before != after:
            endings["/".join(before)] = "/".join(after)
            if before.pop(0) != after.pop(0):
                break
    return re.sub(r"[\w./@+-]+", lambda found: endings.get(found[0], found[0]), output)
