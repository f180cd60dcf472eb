"""From the file names that linters write to paths in a commit."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from urllib.parse import unquote

_FILE_SCHEME = re.compile(r"^file:(//[^/]*(?<!:)(?=/))?", re.IGNORECASE)
_DRIVE = re.compile(r"^/*[a-z]:/", re.IGNORECASE)


def is_absolute(uri: str) -> bool:
    return bool(re.match(r"[/\\]|[a-z]:[/\\]|file:|[a-z][a-z0-9+.-]*://", uri, re.IGNORECASE))


def resolve(uris: Iterable[str], paths: Set[str], root: str | None) -> dict[str, str]:
    """The path for each URI. One that names no file of the commit is only tidied.

    Raises ValueError for a name that fits several files.
    """
    resolver = _Resolver(paths, root)
    names = {uri: resolver.spelling(uri) for uri in uris}
    elsewhere = {name for name in names.values() if name.startswith("/")}
    roots = Counter(prefix for name in elsewhere for prefix in resolver.roots_of(name))
    # The root that explains most names wins, so that /ci/node_modules/x/a.js cannot pass for a.js.
    likeliest = max(roots, key=lambda prefix: (roots[prefix], -len(prefix), prefix), default="/")
    return {uri: resolver.place(name, likeliest) for uri, name in names.items()}


def _tidy(name: str) -> str:
    name = _DRIVE.sub("/", _FILE_SCHEME.sub("", name).replace("\\", "/"))
    return posixpath.normpath(re.sub("^/+", "/", name))


class _Resolver:
    def __init__(self, paths: Set[str], root: str | None) -> None:
        self.paths = paths
        self.root = _tidy(root).rstrip("/") + "/" if root else ""

    def spelling(self, uri: str) -> str:
        """Some tools escape their URIs and some do not, so the commit decides what `%20` means."""
        if uri in self.paths:
            return uri
        literal = _tidy(uri).removeprefix(self.root)
        if literal in self.paths:
            return literal
        return _tidy(unquote(uri, errors="surrogateescape")).removeprefix(self.root)

    def roots_of(self, name: str) -> Iterator[str]:
        for slash in re.finditer("/", name):
            if name[slash.end() :] in self.paths:
                yield name[: slash.end()]

    def place(self, name: str, likeliest_root: str) -> str:
        if name == "." or name + "/" in (self.root, likeliest_root):
            return ""
        if name.startswith(likeliest_root):
            return name.removeprefix(likeliest_root)
        if name.startswith("/"):
            return name.removeprefix(next(self.roots_of(name), ""))
        return name if name in self.paths else self._in_some_folder(name)

    def _in_some_folder(self, name: str) -> str:
        """A linter that ran in a subfolder names files from there."""
        namesakes = self._by_name.get(posixpath.basename(name), [])
        fits = sorted(path for path in namesakes if path.endswith("/" + name))
        if len(fits) > 1:
            raise ValueError(
                f"{name} could be {fits[0]} or {fits[1]}. Run the linter from the repository's root"
            )
        return fits[0] if fits else name

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.paths:
            found[posixpath.basename(path)].append(path)
        return found
