"""Tells whether a part of `coverage.command` ran all that it holds, though a test failed in it."""

import posixpath
import re
from collections.abc import Sequence

from mergeward_checks.suites.ecosystems.javascript.projects import scripts_of
from mergeward_checks.suites.ecosystems.javascript.scripts import RUNNERS, steps_of_command
from mergeward_checks.suites.ecosystems.session import Finished, SuiteSession
from mergeward_core.ci import python, shell
from mergeward_core.ci.following import Follower
from mergeward_core.ci.script import Script, TooManyCommands
from mergeward_core.project.layout import Layout
from mergeward_core.results.unreported import describe, unreported

_STOP_FLAG = re.compile(r"\s(--?(bail|fail-?fast|exitfirst|maxfail|stop-on-(failure|error|defect))|-x)\b")
_STOP_NOTICE = re.compile(r"^!+ (stopping after|Interrupted|.*Exit:).* !+$", re.MULTILINE)  # pytest's
_JS_SETTINGS = ("package.json", "jest.config.", "vitest.config.", "vite.config.", ".mocharc.")
_FIX = "Call each test runner from `coverage.command` or a shell script, with no fail-fast setting."


def check_nothing_is_hidden(
    session: SuiteSession, finished: Finished, parts: Sequence[str], *, failed: bool
) -> None:
    """Raises CannotEvaluate. `parts` ran the failed tests, and `failed` says that they exited for it."""
    layout = session.layout
    calls = [_calls(layout, part) for part in parts]
    has_flag = any(_STOP_FLAG.search(text) for each in calls for text in each)
    ends_on_failure = session.cases[-1].outcome == "failed"
    if _STOP_NOTICE.search(finished.output) or (has_flag and ends_on_failure):
        why = "The command stops at a failure. Make it run every test, as without `-x` or `--bail`."
        raise session.stopped_early(finished, why)
    for part, each in zip(parts, calls, strict=True):
        if failed and any(_is_runner(layout, text) for text in each[:-1]):
            why = f"`{part[:80]}` stops at a failed test, and has more to run after its first runner."
            raise session.stopped_early(finished, f"{why} {_FIX}")
    # One runner leaves tests out by choice, never for a failure. Anything else shows only in its results.
    are_runners = bool(calls) and all(_is_runner(layout, each[-1]) for each in calls)
    may_stop = not are_runners or has_flag or finished.completed.truncated or _may_bail(layout)
    if may_stop and (missing := unreported(layout.tree, session.cases).suspects):
        raise session.stopped_early(finished, f"{describe(missing)} {_FIX}")


def _calls(layout: Layout, part: str) -> list[str]:
    """The commands that make, tox, nox, Hatch or a package's script runs for it. Else the part itself."""
    first = next(iter(shell.words(part)), "")
    if "/" in first or first in ("sh", "bash"):  # a shell script was made to go on
        return [part]
    follower = Follower(layout, lambda words, _: "tests" * _is_runner(layout, " ".join(words)))
    try:
        found = follower.commands([Script(part, "coverage.command")])
    except TooManyCommands:
        return [part]
    # After a `cd`, another package's scripts would apply.
    scripts = scripts_of(layout, "") if len(layout.ending("package.json")) == 1 else {}
    calls = []
    for text in (each.script.text for each in found if each.installs is None):
        steps = steps_of_command(scripts, text)
        is_script = any(step.kind in RUNNERS for step in steps)
        calls += [str(step) for step in steps] if is_script else [text]
    return calls or [part]


def _is_runner(layout: Layout, text: str) -> bool:
    words = [word for word in shell.words(text) if not shell.ASSIGNMENT.fullmatch(word)] or [""]
    return (
        "-m" in (python.test_command(words, layout, "") or ())[:3]
        or words[:2] == ["go", "test"]
        or shell.program(words[0]) in ("gotestsum", "rspec", "phpunit")
        or any(step.kind in RUNNERS for step in steps_of_command({}, text))
    )


def _may_bail(layout: Layout) -> bool:
    settings = (path for path in layout.tree.paths if posixpath.basename(path).startswith(_JS_SETTINGS))
    return any(re.search(r"\bbail\b", layout.text(path)) for path in settings)
