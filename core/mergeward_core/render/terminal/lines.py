"""Styled lines, and the groups of them that every kind of gate uses."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mergeward_core.base.errors import Problem
from mergeward_core.base.outcome import Outcome
from mergeward_core.project.tree import Tree
from mergeward_core.render.terminal.escaping import inert

BOLD, DIM, RED, GREEN, YELLOW = "1", "2", "31", "32", "33"
_OUTPUT_LINES = 40
_OUTCOMES = {
    Outcome.PASSED: ("passed", GREEN),
    Outcome.UNPROVEN: ("unproven", YELLOW),
    Outcome.WOULD_FAIL: ("would fail", YELLOW),
    Outcome.FAILED: ("FAILED", RED),
    Outcome.ERROR: ("COULD NOT BE EVALUATED", RED),
}


class Terminal(NamedTuple):
    """How much to print, and how."""

    head: Tree | None = None  # with it, source lines are shown
    colour: bool = False
    quiet: bool = False  # only the outcome, and what stopped a gate


class Line(NamedTuple):
    text: str = ""
    style: str = ""


def draw(lines: Iterable[Line], colour: bool) -> str:
    return "".join(
        f"\x1b[{style}m{inert(text)}\x1b[0m\n" if colour and style else f"{inert(text)}\n"
        for text, style in lines
    )


def outcome_line(name: str, outcome: Outcome, title: str) -> Line:
    word, style = _OUTCOMES.get(outcome, ("not measured", YELLOW))
    return Line(f"{name} {word}: {title}", f"{BOLD};{style}")


def problem_lines(problem: Problem) -> Iterator[Line]:
    yield Line(problem.title, BOLD)
    yield from (Line(f"  {line}") for line in problem.detail.splitlines())
    yield from (Line(f"  $ {line}") for line in problem.command.splitlines())
    yield from (Line(f"  | {line}", DIM) for line in problem.output.splitlines()[-_OUTPUT_LINES:])
    yield from section("Failed tests", problem.failed_tests)


def section(heading: str, rows: Sequence[str], limit: int = 50) -> Iterator[Line]:
    if rows:
        yield Line(heading, BOLD)
        yield from (Line(f"  {row}") for row in rows[:limit])
    if len(rows) > limit:
        yield Line(f"  and {len(rows) - limit:,} more, which --json-out lists", DIM)


def located_section(heading: str, rows: Sequence[tuple[str, int, str]]) -> list[Line]:
    """Rows of path, line and text, as `path:line: text` for an editor to follow. A blank line comes first."""
    texts = [f"{f'{path}:{line}' if line else path or '(the project)'}: {text}" for path, line, text in rows]
    return [Line(), *section(f"{heading}:", texts, 200)] if rows else []
