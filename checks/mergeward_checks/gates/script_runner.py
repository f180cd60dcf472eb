"""Runs an org check's scripts in a workdir."""

import re
from collections.abc import Callable, Mapping
from typing import Literal

from mergeward_checks.process import Completed
from mergeward_checks.workspace.protocol import Command, Workdir
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.base.outcome import Outcome
from mergeward_core.findings.workflow_commands import AnnotationReader
from mergeward_core.verdict import ScriptResult

TARGET_SECONDS = 30
TRUNCATED = "[output truncated — showing last 64KB]"
_SCRIPT = "mergeward-script"
_SHEBANG = re.compile(r"#![ \t]*(\S+)[ \t]*(.*)")
_CANNOT_START = (126, 127)


def run_script(
    workdir: Workdir,
    script: str,
    *,
    env: Mapping[str, str],
    timeout: float,
    severity: Literal["error", "warning"],
) -> ScriptResult:
    """Exit 0 passes. Whatever else happens to a `warning` check, it never blocks."""
    annotations = AnnotationReader(workdir.checkout.path)
    done = _run(workdir, script, env, timeout, annotations.feed)
    output, problem = _shown(done), None
    if done.timed_out:
        problem = Problem("Timed out", f"The script ran for over {timeout:g} s. Raise the check's `timeout`.")
        line_break = "\n" if output and not output.endswith("\n") else ""
        output += f"{line_break}Timed out after {timeout:g} s\n"
    if done.ok:
        outcome = Outcome.PASSED
    elif severity == "warning":
        outcome = Outcome.WARNING
    else:
        outcome = Outcome.ERROR if problem else Outcome.FAILED
    return ScriptResult(outcome, output, annotations.finish(), problem, done.seconds)


def is_targeted(workdir: Workdir, script: str, *, env: Mapping[str, str]) -> bool:
    """Exit 0 includes the repository. A script that gave no answer must not leave it out."""
    done = _run(workdir, script, env, TARGET_SECONDS)
    if done.timed_out:
        title, detail = "Target script timed out", f"It ran for over {TARGET_SECONDS} s."
    elif done.code in _CANNOT_START:
        title, detail = (
            "Target script could not start",
            "It needs a program that is missing or cannot be run.",
        )
    elif 128 < done.code <= 128 + 64:
        title, detail = "Target script was killed", f"Signal {done.code - 128} ended it."
    else:
        return done.ok
    raise CannotEvaluate(Problem(title, detail, output=_shown(done)))


def _run(
    workdir: Workdir,
    script: str,
    env: Mapping[str, str],
    timeout: float,
    on_output: Callable[[str], None] | None = None,
) -> Completed:
    text = script.removeprefix("\ufeff").replace("\r\n", "\n")
    if text.lstrip().startswith("#!"):  # a YAML block often opens with a blank line
        text = text.lstrip()
    workdir.scratch.write(_SCRIPT, text.encode(errors="replace"))
    argv = [*_interpreter(text), f"{workdir.scratch.path}/{_SCRIPT}"]
    return workdir.run(Command(argv, env=env, timeout=timeout, on_output=on_output))


def _interpreter(script: str) -> list[str]:
    """Read here and not by the kernel, whose error would name the script and not what is missing."""
    shebang = _SHEBANG.match(script)
    if not shebang:
        return ["/bin/sh"]
    program, argument = shebang[1], shebang[2].strip()
    # The kernel hands over one argument, but whoever writes `env bash -e` means two.
    if program.endswith("/env") and not argument.startswith("-"):
        return [program, *argument.split()]
    return [program, argument] if argument else [program]


def _shown(done: Completed) -> str:
    output = done.output.replace("\0", "")  # PostgreSQL cannot store it
    return f"{TRUNCATED}\n{output}" if done.truncated else output
