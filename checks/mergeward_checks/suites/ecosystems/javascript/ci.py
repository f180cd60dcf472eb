"""Reads a workflow's commands as a package's scripts."""

import re
import shlex
from collections.abc import Sequence

from mergeward_checks.suites.ecosystems.javascript.managers import MANIFEST, is_listed_member
from mergeward_checks.suites.ecosystems.javascript.projects import scripts_of
from mergeward_checks.suites.ecosystems.javascript.scripts import (
    MANAGERS,
    TESTING,
    Kind,
    Step,
    steps_of_command,
)
from mergeward_core.ci import shell, skipping
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import inside, join, owner

_PROGRAMS = re.compile(r"npm|pnpm|yarn|npx|node|jest|vitest|_?mocha|nyc|c8|turbo|nx|lerna|cross-env")
_FOLDER_OPTIONS = ("--prefix", "-C", "--cwd", "--dir")
_INSTALLING = ("ci", "install", "i", "clean-install", "add")
# What an unknown program does cannot be read, so its name or its script's must suggest tests.
_SUGGESTS_TESTS = re.compile(
    r"(?<![a-z])(tests?|unit|specs?|cov|coverage|ava|tape?|uvu|jasmine|qunit|borp)(?![a-z])"
)
_VALUED = re.compile(
    r"-[rwRt]|--(require|import|loader|timeout|max-?[wW]orkers|reporters?|retry|coverage\S*)"
)
_FILTER = re.compile(
    r"--?(\w*[pP]attern\w*|[\w-]*-patterns?|project|selectProjects|f?grep|exclude|dir|config)=.*"
)


def in_package(layout: Layout, words: Sequence[str], folder: str) -> tuple[str | None, str]:
    """The package that a command runs in, and the command as it would be written there."""
    rest = list(words)
    for at, word in enumerate(rest[: rest.index("--") if "--" in rest else None]):
        name, equals, value = word.partition("=")
        if name in _FOLDER_OPTIONS and rest[0] in MANAGERS:
            folder = join(folder, value or "".join(rest[at + 1 : at + 2]))
            del rest[at : at + (1 if equals else 2)]
            break
    return owner(folder + "/", layout.folders_with(MANIFEST)), shlex.join(rest)


def is_member(layout: Layout, folder: str, workspace: str | None) -> bool:
    if workspace is None or not inside(folder, workspace):
        return False
    return is_listed_member(layout, folder, workspace) or bool(
        layout.first(workspace, "lerna.json", "nx.json")
    )


def is_selected(layout: Layout, folder: str, words: Sequence[str]) -> bool:
    """Whether a command of the workspace takes in this member. Only plain names and paths can exclude it."""
    own = list(words[: words.index("--")] if "--" in words else words)
    named = shell.option_values(own, "workspace", "--workspace", "-w", "--filter", "-F", "--scope")
    manifests = {each: layout.json(each, MANIFEST) for each in layout.folders_with(MANIFEST)} if named else {}
    meant = [
        {
            each
            for each, manifest in manifests.items()
            if manifest.get("name") == name or each == join("", name)
        }
        for name in named
    ]
    return not (meant and all(meant)) or any(folder in each for each in meant)


def _steps(layout: Layout, words: Sequence[str], folder: str) -> list[Step]:
    package, text = in_package(layout, words, folder)
    if package is None or not _PROGRAMS.fullmatch(shell.program(words[0])):
        return []
    return steps_of_command(scripts_of(layout, package), text)


def runs_tests(layout: Layout, words: Sequence[str], folder: str) -> bool:
    steps = _steps(layout, words, folder)
    if _installs(words):
        return False
    unknown = [str(step) for step in steps if step.kind is Kind.OTHER]
    if unknown and _SUGGESTS_TESTS.search(" ".join([*words, *unknown])):
        return True
    return any(step.kind in (*TESTING, Kind.DELEGATED) and step.kind is not Kind.OTHER for step in steps)


def tests_itself(layout: Layout, folder: str, text: str) -> bool:
    """Whether the command runs tests of the package, rather than of its members."""
    scripts, words = scripts_of(layout, folder), [word for word in text.split() if not word.startswith("-")]
    if words[1:2] == ["run"] and words[2:] and words[2] not in scripts and words[0] == "npm":
        return False
    return any(step.kind in TESTING for step in steps_of_command(scripts, text))


def scope(layout: Layout, folder: str, text: str) -> frozenset[str]:
    """The files, patterns and settings that the command names. Empty where a runner finds all tests."""
    found: set[str] = set()
    for step in steps_of_command(scripts_of(layout, folder), text):
        if step.kind in TESTING:
            own = step.words[step.runner_at + (step.kind is Kind.OTHER) :]
            pairs = zip(("", *own), own, strict=False)
            plain = (word for previous, word in pairs if not _VALUED.fullmatch(previous) or previous == "-t")
            named = {word for word in plain if not word.startswith("-") or _FILTER.fullmatch(word)} - {"run"}
            if step.kind is Kind.OTHER and not own:
                named = set() if re.fullmatch(r"[\w-]+", step.words[-1]) else {step.words[-1]}
            if not named:
                return frozenset()
            found |= named
    return frozenset(found)


def _installs(words: Sequence[str]) -> bool:
    plain = [word for word in words if not word.startswith("-")]
    return words[0] in MANAGERS and (plain == ["yarn"] or "".join(plain[1:2]) in _INSTALLING)


def why_skipped(layout: Layout, words: list[str], folder: str) -> str | None:
    """Of a command before the tests. None where it only installs the package's dependencies."""
    words = shlex.split(in_package(layout, words, folder)[1])
    plain = [word for word in words if not word.startswith("-")]
    if words[0] in MANAGERS and (
        "".join(plain[1:2]) in ("config", "set", "global", "cache", "link", "store")
    ):
        return "it changes the machine"
    if _installs(words):
        is_global = any(re.fullmatch(r"-(?>\w*?g)\w*|--global|--location=global", word) for word in words)
        return (
            "it changes the machine" if is_global else "" if plain[2:] and "--filter" not in words else None
        )
    steps = _steps(layout, words, folder)
    if any(step.kind is Kind.UNSUPPORTED for step in steps):
        return skipping.NEEDS_SERVER
    if steps and all(step.kind in (Kind.CHECK, Kind.DROPPED) and "tsc" not in step.words for step in steps):
        return skipping.LINTER
    return next(
        filter(None, (skipping.why_skipped(str(step)) for step in steps if step.kind is Kind.OTHER)), ""
    )
