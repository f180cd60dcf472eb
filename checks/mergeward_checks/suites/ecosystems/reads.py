"""What a step read from the checkout, and whether another commit would show it the same."""

import hashlib
import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from mergeward_checks.sandbox.watching import AccessedFiles
from mergeward_core.project.languages import language_of
from mergeward_core.project.paths import upward
from mergeward_core.project.tree import Tree
from mergeward_core.results.reuse.footprint import Footprint
from mergeward_core.results.reuse.snapshot import About, Question
from mergeward_core.results.reuse.trace import Use

Ignoring = Callable[[str], bool]

_GIT_START = {".git/HEAD", ".git/config"}


def _nothing(path: str) -> bool:
    return False


@dataclass(frozen=True)
class Reads:
    """Links and submodules are not in a tree, so the caller must compare those itself."""

    files: tuple[str, ...]
    folders: tuple[str, ...]  # those that it listed
    whole_commit: bool  # it read git's history, or something else that the tree does not hold

    @classmethod
    def of(cls, access: AccessedFiles, tree: Tree, ignoring: Ignoring = _nothing) -> Self | None:
        """None where that is unknown."""
        if not access.complete:
            return None
        read = {path for path in access.read if not ignoring(path)}
        read -= {path for path in read if path.startswith(".git/hooks/")}
        if read >= _GIT_START:  # git goes on to other files for anything that a commit decides
            read -= _GIT_START
        files = {path for path in read if path in tree.paths}
        return cls(tuple(sorted(files)), tuple(sorted(access.listed)), whole_commit=files != read)

    def digest(self, tree: Tree, ignoring: Ignoring = _nothing) -> str:
        """The same for two trees only if the step would see no difference, `ignoring` some files' names."""
        contents = [
            (path, path in tree.paths and hashlib.sha256(tree.read(path)).hexdigest()) for path in self.files
        ]
        seen = (contents, self._names(tree, ignoring), tree.sha if self.whole_commit else "")
        return hashlib.sha256(ascii(seen).encode()).hexdigest()[:32]

    def add_to(self, step: Footprint) -> None:
        """All that `digest` depends on."""
        if self.whole_commit:
            step.bind_to_commit(
                "its install read git's history, or something else that the commit does not hold"
            )
        for use, paths in ((Use.READ, self.files), (Use.LIST, self.folders)):
            for path in paths:
                step.add(use, path)
        if self._may_have_run_code:
            step.questions.add(Question(About.NAMES_BELOW))

    @property
    def _may_have_run_code(self) -> bool:
        """Asking whether a file exists leaves no trace, so code that may have run depends on every name."""
        return any(language_of(path) for path in self.files)

    def _names(self, tree: Tree, ignoring: Ignoring) -> list[str]:
        paths = [path for path in tree.paths if not ignoring(path)]
        folders = {above for folder in set(map(posixpath.dirname, paths)) for above in upward(folder)}
        names = folders.union(paths)
        if self._may_have_run_code:
            return sorted(names)
        listed = set(self.folders)
        return sorted(name for name in names if posixpath.dirname(name) in listed)
