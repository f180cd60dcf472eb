"""Runs the steps of a project's own command that are not its tests, such as a migration or a type check.

One that fails is a failed test case, so that it is retried and compared with the base like any other.
"""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from functools import partial

from mergeward_checks.suites.ecosystems.session import Finished, SuiteSession
from mergeward_core.ci.following import RUNNER_VARIABLES
from mergeward_core.ci.script import TEMP, WORKSPACE
from mergeward_core.coverage.reports import Report
from mergeward_core.project.classify import is_test
from mergeward_core.project.paths import inside, matches, relative, upward
from mergeward_core.results.cases import StepOutput, SuiteFiles, TestCase, TestId
from mergeward_core.results.omissions import files_that_ran
from mergeward_core.results.plan import Suite
from mergeward_core.results.recipe import CiStep

_STEP = "step"
EVERY_STEP = (_STEP,)  # selects them all, and no test
_NOT_FOUND = 127
# `go generate` and cargo exit with codes of their own where a program is missing.
_LACKS_PROGRAM = re.compile(r"executable file not found in \$PATH|error: no such (sub)?command")
_TAKES_PATTERN = re.compile(r"-[pPk]|--.*(pattern|glob)")
_NAMED = 5


def suite_of(session: SuiteSession, ecosystem: str) -> Suite:
    """Linters install a package's dependencies without a plan."""
    own = (s for s in session.context.suites if (s.ecosystem, s.folder) == (ecosystem, session.folder))
    return next(own, Suite(ecosystem, session.folder, "", ""))


def without_steps(ids: Sequence[TestId]) -> list[TestId]:
    return [id for id in ids if id[0] != _STEP]


def name_files_not_run(session: SuiteSession, paths: Sequence[str], loaded: Set[str] = frozenset()) -> None:
    """`loaded` are files that are known to have run, though no case names them."""
    ran = files_that_ran(session.cases) | set(filter(is_test, loaded))
    paths = [path for path in paths if path not in session.context.listed]  # other shards run those
    session.files = SuiteFiles(tuple(sorted(path for path in ran if path in session.layout)), tuple(paths))
    if paths:
        rest = f" and {len(paths) - _NAMED} more" if len(paths) > _NAMED else ""
        note = f"Test files that the test command did not run: {', '.join(paths[:_NAMED])}{rest}."
        add_note(session, note)


def add_note(session: SuiteSession, note: str) -> None:
    if note not in session.context.notes:
        session.context.notes.append(note)


class StepRunner:
    def __init__(self, session: SuiteSession, suite: Suite) -> None:
        self.session, self.suite = session, suite
        self._failed: list[CiStep] = []  # these run again at each attempt
        self._only: Sequence[TestId] = ()
        self._finished: list[tuple[str, Finished]] = []

    def with_paths(self, text: str) -> str:
        text = text.replace(WORKSPACE, self.session.workdir.checkout.path)
        return text.replace(TEMP, self.session.scratch("temp"))

    def env(self, step: CiStep) -> dict[str, str]:
        """The suite's own variables win, since `tests.env` is among them."""
        self.session.write("temp/.keep", "")
        own = {each.name for each in self.suite.needs.env}
        used = {name: path for name, path in RUNNER_VARIABLES.items() if name in step.text + step.preamble}
        return {name: self.with_paths(value) for name, value in [*used.items(), *step.env] if name not in own}

    def in_shell(self, step: CiStep, text: str) -> list[str]:
        shell = "bash" if self.session.workdir.has("bash") else "sh"
        return [shell, "-c", self.with_paths(step.preamble + text)]

    def commands(self, usual: str) -> Sequence[CiStep]:
        """The CI's test commands, or else the ecosystem's usual one."""
        return self.suite.recipe.tests or [CiStep(usual, "", self.session.folder)]

    def words(self, step: CiStep) -> list[str]:
        """Of a test command, which runs with no shell to expand its wildcards."""
        words, found = shlex.split(step.text), []
        for previous, word in zip(["", *words], words, strict=False):
            is_glob = "*" in word and not (word.startswith("-") or _TAKES_PATTERN.fullmatch(previous))
            found += (is_glob and self._matching(word, step.folder)) or [self.with_paths(word)]
        return found

    def _matching(self, pattern: str, folder: str) -> list[str]:
        below = (relative(path, folder) for path in self.session.layout.tree.paths if inside(path, folder))
        return sorted(
            {place for path in below for place in upward(path) if place and matches(place, pattern)}
        )

    def after_preamble(self, step: CiStep, argv: Sequence[str]) -> Sequence[str]:
        return self.in_shell(step, shlex.join(argv)) if step.preamble else list(map(self.with_paths, argv))

    def around(
        self, only: Sequence[TestId], run_tests: Callable[[Sequence[TestId]], list[Report]]
    ) -> list[Report]:
        """Runs the preparing steps, and then the tests unless only steps were asked for."""
        with self.attempt(only):
            named = without_steps(only)
            return run_tests(named) if named or not only else []

    @contextmanager
    def attempt(self, only: Sequence[TestId], preparing: Sequence[CiStep] = ()) -> Iterator[None]:
        """Runs the preparing steps. Failures are recorded last, so that none hides a runner's crash."""
        self._only, self._finished = only, []
        again, self._failed = self._failed, []
        for step in [*self._from_ci(), *preparing]:
            key = f"step {step.text} in {step.folder}"
            if self.suite.ecosystem == "python":  # each has an environment of its own
                key += f" for {self.suite.folder}"
            if key not in self.session.context.done or step in again:
                self.session.context.done.add(key)
                self._prepare(step)
        try:
            yield
        finally:
            failures = self._record()
        for finished in failures:
            self.session.check(finished)

    def _from_ci(self) -> Sequence[CiStep]:
        key = (
            "tests.before"
            if self.suite.needs.before
            else "coverage.setup"
            if self.session.context.has_setup
            else ""
        )
        if key and self.suite.recipe.preparing:
            add_note(self.session, f"`{key}` replaces the steps that the project's CI runs before its tests.")
            return ()
        return self.suite.recipe.preparing

    def _prepare(self, step: CiStep) -> None:
        run = partial(self.session.run, self.in_shell(step, step.text), cwd=step.folder, env=self.env(step))
        finished = run()
        if finished.completed.code == _NOT_FOUND or (
            not finished.ok and _LACKS_PROGRAM.search(finished.output)
        ):
            add_note(
                self.session, f"`{step.text[:80]}` of {step.source} needs a program that is not installed."
            )
            return
        self.add(step.text, finished)
        if not finished.ok:
            self._failed.append(step)
        else:
            self.session.context.builds.append(run)

    def is_selected(self, text: str) -> bool:
        if not self._only:
            return not self.session.context.for_mutants
        return _id(text) in self._only or EVERY_STEP in self._only

    def add(self, text: str, finished: Finished) -> None:
        """A step that passes is reported only where it was asked for by name."""
        if self.is_selected(text) and (self._only or not finished.ok):
            self._finished.append((text, finished))

    def _record(self) -> list[Finished]:
        for text, finished in self._finished:
            message = f"It exited with code {finished.completed.code}."
            output = StepOutput(finished.output, finished.completed.truncated)
            outcome = TestCase(_id(text), "failed", message=message, trace=output.text[-2500:], output=output)
            self.session.record([TestCase(_id(text), "passed") if finished.ok else outcome])
        return [finished for _, finished in self._finished if not finished.ok]


def _id(text: str) -> TestId:
    return (_STEP, " ".join(text.split())[:200])
