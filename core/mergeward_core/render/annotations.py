"""The notes that a gate leaves on lines. Their text is plain, never Markdown."""

from dataclasses import replace
from itertools import islice

from mergeward_core.base.outcome import Annotation, Outcome
from mergeward_core.base.text import encodable
from mergeward_core.render.gates import view_of
from mergeward_core.render.markdown.escaping import one_line, shorten, terminal_text
from mergeward_core.verdict import Gate

MAX_ANNOTATIONS = 250  # five requests
_LAST_LINE = 2**31 - 1


def annotations_of(gate: Gate, limit: int = MAX_ANNOTATIONS) -> tuple[tuple[Annotation, ...], int]:
    """The worst `limit`, each one acceptable to GitHub, and how many there are in all."""
    every = (each for each in view_of(gate).annotations() if each.path)
    only_warns = gate.outcome in (Outcome.WARNING, Outcome.WOULD_FAIL)  # it does not block
    kept = tuple(acceptable(each, only_warns) for each in islice(every, limit))
    return kept, len(kept) + sum(1 for _ in every)


def plain_title(title: str) -> str:
    """One line of under 255 bytes."""
    encoded = one_line(title, 250).encode()
    return encoded.decode() if len(encoded) <= 250 else encoded[:247].decode(errors="ignore") + "…"


def acceptable(annotation: Annotation, only_warns: bool) -> Annotation:
    first = min(max(annotation.start_line, 1), _LAST_LINE)
    title = plain_title(annotation.title)
    return replace(
        annotation,
        path=encodable(annotation.path[:4096]),
        start_line=first,
        end_line=min(max(annotation.end_line, first), _LAST_LINE),
        level="warning" if annotation.level == "failure" and only_warns else annotation.level,
        message=terminal_text(shorten(annotation.message, 4000)).strip() or title or "No message",
        title=title,
    )
