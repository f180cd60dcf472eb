"""What each suite gave, in a form that can be stored, and joined with what other runs gave."""

import io
import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import msgspec

from mergeward_core.base.errors import MergewardError, Problem
from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.results.cases import Recurrence, SuiteCases, TestId
from mergeward_core.results.plan import Plan, Timing

_NO_REPORT = Problem("No coverage report", "There is no report to read.")


@dataclass(frozen=True)
class SuiteResult:
    """One suite at one commit, after any retries. It depends on no diff and on no other suite."""

    tests: SuiteCases
    coverage: Coverage | None = None  # of its own reports
    unreadable_report: Problem | None = None
    missing_report: Problem | None = None
    notes: tuple[str, ...] = ()

    @property
    def is_clean(self) -> bool:
        """Whether every test passed at its first attempt, and was measured."""
        tests = self.tests
        problems = (tests.problem, tests.failure, self.unreadable_report, self.missing_report)
        return self.coverage is not None and not (any(problems) or tests.failures)


@dataclass(frozen=True)
class SuiteResults:
    """Those of some of a plan's suites."""

    suites: tuple[SuiteResult, ...] = ()  # each whose tests were started
    stopped: Problem | None = None  # what kept the rest from starting
    timings: tuple[Timing, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        """Each suite must be in only one of the parts."""
        parts = list(parts)
        return cls(
            tuple(each for part in parts for each in part.suites),
            next(filter(None, (part.stopped for part in parts)), None),
            tuple(timing for part in parts for timing in part.timings),
            tuple(note for part in parts for note in part.notes),
        )

    def measurement(self, plan: Plan, *, failures_are_judged: bool) -> Measurement:
        """Unless the caller judges each suite's failures and problem, those are the measurement's too."""
        order = {suite.key: number for number, suite in enumerate(plan.suites)}
        results = sorted(self.suites, key=lambda each: order[each.tests.suite.key])
        suites = tuple(each.tests for each in results)
        measured = [each.coverage for each in results if each.coverage is not None]
        problems = [
            self.stopped,
            *(each.failure or each.problem for each in suites if not failures_are_judged),
            # Beside other suites' reports, a failing suite may lack its own. Its files are then unmeasured.
            *(
                each.missing_report
                for each in results
                if not (each.tests.failure and each.coverage is None and measured)
            ),
            *(each.unreadable_report for each in results),
            _NO_REPORT if plan.suites and not measured else None,
        ]
        problem = next(filter(None, problems), None)
        coverage = merge_coverage(measured) if measured and not problem else None
        notes = dict.fromkeys([*self.notes, *(note for each in results for note in each.notes)])
        return Measurement(coverage, problem, plan, self.timings, tuple(notes), suites, self.stopped)

    def dumps(self) -> bytes:
        """msgspec's own encoders refuse the lone surrogates that a file's name may hold.

        Each suite's coverage follows as it is, so that the store can share its pieces.
        """
        covered = [each.coverage.dumps() if each.coverage else b"" for each in self.suites]
        fields = (list(map(_row, self.suites, map(len, covered))), self.stopped, self.timings, self.notes)
        text = json.dumps(msgspec.to_builtins(fields), separators=(",", ":"))
        return b"".join([zlib.compress(text.encode(), 3), *covered])

    @classmethod
    def loads(cls, stored: bytes) -> Self:
        """Raises MergewardError for what this version cannot read."""
        try:
            unpacker = zlib.decompressobj()
            rows, stopped, timings, notes = msgspec.convert(json.loads(unpacker.decompress(stored)), _Fields)
            if not unpacker.eof:
                raise ValueError("It is cut off")
            rest = io.BytesIO(unpacker.unused_data)
            return cls(tuple(_result(row, rest) for row in rows), stopped, timings, notes)
        except (zlib.error, ValueError, TypeError, OverflowError, msgspec.MsgspecError) as error:
            raise MergewardError("The stored results of a suite are damaged.") from error


def merge_coverage(parts: Sequence[Coverage]) -> Coverage:
    """A line is covered if any of them hit it."""
    files: dict[str, list[Lines]] = {}
    for part in parts:
        for path, lines in part.files.items():
            files.setdefault(path, []).append(lines)
    ambiguous = {path: problem for part in parts for path, problem in part.ambiguous.items()}
    return Coverage({path: Lines.merge(each) for path, each in files.items()}, ambiguous)


class _Row(NamedTuple):
    """A SuiteResult in the forms that JSON has."""

    tests: SuiteCases
    recurrences: list[tuple[TestId, Recurrence]]
    coverage_bytes: int
    unreadable_report: Problem | None
    missing_report: Problem | None
    notes: tuple[str, ...]


_Fields = tuple[list[_Row], Problem | None, tuple[Timing, ...], tuple[str, ...]]


def _row(result: SuiteResult, coverage_bytes: int) -> _Row:
    tests = result.tests
    rest = result.unreadable_report, result.missing_report, result.notes
    return _Row(replace(tests, recurrences={}), list(tests.recurrences.items()), coverage_bytes, *rest)


def _result(row: _Row, rest: io.BytesIO) -> SuiteResult:
    tests = replace(row.tests, recurrences=dict(row.recurrences))
    coverage = Coverage.loads(rest.read(row.coverage_bytes)) if row.coverage_bytes else None
    return SuiteResult(tests, coverage, row.unreadable_report, row.missing_report, row.notes)
