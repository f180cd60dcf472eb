"""Notes what Mergeward itself reads from a commit, since that chooses the commands that it runs."""

from collections.abc import Callable, Iterator, Set

from mergeward_core.project.layout import Layout
from mergeward_core.project.tree import Tree
from mergeward_core.results.reuse.snapshot import About, Question

Note = Callable[[Question], None]


class _ObservedPaths(Set[str]):
    def __init__(self, tree: Tree, note: Note) -> None:
        self._tree, self._note = tree, note

    def __contains__(self, path: object) -> bool:
        self._note(Question(About.NAME, str(path)))
        return path in self._tree.paths

    def __iter__(self) -> Iterator[str]:
        self._note(Question(About.NAMES_BELOW))
        return iter(self._tree.paths)

    def __len__(self) -> int:
        self._note(Question(About.NAMES_BELOW))
        return len(self._tree.paths)

    _from_iterable = frozenset  # what `&` and the like give


class ObservedTree:
    """Implements Tree."""

    def __init__(self, tree: Tree, note: Note) -> None:
        self._tree, self._note = tree, note
        self.sha, self.paths = tree.sha, _ObservedPaths(tree, note)

    def read(self, path: str) -> bytes:
        self._note(Question(About.CONTENT, path))
        return self._tree.read(path)


class ObservedLayout(Layout):
    """Its searches use the other layout's index, and so depend only on the names that they could find."""

    def __init__(self, layout: Layout, note: Note) -> None:
        super().__init__(ObservedTree(layout.tree, note))
        self._layout, self._note = layout, note

    def ending(self, *suffixes: str) -> list[str]:
        return self.below("", *suffixes)

    def below(self, folder: str, *suffixes: str) -> list[str]:
        for suffix in suffixes:
            self._note(Question(About.NAMES_BELOW, folder, suffix))
        return self._layout.below(folder, *suffixes)
