"""Reads coverage reports of any format into one Coverage of a tree."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import BinaryIO

from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.coverage.formats import parse_report
from mergeward_core.coverage.formats.go import executable_lines
from mergeward_core.coverage.formats.record import Record, Unreadable
from mergeward_core.coverage.hits import Coverage, Lines
from mergeward_core.coverage.marks import find_marks, lines_of
from mergeward_core.coverage.paths.names import needs_folding
from mergeward_core.coverage.paths.resolver import ResolvedRecord, Resolver
from mergeward_core.project.languages import language_for
from mergeward_core.project.syntax.source import Source
from mergeward_core.project.tree import Tree

_MAX_LISTED = 5  # how many paths a message lists


@dataclass(frozen=True)
class Report:
    name: str  # its path from the root where it lies in the checkout, else a label
    open: Callable[[], BinaryIO]
    format: str | None = None  # a key of FORMATS; None: told by content
    folder: str | None = None  # the project folder that its paths are relative to, when known


def read_reports(
    reports: Sequence[Report], tree: Tree, *, root: str | None = None, strip_prefixes: Sequence[str] = ()
) -> Coverage:
    """A line is covered if any report hit it. Tests inside source files are left out.

    `root` is the checkout's absolute path as the tests saw it. Each of `strip_prefixes` is `PREFIX`
    or `PREFIX=FOLDER`. One report that is empty, cut off or foreign raises CannotEvaluate.
    """
    if not reports:
        raise CannotEvaluate(Problem("No coverage report", "There is no report to read."))

    @cache
    def resolver(folded: bool) -> Resolver:
        return Resolver(tree, root, strip_prefixes, folded=folded)

    files: dict[str, Lines] = {}
    ambiguous: dict[str, Problem] = {}
    for report in reports:
        repeated: dict[str, list[Lines]] = defaultdict(list)
        for resolved in _resolve(report, resolver):
            path = resolved.paths[0]
            if not resolved.is_certain:
                ambiguous |= dict.fromkeys(resolved.paths, _ambiguity(report, resolved))
            elif path in files:
                repeated[path].append(_lines(resolved, tree))
            else:
                files[path] = _lines(resolved, tree)
        for path, more in repeated.items():
            files[path] = Lines.merge([files[path], *more])
    return Coverage(files, ambiguous)


def _resolve(report: Report, resolver: Callable[[bool], Resolver]) -> list[ResolvedRecord]:
    try:
        with report.open() as stream:
            records = parse_report(stream, report.format)
        folded = needs_folding([*records[0].roots, *(record.name for record in records)])
        if resolved := resolver(folded).resolve(records, report.name, report.folder):
            return resolved
        raise CannotEvaluate(_not_this_commit(report, records))
    except Unreadable as error:
        detail = f"{report.name} {error}."
    except OSError as error:
        detail = f"{report.name} cannot be read: {error.strerror or error}."
    raise CannotEvaluate(Problem("Unreadable coverage report", detail))


def _lines(resolved: ResolvedRecord, tree: Tree) -> Lines:
    record, path = resolved.record, resolved.paths[0]
    lines = executable_lines(record.blocks, tree.read(path)) if record.blocks else record.lines
    language = language_for(path)
    if language and (late := language.marks.ignored_late) and late in (source := Source(tree, path)).content:
        lines = lines.without(
            lines_of(mark for mark in find_marks(source) if late in source.lines[mark.line])
        )
    return lines.without(Source(tree, path).test_lines) if language and language.tests.inline else lines


def _not_this_commit(report: Report, records: Sequence[Record]) -> Problem:
    listed = _first_few(list(dict.fromkeys(record.name for record in records)))
    roots = f" under {_first_few(records[0].roots)}" if any(records[0].roots) else ""
    return Problem(
        "The coverage report is not about this commit",
        f"The files that {report.name} lists do not match the repository's: {listed}{roots}. If it does "
        "belong here, commit those files, or say where they are with --strip-prefix PREFIX[=FOLDER].",
    )


def _ambiguity(report: Report, resolved: ResolvedRecord) -> Problem:
    candidates = (
        _first_few(resolved.paths) if len(resolved.paths) > 1 else f"{resolved.paths[0]}, a namesake of it"
    )
    return Problem(
        "Ambiguous path in a coverage report",
        f"{report.name} lists {resolved.record.name}, which could be any of: {candidates}. "
        "Have the tool write paths from the repository's root, keep each report in its own project's folder, "
        "or say which is meant with --strip-prefix PREFIX[=FOLDER].",
    )


def _first_few(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _MAX_LISTED:,} more" if len(paths) > _MAX_LISTED else ""
    return ", ".join(path[:200] for path in paths[:_MAX_LISTED]) + more
