"""A whole verdict for a terminal or a job's log."""

from mergeward_core.base.outcome import Outcome
from mergeward_core.render.gates import view_of
from mergeward_core.render.terminal.escaping import inert
from mergeward_core.render.terminal.lines import Terminal, draw, outcome_line, problem_lines
from mergeward_core.render.titles import verdict_title
from mergeward_core.render.weakenings import weakenings_text
from mergeward_core.verdict import Verdict

_WORDS = {
    Outcome.PASSED: "passed",
    Outcome.UNPROVEN: "is unproven",
    Outcome.WOULD_FAIL: "is advisory",
    Outcome.FAILED: "FAILED",
    Outcome.ERROR: "COULD NOT EVALUATE",
}


def verdict_text(verdict: Verdict, terminal: Terminal) -> str:
    """The overall outcome comes last, where a terminal leaves it in view."""
    gap = "" if terminal.quiet else "\n"
    parts = [draw(problem_lines(verdict.problem), terminal.colour)] if verdict.problem else []
    for gate in verdict.gates:
        view, is_repeat = view_of(gate), verdict.follows_from_tests(gate)
        line = outcome_line(gate.name, Outcome.NOTHING, "see the tests above")
        parts.append(gap + (draw([line], terminal.colour) if is_repeat else view.terminal(terminal)))
    if not terminal.quiet:
        parts += [weakenings_text(verdict.weakenings), *(f"\n{inert(note)}\n" for note in verdict.notes)]
    word = _WORDS.get(verdict.shown_outcome or Outcome.ERROR, "has no verdict")
    return "".join([*parts, gap, inert(f"Mergeward {word}. {verdict_title(verdict)}"), "\n"])
