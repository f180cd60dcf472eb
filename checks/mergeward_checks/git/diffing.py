"""Diffs two commits where no configuration or attribute can reach.

No set of flags turns off `info/attributes` or every diff setting. So git runs in an empty repository of
ours that borrows nothing from the real one but its objects.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mergeward_checks.git.command import Git
from mergeward_core.diff.change import FileChange, Hunk
from mergeward_core.diff.parse import Blobs, Budget, Patches, Record, parse_diff, parse_patches
from mergeward_core.languages import language_of

# Renames with edits are found by comparing each deleted file with each new one, so they need a limit.
RENAME_LIMIT = 2000
RENAMES = ("--find-renames", f"-l{RENAME_LIMIT}")
_PATCH = ("--patch", "--unified=0", "--full-index", "--diff-algorithm=myers", "--indent-heuristic")

# Over the threshold git calls a file binary without loading it, which keeps big data files out of the budget.
_CONFIG = """\
[core]
    repositoryFormatVersion = 1
    bare = true
    bigFileThreshold = 16m
[extensions]
    objectFormat = {object_format}
"""


def diff_commits(objects: Path, base: str, head: str, budget: Budget) -> tuple[FileChange, ...]:
    with _unconfigured(objects, "sha1" if len(head) == 40 else "sha256") as git:
        with git.stream("diff-tree", "-r", "-z", "--raw", *_PATCH, *RENAMES, base, head) as chunks:
            records, patches = parse_diff(chunks, budget)
        return tuple(_file_change(record, patches, git, budget) for record in records)


def _file_change(record: Record, patches: Patches, git: Git, budget: Budget) -> FileChange:
    old_path, (old, new) = record.old_path, record.blobs
    if not (record.is_file if record.path else record.was_file):
        return FileChange(old_path, record.path)
    if not record.was_file:  # a file that replaces a link or a submodule is new
        old_path, old = None, "0" * len(old)
    hunks = patches.get((old, new), [])
    if hunks is None and record.path and language_of(record.path):
        hunks = _as_text(git, (old, new), budget)
    return FileChange(old_path, record.path, tuple(hunks or ()))


def _as_text(git: Git, blobs: Blobs, budget: Budget) -> list[Hunk]:
    """A NUL byte makes git call a file binary, and must not hide a change to source code."""
    old, new = blobs
    if not old.strip("0"):
        old = git.text("hash-object", "-w", os.devnull)
    with git.stream("diff", "--text", *_PATCH, old, new) as chunks:
        return parse_patches(chunks, budget).get((old, new)) or []


@contextmanager
def _unconfigured(objects: Path, object_format: str) -> Iterator[Git]:
    with TemporaryDirectory(prefix="mergeward-diff-") as name:
        folder = Path(name)
        (folder / "refs").mkdir()
        (folder / "objects").mkdir()
        (folder / "HEAD").write_text("ref: refs/heads/none\n")
        (folder / "config").write_text(_CONFIG.format(object_format=object_format))
        quoted = str(objects).replace("\\", "\\\\").replace('"', '\\"')
        env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": name,
            "GIT_DIR": name,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"',
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "LC_ALL": "C",
        }
        yield Git(folder, env)
