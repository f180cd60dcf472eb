"""Which files each component has: those that the policy names, and the projects of a monorepo."""

import re
from collections.abc import Collection, Sequence, Set
from typing import NamedTuple

from mergeward_core.base.text import encodable
from mergeward_core.policy.model import Component
from mergeward_core.project.evidence.places import MANIFESTS
from mergeward_core.project.paths import owned
from mergeward_core.project.tree import Tree

ROOT = "(root)"  # the name of the project in the repository's root
_MANIFEST_ENDINGS = (*(f"/{name}" for name in MANIFESTS), ".csproj", ".fsproj", ".vbproj", ".gemspec")


class Members(NamedTuple):
    component: Component
    paths: Set[str]


def find_components(
    configured: Sequence[Component], tree: Tree, source: Collection[str], others: Collection[str] = ()
) -> list[Members]:
    """`source` has the measured files. `others` are assigned to components too, but make no project one."""
    manifests = (path for path in tree.paths if path.endswith(_MANIFEST_ENDINGS))
    folders = {path.rpartition("/")[0] for path in manifests if not _is_module(path, tree)} | {""}
    if not configured and len(folders) == 1:
        return []
    measured = set(source)
    paths = measured.union(others)
    found = [Members(component, matching(component, paths)) for component in configured]
    projects = {folder: own for folder, own in owned(paths, folders).items() if not measured.isdisjoint(own)}
    if len(projects) < 2:
        return found
    names, contents = {each.name for each in configured}, {frozenset(each.paths & measured) for each in found}
    for folder, own in projects.items():
        name = encodable(folder) or ROOT
        if name not in names and frozenset(measured.intersection(own)) not in contents:
            found.append(Members(Component(name, ()), set(own)))
    return found


def _is_module(path: str, tree: Tree) -> bool:
    """A setup.py inside a package starts no project."""
    return path.endswith("/setup.py") and path.removesuffix("setup.py") + "__init__.py" in tree.paths


def matching(component: Component, paths: Collection[str]) -> Set[str]:
    from pathspec import GitIgnoreSpec  # slow to import

    # Matching is slow, and most patterns can only match below the folder that they start with.
    starts = tuple(_literal_start(pattern) for pattern in component.paths if not pattern.startswith("!"))
    spec = GitIgnoreSpec.from_lines(component.paths)
    return {path for path in paths if path.startswith(starts) and spec.match_file(path)}


def _literal_start(pattern: str) -> str:
    is_anchored = "/" in pattern.rstrip("/")
    return re.split(r"[*?\[\\]", pattern.lstrip("/"), maxsplit=1)[0] if is_anchored else ""
