"""What a job tells the Actions runner: annotations, messages and step outputs."""

from mergeward_core.base.outcome import Annotation, Outcome
from mergeward_core.render.annotations import annotations_of
from mergeward_core.render.gates import VIEWS, view_of
from mergeward_core.render.markdown.escaping import printable
from mergeward_core.render.titles import verdict_title
from mergeward_core.verdict import Verdict

PER_GATE = 50
_COMMANDS = {"failure": "error", "warning": "warning", "notice": "notice"}
_IN_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_DATA | str.maketrans({":": "%3A", ",": "%2C"})


def command(name: str, message: str, **properties: object) -> str:
    """One line, whatever the values hold."""
    pairs = ",".join(
        f"{key}={printable(str(value)).translate(_IN_PROPERTY)}" for key, value in properties.items()
    )
    return f"::{f'{name} {pairs}'.strip()}::{printable(message).translate(_IN_DATA)}"


def annotation_commands(verdict: Verdict) -> list[str]:
    """The verdict comes first where it blocks, as the runner shows only the first few of each level."""
    blocks = verdict.outcome and verdict.outcome.blocks
    lines = [command("error", verdict_title(verdict), title="Mergeward")] if blocks else []
    if verdict.outcome is Outcome.WOULD_FAIL:
        lines.append(command("warning", verdict_title(verdict), title="Mergeward"))
    for gate in verdict.gates:
        annotations, total = annotations_of(gate, PER_GATE)
        lines += map(_annotation, annotations)
        if total > PER_GATE:
            lines.append(
                command("notice", f"{gate.name}: the worst {PER_GATE} of {total:,} places are annotated.")
            )
    return lines


def step_outputs(verdict: Verdict) -> dict[str, str]:
    """A figure that was not measured is empty, never 0."""
    outputs = {"result": str(verdict.outcome)}
    outputs |= {name: "" for view in VIEWS.values() for name in view.step_output_names}
    for gate in verdict.gates:
        outputs |= view_of(gate).step_outputs()
    return outputs


def _annotation(note: Annotation) -> str:
    place = {"file": note.path, "line": note.start_line, "endLine": note.end_line}
    return command(_COMMANDS[note.level], note.message, **place, title=note.title)
