"""How often each file and folder has changed."""

import posixpath
from collections import Counter

from mergeward_checks.git.command import Git


def count_changes(git: Git, sha: str, commits: int) -> Counter[str]:
    """By today's path, how many of the last so many commits touched it. Merges are left out.

    Only a rename without an edit is followed, since finding the others reads the files.
    """
    listed = git.call("rev-list", "--no-merges", f"--max-count={commits}", sha, "--")
    options = ("--stdin", "--root", "-r", "-z", "--name-status", "-M100%")
    words = iter(git.call("diff-tree", *options, stdin=listed.encode()).split("\0"))
    counts: Counter[str] = Counter()
    renamed: dict[str, str] = {}
    touched: set[str] = set()
    for word in words:
        if len(word) == len(sha) or not word:  # the next commit, or the end
            counts.update(touched)
            touched.clear()
        elif word.startswith("R"):
            old, new = next(words), next(words)
            renamed[old] = renamed.get(new, new)
        else:
            path = next(words)
            path = renamed.get(path, path)
            while path and path not in touched:
                touched.add(path)
                path = posixpath.dirname(path)
    return counts
