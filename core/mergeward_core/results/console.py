"""Test cases from what a runner prints: Rust's test harness, and TAP.

They are read as the output arrives, since only its end is kept.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import replace

from mergeward_core.results.cases import CaseOutcome, TestCase

_MAX_LINE = 1000
_MAX_TRACE = 10_000
_MAX_CASES = 1_000_000
_RUST_OUTCOMES: dict[str, CaseOutcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


class ConsoleReader(ABC):
    def __init__(self) -> None:
        self._cases: list[TestCase] = []
        self._unfinished = ""
        self._taken = 0

    def feed(self, text: str) -> None:
        *lines, rest = (self._unfinished + text).split("\n")
        self._unfinished = rest[:_MAX_LINE]
        for line in lines:
            if len(self._cases) < _MAX_CASES:
                self._read_line(line[:_MAX_LINE].rstrip("\r"))

    def cases(self, *, succeeded: bool) -> list[TestCase]:
        """Where the runner `succeeded`, a line that looks like a failure was only printed by a test."""
        return [case for case in self._cases if not (succeeded and case.outcome == "failed")]

    def new_failures(self) -> list[TestCase]:
        """Since the last call. Another thread may be feeding it."""
        new = self._cases[self._taken :]
        self._taken += len(new)
        return [case for case in new if case.outcome == "failed"]

    @abstractmethod
    def _read_line(self, line: str) -> None: ...

    def _extend_trace(self, index: int, line: str) -> None:
        case = self._cases[index]
        if len(case.trace) < _MAX_TRACE:
            self._cases[index] = replace(case, trace=f"{case.trace}{line}\n")


class CargoTestReader(ConsoleReader):
    """An id is the crate, or an integration test's file, and the test's path. Stable Rust gives no times."""

    def __init__(self) -> None:
        super().__init__()
        self.passed = 0  # by the totals, which are printed even where the tests are not listed
        self.unfinished = 0  # test programs that started and printed no totals
        self._target: tuple[str, ...] = ()
        self._running = ""
        self._failed: dict[str, int] = {}
        self._tracing: int | None = None

    def _read_line(self, line: str) -> None:
        if target := re.fullmatch(r" +Running (unittests )?(\S+) \(.*/([^/]+)-\w+\)", line):
            self._target, self._failed = (target[3] if target[1] else target[2],), {}
            self.unfinished += 1
        elif totals := re.match(r"test result: \w+\. (\d{1,9}) passed", line):
            self.passed += int(totals[1])
            self.unfinished = max(self.unfinished - 1, 0)
            self._tracing = None
        elif heading := re.fullmatch(r"---- (.+) stdout ----|failures:", line):
            self._tracing = self._failed.get(heading[1] or "")
        elif self._tracing is not None:
            if not line.startswith("note: run with `RUST_BACKTRACE"):
                self._extend_trace(self._tracing, line)
        else:
            self._read_result(line)

    def _read_result(self, line: str) -> None:
        """What a test's subprocess prints may come between its name and its outcome."""
        if started := re.fullmatch(r"test (\S+) (?:- should panic )?\.\.\. (.*)", line):
            self._running, line = started[1], started[2]
        if self._running and (ended := re.search(r"(ok|FAILED)$|^(ignored)\b", line)):
            outcome = _RUST_OUTCOMES[ended[1] or ended[2]]
            if outcome == "failed":
                self._failed[self._running] = len(self._cases)
            self._cases.append(TestCase((*self._target, self._running), outcome))
            self._running = ""


class TapReader(ConsoleReader):
    """The top-level test points, each under the comment before it, which is how tape names a test."""

    def __init__(self) -> None:
        super().__init__()
        self._is_tap = False
        self._group: tuple[str, ...] = ()
        self._tracing = False

    def _read_line(self, line: str) -> None:
        self._is_tap |= line.startswith("TAP version ")
        if not self._is_tap:
            return
        if self._tracing and line.startswith(" "):
            if line.strip() not in ("---", "..."):
                self._extend_trace(-1, line)
            return
        self._tracing = False
        if line.startswith("# "):
            self._group = () if line.startswith("# Subtest") else (line[2:],)
        elif point := re.fullmatch(r"(not )?ok\b(?: \d++)?(?: -)? ?(.*)", line):
            name, _, directive = point[2].partition(" # ")
            outcome: CaseOutcome = "failed" if point[1] else "passed"
            if directive.upper().startswith(("SKIP", "TODO")):
                outcome = "skipped"
            self._cases.append(TestCase((*self._group, name), outcome))
            self._tracing = outcome == "failed"
