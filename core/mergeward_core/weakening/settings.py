"""Edits to coverage, test and lint settings. Whether one loosens or tightens is the reviewer's call."""

import posixpath
import re
from collections.abc import Callable, Iterator

from mergeward_core.diff.change import Change, FileChange
from mergeward_core.findings.result import Weakening
from mergeward_core.findings.settings import SHARED, differing, is_lint_settings, named
from mergeward_core.policy.codecov import CODECOV_FILES
from mergeward_core.policy.load import POLICY_FILES
from mergeward_core.project.languages import LANGUAGES
from mergeward_core.project.tree import Tree

_WHOLE_FILES: dict[str, Callable[[str], bool]] = {
    "Mergeward policy": lambda path: path.lower() in POLICY_FILES,
    "Codecov settings": lambda path: path.lower() in CODECOV_FILES,
    "lint settings": is_lint_settings,
    "coverage settings": named(
        ".coveragerc*", ".nycrc*", "nyc.config.*", ".c8rc*", "*tarpaulin.toml", "*.runsettings", ".simplecov"
    ),
    "test settings": named(
        "pytest.ini", ".pytest.ini", "pytest.toml", ".mocharc*", "jest.config.*", "vitest.config.*"
    ),
}
_SHARED_FILES = {
    "lint settings": SHARED,
    "coverage settings": {
        "pyproject.toml": ("tool.coverage",),
        "package.json": ("nyc", "c8", "scripts.coverage"),
        "setup.cfg": ("coverage",),
        "tox.ini": ("coverage",),
    },
    "test settings": {
        "pyproject.toml": ("tool.pytest",),
        "package.json": ("jest", "mocha", "scripts.test"),
        "setup.cfg": ("pytest",),
        "tox.ini": ("pytest",),
    },
}
# These are programs, so only the words on a changed line can tell.
_is_build_file = named(*{name for language in LANGUAGES.values() for name in language.build_files})
_ABOUT_A_GATE = re.compile(
    rb"jacoco|cover(age|let)|\bexcludes?\b|skipTests|test\.skip|ignoreFailures|testFailureIgnore"
    rb'|NoWarn|\[(workspace\.)?lints|= *"allow"',
    re.IGNORECASE,
)
_NOT_OUR_CODE = re.compile(rb"linguist-(generated|vendored)")


def edited_settings(change: Change) -> Iterator[Weakening]:
    for file in change.files:
        for what in _edits(change, file):
            at_base = file.path is None
            # In a shared file the first hunk may be about something else.
            whole = not at_base and (len(file.hunks) == 1 or (file.hunks and "(" not in what))
            line = file.hunks[0].new_start if whole and file.hunks[0].added else 0
            yield Weakening("settings", file.path or file.old_path or "", line, what, at_base)
        if file.path and file.old_path and _is_build_file(file.path):
            yield from _edits_with(_ABOUT_A_GATE, file, "coverage, test or lint settings edited")
        if file.path and posixpath.basename(file.path) == ".gitattributes":
            yield from _edits_with(_NOT_OUR_CODE, file, "what counts as generated or vendored code edited")


def _edits(change: Change, file: FileChange) -> Iterator[str]:
    paths = [path for path in (file.path, file.old_path) if path]
    for what, fits in _WHOLE_FILES.items():
        if any(map(fits, paths)):
            yield f"{what} {_verb(file)}"
    for what, shared in _SHARED_FILES.items():
        for path in paths:
            if keys := shared.get(posixpath.basename(path)):
                before, after = (
                    _content(change.base, file.old_path, path),
                    _content(change.head, file.path, path),
                )
                if edited := differing(path, before, after, keys):
                    yield f"{what} {_verb(file)} ({', '.join(edited)})"
                break


def _edits_with(words: re.Pattern[bytes], file: FileChange, what: str) -> Iterator[Weakening]:
    for hunk in file.hunks:
        if any(map(words.search, hunk.removed + hunk.added)):
            yield Weakening("settings", file.path or "", hunk.new_start if hunk.added else 0, what)
            return


def _verb(file: FileChange) -> str:
    if not file.path or not file.old_path:
        return "added" if file.path else "deleted"
    return "edited" if file.path == file.old_path else "moved"


def _content(tree: Tree, path: str | None, expected_path: str) -> bytes:
    """Empty if the file has another name than expected, since its tool would not read it."""
    if path and path in tree.paths and posixpath.basename(path) == posixpath.basename(expected_path):
        return tree.read(path)
    return b""
