"""The coverage gate's result as JSON values."""

from dataclasses import asdict
from decimal import Decimal

from mergeward_core.coverage.result import ComponentResult, CoverageResult, Drop, FileResult, Ratio, Shortfall
from mergeward_core.render.gates.coverage.limits import points_of, shortfall_text


def coverage_json(result: CoverageResult) -> dict[str, object]:
    """Every key is always there. What was not measured is null, never zero."""
    return {
        "result": result.outcome.value,
        **_figures(result),
        "patch_without_marks": _ratio(result.patch_without_marks),
        "components": [
            {"name": each.name, "touched": each.is_touched, **_figures(each)} for each in result.components
        ],
        "shortfalls": [_shortfall(each) for each in result.shortfalls],
        "unchecked": [f"{each.title}. {each.detail}".rstrip() for each in result.unchecked],
        "ungated": result.ungated or None,
        "spared": result.spared,
        "files": [_file(file) for file in result.files],
        "lost": [asdict(lost) for lost in result.lost],
        "unmeasured_languages": result.unmeasured_languages,
        "notes": result.notes,
        "problem": asdict(result.problem) if result.problem else None,
        "suites": [asdict(suite) for suite in result.plan.suites] if result.plan else [],
        "timings": [asdict(timing) for timing in result.timings],
    }


def _figures(of: CoverageResult | ComponentResult) -> dict[str, object]:
    return {
        "threshold": _number(of.threshold),
        "patch": _ratio(of.patch),
        "total": _ratio(of.total),
        "base_total": _ratio(of.base_total),
        "branch_threshold": _number(of.branch_threshold),
        "patch_branches": _ratio(of.patch_branches),
        "total_branches": _ratio(of.total_branches),
        "max_drop": _number(of.max_drop),
        "drop": _drop(of.drop) if of.drop else None,
    }


def _drop(drop: Drop) -> dict[str, object]:
    return {"points": float(points_of(drop)), **asdict(drop)}


def _shortfall(shortfall: Shortfall) -> dict[str, object]:
    return {
        "kind": shortfall.kind,
        "component": shortfall.component or None,
        "text": shortfall_text(shortfall),
    }


def _number(value: Decimal | None) -> float | None:
    return None if value is None else float(value)


def _ratio(ratio: Ratio | None) -> dict[str, int] | None:
    return asdict(ratio) if ratio else None


def _file(file: FileResult) -> dict[str, object]:
    return {
        "path": file.path,
        "status": file.status,
        "covered": file.covered,
        "missing": file.missing,
        "partial": [each.line for each in file.partial],
        "branches": [asdict(each) for each in file.branches],
        "spared": file.spared,
        "unproven": file.unproven,
        "rule": file.rule,
    }
