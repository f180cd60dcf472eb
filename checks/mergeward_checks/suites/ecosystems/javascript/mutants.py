"""Shortens a runner's work on a mutant, where one failed test is answer enough."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from mergeward_checks.suites.ecosystems.javascript.scripts import Kind, Step
from mergeward_checks.suites.ecosystems.session import SuiteSession
from mergeward_core.results.cases import TestId

_GLOB = re.compile(r"[*?\[{(]")


def hastened(session: SuiteSession, measured: Step, folder: str, only: Sequence[TestId]) -> Step:
    """Our scripts look for the files that this writes. Jest is not stopped, since it then reports nothing."""
    session.write(f"{folder}/for-mutant", "")
    if session.context.stops_at_failure:
        session.write(f"{folder}/stop-at-failure", "")
        if measured.kind is Kind.VITEST:
            words = ("--bail=1" if word == "--bail=0" else word for word in measured.words)
            return replace(measured, words=tuple(words))
    paths = sorted({id[0] for id in only})
    if measured.kind is Kind.NODE and paths and not any(map(_GLOB.search, paths)):
        return _with_files(measured, paths)
    return measured


def _with_files(step: Step, paths: Sequence[str]) -> Step:
    """node:test starts a process for each file, even one whose tests a name pattern leaves out."""
    words = step.words
    # A word after any other bare option may be its value. If it is a file, that only costs time.
    files = (
        at
        for at in range(words.index("--test") + 1, len(words))
        if not words[at].startswith("-") and not _may_take_value(words[at - 1])
    )
    return replace(step, words=(*words[: next(files, len(words))], *map(shlex.quote, paths)))


def _may_take_value(word: str) -> bool:
    return word.startswith("-") and "=" not in word and word != "--test"
