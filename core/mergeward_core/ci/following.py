"""Follows a job's scripts through tox, nox, Hatch, make and shell scripts, down to single commands."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import takewhile

from mergeward_core.ci import containers, hatch, python, shell, skipping
from mergeward_core.ci.make import Makefile
from mergeward_core.ci.nox import Nox
from mergeward_core.ci.script import MAX_TEXT, TEMP, UNKNOWN, WORKSPACE, Script, TooManyCommands, from_root
from mergeward_core.ci.tox import Tox, python_of
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import join
from mergeward_core.results.plan import Service, Toolchain

_MAX_DEPTH = 5
_MAX_COMMANDS = 20_000  # in all the jobs together
_MAX_VARIABLES = 300
_EXPORTED = re.compile(r"""echo\s+["']?(\w+)=(.*?)["']?\s*>>\s*"?\$\{?GITHUB_ENV\}?"?""")
_SETS_STATE = re.compile(r"(source|\.|unset|ulimit|umask|function)\s|\w+\s*\(\)")
RUNNER_VARIABLES = {"GITHUB_WORKSPACE": WORKSPACE, "RUNNER_TEMP": TEMP, "RUNNER_OS": "Linux"}


@dataclass(frozen=True)
class JobCommand:
    script: Script  # one command
    words: tuple[str, ...] = ()  # with its variables substituted
    tests: str = ""  # the ecosystem whose tests it runs
    is_guess: bool = False  # only its name suggests that it runs tests
    installs: tuple[tuple[str, str], ...] | None = None  # None unless it installs Python packages
    python: str = ""  # the version that its tox environment names
    services: tuple[Service, ...] = ()  # the databases that it starts
    toolchains: tuple[Toolchain, ...] = ()  # those of the workflow's step that it comes from

    @property
    def why_skipped(self) -> str:
        """As far as the command alone shows, with or without its variables substituted."""
        script = self.script
        return (
            script.skipped
            or skipping.why_skipped(script.text)
            or skipping.why_skipped(shlex.join(self.words))
        )


Recogniser = Callable[[list[str], str], str]  # from a command's words and folder to `JobCommand.tests`


class Follower:
    def __init__(self, layout: Layout, recognise: Recogniser) -> None:
        self.layout, self.recognise = layout, recognise
        self.tox = cache(partial(Tox, layout))
        self._nox = cache(partial(Nox, layout))
        self._makefile = cache(partial(Makefile, layout))
        self._left = _MAX_COMMANDS
        self._python = ""
        self._exported: dict[str, str] = {}

    def commands(self, scripts: Iterable[Script]) -> list[JobCommand]:
        """Of one job. Raises TooManyCommands."""
        self._exported = {}
        found: list[JobCommand] = []
        for script in scripts:
            self._python = next((each.version for each in script.toolchains if each.name == "python"), "")
            commands = self._script(replace(script, env={**self._exported, **script.env}), 0)
            found += (replace(each, toolchains=script.toolchains) for each in commands)
        return found

    def _all(self, scripts: Iterable[Script], depth: int) -> list[JobCommand]:
        return [command for script in scripts for command in self._script(script, depth + 1)]

    def _script(self, script: Script, depth: int) -> Iterator[JobCommand]:
        self._spend(len(script.text))
        if script.skipped and "condition" not in script.skipped:
            yield JobCommand(script)
            return
        for text in shell.commands(script.text):
            self._spend(len(text))
            if changed := self._with_state(script, text):
                script = changed
            else:
                yield from self._command(replace(script, text=text), depth)
                script = self._after_else(script, text)

    def _after_else(self, script: Script, text: str) -> Script:
        """The variables that a condition's last branch sets stand for the general case."""
        _, has_else, branch = text.rpartition("else")
        for command in shell.simple_commands(branch if has_else and text.startswith("if") else ""):
            script = self._with_state(script, command) or script
        return script

    def _spend(self, length: int) -> None:
        self._left -= 1 + length // 200
        if self._left < 0:
            raise TooManyCommands

    def _expand(self, text: str, script: Script) -> str:
        return shell.expand(text, {**RUNNER_VARIABLES, "PWD": join(WORKSPACE, script.folder), **script.env})

    def _with_state(self, script: Script, text: str) -> Script | None:
        """The script after a command that only changes the shell's folder, variables or options."""
        if exported := _EXPORTED.fullmatch(text[:1000]):
            self._exported[exported[1]] = self._expand(exported[2], script)
            return script
        words = shell.words(self._expand(text, script)) or [""]
        if words[0] == "set" or (words[0] in ("source", ".") and words[-1].endswith("activate")):
            return script
        if words[0] in ("cd", "pushd") and len(words) == 2:
            return replace(script, folder=from_root(script.folder, words[1]))
        written = shell.words(re.sub(r"\$\([^()]*+\)", UNKNOWN, text)) or [""]
        assigned = written[1:] if written[0] == "export" else written
        if all(map(shell.ASSIGNMENT.fullmatch, assigned)) and len(script.env) < _MAX_VARIABLES:
            pairs = (word.partition("=") for word in assigned)
            values = {name: self._expand(value, script) for name, _, value in pairs}
            script = replace(script, env={**script.env, **values})
            if UNKNOWN in text or not any(UNKNOWN in value for value in values.values()):
                return script
        elif not _SETS_STATE.match(text):
            return None
        if skipping.why_skipped(text) or len(script.preamble) > MAX_TEXT:
            return script
        return replace(script, preamble=f"{script.preamble}{text}\n")

    def _command(self, script: Script, depth: int) -> list[JobCommand]:
        if shell.is_compound(script.text):
            return self._compound(script, depth)
        words = shell.words(self._expand(script.text, script))
        lead = list(takewhile(lambda w: shell.ASSIGNMENT.fullmatch(w) or w in ("env", "time", "exec"), words))
        words = words[len(lead) :]
        if not words or skipping.is_idle(script.text):
            return []
        inner = replace(script, env={**script.env, **dict(w.split("=", 1) for w in lead if "=" in w)})
        command = python.unwrapped(words)
        launcher = words[: len(words) - len(command)]
        for moved in shell.option_values(launcher, "--directory"):
            inner = replace(inner, folder=from_root(inner.folder, moved))
        installs = python.installs(words, self.layout, inner.folder)
        wrapped = (
            installs is not None and "run" in launcher[:3] and shell.program(command[0] if command else "")
        )
        if installs is not None and not wrapped:
            return [JobCommand(script, tuple(words), installs=tuple(installs))]
        asked = [JobCommand(script, tuple(words), installs=tuple(installs))] if installs else []
        if wrapped == "pip":
            return asked + self._command(replace(inner, text=shlex.join(command)), depth)
        if services := containers.started_by(words, inner, self.layout):
            self._spend(MAX_TEXT)
            return [JobCommand(script, tuple(words), services=tuple(services))]
        if tests := self.recognise(words, inner.folder):
            return [*asked, JobCommand(inner, tuple(words), tests)]
        if command and depth < _MAX_DEPTH and (called := self._called(command, inner, depth)) is not None:
            return asked + called
        if wrapped:  # the environment is active already, and the manager may be absent
            return [
                *asked,
                JobCommand(replace(script, text=_without_manager(script.text, words)), tuple(words)),
            ]
        return [JobCommand(script, tuple(words))]

    def _compound(self, script: Script, depth: int) -> list[JobCommand]:
        """Of the tests in a condition, the last stand for the general case."""
        if script.text.startswith("(") and script.text.endswith(")") and depth < _MAX_DEPTH:
            return self._all([replace(script, text=script.text[1:-1])], depth)
        parts = [each for each in shell.simple_commands(script.text) if not shell.is_compound(each)]
        parts = [each for each in parts if not self._with_state(script, each)]
        if loop := re.match(r"for\s+(\w+)", script.text):
            script = replace(script, env={**script.env, loop[1]: UNKNOWN})
        inner = self._all((replace(script, text=each) for each in parts), depth)
        installs = [each for each in inner if each.installs is not None]
        if tests := [each for each in inner if each.tests]:
            return installs + [each for each in tests if each.script.source == tests[-1].script.source][-1:]
        if installs or not inner:
            return installs
        # `[ -f x ] && rm x` is no failure where the condition is false.
        text = (
            script.text
            if re.match(r"if|for|while|until|case|[({]", script.text)
            else f"{script.text} || true"
        )
        return [JobCommand(replace(script, text=text))]

    def _called(self, command: list[str], call: Script, depth: int) -> list[JobCommand] | None:
        """What a task runner or a script runs. None where the command can be run as it is."""
        name, arguments = shell.program(command[0]), command[1:]
        if name == "tox":
            return [] if "--notest" in arguments else self._tox(arguments, call, depth)
        if name == "nox":
            nox = self._nox(call.folder)
            sessions = nox.choices(arguments, call)
            choices = (
                (s for each in names for s in nox.scripts(each, arguments, call)) for names in sessions
            )
            return self._first_with_tests((self._all(each, depth) for each in choices), call)
        if name == "hatch":
            return self._first_with_tests(
                [self._all(hatch.scripts(self.layout, arguments, call), depth)], call
            )
        if name == "make":
            folder = from_root(call.folder, "".join(shell.option_values(arguments, "-C", "--directory")[:1]))
            found = self._all(self._makefile(folder).scripts(arguments, call), depth)
        else:
            found = self._all(self._shell_script(command, call), depth)
        apart = (each.tests or each.installs is not None or each.why_skipped for each in found)
        return found if any(apart) else None

    def _tox(self, arguments: list[str], call: Script, depth: int) -> list[JobCommand]:
        tox = self.tox(call.folder)

        def commands(name: str) -> list[JobCommand]:
            found = self._all(tox.scripts(name, arguments, call, self._python), depth)
            has_tests = any(each.tests for each in found)
            return [replace(each, python=python_of(name)) for each in found] if has_tests else []

        choices = tox.choices(arguments, call, self._python)
        return self._first_with_tests(
            ([c for name in names for c in commands(name)] for names in choices), call
        )

    def _first_with_tests(self, choices: Iterable[list[JobCommand]], call: Script) -> list[JobCommand]:
        skipped = [JobCommand(replace(call, skipped="no test command was found in it"))]
        return next((found for found in choices if any(each.tests for each in found)), skipped)

    def _shell_script(self, command: list[str], call: Script) -> list[Script]:
        if command[0] in ("sh", "bash"):
            if command[1:2] == ["-c"]:
                return [replace(call, text="".join(command[2:3]))]
            command = [word for word in command[1:] if not word.startswith("-")] or [""]
        path = from_root(call.folder, command[0])
        text = self.layout.text(path)
        if len(text) > MAX_TEXT or not (path.endswith(".sh") or re.match(r"#!.*\b(ba)?sh\b", text[:100])):
            return []
        text = re.sub(r'"\$(@|\{@\})"|\$[@*]', lambda _: shlex.join(command[1:]), text, count=10)
        numbered = {str(number): word for number, word in enumerate([UNKNOWN, *command[1:10]])}
        return [replace(call, text=text, source=path, env={**call.env, **numbered})]


def _without_manager(text: str, words: list[str]) -> str:
    """`poetry run python migrate.py > log` as `python migrate.py > log`."""
    command = python.after_manager(words)
    start = text.find(words[0])
    own = text.find(f" {command[0]}", text.find(" run", start) + 1) if command else -1
    if start < 0 or own < 0:
        return text
    return text[:start] + ("python " if command[0].endswith(".py") else "") + text[own + 1 :]
