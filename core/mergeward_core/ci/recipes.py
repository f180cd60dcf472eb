"""Chooses the job that tests a suite, and takes the suite's needs and recipe from it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from mergeward_core.ci import matrix, skipping
from mergeward_core.ci.following import JobCommand
from mergeward_core.ci.script import TEMP, UNKNOWN, WORKSPACE, Script
from mergeward_core.ci.workflows import WorkflowJob
from mergeward_core.results.plan import Needs, Toolchain, Variable
from mergeward_core.results.recipe import CiStep, Recipe

_MAX_TESTS = 12
_MAX_PREPARING = 40
_MAX_NAMED = 40
_SHOWN = 60
_PICKS_SOME = re.compile(r"(-[kmt]|--?(tag|run|group|filter)) (?!\(?not |~)")
_ALTERS_PROJECT = re.compile(r" (add|install|i) |^(sed|perl|patch|jq) ")
_NVM = re.compile(r"nvm (?:install|use) (?:--\S+ )?v?(\d[\d.]*)")
# Not MariaDB, which only some machines have.
_PROVIDED_SERVICE = re.compile(
    r"(^|library/)(postgres|redis|mysql)\b(?![/-])|\b(postgis|pgvector|valkey)/\3\b"
)
# These would redirect the install or the measurement, which are ours.
_RESERVED = re.compile(
    r"(?i)PATH|HOME|TMPDIR|VIRTUAL_ENV|PYTHONHOME|NODE_V8_COVERAGE|PYTEST_ADDOPTS|GO(PATH|ROOT|PROXY|MODCACHE)"
    r"|CARGO_HOME|\w*_PROXY|(UV|PIP|POETRY|PIPENV|COVERAGE|MERGEWARD|npm_config|YARN|TOX|NOX|XDG|LD|GIT)_\w*"
)


class Subject(Protocol):
    """A suite, as its ecosystem reads commands."""

    @property
    def ecosystem(self) -> str: ...

    @property
    def toolchain(self) -> str: ...

    def is_tested_by(self, command: JobCommand) -> bool: ...

    def test_step(self, command: JobCommand) -> str:
        """The command to run in its place. Empty where the ecosystem's usual one runs."""

    def scope(self, step: CiStep) -> frozenset[str]:
        """What narrows the step to some of the tests. Empty where it runs them all."""

    def why_skipped(self, command: JobCommand) -> str | None:
        """Of a command before the tests. None for one that the ecosystem's install replaces."""


@dataclass(frozen=True)
class Candidate:
    """What one job, with one entry of its matrix, would give a suite."""

    job: WorkflowJob
    needs: Needs
    recipe: Recipe
    scopes: tuple[frozenset[str], ...]  # of each test step
    skipped: tuple[tuple[str, str], ...]  # commands, and why
    unset: tuple[str, ...]  # variables that could not be evaluated

    @property
    def lacks_something(self) -> bool:
        if any(not _PROVIDED_SERVICE.search(each.image) for each in self.needs.services):
            return True
        return any(why in (skipping.NEEDS_DOCKER, skipping.NEEDS_SERVER) for _, why in self.skipped)

    def notes(self) -> Iterator[str]:
        if named := [f"`{_short(text)}` ({why})" for text, why in dict.fromkeys(self.skipped)]:
            rest = f" and {len(named) - _MAX_NAMED} more" if len(named) > _MAX_NAMED else ""
            yield f"Steps of {self.job.source} that were not run: {', '.join(named[:_MAX_NAMED])}{rest}."
        if self.unset:
            names = ", ".join(map(_short, self.unset[:_MAX_NAMED]))
            yield f"Variables of {self.job.source} that cannot be evaluated, and are not set: {names}."


def candidate(job: WorkflowJob, commands: Sequence[JobCommand], subject: Subject) -> Candidate | None:
    """None where the job does not test the suite."""
    own = [at for at, each in enumerate(commands) if each.tests and subject.is_tested_by(each)]
    if not own:
        return None
    before, last = commands[: own[-1] + 1], commands[own[-1]]
    testing = [commands[at] for at in own]
    preparing: list[CiStep] = []
    skipped = []
    for command in (each for each in before if not (each.tests or each.services) and each.installs is None):
        why = _why_skipped(command, job, subject)
        if why == "" and len(preparing) >= _MAX_PREPARING:
            why = "there are too many steps"
        if why:
            skipped.append((command.script.text, why))
        elif why is not None:
            preparing.append(_step(command.script, command.script.text))
    tests = _test_steps(testing, subject)
    if unknown := [each for each in testing if UNKNOWN in subject.test_step(each)]:
        skipped += [
            (each.script.text, "it cannot be evaluated, so the usual command ran") for each in unknown
        ]
        tests = []
    skipped += [
        (each.script.text, "it is not understood, so the usual command ran")
        for each in testing
        if each.is_guess
    ]
    if subject.ecosystem != "python":
        skipped += [(each.script.text, "it installs Python packages") for each in before if each.installs]
    later = (each for each in commands[own[-1] + 1 :] if not each.tests and each.installs is None)
    skipped += [(each.script.text, "it follows the tests") for each in later]
    installs = dict.fromkeys(wanted for each in before for wanted in each.installs or ())
    # A variable that only the test step has must not reach the install, unless we run no such step.
    shared = last.script.env if not tests else _unchanged(job, before)
    needs = Needs(
        _toolchains(before, subject),
        (*job.services, *(service for each in before for service in each.services)),
        tuple(Variable(name, value, job.source) for name, value in _literal(shared) if not _has_path(value)),
    )
    recipe = Recipe(
        tuple(installs)[:200] if subject.ecosystem == "python" else (), tuple(preparing), tuple(tests)
    )
    unset = (name for name, value in last.script.env.items() if UNKNOWN in value and _may_be_set(name))
    return Candidate(job, needs, recipe, tuple(map(subject.scope, tests)), tuple(skipped), tuple(unset))


def choose(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The best, and then those that run tests which it leaves out."""
    ranked = sorted(candidates, key=_rank)
    chosen = ranked[:1]
    scopes = {scope for each in chosen for scope in each.scopes}
    for other in ranked[1:]:
        if not scopes or frozenset() in scopes or len(scopes) >= _MAX_TESTS:
            break
        if not (other.job.is_unusual or other.lacks_something) and set(other.scopes) - scopes:
            pairs = zip(other.recipe.tests, other.scopes, strict=True)
            tests = tuple(step for step, scope in pairs if scope not in scopes)
            chosen.append(replace(other, recipe=replace(other.recipe, tests=tests)))
            scopes.update(other.scopes)
    if _picks_some(scopes):
        return []  # the job that runs the rest was not understood
    return chosen


def combine(chosen: Sequence[Candidate]) -> tuple[Needs, Recipe]:
    """The first decides the versions and the shared variables."""
    services = {each.host: each for one in reversed(chosen) for each in one.needs.services}
    recipes = [each.recipe for each in chosen]
    first = {step.text for step in recipes[0].preparing}
    added = {step.text: step for recipe in recipes[1:] for step in recipe.preparing if step.text not in first}
    recipe = Recipe(
        tuple(dict.fromkeys(each for recipe in recipes for each in recipe.installs)),
        (*recipes[0].preparing, *added.values()),
        tuple(step for recipe in recipes for step in recipe.tests),
    )
    return replace(chosen[0].needs, services=tuple(services.values())), recipe


def _rank(each: Candidate) -> tuple[object, ...]:
    versions = sum(matrix.version_rank(tool.name, tool.version) for tool in each.needs.toolchains)
    alters = sum(bool(_ALTERS_PROJECT.search(step.text)) for step in each.recipe.preparing)
    narrowing = min(map(len, each.scopes), default=1)
    flaws = (each.job.is_unusual, _picks_some(each.scopes), each.lacks_something, narrowing > 0)
    plainness = (narrowing, alters, len(each.job.source))  # variants have the longer names
    return (*flaws, not each.recipe.tests, -len(each.needs.services), *plainness, versions)


def _picks_some(scopes: Collection[frozenset[str]]) -> bool:
    """Whether only tests with some mark or name run."""
    return bool(scopes) and all(any(map(_PICKS_SOME.match, scope)) for scope in scopes)


def _why_skipped(command: JobCommand, job: WorkflowJob, subject: Subject) -> str | None:
    script = command.script
    own = None if script.skipped else subject.why_skipped(command)
    if own is None and not script.skipped:
        return None
    why = command.why_skipped or own
    if not why and (
        UNKNOWN in "".join([*command.words, script.folder]) or script.folder.startswith(("/", ".."))
    ):
        return "it cannot be evaluated"
    return why or ("it works on another job's files" if job.uses_artifacts else "")


def _test_steps(commands: Sequence[JobCommand], subject: Subject) -> list[CiStep]:
    """Where several tox environments or nox sessions run the same tests, only the first does."""
    steps: list[CiStep] = []
    sources: dict[tuple[str, frozenset[str]], str] = {}
    for command in commands:
        if text := subject.test_step(command):
            step = _step(command.script, text)
            if sources.setdefault((step.folder, subject.scope(step)), step.source) == step.source:
                steps.append(step)
    return list(dict.fromkeys(steps))


def _step(script: Script, text: str) -> CiStep:
    return CiStep(text, script.source, script.folder, tuple(_literal(script.env)), script.preamble)


def _unchanged(job: WorkflowJob, commands: Sequence[JobCommand]) -> dict[str, str]:
    """The job's variables that no step gives another value."""
    scripts = [each.script for each in commands]
    return {
        name: value
        for name, value in job.env.items()
        if all(s.env.get(name, value) == value for s in scripts)
    }


def _literal(env: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in env.items() if _may_be_set(name) and UNKNOWN not in value]


def _may_be_set(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)) and not _RESERVED.fullmatch(name)


def _has_path(value: str) -> bool:
    return WORKSPACE in value or TEMP in value


def _toolchains(commands: Sequence[JobCommand], subject: Subject) -> tuple[Toolchain, ...]:
    """Of the last command, which runs the tests."""
    test = commands[-1]
    if test.python and matrix.version_rank("python", test.python) <= 5:  # older ones have no tools left
        return (Toolchain("python", test.python, test.script.source),)
    for each in reversed(commands) if subject.toolchain == "node" else ():
        if found := _NVM.fullmatch(" ".join(each.words)):
            return (Toolchain("node", found[1], each.script.source),)
    return tuple(each for each in test.toolchains if each.name == subject.toolchain)


def _short(text: str) -> str:
    line = " ".join(text[: 4 * _SHOWN].replace("`", "'").replace(UNKNOWN, "${{…}}").split())
    return line if len(line) <= _SHOWN else line[: _SHOWN - 1] + "…"
