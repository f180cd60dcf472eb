"""What a repository's own coverage tools are set to leave out."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

from mergeward_core.base.text import decode
from mergeward_core.coverage.omissions import coveragepy, jacoco, javascript, phpunit, simplecov
from mergeward_core.coverage.omissions.settings import Settings
from mergeward_core.project.classify import is_product
from mergeward_core.project.languages import family_of
from mergeward_core.project.paths import inside, relative
from mergeward_core.project.tree import Tree

# Reads one folder's files, given by name, and returns None where they hold no coverage settings.
_Reader = Callable[[Callable[[str], str]], Settings | None]

READERS: dict[str, _Reader] = {
    "Python": coveragepy.read,
    "JavaScript": javascript.read,
    "Java": jacoco.read,
    "PHP": phpunit.read,
    "Ruby": simplecov.read,
}


class Omissions:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._settings: dict[tuple[str, str], Settings | None] = {}
        self._missing: dict[str, bool] = {}

    def rule(self, path: str) -> str:
        """The setting that leaves this file out, or ""."""
        prefix, settings = self._nearest(path)
        if settings.include and family_of(path) == "Python" and self.miss_python_source(prefix.rstrip("/")):
            settings = replace(settings, include=())
        reason = settings.omits(path.removeprefix(prefix))
        return reason and f"{prefix}{settings.file} {reason}"

    def miss_python_source(self, folder: str) -> bool:
        """Whether coverage.py's `source` or `include` there names none of it, as a copied one may."""
        if folder not in self._missing:
            settings = Settings("", include=(self._read("Python", folder) or Settings("")).include)
            paths = (path for path in self._tree.paths if path.endswith(".py") and inside(path, folder))
            own = (relative(path, folder) for path in paths if is_product(path, folder))
            first = next(own, None) if any(settings.include) else None
            self._missing[folder] = first is not None and all(map(settings.omits, chain([first], own)))
        return self._missing[folder]

    def exclude_lines(self, path: str) -> Sequence[str]:
        return self._nearest(path)[1].exclude_lines

    def _nearest(self, path: str) -> tuple[str, Settings]:
        """The nearest folder that has settings decides. It is given with its slash."""
        family, folder = family_of(path), path
        while folder and family in READERS:
            folder = posixpath.dirname(folder)
            if settings := self._read(family, folder):
                return f"{folder}/" if folder else "", settings
        return "", Settings("")

    def _read(self, family: str, folder: str) -> Settings | None:
        def text(name: str) -> str:
            path = posixpath.join(folder, name)
            return decode(self._tree.read(path)) if path in self._tree.paths else ""

        if (family, folder) not in self._settings:
            self._settings[family, folder] = READERS[family](text)
        return self._settings[family, folder]
