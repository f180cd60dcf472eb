"""Runs one installed suite on edited files, within a budget of time."""

import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from mergeward_checks.suites.ecosystems.protocol import Selection, SuiteRun, SuiteRunner
from mergeward_checks.suites.ecosystems.session import shell
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.mutation.mutant import Edit, edited
from mergeward_core.results.cases import TestId

# Go's build cache would keep the compiled mutants. One made of links reads the old entries, and adds its own.
_OWN_GO_CACHE = 'mkdir "$0" && cp -Rs "$(go env GOCACHE)"/?? "$0" 2>/dev/null; true'
_WRITE_SECONDS = 60

Batch = tuple[TestId, ...] | None  # None for the whole suite


class OutOfTime(Exception):
    """The budget is spent."""


@dataclass
class Budget:
    seconds: float
    spent: float = 0

    @property
    def left(self) -> float:
        return self.seconds - self.spent


@dataclass(frozen=True)
class TimedRun:
    run: SuiteRun
    seconds: float
    timed_out: bool


class Bench:
    """`code` has the original content of every file that may be edited."""

    def __init__(self, runner: SuiteRunner, code: Mapping[str, bytes], budget: Budget) -> None:
        self.runner, self.budget, self._code = runner, budget, code
        self.rebuilds = False  # whether the project's build steps run again after each edit
        self._written: dict[str, bytes] = {}
        self._modified_at = 0
        session = runner.session
        # pytest's own tracebacks take far longer than a quick test, and a mutant may fail hundreds.
        session.env["PYTEST_ADDOPTS"] = f"{session.env.get('PYTEST_ADDOPTS', '')} --tb=native".strip()
        if any(path.endswith(".go") for path in code):
            session.run([*shell(_OWN_GO_CACHE), session.scratch("go-cache")])
            session.env["GOCACHE"] = session.scratch("go-cache")

    def run(
        self,
        edits: Mapping[str, Sequence[Edit]],
        batch: Batch,
        limit: float,
        *,
        stops_at_failure: bool = False,
    ) -> TimedRun:
        """With only these edits in place. Raises OutOfTime where the budget ends it before `limit`."""
        left, context = self.budget.left, self.runner.session.context
        if left <= 0:
            raise OutOfTime
        context.timeout = context.spent + _WRITE_SECONDS
        self._write({path: edited(code, edits.get(path, ())) for path, code in self._code.items()})
        context.timeout = context.spent + min(limit, left)
        context.stops_at_failure = stops_at_failure
        started = time.monotonic()
        run = self._failed_build() or self.runner.test(Selection(batch))
        seconds = time.monotonic() - started
        self.budget.spent += seconds
        if context.is_out_of_time and left < limit:
            raise OutOfTime
        return TimedRun(run, seconds, context.is_out_of_time)

    def _failed_build(self) -> SuiteRun | None:
        try:
            for build in self.runner.session.context.builds if self.rebuilds else ():
                if not (finished := build()).ok:
                    raise finished.error("The build failed", "")
        except CannotEvaluate as error:
            return SuiteRun(problem=error.problem)
        return None

    def _write(self, files: Mapping[str, bytes]) -> None:
        """In place, to keep each file's mode, and each time with a later second as its time.

        Python's bytecode and Babel's cache go by a file's size and second, which two mutants can share.
        """
        session, steps = self.runner.session, []
        self._modified_at = max(self._modified_at, int(time.time())) + 1
        stamp = datetime.fromtimestamp(self._modified_at, UTC).strftime("%Y%m%d%H%M.%S")
        for number, (path, content) in enumerate(files.items()):
            if self._written.get(path) != content:
                source = session.write(f"edited-{number}", content.decode(errors="surrogateescape"))
                target = shlex.quote(f"./{path}")
                steps.append(f"cat {shlex.quote(source)} >{target} && TZ=UTC touch -t {stamp} {target}")
        if steps and not (done := session.run(session.script("edit", " &&\n".join(steps)), cwd="")).ok:
            raise done.error("Could not edit the source", "The tests left a file that cannot be written.")
        self._written = dict(files)
