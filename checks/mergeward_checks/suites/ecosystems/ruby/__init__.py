"""Ruby: RSpec and minitest, measured by Ruby's own Coverage module."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import ClassVar

from mergeward_checks.suites.ecosystems.protocol import Ecosystem
from mergeward_checks.suites.ecosystems.session import SuiteSession
from mergeward_checks.suites.ecosystems.steps import StepRunner, name_files_not_run, suite_of
from mergeward_core.coverage.reports import Report
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import join, owned, relative, upward
from mergeward_core.results.cases import TestId, any_passed
from mergeward_core.results.early import json_line_failures
from mergeward_core.results.json_lines import read_json_lines
from mergeward_core.results.omissions import files_that_ran
from mergeward_core.results.plan import Suite
from mergeward_core.results.recipe import CiStep

_GEMFILES = ("Gemfile", "gems.rb")
_PROBE = "mergeward_probe"
_TEST_FILE = re.compile(r"(?:^|/)(?:(?:test|spec)_[^/]*|[^/]*_(?:test|spec))\.rb$")
_A_TEST = re.compile(
    r"^[ \t]*+(?:def test_|(?:RSpec\.)?describe\b|(?:test|it|specify|scenario)\b[ (]*[\"'{])", re.M
)
_MINITEST = re.compile(r"""require[ (]*["']minitest""")
_LOAD_FILES = "ARGV.shift(ARGV.size).each { |file| require File.expand_path(file) }"


class Ruby(Ecosystem):
    extensions: ClassVar[tuple[str, ...]] = (".rb",)

    @staticmethod
    def detect(layout: Layout) -> Iterator[Suite]:
        for folder, tests in _tests_by_project(layout).items():
            yield Suite("ruby", folder, " and ".join(_commands(layout, folder, tests)), tests[0])

    def __init__(self, session: SuiteSession) -> None:
        super().__init__(session)
        layout = session.layout
        self.bundled = any(layout.first(folder, *_GEMFILES) for folder in upward(session.folder))
        self.tests = _tests_by_project(layout)[session.folder]
        self.steps = StepRunner(session, suite_of(session, "ruby"))
        from_ci = self.steps.suite.recipe.tests
        taken = {"rspec" if each.text.startswith("rspec") else "minitest" for each in from_ci}
        self.commands = [(step, _from_ci(self.steps.words(step))) for step in from_ci] + [
            (CiStep("", "", session.folder), argv)
            for runner, argv in _commands(layout, session.folder, self.tests).items()
            if runner not in taken
        ]

    def prepare(self) -> None:
        session = self.session
        session.require("ruby", "Install Ruby.")
        if self.bundled:
            session.require("bundle", "Install Bundler.")
            # The machine's gems stay visible, and Bundler shows the tests only those of the Gemfile.
            session.env["GEM_HOME"] = f"{session.workdir.cache}/gems"

    def install(self) -> None:
        if self.bundled and not self.session.run(["bundle", "check"]).ok:
            with self.session.workdir.lock("gems"):
                self.session.install(["bundle", "install"])

    def run_tests(self, only: Sequence[TestId]) -> list[Report]:
        return self.steps.around(only, self._run_commands)

    def _run_commands(self, only: Sequence[TestId]) -> list[Report]:
        session = self.session
        session.write(f"lib/{_PROBE}.rb", files(__name__).joinpath("probe.rb").read_text("utf-8"))
        for number, (step, command) in enumerate(self.commands, 1):
            results = session.for_attempt(f"results/{number}")
            session.write(f"{results}/.keep", "")
            if only:
                ids = (",".join(part.encode().hex() for part in id) for id in only)
                session.write(f"{results}/only", "\n".join(ids))
            own = self.steps.env(step)
            given = session.env | own
            env = own | {
                "MERGEWARD_RUBY_RESULTS": session.scratch(results),
                "MERGEWARD_RUBY_ROOT": session.workdir.checkout.path,
                "RUBYLIB": ":".join(filter(None, [session.scratch("lib"), given.get("RUBYLIB")])),
                "RUBYOPT": f"-r{_PROBE} {given.get('RUBYOPT', '')}".strip(),
            }
            argv = ["bundle", "exec", *command] if self.bundled else command
            follow = session.tail(f"{results}/cases.jsonl", json_line_failures)
            finished = session.run(self.steps.after_preamble(step, argv), env=env, follow=follow)
            cases = session.written(f"{results}/cases.jsonl")
            session.record_files(session.workdir.scratch, cases, read_json_lines)
            session.check(finished)
            if session.written(f"{results}/unfinished"):
                raise session.stopped_early(finished, "RSpec exited before its last example.")
        if not (any_passed(session.cases) or session.failure):
            raise session.no_tests(finished)
        if only:
            return []
        ran = files_that_ran(session.cases)
        name_files_not_run(session, [path for path in self.tests if path not in ran])
        return session.reports(finished, session.for_attempt("results/*/*.json"), "simplecov")


def _from_ci(words: list[str]) -> list[str]:
    return ["ruby", "bin/rails", *words[1:]] if words[0] == "rails" else words


def _tests_by_project(layout: Layout) -> dict[str, list[str]]:
    gems = {posixpath.dirname(path) for path in layout.ending(".gemspec")}
    found = {}
    for folder, paths in owned(layout.ending(".rb"), {"", *gems, *layout.folders_with(*_GEMFILES)}).items():
        tests = [path for path in paths if _TEST_FILE.search(path) and _A_TEST.search(layout.text(path))]
        if 0 < len(tests) < len(paths):
            found[folder] = tests
    return found


def _commands(layout: Layout, folder: str, tests: Sequence[str]) -> dict[str, list[str]]:
    """By runner. minitest has specs too, so a file's name does not say whose it is."""
    helper = layout.text(folder, "spec/spec_helper.rb")
    specs = {
        path
        for path in tests
        if path.endswith("_spec.rb") and not _MINITEST.search(f"{layout.text(path)}\n{helper}")
    }
    commands = {}
    if specs:
        names = sorted(relative(path, folder) for path in specs)
        is_set_up = join(folder, ".rspec") in layout or any(name.startswith("spec/") for name in names)
        commands["rspec"] = ["rspec", *([] if is_set_up else (f"./{name}" for name in names))]
    # What lies among RSpec's files, and that it does not run, is a fixture.
    others = [relative(path, folder) for path in tests if path not in specs]
    if others := [name for name in others if not (specs and name.startswith("spec/"))]:
        if join(folder, "bin/rails") in layout and join(folder, "config/application.rb") in layout:
            commands["minitest"] = ["ruby", "bin/rails", "test"]
        elif re.search(r"TestTask\.(new|create)\b(?![ (]*[:\"'](?!test\b))", layout.text(folder, "Rakefile")):
            commands["minitest"] = ["rake", "test"]
        else:
            load = ["-Ilib", "-Itest", "-Ispec", "-e", f"require 'minitest/autorun'; {_LOAD_FILES}"]
            commands["minitest"] = ["ruby", *load, "--", *others]
    return commands
