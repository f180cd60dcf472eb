"""The tests gate's view."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Literal

from mergeward_core.base.outcome import Annotation, Outcome
from mergeward_core.render.gates.view import KindView
from mergeward_core.render.markdown import code, link, prose
from mergeward_core.render.markdown.blocks import problem_blocks
from mergeward_core.render.markdown.escaping import fenced, shorten
from mergeward_core.render.markdown.layout import Block, Fold, OutputBlock, bullets, table
from mergeward_core.render.markdown.links import place
from mergeward_core.render.terminal.lines import BOLD, DIM, RED, YELLOW, Line, Terminal, draw, problem_lines
from mergeward_core.render.wording import cause, count
from mergeward_core.results.early import MOST_EARLY_FAILURES
from mergeward_core.results.result import FailedTest, Label, SuiteSummary, TestsResult
from mergeward_core.verdict import Errored, Subject

LABELS = {
    Label.BROKEN: "broken by this change",
    Label.WITH_OTHERS: "fails only with the others",
    Label.FAILING: "failing",
    Label.ALREADY_FAILING: "already failing",
    Label.FLAKY: "flaky",
    Label.KNOWN_FLAKE: "known to be flaky",
    Label.QUARANTINED: "quarantined",
}
NO_SUITE = (
    "No test suite was found. Add tests that a supported runner finds, "
    "or say how they run with `coverage.command` in .mergeward.yml."
)
NOT_JUDGED = (
    "This is not a verdict yet. A test that fails may prove to be flaky, or to fail without this commit too."
)
_LEVELS: dict[Outcome, Literal["notice", "warning", "failure"]] = {
    Outcome.FAILED: "failure",
    Outcome.UNPROVEN: "warning",
    Outcome.PASSED: "notice",
}
# How many failures have their message and trace. The rest have a row each.
_IN_COMMENT, _IN_CHECK_RUN, _IN_TERMINAL = 3, 10, 10
_MESSAGE_LINES = 12
_TERMINAL_ROWS = 50


class TestsView(KindView[TestsResult]):
    __test__ = False  # or pytest would collect it by its name

    @staticmethod
    def from_error(errored: Errored) -> TestsResult:
        return TestsResult(errored.outcome, problems=errored.problems)

    def title(self) -> str:
        result = self.result
        if result.outcome is Outcome.NOTHING:
            return "No test suite found"
        parts = [
            f"{number:,} {LABELS[label] if number == 1 else LABELS[label].replace('fails', 'fail')}"
            for label, number in result.counts
        ]
        if result.problems:
            blocking = sum(label.outcome.blocks for label, _ in result.counts)
            return "; ".join([cause(result.problems[0]), *parts[:blocking]])
        parts += self._broken_suites()
        if not (parts or result.passed or result.skipped):
            return f"The test command passed{_how_long(result)}"
        parts += [f"{result.passed:,} passed"] + [f"{result.skipped:,} skipped"] * bool(result.skipped)
        return ", ".join(parts) + (_how_long(result) if result.seconds else "")

    def caveat(self) -> str:
        tests = [f"{count(number, 'test')} {LABELS[label]}" for label, number in self.result.counts]
        return ", ".join([*tests, *self._broken_suites()])

    def _broken_suites(self) -> list[str]:
        """In a grey result, these are projects that the change cannot affect."""
        broken = sum(bool(suite.problem) for suite in self.result.suites)
        is_grey = self.result.outcome is Outcome.UNPROVEN
        return [f"{count(broken, 'suite')} already broken"] if broken and is_grey else []

    def needs_attention(self) -> bool:
        return self.gate.outcome is not Outcome.NOTHING and (
            super().needs_attention() or bool(self.result.failures)
        )

    def blocks(self, subject: Subject, lines: int | None) -> list[Block]:
        result = self.result
        if result.outcome is Outcome.NOTHING:
            return [prose(NO_SUITE)]
        shown = _IN_COMMENT if lines else _IN_CHECK_RUN
        rest = table(
            ["Test", "Label", "Message"], result.failures[shown:], lambda test: _cells(test, subject)
        )
        suites = table(["Suite", "Passed", "Failed", "Skipped", "Time"], result.suites, _suite_cells)
        return [
            *(block for problem in result.problems for block in problem_blocks(problem, lines)),
            *(block for test in result.failures[:shown] for block in _failure_blocks(test, subject)),
            Fold(f"{result.failed - shown:,} more", [rest]),
            bullets(result.notes, prose),
            Fold("Suites", [suites]) if lines else suites,
        ]

    def annotations(self) -> Iterator[Annotation]:
        for test in self.result.failures:
            if test.path:
                line, title = test.line or 1, f"{test.name.rpartition(' › ')[2]}: {LABELS[test.label]}"
                message = test.message or "It failed with no message."
                yield Annotation(test.path, line, line, _LEVELS[test.label.outcome], message, title)

    def terminal(self, terminal: Terminal) -> str:
        result, lines = self.result, [self.outcome_line()]
        for problem in result.problems:
            lines += [Line(), *problem_lines(problem)]
        failures = [test for test in result.failures if test.label.outcome.blocks or not terminal.quiet]
        for rank, test in enumerate(failures[:_TERMINAL_ROWS]):
            lines += _failure_lines(test, in_full=rank < _IN_TERMINAL and not terminal.quiet)
        if len(failures) > _TERMINAL_ROWS:
            lines.append(Line(f"  and {result.failed - _TERMINAL_ROWS:,} more; see --json-out", DIM))
        if not terminal.quiet:
            lines += [Line(f"  {note}") for note in result.notes]
        return draw(lines, terminal.colour)

    def json(self) -> dict[str, object]:
        result = self.result
        return {
            "result": result.outcome.value,
            "passed": result.passed,
            "failed": result.failed,
            "skipped": result.skipped,
            "seconds": round(result.seconds, 3),
            "failures": [asdict(test) for test in result.failures],
            "suites": [asdict(suite) for suite in result.suites],
            "notes": list(result.notes),
            "problems": [asdict(problem) for problem in result.problems],
        }


def early_title(failed: Sequence[FailedTest]) -> str:
    more = " or more" if len(failed) >= MOST_EARLY_FAILURES else ""
    return f"Running: {count(len(failed), 'test')}{more} failed so far ({shorten(failed[0].name, 150)})"


def early_blocks(failed: Sequence[FailedTest], subject: Subject) -> list[Block]:
    blocks: list[Block] = [NOT_JUDGED]
    for test in failed:
        message = "\n".join(_message_lines(test))
        suite = f" in {code(test.folder, 80)}" if test.folder and not test.path else ""
        blocks += [f"**Failed:** {_named(test, subject)}{suite}", fenced(message) if message else ""]
    return blocks


def _failure_blocks(test: FailedTest, subject: Subject) -> list[Block]:
    since = ""
    if test.since:
        commit = subject.repository_url and f"{subject.repository_url}/commit/{test.since.sha}"
        since = f" It has failed since {link(code(test.since.sha[:7]), test.since.url or commit)}."
    message = "\n".join(_message_lines(test))
    return [
        f"**{LABELS[test.label].capitalize()}:** {_named(test, subject)}. {prose(test.why)}{since}".strip(),
        fenced(message) if message else "",
        Fold("Trace", [OutputBlock(test.trace)]) if test.trace.strip() != test.message.strip() else "",
    ]


def _named(test: FailedTest, subject: Subject) -> str:
    return code(_short_name(test), 200) + (f" at {place(subject, test.path, test.line)}" if test.path else "")


def _short_name(test: FailedTest) -> str:
    """For where its path is shown too."""
    return test.name.removeprefix(f"{test.path} › ")


def _cells(test: FailedTest, subject: Subject) -> list[str]:
    message = " ".join(test.message.split())
    return [_named(test, subject), LABELS[test.label], code(shorten(message, 150)) if message else ""]


def _suite_cells(suite: SuiteSummary) -> list[str]:
    name = code(suite.runner, 80) + (f" in {code(suite.folder, 80)}" if suite.folder else "")
    counts = (f"{number:,}" for number in (suite.passed, suite.failed, suite.skipped))
    time = f"reused from {code(suite.reused_from[:7])}" if suite.reused_from else _time(suite.seconds)
    return [name + (f": {prose(suite.problem, 100)}" if suite.problem else ""), *counts, time]


def _failure_lines(test: FailedTest, *, in_full: bool) -> list[Line]:
    where = f"{test.path}:{test.line or 1}: " if test.path else ""
    style = RED if test.label.outcome.blocks else YELLOW
    heading = Line(f"  {where}{_short_name(test)}: {LABELS[test.label]}", f"{BOLD};{style}")
    if not in_full:
        return [heading]
    message = [Line(f"    {line}".rstrip()) for line in _message_lines(test)]
    return [Line(), heading, *message, *([Line(f"    {test.why}", DIM)] if test.why else [])]


def _message_lines(test: FailedTest) -> list[str]:
    lines = test.message.splitlines()
    return lines[:_MESSAGE_LINES] + ["…"] * (len(lines) > _MESSAGE_LINES)


def _how_long(result: TestsResult) -> str:
    reused = [suite.reused_from for suite in result.suites if suite.reused_from]
    if reused and len(reused) == len(result.suites):
        return f", reused from {reused[0][:7] if len(set(reused)) == 1 else 'earlier commits'}"
    seconds = sum(suite.seconds for suite in result.suites if not suite.reused_from)
    return f" in {_time(seconds)}" + (f", {count(len(reused), 'suite')} reused" if reused else "")


def _time(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else f"{int(seconds // 60)} min {int(seconds % 60)} s"
