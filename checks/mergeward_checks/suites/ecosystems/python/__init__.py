"""Python: pytest, or Django's own runner, under coverage.py."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from importlib.resources import files
from typing import ClassVar

from mergeward_checks.suites.ecosystems.protocol import Ecosystem
from mergeward_checks.suites.ecosystems.python import projects
from mergeward_checks.suites.ecosystems.python.dependencies import Dependencies
from mergeward_checks.suites.ecosystems.python.environment import PROBE, Environment
from mergeward_checks.suites.ecosystems.python.probe_settings import ProbeSettings
from mergeward_checks.suites.ecosystems.session import Finished, SuiteSession
from mergeward_checks.suites.ecosystems.sharding import read_listing, write_shard
from mergeward_checks.suites.ecosystems.steps import StepRunner, name_files_not_run, suite_of, without_steps
from mergeward_checks.workspace.observing import Tools
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.ci import python
from mergeward_core.ci.script import from_root
from mergeward_core.coverage.reports import Report
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import inside, join, owner, relative
from mergeward_core.results.cases import TestCase, TestId, any_passed, failed_cases
from mergeward_core.results.early import json_line_failures
from mergeward_core.results.json_lines import read_json_lines
from mergeward_core.results.omissions import files_that_ran
from mergeward_core.results.plan import Suite
from mergeward_core.results.recipe import CiStep

_PYTEST_PLUGIN, _UNITTEST_PLUGIN = "mergeward_pytest", "mergeward_unittest"
_NO_TESTS = 5  # pytest's exit code
# Plug-ins that a project's settings rely on, whether or not it lists them.
_PLUGINS = {
    r"--(no-)?cov\b": "pytest-cov",
    r"(?<![\w-])(-n ?(\d|auto|logical)|--numprocesses|--dist)": "pytest-xdist",
    r"(?<![\w-])(--)?timeout\b": "pytest-timeout",
    r"asyncio.mode": "pytest-asyncio",
    r"(?i)DJANGO_SETTINGS_MODULE|--ds\b": "pytest-django",
}
_LACKS_PACKAGE = re.compile(
    r"ModuleNotFoundError|ImportError|unrecognized arguments|fixture '\w+' not found|Unknown config option"
    r"|not found in `markers`|async def functions are not|Missing required plugins"
)


def _is_pytest(layout: Layout, command: CiStep) -> bool:
    """Also a script that calls it."""
    words = python.unwrapped(shlex.split(command.text))
    script = layout.text(from_root(command.folder, words[0]))
    return words[0] == "pytest" or bool(re.search(r"pytest\.(console_)?main\(", script))


class Python(Ecosystem):
    extensions: ClassVar[tuple[str, ...]] = (".py",)
    test_tools = Tools(caches=["python"])  # the interpreters that uv downloads

    @staticmethod
    def detect(layout: Layout) -> Iterator[Suite]:
        return projects.detect(layout)

    @staticmethod
    def files_to_shard(layout: Layout, suite: Suite, paths: Sequence[str]) -> Iterable[str]:
        commands = suite.recipe.tests
        is_pytest = (
            all(_is_pytest(layout, each) for each in commands) if commands else "pytest" in suite.runner
        )
        return projects.test_files(layout, suite.folder, paths) if is_pytest else ()

    def __init__(self, session: SuiteSession) -> None:
        super().__init__(session)
        self.layout = session.layout
        self._may_install_more = not (session.context.has_setup or session.context.for_mutants)
        self.suites = [suite for suite in session.context.suites if suite.ecosystem == "python"]
        self.suite = suite_of(session, "python")
        self._probe_settings = ProbeSettings(session, self.suites)
        self.steps = StepRunner(session, self.suite)
        usual = "python manage.py test --noinput" if self.suite.runner.startswith(projects.DJANGO) else ""
        self.commands = self.suite.recipe.tests or (CiStep(usual or "python -m pytest", "", session.folder),)
        self.others = projects.not_collected(self.layout, session.folder, [s.folder for s in self.suites])
        self.settings = projects.inherited_settings(session.layout, session.folder)
        written = " ".join(f"{key} {' '.join(projects.words(value))}" for key, value in self.settings.items())
        written += "".join(f" {each.text}" for each in self.commands if self._is_pytest(each))
        self.plugins = [plugin for pattern, plugin in _PLUGINS.items() if re.search(pattern, written)]
        tools = [
            "coverage[toml]",
            *(["pytest"] if any(map(self._is_pytest, self.commands)) else []),
            *self.plugins,
        ]
        beside_tests = projects.requirements_of_tests(self.layout, session.folder, self.others)
        asked = [
            *self.suite.recipe.installs,
            *(("file", path) for path in beside_tests if not self.suite.recipe.tests),
        ]
        self.environment = Environment(session, Dependencies(session.layout, session.folder, asked), tools)

    def _is_pytest(self, command: CiStep) -> bool:
        return _is_pytest(self.layout, command)

    def prepare(self) -> None:
        if self.session.context.has_setup:
            self.environment.create()

    def install(self) -> None:
        self.environment.provide()

    def run_tests(self, only: Sequence[TestId]) -> list[Report]:
        session = self.session
        if session.context.has_setup and session.attempt == 1:
            self.environment.use_setups_environment()
        with self.steps.attempt(only):
            named = without_steps(only)
            return self._run_commands(named) if named or not only else []

    def _run_commands(self, only: Sequence[TestId]) -> list[Report]:
        session = self.session
        runs = [self._test(command, number, only) for number, command in enumerate(self.commands, 1)]
        if not (any_passed(session.cases) or session.failure):
            raise session.no_tests(runs[-1][1])
        for name, finished in runs:
            self._check_all_finished(name, finished)
        if only or session.context.for_mutants:
            return []
        ran, folders = files_that_ran(session.cases), {suite.folder for suite in self.suites}
        paths = [path for path in self.layout.below(session.folder, ".py") if path not in ran]
        own = [path for path in paths if owner(path, folders) == session.folder]
        own = [
            path for path in own if not any(inside(relative(path, session.folder), o) for o in self.others)
        ]
        name_files_not_run(session, list(projects.test_files(self.layout, session.folder, own)))
        written = (session.reports(finished, f"{name}-coverage.xml", "cobertura") for name, finished in runs)
        reports = [report for each in written for report in each]
        if reports:
            session.missing_report = None  # one of several commands may run none of the source
        self.environment.save_bytecode()
        return reports

    def _test(self, command: CiStep, number: int, only: Sequence[TestId]) -> tuple[str, Finished]:
        """With the name of its files in the scratch folder."""
        session = self.session
        name = session.for_attempt(f"narrow-{number}")
        finished = self._run(command, name, only)
        if not finished.ok and _LACKS_PACKAGE.search(finished.output) and self._install_more():
            name = session.for_attempt(f"wide-{number}")
            finished = self._run(command, name, only)
        session.record_files(session.workdir.scratch, session.written(f"{name}.jsonl"), read_json_lines)
        read_listing(session, f"{name}-shard")
        code = finished.completed.code
        if code != _NO_TESTS or (failed_cases(session.cases) and not self._is_pytest(command)):
            session.check(finished)
        if code not in (0, 1, _NO_TESTS) and self._is_pytest(command):
            raise session.stopped_early(finished, f"The runner exited with code {code}.")
        return name, finished

    def _check_all_finished(self, name: str, finished: Finished) -> None:
        session = self.session
        if not session.written(f"{name}.jsonl") and finished.ok:
            raise session.stopped_early(
                finished, "The runner exited with code 0 before it wrote its results."
            )
        session.check_all_finished(finished, f"{name}.jsonl.unfinished", "pytest")

    def _install_more(self) -> bool:
        """Tests may need the optional and development dependencies, which are too heavy to start with."""
        environment = self.environment
        if self._may_install_more and not environment.is_wide and environment.can_widen:
            self._may_install_more = False
            with suppress(CannotEvaluate):  # the tests' own failure says more
                environment.widen()
                return True
        return False

    def _run(self, command: CiStep, name: str, only: Sequence[TestId]) -> Finished:
        """Named tests run under coverage.py too, so that they behave as in a whole run."""
        self._place_probe(name)
        env = self.steps.env(command) | {
            "MERGEWARD_PROBE": "on" if only or self.session.context.for_mutants else "report"
        }
        results = self.session.scratch(f"{name}.jsonl")
        argv = self.steps.words(command)
        is_narrowed = bool(python.scope(shlex.split(command.text)[1:], self.layout, command.folder))
        if self._is_pytest(command):
            self._place_module("pytest_plugin.py", _PYTEST_PLUGIN, start=False)
            ours = ["-p", _PYTEST_PLUGIN, f"--mergeward-results={results}"]
            # The project's own limit would let one failure hide others.
            limit = int(self.session.context.stops_at_failure)
            ours += [f"--maxfail={limit}", "--continue-on-collection-errors"]
            ours += ["--mergeward-skip"] * self.lists_only
            if (shard := self.session.context.shard) and not only:
                ours.append(f"--mergeward-shard={write_shard(self.session, f'{name}-shard', shard)}")
            if "pytest" in argv:
                argv += [*self._options(is_narrowed), *ours, *self._selecting(only, by_path=not is_narrowed)]
            else:  # a script may not pass its arguments on
                env["PYTEST_ADDOPTS"] = shlex.join([*ours, *self._selecting(only, by_path=False)])
        else:
            self._place_module("unittest_plugin.py", _UNITTEST_PLUGIN, start=True)
            env["MERGEWARD_UNITTEST_RESULTS"] = results
            argv = [word for word in argv if word not in ("-f", "--failfast")]
            if only and argv[1:3] == ["manage.py", "test"] and not is_narrowed:
                argv += ["--", *(".".join(id) for id in only)]
        if command.preamble:  # the probe must start in the tests' process, not in one of the preamble's
            ours = [f"{key}={env.pop(key)}" for key in list(env) if key.startswith("MERGEWARD_")]
            argv = self.steps.in_shell(command, shlex.join(["env", *ours, *argv]))
        follow = self.session.tail(f"{name}.jsonl.failed", self._early_failures)
        return self.session.run(argv, cwd=command.folder, env=env, follow=follow)

    def _early_failures(self, lines: Sequence[bytes]) -> list[TestCase]:
        """Not those that may pass once more is installed."""
        may_widen = self._may_install_more and not self.environment.is_wide
        cases = json_line_failures(lines)
        return [case for case in cases if not (may_widen and _LACKS_PACKAGE.search(case.trace))]

    def _selecting(self, only: Sequence[TestId], *, by_path: bool) -> list[str]:
        """The plug-in picks the tests, since pytest would refuse a node id that this commit lacks."""
        if not only:
            return []
        root = self.session.workdir.checkout.path
        listed = self.session.write("only.json", json.dumps([[join(root, id[0]), *id[1:]] for id in only]))
        paths = sorted({join(root, id[0]) for id in only if by_path and id[0] in self.layout})
        return [f"--mergeward-only={listed}", *paths]

    def _options(self, is_narrowed: bool) -> list[str]:
        folder = self.session.folder
        options = ["--no-cov"] if "pytest-cov" in self.plugins else []  # its threshold is not ours to apply
        if not (is_narrowed or projects.pytest_settings(self.layout, folder).get("testpaths")):
            options += [f"--ignore={self.session.checkout(name)}" for name in self.others]
        if "python_files" not in self.settings and not self.suite.recipe.tests:
            paths = self.layout.below(folder, ".py")
            names = {posixpath.basename(path) for path in projects.test_files(self.layout, folder, paths)}
            others = [
                name for name in sorted(names) if not any(fnmatchcase(name, p) for p in projects.PYTEST_NAMES)
            ]
            if others and (not self.settings or len(others) == len(names)):  # as unittest would find them
                options += ["-o", "python_files=" + " ".join(projects.PYTEST_NAMES + others)]
        return options

    def _place_probe(self, data: str) -> None:
        self.environment.add_file(f"{PROBE}.json", json.dumps(self._probe_settings.for_run(data)).encode())
        self._place_module("probe.py", PROBE, start=True)

    def _place_module(self, source: str, module: str, *, start: bool) -> None:
        """With `start`, every Python process of the environment calls the module's `start` first."""
        self.environment.add_file(f"{module}.py", files(__name__).joinpath(source).read_bytes())
        if start:
            self.environment.add_file(f"{module}.pth", f"import {module}; {module}.start()\n".encode())
