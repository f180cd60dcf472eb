"""The code behind ESLint's settings: the files that they import, and the packages that they load."""

import posixpath
import re
from collections.abc import Iterable

from mergeward_checks.linters.linter import beside, folders_of
from mergeward_core.base.text import decode
from mergeward_core.findings.settings import named
from mergeward_core.project.manifests import parse, value
from mergeward_core.project.tree import Tree

_is_manifest = named("package.json")
_is_lock = named(
    "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "pnpm-workspace.yaml"
)
_is_installer_settings = named(".npmrc", ".yarnrc", ".yarnrc.yml")
_DEPENDENCIES = (
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "overrides",
    "resolutions",
    "pnpm",
)
# In every kind of lock file, a package's version is on the line that names it or on the next.
_LOCKED = re.compile(rb"""^[ "'/\w@.-]*eslint[^\n]*(?:\n *"?version[^\n]*)?""", re.MULTILINE)
_IMPORT = re.compile(r"""(?:from|import|require|extends)["':(\[\s]+(\.\.?/[^"'\s,\]]+)""")
_LISTED = re.compile(r"""["'\s](\.\.?/[^"'\s,\]]+)""")
_PATH = re.compile(r"[\w@.+/-]++")
_ENDINGS = ("", ".js", ".cjs", ".mjs", ".ts", ".json", "/index.js", "/index.mjs", "/index.ts")


def imported_files(base: Tree, configs: Iterable[str]) -> set[str]:
    """What the configs import by relative path, however deep, and a workspace's shared configs."""
    shared = tuple(
        posixpath.dirname(path) + "/"
        for path in filter(_is_manifest, base.paths)
        if "/" in path and "eslint-config" in str(value(parse(path, base.read(path)), "name"))
    )
    found = {path for path in base.paths if path.startswith(shared) and not _is_manifest(path)}
    waiting = list(configs)
    while waiting:
        config = waiting.pop()
        pattern = _IMPORT if config.endswith(("js", "ts")) else _LISTED
        for reference in pattern.findall(decode(base.read(config))):
            candidates = (beside(config, reference) + ending for ending in _ENDINGS)
            path = next((candidate for candidate in candidates if candidate in base.paths), None)
            if path and path not in found and not _is_manifest(path):
                found.add(path)
                waiting.append(path)
    return found


def toolchain_files(base: Tree, side: Tree) -> list[str]:
    """The base's manifests and locks, where `side` would install another ESLint or other plug-ins.

    Otherwise none: a side keeps its own dependencies, which rules about imports and types need.
    """
    present = folders_of(side)
    ours = [path for path in base.paths if _is_manifest(path) and posixpath.dirname(path) in present]
    places = set(map(posixpath.dirname, ours))
    everything = {*base.paths, *side.paths}
    locks = [path for path in everything if _is_lock(path) and posixpath.dirname(path) in places]
    if all(path in side.paths for path in ours) and all(
        _pins(base, path) == _pins(side, path) for path in ours + locks
    ):
        return []
    found = locks + [path for path in everything if _is_manifest(path) or _is_installer_settings(path)]
    return found + [named for path in found if path in base.paths for named in _installed_with(base, path)]


def _installed_with(base: Tree, path: str) -> list[str]:
    """The files that it names for the install: a committed release of Yarn, its plug-ins, and patches."""
    words = _PATH.findall(decode(base.read(path)))
    wanted = (word for word in words if _is_installer_settings(path) or word.endswith(".patch"))
    return [each for word in wanted if (each := beside(path, word.lstrip("/"))) in base.paths]


def _pins(tree: Tree, path: str) -> set[object]:
    content = tree.read(path) if path in tree.paths else b""
    if not _is_manifest(path):
        return {match.strip() for match in _LOCKED.findall(content)}
    manifest = parse(path, content)
    tables = [table for key in _DEPENDENCIES if isinstance(table := value(manifest, key), dict)]
    pins = (f"{name} {version}" for table in tables for name, version in table.items())
    return {pin for pin in pins if "eslint" in pin}
