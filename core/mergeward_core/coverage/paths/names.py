"""File names as reports write them, brought to one spelling."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from unicodedata import is_normalized
from urllib.parse import unquote

_DRIVE = re.compile(r"^(?://[?.]/|/)?([A-Za-z]:)(?=/|$)")
_DRIVE_ON_A_LINE = re.compile(r"\n(?:file:)?/*+[A-Za-z]:(?:/|$)", re.MULTILINE)
_URI = re.compile(r"file:(?://(?:localhost)?)?", re.IGNORECASE)
# What build tools write in place of the project's folder.
_PLACEHOLDER = re.compile(
    r"""(?: /_\d*(?:/|$)                               # .NET's deterministic builds
          | /proc/self/cwd(?:/|$)                      # Bazel
          | webpack://[^/]*/
          | (?:\$\{[^}/]+\} | \$\([^)/]+\) | %\w+% | <\w+> | \{\w+\}) /?
          | \$[A-Z_]+\$?(?:/|$)
        )""",
    re.VERBOSE,
)
_INSTALLED = re.compile(r"(?s)(?:^|.*/)(?:site|dist)-packages/(?:[^/]+\.egg/)?(.+)")
_DEPENDENCY = re.compile(
    r"(?:^|/)(?:node_modules|bower_components|site-packages|dist-packages|_deps|\.cargo|\.rustup|\.conan2?"
    r"|\.nuget|\.pub-cache|pkg/mod|vcpkg_installed|lib/python[\d.]+)/"
    r"|^/(?:usr/(?:local/)?(?:include|lib|lib64|go|share(?!/nginx/))|rustc|nix/store|applications)/"
    r"|^/library/(?:developer|frameworks|java|python|ruby)/"
    r"|^/.:/program files",
    re.IGNORECASE,
)


def normalise(name: str) -> str:
    """With forward slashes and no `.` or `..` inside. An absolute name starts with one slash."""
    if uri := _URI.match(name):
        name = unquote(name[uri.end() :], errors="surrogateescape")
    name = name.replace("\\", "/")
    if placeholder := _PLACEHOLDER.match(name):
        name = name[placeholder.end() :]
    name = posixpath.normpath(_DRIVE.sub(r"/\1", name))
    return "" if name == "." else name.replace("//", "/")


def needs_folding(names: Iterable[str]) -> bool:
    """Whether a name is from Windows, or has its accents apart, as macOS may write them."""
    text = "\n".join(["", *names])
    return "\\" in text or bool(_DRIVE_ON_A_LINE.search(text)) or not is_normalized("NFC", text)


def join(folder: str, name: str) -> str:
    """Joins two normalised names."""
    if not folder or name.startswith("/"):
        return name
    joined = f"{folder.rstrip('/')}/{name}"
    return posixpath.normpath(joined) if name.startswith("..") else joined


def below(folder: str, name: str) -> str | None:
    """The rest of `name`, if it is inside `folder`."""
    if not folder:
        return None if name.startswith("/") else name
    prefix = folder.rstrip("/") + "/"
    return name[len(prefix) :] if name.startswith(prefix) else None


def ancestors(path: str) -> list[str]:
    """The folders around a path of the tree, from the nearest to the root."""
    return [folder for folder, _ in splits(path)][::-1]


def splits(name: str) -> Iterator[tuple[str, str]]:
    """Every way to cut a name into a folder and the rest, the longest rest first."""
    if not name.startswith("/"):
        yield "", name
    cut = name.find("/")
    while cut >= 0:
        yield name[:cut] or "/", name[cut + 1 :]
        cut = name.find("/", cut + 1)


def rewrite(name: str, prefixes: Sequence[tuple[str, str]]) -> str | None:
    """The name with the first prefix that it has replaced."""
    for prefix, replacement in prefixes:
        if (rest := below(prefix, name)) is not None:
            return join(replacement, rest)
    return None


def import_path(name: str) -> str | None:
    """The path below site-packages, for a file in a Python environment."""
    found = _INSTALLED.fullmatch(name) if "-packages/" in name else None
    return found[1] if found else None


def is_dependency(name: str) -> bool:
    """Whether a package manager or the system put the file there."""
    return bool(_DEPENDENCY.search(name))
