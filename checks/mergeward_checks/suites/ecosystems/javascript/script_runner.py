"""Runs the steps of a package's test script, or of its CI's test commands, one at a time."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from mergeward_checks.suites.ecosystems.early_failures import NewFailures
from mergeward_checks.suites.ecosystems.javascript import (
    jest,
    launched,
    managers,
    modules,
    mutants,
    projects,
    runners,
    shards,
    vitest,
)
from mergeward_checks.suites.ecosystems.javascript.hooks import requiring, write_hook
from mergeward_checks.suites.ecosystems.javascript.scripts import (
    RUNNERS,
    SELF_MEASURING,
    TESTING,
    Kind,
    Step,
    steps_of_command,
)
from mergeward_checks.suites.ecosystems.javascript.v8 import NativeCoverage
from mergeward_checks.suites.ecosystems.session import NO_REPORT, OWN_COMMAND, Finished, shell
from mergeward_checks.suites.ecosystems.sharding import read_listing
from mergeward_checks.suites.ecosystems.steps import StepRunner, add_note
from mergeward_core.project.paths import join
from mergeward_core.results.cases import TestCase, TestId, any_passed, failed_cases
from mergeward_core.results.console import TapReader
from mergeward_core.results.early import VITEST_FAILURE, FailureLineReader, json_line_failures
from mergeward_core.results.jest import read_jest
from mergeward_core.results.json_lines import read_json_lines
from mergeward_core.results.recipe import CiStep

NO_TESTS = re.compile(r"No tests? (files )?found")
_UNBUILT = re.compile(
    r"Cannot find (module|package)|ERR_MODULE_NOT_FOUND|Failed to (resolve|load url)|TS2307"
)
_NO_RESULTS = "exited with code 0 before it wrote its results."
_WHY_NOT_RUN = {
    Kind.DROPPED: "ESLint is left to the quality gate, and uploads and audits are not run.",
    Kind.UNSUPPORTED: "It needs a browser or another runtime: set `coverage.command`.",
    Kind.DELEGATED: "Each of those packages is tested by its own test script instead.",
}


@dataclass(frozen=True)
class StepRun:
    kind: Kind
    folder: str  # of its results and reports, in the suite's scratch folder
    finished: Finished
    any_passed: bool
    any_failed: bool
    has_report: bool  # whether jest or vitest was asked for its own coverage
    is_launched: bool = False  # by another program, whose exit code this is

    @property
    def any_ran(self) -> bool:
        return self.any_passed or self.any_failed


def _unless_unbuilt(new: NewFailures) -> list[TestCase]:
    """Those may pass once the package is built."""
    return [case for case in new() if not _UNBUILT.search(case.message + case.trace)]


class ScriptRunner:
    def __init__(self, steps: StepRunner, manager: managers.Manager, native: NativeCoverage) -> None:
        self.steps, self.manager, self.native = steps, manager, native
        self.session, self.suite = steps.session, steps.suite
        self._planned = projects.planned_steps(self.session.layout, self.suite)
        self._command = CiStep("", "")  # the CI's test command that is running, if any
        # Unknown programs that followed the runners and passed with no test. They can catch no mutant.
        self._later_checks: set[str] = set()

    @property
    def needs_c8(self) -> bool:
        return any(step.kind in (Kind.MOCHA, Kind.NODE, Kind.OTHER) for step in self._planned)

    @cached_property
    def _may_launch(self) -> bool:
        """Whether an unknown program could start Jest or Vitest."""
        return any(step.kind is Kind.OTHER for step in self._planned) and launched.is_possible(self.session)

    def run(self, only: Sequence[TestId] | None) -> Iterator[StepRun]:
        """Runs the test commands' steps in order, and yields after each that runs tests."""
        session = self.session
        if session.attempt == 1:
            self._prepare_for_tests(self._planned)
        scripts = projects.scripts_of(session.layout, session.folder)
        for number, command in enumerate(self.suite.recipe.tests or [CiStep("", "")], 1):
            self._command = command
            steps = steps_of_command(scripts, command.text) or projects.test_steps(
                session.layout, session.folder
            )
            yield from self._run_command(steps, only, f"step-{number}")

    def _run_command(
        self, steps: Sequence[Step], only: Sequence[TestId] | None, name: str
    ) -> Iterator[StepRun]:
        session = self.session
        shell_steps: list[Step] = []
        for number, step in enumerate(steps, 1):
            if step.kind is Kind.SHELL:
                shell_steps.append(step)
            elif step.kind is Kind.BUILD:
                finished, _ = self._run_steps([*shell_steps, step])
                if not finished.ok:
                    session.check(finished)
            elif step.kind is Kind.CHECK:
                if self.steps.is_selected(str(step)):
                    with self.native.settings_as_committed():
                        self.steps.add(str(step), self._run_steps([*shell_steps, step])[0])
            elif step.kind in TESTING:
                # Beside a known runner, an unknown program may be a check of any kind.
                is_check = step.kind is Kind.OTHER and any(each.kind in RUNNERS for each in self._planned)
                folder = session.for_attempt(f"{name}-{number}")
                if str(step) in self._later_checks and not self.steps.is_selected(str(step)):
                    continue
                for run in self._run_testing(step, shell_steps, folder, only, is_check=is_check):
                    is_late = is_check and not any(each.kind in RUNNERS for each in steps[number:])
                    if session.context.for_mutants and is_late and run.finished.ok and not run.any_ran:
                        self._later_checks.add(str(step))
                    yield run
            else:
                add_note(session, f"Not run{session.where}: `{str(step)[:80]}`. {_WHY_NOT_RUN[step.kind]}")

    def _run_testing(
        self,
        step: Step,
        shell_steps: Sequence[Step],
        folder: str,
        only: Sequence[TestId] | None,
        *,
        is_check: bool,
    ) -> Iterator[StepRun]:
        if only is None or only or (is_check and self.steps.is_selected(str(step))):
            earlier_data = self.native.data_files()
            finished, cases = self._test(step, shell_steps, folder, only or ())
            if is_check and not cases:
                self.steps.add(str(step), finished)
            if finished.ok or cases or not is_check:
                started = launched.runner(self.session, folder) if step.kind is Kind.OTHER else None
                if started:
                    self.native.keep_only(earlier_data)
                kind, folder = (started, f"{folder}/{launched.FOLDERS}") if started else (step.kind, folder)
                has_report = kind in SELF_MEASURING and self._wants_coverage(step)
                failed = bool(failed_cases(cases))
                yield StepRun(kind, folder, finished, any_passed(cases), failed, has_report, bool(started))

    def _wants_coverage(self, step: Step) -> bool:
        """A step that turns coverage off is measured only where no other would be."""
        runs = (each for each in self._planned if each.kind in RUNNERS)
        is_wanted = not runners.turns_coverage_off(step) or all(map(runners.turns_coverage_off, runs))
        return is_wanted and not self.session.context.for_mutants

    def _prepare_for_tests(self, steps: Sequence[Step]) -> None:
        """npm gives a script these variables."""
        session = self.session
        package = session.layout.json(session.folder, managers.MANIFEST)
        session.env |= {
            f"npm_package_{key}": str(package[key]) for key in ("name", "version") if key in package
        }
        session.env |= {"npm_lifecycle_event": "test", "INIT_CWD": session.checkout()}
        if self.needs_c8:
            self.native.enable_source_maps()
        # A launcher may bring a Vitest that the package does not name.
        if self._may_launch or (
            session.context.has_setup and any(step.kind is Kind.VITEST for step in steps)
        ):
            modules.provide_for_vitest(session, self.manager, session.folder)

    def _in_shell(self, steps: Sequence[Step]) -> list[str]:
        script = self.steps.with_paths(" && ".join(map(str, steps)))
        return self.steps.in_shell(self._command, script) if self._command.preamble else shell(script)

    def _run_after(self, shell_steps: Sequence[Step], step: Step, stdout: str) -> Finished:
        argv = self._in_shell([*shell_steps, step])
        return self.session.run(argv, env=self.steps.env(self._command), stdout=stdout)

    def _run_steps(
        self, steps: Sequence[Step], env: Mapping[str, str] | None = None, listed: NewFailures | None = None
    ) -> tuple[Finished, list[TestCase]]:
        """With the test cases that the output gives, if any. Only with `listed` are failures shown early."""
        kind = steps[-1].kind
        printed = FailureLineReader(VITEST_FAILURE) if kind is Kind.VITEST else TapReader()
        variables = {**self.steps.env(self._command), **(env or {})}
        new = printed.new_failures if listed and kind in (Kind.VITEST, Kind.OTHER) else listed
        follow = partial(_unless_unbuilt, new) if new else None
        finished = self.session.run(
            self._in_shell(steps), env=variables, on_output=printed.feed, follow=follow
        )
        if not finished.ok and _UNBUILT.search(finished.output) and self._built():
            launched.forget(self.session)
            return self._run_steps(steps, env, listed)
        return finished, printed.cases(succeeded=finished.ok)

    def _test(
        self, step: Step, shell_steps: Sequence[Step], name: str, only: Sequence[TestId]
    ) -> tuple[Finished, list[TestCase]]:
        session = self.session
        opts_out = runners.turns_coverage_off(step)
        coverage = self._wants_coverage(step) and not (opts_out and only)
        finished, printed = self._start(step, shell_steps, name, only, coverage=coverage)
        if opts_out and coverage and not finished.ok:  # the project may have turned it off for this reason
            measured, name = finished, f"{name}/without-coverage"
            finished, printed = self._start(step, shell_steps, name, only, coverage=False)
            if finished.ok:
                detail = f"The tests{session.where} pass as they are written, but fail with coverage on."
                session.missing_report = measured.error(NO_REPORT, f"{detail} {OWN_COMMAND}").problem
        claims_tests = finished.ok and not NO_TESTS.search(finished.output)
        if step.kind is Kind.OTHER:
            if claims_tests and launched.has_unfinished(session, name):
                raise session.stopped_early(finished, f"A runner that the script started {_NO_RESULTS}")
            results = session.written(f"{name}/{launched.FOLDERS}/results")
            found = session.record_files(session.workdir.scratch, results, read_jest)
            return finished, found or session.record(printed)
        read_listing(session, f"{name}/shard")
        results = session.written(f"{name}/results")
        if claims_tests and not results and step.kind is not Kind.NODE:
            raise session.stopped_early(finished, f"{step.kind} {_NO_RESULTS}")
        read = read_jest if step.kind in SELF_MEASURING else read_json_lines
        return finished, session.record_files(session.workdir.scratch, results, read)

    def _start(
        self, step: Step, shell_steps: Sequence[Step], name: str, only: Sequence[TestId], *, coverage: bool
    ) -> tuple[Finished, list[TestCase]]:
        session = self.session
        session.write(f"{name}/.keep", "")
        for script in filter(None, (runners.REPORTERS.get(step.kind), runners.HOOKS.get(step.kind))):
            write_hook(session, name, script)
        absolute = [(join(session.workdir.checkout.path, id[0]), *id[1:]) for id in only]
        asked = runners.measured(step, session.scratch(name), absolute, coverage=coverage)
        if session.context.for_mutants:
            asked = mutants.hastened(session, asked, name, absolute)
        listed = session.tail(
            f"{name}/{'results' if step.kind is Kind.NODE else 'failed'}", json_line_failures
        )
        variables = self._variables(step, name, coverage=coverage)
        if step.kind not in SELF_MEASURING:
            return self._run_steps([*shell_steps, asked], variables, listed)
        if coverage and step.kind is Kind.VITEST:
            asked = vitest.measuring_all_source(session.layout, session.folder, asked)
        elif coverage and not only:
            asked = jest.measuring_all_source(session, asked, partial(self._run_after, shell_steps))
        if step.kind is Kind.JEST:
            asked = jest.with_reporter(
                session, asked, session.scratch(f"{name}/{runners.REPORTERS[step.kind]}")
            )
        if (shard := session.context.shard) and not only:
            asked = shards.narrowed(session, shard, asked, name, partial(self._run_after, shell_steps))
        may_pass_as_written = coverage and runners.turns_coverage_off(step)
        return self._run_steps([*shell_steps, asked], variables, None if may_pass_as_written else listed)

    def _variables(self, step: Step, name: str, *, coverage: bool) -> dict[str, str]:
        """Those that we add for a step that runs tests."""
        session, hooks = self.session, []
        options = (session.env | self.steps.env(self._command)).get("NODE_OPTIONS", "")
        variables = {} if step.kind in SELF_MEASURING else self.native.variables(options)
        if may_launch := step.kind is Kind.OTHER and self._may_launch:
            hooks.append(launched.hook(session, name, options, coverage=coverage))
        if session.context.observer.is_tracing and (may_launch or step.kind is Kind.JEST):
            hooks.append(write_hook(session, name, "jest_discovery.cjs"))
        for path in hooks:
            variables["NODE_OPTIONS"] = requiring(variables.get("NODE_OPTIONS", options), path)
        return variables

    def _built(self) -> bool:
        """Tests often import what `build` makes, of their own package or of its siblings."""
        for folder in (self.manager.root, self.session.folder):
            key = f"build in {folder}"
            if (
                "build" in projects.scripts_of(self.session.layout, folder)
                and key not in self.session.context.done
            ):
                self.session.context.done.add(key)
                build = partial(self.session.run, [self.manager.name, "run", "build"], cwd=folder)
                if succeeded := build().ok:
                    self.session.context.builds.append(build)
                return succeeded
        return False
