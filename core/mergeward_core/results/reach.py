"""Tells whether a change can affect one project of a monorepo."""

import posixpath
import re
from collections.abc import Collection, Iterator

from mergeward_core.diff.change import Change
from mergeward_core.project.languages import language_for
from mergeward_core.project.layout import Layout
from mergeward_core.project.manifests import table
from mergeward_core.project.paths import inside, owned, owner, relative
from mergeward_core.project.syntax.source import Source

_DOCUMENTS = (".md", ".rst", ".adoc")
_SETTINGS = (
    ".json",
    ".toml",
    ".yaml",
    ".yml",
    ".txt",
    ".cfg",
    ".ini",
    ".xml",
    ".mod",
    "proj",
    ".gradle",
    ".kts",
)
_MAX_FILES = 20_000


def can_affect(change: Change, folder: str, projects: Collection[str]) -> bool:
    """False only where every changed file is a document, or in a project that this one does not refer to.

    `projects` has the folder of each suite. A reference may lead through other projects.
    """
    paths = {path for file in change.files for path in (file.path, file.old_path) if path}
    if len(set(projects)) < 2 or (folder and any(inside(path, folder) for path in paths)):
        return True
    owners = {owner(path, projects) for path in paths if not path.lower().endswith(_DOCUMENTS)}
    changed = {each for each in owners if each}
    if changed != owners or any(inside(folder, each) for each in changed):
        return True  # a file at the root or above the project, such as a lock file, may be anyone's
    layout = Layout(change.head)
    files = owned(change.head.paths, projects)
    reached, waiting, budget = {folder}, [folder], _MAX_FILES
    while waiting and changed:
        own = files.get(current := waiting.pop(), [])
        if (budget := budget - len(own)) < 0:
            return True
        words = {word for path in own for word in _references(layout, path)}
        own_packages = _packages(current, own)  # an import of one of these finds the project's own
        for other in set(projects) - reached:
            packages = _packages(other, files.get(other, [])) - own_packages
            if other and words & _names(layout, other, packages):
                reached.add(other)
                waiting.append(other)
    return bool(reached & changed)


def _references(layout: Layout, path: str) -> Iterator[str]:
    """The words of a settings file, and of a source file's imports and paths that lead upward."""
    if path.endswith(_SETTINGS) or path.endswith("setup.py"):
        yield from _words(layout.text(path))
    elif language_for(path):
        lines = layout.text(path).splitlines()
        paths = [line for line in lines if re.search(r"\.\.[/\"']|require\(|import\(|\.parent", line)]
        yield from _words("\n".join([*Source(layout.tree, path).imports, *paths]))


def _names(layout: Layout, folder: str, packages: set[str]) -> set[str]:
    """What another project would call it: its folder, its package's name, or its Python packages."""
    declared = (
        layout.json(folder, "package.json").get("name"),
        table(layout.toml(folder, "pyproject.toml"), "project").get("name"),
        table(layout.toml(folder, "Cargo.toml"), "package").get("name"),
    )
    names = {posixpath.basename(folder), *map(str, filter(None, declared)), *(packages - {"tests", "test"})}
    return {word for name in names for word in _words(name)[-1:]}


def _packages(folder: str, files: Collection[str]) -> set[str]:
    return {
        relative(path, folder).removeprefix("src/").partition("/")[0]
        for path in files
        if path.endswith("/__init__.py")
    }


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower().replace("-", "_"))
