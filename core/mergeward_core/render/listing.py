"""Source lines with their coverage, as plain values for a page or a terminal to draw."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from mergeward_core.base.text import decode
from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.numbering import as_git_lines
from mergeward_core.coverage.result import CoverageResult, FileResult
from mergeward_core.diff.change import Change
from mergeward_core.project.syntax.source import Source
from mergeward_core.project.tree import Tree
from mergeward_core.render.tokens import Token, tokens_of
from mergeward_core.render.wording import ranges

WIDEST = 500  # characters; the rest of a minified line is of no use to a reader
MAX_ROWS = 10_000  # stored with a run. Its page reads any others from the mirror
CONTEXT = 3  # lines around those that matter

Mark = Literal["covered", "partial", "missing", "spared", ""]


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    text: str  # can be encoded as UTF-8, and is not escaped
    mark: Mark = ""
    changed: bool = False
    tokens: tuple[Token, ...] = ()  # what a run's page colours
    branches: str = ""  # on a partial line, as in "1 of 2 branches"


@dataclass(frozen=True)
class FileListing:
    file: FileResult
    excerpts: Sequence[Sequence[Row]]  # each is adjacent lines


Excerpts = dict[str, list[list[Row]]]  # by path, worst file first; each excerpt is adjacent lines


def file_listing(
    tree: Tree,
    path: str,
    lines: Lines | None = None,
    file: FileResult | None = None,
    added: Iterable[int] = (),
) -> list[Row]:
    """Every line of a file. `lines` is its coverage; `file` and `added` are its part in a change."""
    source = Source(tree, path)
    marks: dict[int, Mark] = {}
    changed = set(added)
    partial: dict[int, str] = {}
    if lines:
        lines = as_git_lines(lines, source)
        partial = {number: each.label for number, each in lines.partial_lines.items()}
        marks |= _marked(lines.missing, "missing") | _marked(lines.covered, "covered")
        marks |= _marked(partial, "partial")
    if file:
        charged = _marked(file.covered, "covered") | _marked(file.missing, "missing")
        labels = {each.line: each.label for each in file.partial}
        partial |= labels
        judged = charged | _marked(labels, "partial") | _marked(file.spared, "spared")
        # A changed line that the gate did not count, such as a comment, shows no mark.
        marks = {number: mark for number, mark in marks.items() if number not in changed} | judged
        changed.update(judged)
    texts = decode(source.content).removesuffix("\n").split("\n")
    partial = {number: label for number, label in partial.items() if marks.get(number) == "partial"}
    return [
        Row(number, _shortened(text), marks.get(number, ""), number in changed, (), partial.get(number, ""))
        for number, text in enumerate(texts, 1)
    ]


def change_listing(
    head: Tree,
    result: CoverageResult,
    coverage: Coverage | None = None,
    change: Change | None = None,
    context: int = CONTEXT,
) -> Iterator[FileListing]:
    """The lines that were judged, with `context` lines around them. Files are read as they are asked for.

    `coverage` marks the context too, and `change` tells changed lines that were not judged.
    """
    added = added_lines(change)
    for file in worst_first(result.files):
        if judged := judged_lines(file):
            lines = coverage.files.get(file.path) if coverage else None
            rows = file_listing(head, file.path, lines, file, added.get(file.path, ()))
            yield FileListing(file, excerpts(rows, judged, context))


def page_excerpts(listings: Iterable[FileListing]) -> Excerpts:
    """As much as is stored for a run's page. The last file may be cut short."""
    files: Excerpts = {}
    room = MAX_ROWS
    for listing in listings:
        for excerpt in listing.excerpts:
            path = listing.file.path
            rows = [replace(row, tokens=tokens_of(row.text, path)) for row in excerpt[:room]]
            files.setdefault(path, []).append(rows)
            room -= len(excerpt)
            if room <= 0:
                return files
    return files


def added_lines(change: Change | None) -> dict[str, list[int]]:
    return {file.path: file.added_lines for file in change.files if file.path} if change else {}


def judged_lines(file: FileResult) -> tuple[int, ...]:
    return (*file.covered, *file.missing, *file.spared, *(each.line for each in file.partial))


def worst_first(files: Iterable[FileResult]) -> list[FileResult]:
    return sorted(
        files, key=lambda file: (-len(file.missing), -len(file.partial), -len(file.covered), file.path)
    )


def excerpts(rows: Sequence[Row], wanted: Iterable[int], context: int) -> list[Sequence[Row]]:
    """The parts of a whole file's `rows` that hold the wanted lines."""
    spans = ranges(wanted, gap=2 * context + 1)
    found = [rows[max(first - context - 1, 0) : last + context] for first, last in spans]
    return [excerpt for excerpt in found if excerpt]


def _marked(numbers: Iterable[int], mark: Mark) -> dict[int, Mark]:
    return dict.fromkeys(numbers, mark)


def _shortened(text: str) -> str:
    text = text.removesuffix("\r")
    return text if len(text) <= WIDEST else f"{text[:WIDEST]}…"
