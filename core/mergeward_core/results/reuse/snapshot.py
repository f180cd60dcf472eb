"""The questions that a run can ask of a checkout, and one commit's answers."""

import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from mergeward_core.project.paths import upward
from mergeward_core.results.reuse.trace import Use

_REGULAR, _SUBMODULE, _FOLDER = "100", "160000", "folder"


class About(StrEnum):
    CONTENT = "content"  # of a file, with its mode
    NAME = "name"  # whether it exists, and its type and mode
    LISTING = "listing"  # a folder's own names and their types
    NAMES_BELOW = "names below"  # those with the suffix, at any depth
    CONTENT_BELOW = "content below"
    CHECKOUT = "checkout"  # the links, submodules and attributes, which decide what other paths hold


class Question(NamedTuple):
    about: About
    path: str = ""
    suffix: str = ""

    def describe_change(self) -> str:
        place = self.path or "the root folder"
        if self.about is About.CHECKOUT:
            return "a link, a submodule or a .gitattributes changed"
        if self.about in (About.LISTING, About.NAMES_BELOW):
            return f"a file was added to or removed from {place}"
        return f"{place} changed"


class Snapshot:
    """`entries` has git's mode, a space and the object's id for each file, link and submodule."""

    def __init__(self, entries: Mapping[str, str]) -> None:
        self._entries = entries
        self._answers: dict[Question, str] = {}

    def __contains__(self, path: str) -> bool:
        return path in self._entries or path in self._listings

    def edited(self, edits: Mapping[str, bytes | None]) -> "Snapshot":
        """With those files replaced, or removed (None)."""
        if not edits:
            return self
        kept = {path: entry for path, entry in self._entries.items() if path not in edits}
        written = {
            path: f"100755 {_digest(content)}" for path, content in edits.items() if content is not None
        }
        return Snapshot(kept | written)

    @cached_property
    def has_submodules(self) -> bool:
        return any(entry.startswith(_SUBMODULE) for entry in self._entries.values())

    def question(self, use: Use, path: str) -> Question:
        """What such a use of the path depends on. For one that the commit lacks, that is its absence."""
        if path in self._entries:
            return Question(About.CONTENT if use in (Use.READ, Use.STAT, Use.MOVE) else About.NAME, path)
        if path in self._listings:
            about = (
                About.LISTING if use is Use.LIST else About.CONTENT_BELOW if use is Use.MOVE else About.NAME
            )
            return Question(about, path)
        while (parent := path.rpartition("/")[0]) not in self._listings:
            path = parent
        return Question(About.NAME, path)

    def answer(self, question: Question) -> str:
        if question not in self._answers:
            self._answers[question] = self._answer(*question)
        return self._answers[question]

    def _answer(self, about: About, path: str, suffix: str) -> str:
        entry = self._entries.get(path) or (_FOLDER if path in self._listings else "")
        if about is About.CONTENT:
            return entry
        if about is About.NAME:
            return entry.partition(" ")[0]
        if about is About.LISTING:
            return _digest(sorted(self._listings[path].items())) if path in self._listings else entry
        if about is About.NAMES_BELOW:
            return _digest([name for name in self._below(path) if name.endswith(suffix)])
        if about is About.CONTENT_BELOW:
            return _digest([(name, self._entries[name]) for name in self._below(path)])
        deciding = (
            (name, each)
            for name, each in self._entries.items()
            if not each.startswith(_REGULAR) or name.endswith(".gitattributes") or name == ".gitmodules"
        )
        return _digest(sorted(deciding))

    def _below(self, folder: str) -> list[str]:
        paths = self._sorted
        if not folder:
            return paths
        return paths[bisect_left(paths, folder + "/") : bisect_left(paths, folder + "0")]  # "0" follows "/"

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._entries)

    @cached_property
    def _listings(self) -> dict[str, dict[str, str]]:
        """For each folder, the type of each name in it."""
        listings: dict[str, dict[str, str]] = defaultdict(dict, {"": {}})
        for path, entry in self._entries.items():
            folder, _, name = path.rpartition("/")
            listings[folder][name] = entry[: len(_REGULAR)]
        for folder in {above for each in listings for above in upward(each) if above}:
            parent, _, name = folder.rpartition("/")
            listings[parent][name] = _FOLDER
        return dict(listings)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:40]
