"""A checkout or a bare mirror, read without changing it."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from mergeward_checks.git.changes import count_changes
from mergeward_checks.git.command import SHA, Git
from mergeward_checks.git.diffing import RENAMES, diff_commits, file_changes
from mergeward_checks.git.objects import CommitTree, Object, Objects
from mergeward_checks.git.snapshot import commit_working_tree
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.base.text import decode
from mergeward_core.diff.change import Change
from mergeward_core.diff.parse import Budget

_ACTIONS_FIX = "In GitHub Actions, give actions/checkout `fetch-depth: 0`."


class Repository:
    """Threads may share one. Every method raises CannotEvaluate where git has no answer."""

    def __init__(self, path: Path) -> None:
        self.root, self.git_dir, self._bare = _locate(path)
        self._git = Git.for_user(self.root)
        self._objects = Objects(self._git)
        self._trees: dict[str, CommitTree] = {}
        self._merge_bases: dict[tuple[str, str], str] = {}
        self._changes: dict[tuple[str, str], Change] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._objects.close()

    def resolve(self, ref: str) -> str:
        """The id of the commit that a branch, tag or other revision names."""
        return self._commit(ref).id

    def merge_base(self, base: str, head: str) -> str:
        return self._merge_base(self.resolve(base), self.resolve(head), f"{base} and {head}")

    def tree_id(self, sha: str) -> str:
        return self._commit(sha).content.split(maxsplit=2)[1].decode()

    def parents(self, sha: str) -> tuple[str, ...]:
        """As the commit records them, also where a shallow clone does not hold them."""
        headers = decode(self._commit(sha).content.partition(b"\n\n")[0])
        return tuple(re.findall(r"^parent (\w+)$", headers, re.MULTILINE))

    def tree(self, sha: str) -> CommitTree:
        return self._tree(self.resolve(sha))

    def read(self, sha: str, path: str) -> bytes | None:
        """One file, without listing the tree. None also for a name with a line break."""
        found = None if re.search(r"[\0\r\n]", path) else self._objects.find(f"{sha}:{path}", path)
        return found.content if found else None

    def count_changes(self, sha: str, commits: int) -> Mapping[str, int]:
        return count_changes(self._git, self.resolve(sha), commits)

    def change(self, base: str, head: str, budget: Budget | None = None) -> Change:
        """What `head` did since its merge base with `base`."""
        head_sha = self.resolve(head)
        ancestor = self._merge_base(self.resolve(base), head_sha, f"{base} and {head}")
        if (ancestor, head_sha) not in self._changes:
            self._changes[ancestor, head_sha] = self._diff(ancestor, head_sha, budget or Budget())
        return self._changes[ancestor, head_sha]

    def snapshot(self) -> str:
        """A commit of HEAD with the uncommitted work, untracked files too unless they are ignored."""
        head = self.resolve("HEAD")
        return head if self._bare else commit_working_tree(self._git, head)

    def _diff(self, base: str, head: str, budget: Budget) -> Change:
        objects = self.git_dir / "objects"
        if any(objects.glob("pack/*.promisor")):
            # Only the real repository knows where a partial clone gets the blobs that it lacks.
            self._git.call("diff-tree", "-r", "--shortstat", "--no-textconv", *RENAMES, base, head)
        records, patches = diff_commits(objects, base, head, budget)
        self._tree(head).derive_from(self._tree(base), records)
        return Change(self._tree(base), self._tree(head), file_changes(records, patches))

    def _tree(self, sha: str) -> CommitTree:
        return self._trees.setdefault(sha, CommitTree(sha, self._git, self._objects))

    def _commit(self, ref: str) -> Object:
        if commit := self._find_commit(ref):
            return commit
        raise CannotEvaluate(Problem("Unknown commit", self._how_to_get(ref)))

    def _find_commit(self, ref: str) -> Object | None:
        # After a colon comes a path, which would take the suffix for part of its name.
        return None if re.search(r"[\0\r\n:]", ref) else self._objects.find(f"{ref}^{{commit}}", ref)

    def _merge_base(self, base: str, head: str, names: str) -> str:
        if (base, head) not in self._merge_bases:
            ancestor = self._find_merge_base(base, head, names)
            self._merge_bases[base, head] = self._merge_bases[ancestor, head] = ancestor
        return self._merge_bases[base, head]

    def _find_merge_base(self, base: str, head: str, names: str) -> str:
        ancestor = self._git.text("merge-base", base, head)
        boundary = self._shallow_boundary()
        if boundary and ancestor not in ("", base, head) and boundary & self._since(ancestor, base, head):
            ancestor = ""  # the history that was cut off may hold a nearer one
        if ancestor:
            return ancestor
        if boundary:
            detail = (
                f"This shallow clone does not reach back to where {names} diverged. "
                f"Run `git fetch --unshallow`. {_ACTIONS_FIX}"
            )
            raise CannotEvaluate(Problem("The clone is too shallow", detail))
        detail = f"{names} have unrelated histories, so there is no merge base. Check the base."
        raise CannotEvaluate(Problem("No common ancestor", detail))

    def _since(self, ancestor: str, *tips: str) -> set[str]:
        return set(self._git.text("rev-list", *tips, f"^{ancestor}").split())

    def _shallow_boundary(self) -> set[str]:
        """The commits whose parents a shallow clone lacks."""
        listing = self.git_dir / "shallow"
        return set(listing.read_text().split()) if listing.exists() else set()

    def _how_to_get(self, ref: str) -> str:
        if ref == "HEAD":
            return "The repository has no commit yet."
        unknown = f"{ref!r} names no commit in this repository."
        if self._find_commit(f"origin/{ref}"):
            return f"{unknown} Did you mean 'origin/{ref}'?"
        wanted = ""
        if SHA.fullmatch(ref):
            wanted = f" origin {ref}"
        elif re.fullmatch(r"\w[\w./-]*", ref):
            wanted = f" origin {ref.removeprefix('origin/')}:{ref}"
            wanted = wanted.replace(":origin/", ":refs/remotes/origin/")
        if self._shallow_boundary():
            return f"{unknown} The clone is shallow: run `git fetch --unshallow{wanted}`. {_ACTIONS_FIX}"
        return f"{unknown} Check the name, or run `git fetch{wanted}`."


def _locate(path: Path) -> tuple[Path, Path, bool]:
    """The root, the git folder that all worktrees share, and whether there is no checkout."""
    if not path.is_dir():
        raise CannotEvaluate(Problem("Not a git repository", f"There is no folder {path}."))
    if not shutil.which("git"):
        raise CannotEvaluate(Problem("Git is missing", "Install git, or put it on the PATH."))
    git = Git.for_user(path)
    try:
        answer = git.text("rev-parse", "--is-inside-work-tree", "--git-common-dir")
    except CannotEvaluate as error:
        if "not a git repository" not in error.problem.detail:
            raise
        raise CannotEvaluate(Problem("Not a git repository", f"{path.resolve()} is not in one.")) from error
    in_checkout, _, git_folder = answer.partition("\n")
    git_dir = (path / git_folder).resolve()
    if in_checkout == "true":
        return Path(git.text("rev-parse", "--show-toplevel")), git_dir, False
    return git_dir, git_dir, True
