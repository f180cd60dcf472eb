"""Gives each suite the versions, services, steps and test commands of the project's own CI."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mergeward_checks.suites.ecosystems.javascript import ci as javascript
from mergeward_checks.suites.ecosystems.javascript import projects as packages
from mergeward_checks.suites.ecosystems.javascript.scripts import TESTING
from mergeward_checks.suites.ecosystems.python import projects
from mergeward_core.ci import python, recipes, shell
from mergeward_core.ci.commands import COMMANDS, Commands, bare, line
from mergeward_core.ci.following import Follower, JobCommand
from mergeward_core.ci.script import UNKNOWN, Script, TooManyCommands
from mergeward_core.ci.workflows import WorkflowJob, Workflows
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import inside, matches, owner
from mergeward_core.results.plan import Suite
from mergeward_core.results.recipe import CiStep

# Of these ecosystems only the versions, services and variables are taken.
_TEST_COMMANDS = {
    "maven": r"mvnw? (.* )?(test|verify|package|install)\b",
    "gradle": r"gradlew? (.* )?(test|check|build)\b",
    "dotnet": r"dotnet test\b",
}
_TASK_NAMED_TEST = re.compile(
    r"((just|task|poe|invoke|inv|mise( run)?|make) |\S*/)?(run.?)?tests?(\.\w+)?( .*)?"
)
_TOOLCHAINS = {"javascript": "node", "maven": "java", "gradle": "java"}
_OTHER_TOOLS = re.compile(r"npm|npx|pnpm|yarn|bun|node|cargo|go|bundle|composer")


class ProjectCi:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._follower = Follower(layout, self._recognise)
        self._jobs: list[tuple[WorkflowJob, list[JobCommand]]] = []
        workflows = Workflows(layout)
        for job in workflows.jobs():
            if (commands := self._follow(job)) is None:
                workflows.problems.append("its jobs have too many commands")
                self._jobs.clear()
                break
            if not any(command.tests for command in commands):
                commands = _with_guessed_tests(job, commands)
            if any(command.tests for command in commands):
                self._jobs.append((job, commands))
        self.notes = [
            f"Not all of the project's CI could be read: {each}." for each in workflows.problems[:5]
        ]

    def _follow(self, job: WorkflowJob) -> list[JobCommand] | None:
        try:
            return self._follower.commands(job.scripts)
        except TooManyCommands:
            return None

    def _recognise(self, words: list[str], folder: str) -> str:
        if python.test_command(words, self.layout, folder):
            return "python"
        patterns, text = _TEST_COMMANDS | {name: each.tests for name, each in COMMANDS.items()}, line(words)
        named = (name for name, pattern in patterns.items() if re.match(pattern, text))
        return next(named, "javascript" if javascript.runs_tests(self.layout, words, folder) else "")

    def tests(self, ecosystem: str, *, of_source: bool = False) -> list[JobCommand]:
        """The test commands of the ordinary jobs. `of_source` leaves out those that test a built artifact."""
        usual = (
            commands
            for job, commands in self._jobs
            if not (job.is_unusual or (of_source and job.uses_artifacts))
        )
        return [
            each for commands in usual for each in commands if each.tests == ecosystem and not each.is_guess
        ]

    def subject(self, suite: Suite, suites: Sequence[Suite]) -> "SuiteSubject":
        kind = {"python": _PythonSubject, "javascript": _JavaScriptSubject}.get(suite.ecosystem, SuiteSubject)
        folders = frozenset(each.folder for each in suites if each.ecosystem == suite.ecosystem)
        if suite.ecosystem in COMMANDS:
            has_packages = any(each.ecosystem == "javascript" for each in suites)
            commands = COMMANDS[suite.ecosystem]
            return _CommandSubject(
                self.layout, suite.ecosystem, suite.folder, folders, commands, has_packages
            )
        return kind(self.layout, suite.ecosystem, suite.folder, folders)

    def apply(self, suite: Suite, suites: Sequence[Suite]) -> tuple[Suite, list[str]]:
        """The suite as its CI runs it, and notes on what was left out."""
        subject = self.subject(suite, suites)
        found = [each for job in self._jobs if (each := recipes.candidate(*job, subject))]
        found = [each for each in found if not subject.is_side_job(each)]
        if suite.ecosystem == "python" and all(each.job.is_unusual for each in found):
            found = self._tox_alone(subject) or found
        if not (chosen := recipes.choose(found)):
            return suite, []
        needs, recipe = recipes.combine(chosen)
        notes = [note for each in chosen for note in each.notes()]
        return replace(suite, needs=needs, recipe=recipe), notes

    def _tox_alone(self, subject: "SuiteSubject") -> list[recipes.Candidate]:
        path = self._follower.tox(subject.folder).path
        job = WorkflowJob(path, scripts=[Script("tox", path, subject.folder)])
        found = recipes.candidate(job, self._follow(job) or [], subject) if path else None
        if found and self.layout.first(subject.folder, ".python-version"):  # nothing shows that tox is in use
            found = replace(found, needs=replace(found.needs, toolchains=()))
        return [found] if found else []


def _with_guessed_tests(job: WorkflowJob, commands: list[JobCommand]) -> list[JobCommand]:
    """A job that runs `just test` or `bin/test` still shows the versions and services that tests need."""
    uses_python = "python" in job.toolchains or any(each.installs is not None for each in commands)
    ecosystem = "python" if uses_python else "javascript" if "node" in job.toolchains else ""
    for at, command in enumerate(commands):
        if ecosystem and _TASK_NAMED_TEST.fullmatch(" ".join(python.unwrapped(command.words)[:3])):
            return [*commands[:at], replace(command, tests=ecosystem, is_guess=True), *commands[at + 1 :]]
    return commands


@dataclass(frozen=True)
class SuiteSubject:
    layout: Layout
    ecosystem: str
    folder: str
    folders: frozenset[str]  # of all the ecosystem's suites

    @property
    def toolchain(self) -> str:
        return _TOOLCHAINS.get(self.ecosystem, self.ecosystem)

    def is_tested_by(self, command: JobCommand) -> bool:
        folder = command.script.folder
        is_near = inside(self.folder, folder) or owner(folder + "/", self.folders) == self.folder
        return command.tests == self.ecosystem and is_near

    def test_step(self, command: JobCommand) -> str:
        return ""

    def scope(self, step: CiStep) -> frozenset[str]:
        return frozenset()

    def extras(self, step: CiStep) -> frozenset[str]:
        return frozenset()

    def includes(self, step: CiStep, other: CiStep) -> bool:
        """Whether the step runs all the tests that the other does."""
        return self.scope(step) in (frozenset(), self.scope(other)) and self.extras(step) >= self.extras(
            other
        )

    def can_run(self, step: CiStep) -> bool:
        """Whether a test step of another commit would work in this one."""
        return False

    def has_usual_command(self) -> bool:
        return True

    def why_skipped(self, command: JobCommand) -> str | None:
        return "steps are not run for Maven, Gradle and .NET"

    def is_side_job(self, found: recipes.Candidate) -> bool:
        """Whether it runs something else than the suite, such as benchmarks or the manual's examples."""
        return False


@dataclass(frozen=True)
class _CommandSubject(SuiteSubject):
    commands: Commands
    has_javascript: bool  # whether a JavaScript suite installs the repository's packages

    def test_step(self, command: JobCommand) -> str:
        if command.script.folder != self.folder:
            return ""
        if UNKNOWN in "".join(command.words):
            return UNKNOWN
        return shlex.join(self.commands.rewrite(bare(command.words), self.layout, self.folder))

    def scope(self, step: CiStep) -> frozenset[str]:
        words = shell.split(step.text)
        has_subcommand = words[0] not in ("rspec", "phpunit") and "test" in words
        return self.commands.scope(words[words.index("test") + 1 if has_subcommand else 1 :])

    def extras(self, step: CiStep) -> frozenset[str]:
        return self.commands.extras(shell.split(step.text))

    def can_run(self, step: CiStep) -> bool:
        return self.commands.exists(shell.split(step.text)[1:], self.layout, self.folder)

    def why_skipped(self, command: JobCommand) -> str | None:
        if not command.words:
            return ""
        if _removes_files(self.layout, command):
            return "it removes the project's files"
        why = javascript.why_skipped(self.layout, list(command.words), command.script.folder)
        if why is None:  # tests may need the assets that a later step builds
            return None if self.has_javascript else ""
        return why or self.commands.why_skipped(command.words)


class _PythonSubject(SuiteSubject):
    def is_tested_by(self, command: JobCommand) -> bool:
        if command.tests != self.ecosystem:
            return False
        folder = command.script.folder
        paths = self._paths(CiStep(self.test_step(command), "", folder))
        owners = {owner(path + "/", self.folders) for path in paths}
        if len(owners) == 1 and None not in owners:
            return owners == {self.folder}
        around = owner(folder + "/", self.folders)
        return around == self.folder or (around is None and self.folders == {self.folder})

    def test_step(self, command: JobCommand) -> str:
        if command.is_guess:
            return ""
        words, script = list(command.words), command.script
        arguments = python.test_command(words, self.layout, script.folder) or []
        added = script.env.get("PYTEST_ADDOPTS", "")
        if "pytest" in arguments and added and UNKNOWN not in added:
            arguments = (
                python.test_command(words + shell.split(added), self.layout, script.folder) or arguments
            )
        is_lost = script.folder and not self.layout.below(script.folder, ".py")  # one that a step makes
        return UNKNOWN if is_lost else shlex.join(["python", *arguments])

    def scope(self, step: CiStep) -> frozenset[str]:
        found = python.scope(shell.split(step.text)[1:], self.layout, step.folder)
        return found if found or inside(self.folder, step.folder) else frozenset([step.folder])

    def _paths(self, step: CiStep) -> list[str]:
        return [each.partition("::")[0] for each in self.scope(step) if not each.startswith("-")]

    def can_run(self, step: CiStep) -> bool:
        return bool(python.test_command(shell.split(step.text), self.layout, step.folder))

    def why_skipped(self, command: JobCommand) -> str | None:
        if not command.words:
            return ""
        if _OTHER_TOOLS.fullmatch(shell.program(command.words[0])):
            return "it belongs to another ecosystem"
        return "it removes the project's files" if _removes_files(self.layout, command) else ""

    def is_side_job(self, found: recipes.Candidate) -> bool:
        named = [self._paths(step) for step in found.recipe.tests]
        if not named or not all(named):
            return False
        paths = {each for listed in named for path in listed for each in (path, path.replace(".", "/"))}
        tests = list(projects.test_files(self.layout, self.folder, self.layout.below(self.folder, ".py")))
        covered = sum(any(inside(test, path) or matches(test, path) for path in paths) for test in tests)
        return 2 * covered < len(tests) if found.job.is_unusual else not covered


class _JavaScriptSubject(SuiteSubject):
    def is_tested_by(self, command: JobCommand) -> bool:
        if command.tests != self.ecosystem:
            return False
        package, _ = javascript.in_package(self.layout, command.words, command.script.folder)
        return package == self.folder or (
            javascript.is_member(self.layout, self.folder, package)
            and javascript.is_selected(self.layout, self.folder, command.words)
        )

    def test_step(self, command: JobCommand) -> str:
        package, text = javascript.in_package(self.layout, command.words, command.script.folder)
        return (
            text if package == self.folder and not command.is_guess and self.can_run(CiStep(text, "")) else ""
        )

    def scope(self, step: CiStep) -> frozenset[str]:
        return javascript.scope(self.layout, self.folder, step.text)

    def can_run(self, step: CiStep) -> bool:
        return javascript.tests_itself(self.layout, self.folder, step.text)

    def has_usual_command(self) -> bool:
        return any(step.kind in TESTING for step in packages.test_steps(self.layout, self.folder))

    def why_skipped(self, command: JobCommand) -> str | None:
        if not command.words:
            return ""
        if _removes_files(self.layout, command):
            return "it removes the project's files"
        return javascript.why_skipped(self.layout, list(command.words), command.script.folder)


def _removes_files(layout: Layout, command: JobCommand) -> bool:
    """As a job does that tests the built package. Coverage needs the source."""
    if command.words[0] not in ("rm", "mv"):
        return False
    paths = [f"{command.script.folder}/{word}".strip("/").removeprefix("./") for word in command.words[1:]]
    return any(layout.below(path, ".py", ".js", ".ts", ".go", ".rs", ".rb", ".php") for path in paths if path)
