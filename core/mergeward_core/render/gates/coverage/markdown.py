"""The coverage gate in Markdown."""

from collections.abc import Callable
from decimal import Decimal

from mergeward_core.base.outcome import Outcome
from mergeward_core.coverage.result import ComponentResult, CoverageResult, FileResult, LostCoverage, Ratio
from mergeward_core.render.gates.coverage.remarks import exemptions, limit_remarks
from mergeward_core.render.gates.coverage.unproven import why_unproven
from mergeward_core.render.listing import worst_first
from mergeward_core.render.markdown import code, prose, text
from mergeward_core.render.markdown.blocks import timings_table
from mergeward_core.render.markdown.layout import VISIBLE_ROWS, Block, Fold, bullets, first_rows, table
from mergeward_core.render.markdown.links import line_links, place
from mergeward_core.render.wording import count, threshold
from mergeward_core.results.plan import Suite
from mergeward_core.verdict import Subject

_PARTIAL = 10  # lines of one file
NO_SUITE = (
    "No tests were found, so coverage was not measured. Add tests that the project's usual runner finds, "
    "or set `coverage.command` and `coverage.reports` in `.mergeward.yml`."
)


def figures(result: CoverageResult) -> str:
    """Patch and total coverage on one line."""
    parts = []
    if result.patch and (result.patch.total or result.outcome is not Outcome.UNPROVEN):
        parts.append(f"Patch coverage {_ratio(result.patch)}")
    if (taken := result.patch_branches) and taken.total:
        parts.append(f"Changed branches **{taken.percent}** ({taken.covered:,} of {taken.total:,})")
    if result.total:
        parts.append(f"Total {_ratio(result.total)}{_trend(result.total, result.base_total)}")
    if (taken := result.total_branches) and taken.total and result.patch is None:
        parts.append(f"Branches **{taken.percent}** ({taken.covered:,} of {taken.total:,})")
    return " · ".join(parts)


def coverage_blocks(result: CoverageResult, subject: Subject) -> list[Block]:
    files = worst_first(result.files)

    def uncovered(file: FileResult) -> list[str]:
        name = place(subject, file.path) + " (in no report)" * (file.status == "unmeasured")
        return [name, _share(file), line_links(subject, file.path, file.missing, 10)]

    def partial(file: FileResult) -> list[str]:
        every = file.partial
        lines = [f"{line_links(subject, file.path, [one.line], 1)} ({one.label})" for one in every[:_PARTIAL]]
        more = f" and {len(every) - _PARTIAL:,} more" * (len(every) > _PARTIAL)
        return [place(subject, file.path), ", ".join(lines) + more]

    def unproven(file: FileResult) -> list[str]:
        lines = line_links(subject, file.path, file.unproven, 10)
        return [place(subject, file.path), lines, prose(why_unproven(file), 200)]

    def with_status(file: FileResult) -> list[str]:
        status = f"{file.status}: {prose(file.rule, 200)}" if file.rule else file.status
        return [
            place(subject, file.path),
            status,
            _share(file),
            line_links(subject, file.path, file.missing, 50),
        ]

    return [
        NO_SUITE if result.has_no_suite else "",
        bullets(limit_remarks(result), prose),
        table(
            ["File", "Covered", "Uncovered lines"], [f for f in files if f.missing], uncovered, VISIBLE_ROWS
        ),
        *first_rows(["File", "Partly covered lines"], [f for f in files if f.partial], partial),
        table(["File", "Unproven lines", "Why"], [f for f in files if f.unproven], unproven, VISIBLE_ROWS),
        bullets(_remarks(result), str),
        *_components(result),
        *_lost(result, subject),
        Fold(
            count(len(files), "changed file"),
            [table(["File", "Status", "Covered", "Uncovered lines"], files, with_status)],
        ),
    ]


def plan_fold(result: CoverageResult) -> Fold:
    def found(suite: Suite) -> list[str]:
        return [code(suite.folder or "."), text(suite.ecosystem), prose(suite.runner), prose(suite.reason)]

    blocks: list[Block] = []
    if result.plan:
        blocks.append(table(["Folder", "Ecosystem", "Runs", "Why"], result.plan.suites, found))
        blocks.append(bullets([note for note in result.plan.notes if note not in result.notes], prose))
    return Fold("What ran, and why", [*blocks, timings_table(result.timings)])


def _ratio(ratio: Ratio) -> str:
    if not ratio.total:
        return "**n/a** (nothing executable)"
    return f"**{ratio.percent}** ({ratio.covered:,} of {count(ratio.total, 'line')})"


def _trend(total: Ratio, base: Ratio | None) -> str:
    if not (base and base.total and total.total):
        return ""
    # The difference of the figures as they are shown, so that the line adds up.
    tenths = total.covered * 1000 // total.total - base.covered * 1000 // base.total
    if not tenths:
        return ", the same as at the merge base"
    return f", {'▲ +' if tenths > 0 else '▼ −'}{abs(tenths) / 10:g} from {base.percent} at the merge base"


def _share(file: FileResult) -> str:
    total = len(file.covered) + len(file.missing)
    return f"{len(file.covered):,} of {total:,}" if total else ""


def _remarks(result: CoverageResult) -> list[str]:
    remarks = [prose(each) for each in exemptions(result)]
    if result.unmeasured_languages:
        languages = text(", ".join(result.unmeasured_languages))
        remarks.append(f"**Not measured:** the changed {languages} code, which no report covers.")
    return remarks + [prose(note) for note in result.notes]


def _components(result: CoverageResult) -> list[Block]:
    """For a change, those that it touched, and first those that failed."""
    failed = {each.component for each in result.shortfalls}
    is_change = result.patch is not None
    shown = sorted(
        result.touched_components if is_change else result.components,
        key=lambda each: each.name not in failed,
    )
    columns: dict[str, Callable[[ComponentResult], str]] = {
        "Component": lambda each: "❌ " * (each.name in failed) + text(each.name, 100)
    }
    if is_change:
        columns["Changed lines"] = lambda each: _against(each.patch, each.threshold)
    if any(each.patch_branches and each.patch_branches.total for each in shown):
        columns["Changed branches"] = lambda each: _against(each.patch_branches, each.branch_threshold)
    columns["Total"] = lambda each: _against(each.total, None) + _trend(each.total, each.base_total)
    return first_rows(list(columns), shown, lambda each: [cell(each) for cell in columns.values()])


def _against(ratio: Ratio | None, needed: Decimal | None) -> str:
    if not (ratio and ratio.total):
        return "n/a"
    limit = "" if needed is None else f", {threshold(needed)} needed"
    return f"{ratio.percent} ({ratio.covered:,} of {ratio.total:,}){limit}"


def _lost(result: CoverageResult, subject: Subject) -> list[Block]:
    def cells(lost: LostCoverage) -> list[str]:
        return [place(subject, lost.path), line_links(subject, lost.path, lost.lines, 20)]

    if not result.lost:
        return []
    lines = count(sum(len(lost.lines) for lost in result.lost), "line")
    return [
        f"**Lost coverage:** {lines} outside this change, covered at the merge base and no longer.",
        *first_rows(["File", "Lines"], sorted(result.lost, key=lambda lost: -len(lost.lines)), cells),
    ]
