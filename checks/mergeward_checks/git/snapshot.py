"""Makes a commit of the working tree without touching the user's index, refs or files."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from mergeward_checks.git.command import Git

# Fixed, so that the same work gives the same commit, and git needs no identity from the user.
_SIGNATURE = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Mergeward"), ("EMAIL", "mergeward@localhost"), ("DATE", "@946684800 +0000"))
}
_SETTINGS = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false")


def commit_working_tree(git: Git, head: str) -> str:
    """`git` runs at the checkout's root. Returns `head` itself where nothing differs from it."""
    index = git.folder / git.text("rev-parse", "--git-path", "index")
    with TemporaryDirectory(prefix="mergeward-index-") as folder:
        copy = Path(folder, "index")
        if index.exists():
            shutil.copy2(index, copy)  # with its time, by which git knows which entries to distrust
        staging = git.with_env(GIT_INDEX_FILE=str(copy), **_SIGNATURE)
        staging.call(*_SETTINGS, "add", "--all")
        tree = staging.text(*_SETTINGS, "write-tree")
    # Halfway through a merge, the other side's lines are not this change's own.
    merging = git.text("rev-parse", "--quiet", "--verify", "MERGE_HEAD")
    if not merging and tree == git.text("rev-parse", f"{head}^{{tree}}"):
        return head
    parents = ["-p", head, "-p", merging] if merging else ["-p", head]
    return staging.text("commit-tree", "--no-gpg-sign", "-m", "Uncommitted work", *parents, tree)
