"""The coverage gate's result for a terminal or a job's log."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from mergeward_core.coverage.result import CoverageResult, FileResult, Ratio
from mergeward_core.project.tree import Tree
from mergeward_core.render.gates.coverage.remarks import remarks
from mergeward_core.render.gates.coverage.unproven import why_unproven
from mergeward_core.render.listing import excerpts, file_listing, worst_first
from mergeward_core.render.terminal.lines import (
    BOLD,
    DIM,
    RED,
    YELLOW,
    Line,
    Terminal,
    draw,
    problem_lines,
    section,
)
from mergeward_core.render.wording import count, spans
from mergeward_core.results.plan import Plan

_FILES_WITH_SOURCE = 20
_SOURCE_LINES = 30
_PER_RULE = 5
_WIDTH = 140


def coverage_text(result: CoverageResult, outcome: Line, terminal: Terminal) -> str:
    """The outcome comes last, where a terminal leaves it in view."""
    parts = [list(problem_lines(problem)) for problem in result.problems]
    if not terminal.quiet:
        files = worst_first(result.files)
        parts = [list(_plan(result.plan)), *parts, *_uncovered(files, terminal.head)]
        sections = (_partial(files), _covered(files), _unproven(files), _uncounted(files))
        parts += [list(part) for part in (*sections, _lost(result), _components(result))]
    parts.append([outcome, *(() if terminal.quiet else _figures(result))])
    return "\n".join(draw(part, terminal.colour) for part in parts if part)


def _plan(plan: Plan | None) -> Iterator[Line]:
    if plan and plan.suites:
        yield Line("Test suites", BOLD)
        for suite in plan.suites:
            yield Line(f"  {suite.folder or '.'}: {suite.runner} ({suite.reason})")


def _uncovered(files: Sequence[FileResult], head: Tree | None) -> Iterator[list[Line]]:
    failing = [file for file in files if file.missing]
    for file in failing[:_FILES_WITH_SOURCE]:
        lines = [Line(_summary(file), BOLD)]
        if file.status == "unmeasured":
            lines.append(Line(f"  No test loaded it: {file.rule}.", YELLOW))
        yield [*lines, *(_source(file, head) if head else ())]
    yield list(
        section("More files with uncovered lines", [_summary(f) for f in failing[_FILES_WITH_SOURCE:]])
    )


def _source(file: FileResult, head: Tree) -> Iterator[Line]:
    shown = file.missing[:_SOURCE_LINES]
    width = len(str(shown[-1] + 1))
    for number, excerpt in enumerate(excerpts(file_listing(head, file.path, file=file), shown, context=1)):
        if number:
            yield Line(f"    {'':{width}} :", DIM)
        for row in excerpt:
            sign, style = (">", RED) if row.mark == "missing" else (" ", DIM)
            text = row.text.expandtabs(4)
            text = text if len(text) <= _WIDTH else f"{text[:_WIDTH]}..."
            yield Line(f"  {sign} {row.number:{width}} | {text}".rstrip(), style)
    if rest := len(file.missing) - len(shown):
        yield Line(f"  and {count(rest, 'more uncovered line')}", DIM)


def _summary(file: FileResult) -> str:
    total = len(file.covered) + len(file.missing)
    missing = f", missing {spans(file.missing)}" if file.missing else ""
    return f"{file.path}: {len(file.covered):,} of {total:,} covered{missing}"


def _covered(files: Sequence[FileResult]) -> Iterator[Line]:
    rows = [_summary(file) for file in files if file.covered and not (file.missing or file.partial)]
    return section("Fully covered", rows)


def _partial(files: Sequence[FileResult]) -> Iterator[Line]:
    rows = [f"{file.path}:{each.line}: {each.label}" for file in files for each in file.partial]
    return section("Partly covered lines", rows)


def _components(result: CoverageResult) -> Iterator[Line]:
    rows = []
    for each in result.components if result.patch is None else result.touched_components:
        ratios = {"changed lines": each.patch, "changed branches": each.patch_branches, "total": each.total}
        figures = [f"{name} {_figure(ratio)}" for name, ratio in ratios.items() if ratio and ratio.total]
        rows.append(f"{each.name}: {', '.join(figures) or 'no executable line'}")
    return section("Components", rows)


def _unproven(files: Sequence[FileResult]) -> Iterator[Line]:
    rows = [f"{file.path}: {spans(file.unproven)} ({why_unproven(file)})" for file in files if file.unproven]
    return section("Unproven lines", rows)


def _uncounted(files: Sequence[FileResult]) -> Iterator[Line]:
    by_rule: dict[str, list[str]] = defaultdict(list)
    for file in files:
        if not (file.covered or file.missing or file.unproven):
            measured = "only moved or re-spaced code" if file.spared else "no executable line changed"
            by_rule[measured if file.status in ("measured", "unmeasured") else file.rule].append(file.path)
    rows = []
    for rule, paths in sorted(by_rule.items()):
        rows += [f"{path}: {rule}" for path in paths[:_PER_RULE]]
        if len(paths) > _PER_RULE:
            rows.append(f"  and {len(paths) - _PER_RULE:,} more for that reason")
    return section("Not counted", rows)


def _lost(result: CoverageResult) -> Iterator[Line]:
    rows = [f"{lost.path}: {spans(lost.lines)}" for lost in result.lost]
    return section("Unchanged lines that are no longer covered", rows)


def _figures(result: CoverageResult) -> Iterator[Line]:
    if result.patch and result.patch.total:
        yield Line(f"  Changed lines  {_figure(result.patch)}")
    if result.total and result.total.total:
        before = result.base_total and result.base_total.percent
        yield Line(f"  Whole project  {_figure(result.total)}" + (f", was {before}" if before else ""))
    taken = {"of the change": result.patch_branches, "of the project": result.total_branches}
    if figures := [f"{_figure(ratio)} {whose}" for whose, ratio in taken.items() if ratio and ratio.total]:
        yield Line(f"  Branches       {', '.join(figures)}")
    yield from (Line(f"  {remark}") for remark in remarks(result))


def _figure(ratio: Ratio) -> str:
    return f"{ratio.percent} ({ratio.covered:,} of {ratio.total:,})"
