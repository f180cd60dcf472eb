"""What mutation showed: for its Check Run, the comment, a terminal and JSON. It never gives a score."""

from collections.abc import Iterator
from dataclasses import asdict

from mergeward_core.base.outcome import Annotation
from mergeward_core.mutation.result import MutationResult, Trial
from mergeward_core.render.annotations import acceptable, plain_title
from mergeward_core.render.check_runs import FIELD_BYTES, CheckReport
from mergeward_core.render.markdown import code, fenced, prose
from mergeward_core.render.markdown.blocks import problem_blocks
from mergeward_core.render.markdown.layout import Block, Fold, fit, table
from mergeward_core.render.markdown.links import place
from mergeward_core.render.summary import details_link
from mergeward_core.render.terminal.lines import BOLD, DIM, GREEN, RED, Line, Terminal, draw, problem_lines
from mergeward_core.render.wording import cause, count
from mergeward_core.verdict import Subject

IN_COMMENT = 3  # survivors
ABOUT = (
    "Small faults are made in the changed lines that tests run, to see whether a test fails. It never blocks."
)
TRYING = CheckReport(None, "Trying small faults in the changed lines", ABOUT)
NOTHING_TO_MUTATE = (
    "Nothing to mutate. It takes changed Python, JavaScript, TypeScript or Go that passing tests run, "
    "and from a command of your own, JUnit results."
)


def mutation_title(result: MutationResult) -> str:
    tried = f"{result.tried} of {count(result.possible, 'possible fault')} tried"
    if survivors := len(result.survivors):
        return f"No test notices {count(survivors, 'fault')} ({tried})"
    if result.problem:
        return f"{cause(result.problem)} ({tried})" if result.possible else cause(result.problem)
    if unconfirmed := sum(trial.fate == "unconfirmed" for trial in result.trials):
        return f"The time ran out with {count(unconfirmed, 'fault')} not caught so far ({tried})"
    if equivalent := sum(trial.fate == "equivalent" for trial in result.trials):
        return f"No test catches {count(equivalent, 'fault')} that probably cannot change a result ({tried})"
    return f"The tests caught every fault ({tried})" if result.tried else f"Nothing is known ({tried})"


def unnoticed(trial: Trial) -> str:
    return f"No test fails when {trial.fault}."


def run_by(trial: Trial, most: int = 3) -> str:
    """Empty where the runner names no tests."""
    names = [f"`{name.replace('`', chr(39))}`" for name in trial.tests[:most]]
    rest = f" and {trial.test_count - len(names):,} more" if trial.test_count > len(names) else ""
    return f"Run by {', '.join(names)}{rest}." if names else ""


def fate_of(trial: Trial) -> str:
    """Of a mutant that did not survive."""
    others = {
        "caught": "Caught",
        "equivalent": "Not caught, and probably equal to the original",
        "unconfirmed": "Not caught by the first tests, and not confirmed",
    }
    word = others.get(trial.fate, "Not tried" if trial.why else "Waiting")
    return f"{word}. {trial.why}".strip()


def mutation_notes(result: MutationResult) -> list[str]:
    kept = sum(trial.is_kept for trial in result.trials)
    notes = [
        f"Kept from an earlier run, as their code and tests are the same: {count(kept, 'result')}."
    ] * bool(kept)
    if result.seconds:
        notes.append(f"The tests ran for {result.seconds:,.0f} s of the {result.budget:,.0f} s allowed.")
    return notes


def mutation_report(result: MutationResult, subject: Subject) -> CheckReport:
    others = [trial for trial in result.trials if trial.fate != "survived"]
    rows = table(
        ["Line", "Fault", "Result"],
        others,
        lambda trial: [place(subject, trial.path, trial.line), prose(trial.fault), prose(fate_of(trial))],
    )
    summary = [
        ABOUT,
        *problem_blocks(result.problem, None),
        *(block for trial in result.survivors for block in _survivor_blocks(trial, subject)),
        Fold("The other faults", [rows]) if result.survivors else rows,
        " ".join(mutation_notes(result)),
        " · ".join(filter(None, [f"Commit {code(subject.head_sha[:7])}", details_link(subject)])),
    ]
    return CheckReport(
        "success" if result.all_caught else "neutral",
        plain_title(mutation_title(result)),
        fit(summary, FIELD_BYTES),
        annotations=tuple(acceptable(_annotation(trial), False) for trial in result.survivors),
    )


def comment_blocks(result: MutationResult | None, subject: Subject) -> list[Block]:
    """Only survivors are worth a reader's time there, and an edit of the comment."""
    if not (result and (survivors := result.survivors)):
        return []
    blocks: list[Block] = ["#### Would the tests notice?", f"{mutation_title(result)}. This does not block."]
    blocks += [block for trial in survivors[:IN_COMMENT] for block in _survivor_blocks(trial, subject)]
    if len(survivors) > IN_COMMENT:
        blocks.append(f"The {code('mergeward / mutation')} check has {len(survivors) - IN_COMMENT} more.")
    return blocks


def mutation_text(result: MutationResult | None, terminal: Terminal) -> str:
    if not result:
        return draw([Line(), Line(NOTHING_TO_MUTATE)], terminal.colour)
    lines = [] if terminal.quiet else list(_terminal_lines(result))
    return draw([*lines, Line(f"Mutation: {mutation_title(result)}", BOLD)], terminal.colour)


def mutation_json(result: MutationResult | None) -> dict[str, object] | None:
    if not result:
        return None
    private = ("digest", "test_file")
    return {
        "possible": result.possible,
        "tried": result.tried,
        "seconds": round(result.seconds, 1),
        "problem": result.problem and asdict(result.problem),
        "mutants": [
            {key: it for key, it in vars(each).items() if key not in private} for each in result.trials
        ],
    }


def _survivor_blocks(trial: Trial, subject: Subject) -> list[Block]:
    where = place(subject, trial.path, trial.line)
    diff = fenced(f"- {trial.before}\n+ {trial.after}", "diff")
    return [f"{prose(unnoticed(trial))} In {where}:\n\n{diff}", prose(run_by(trial), 1000)]


def _annotation(trial: Trial) -> Annotation:
    message = f"{unnoticed(trial)}\n\n- {trial.before}\n+ {trial.after}\n\n{run_by(trial)}"
    return Annotation(
        trial.path, trial.line, trial.line, "notice", message, "No test would notice this fault"
    )


def _terminal_lines(result: MutationResult) -> Iterator[Line]:
    yield Line()
    if result.problem:
        yield from problem_lines(result.problem)
    for trial in result.survivors:
        yield Line(f"{trial.path}:{trial.line}: {unnoticed(trial)}", BOLD)
        yield from (Line(f"  - {trial.before}", RED), Line(f"  + {trial.after}", GREEN))
        yield from [Line(f"  {run_by(trial)}", DIM)] * bool(trial.tests)
    for trial in result.trials:
        if trial.fate not in ("caught", "survived"):
            yield Line(f"{trial.path}:{trial.line}: {fate_of(trial)}", DIM)
    yield from (Line(note, DIM) for note in mutation_notes(result))
