"""The coverage gate's result as JSON."""

import json
from collections.abc import Mapping
from dataclasses import asdict

from mergeward_core.coverage.result import CoverageResult, FileResult, Ratio


def coverage_json(result: CoverageResult) -> dict[str, object]:
    """Every key is always there. What was not measured is null, never zero."""
    return {
        "result": result.outcome.value,
        "threshold": float(result.threshold),
        "patch": _ratio(result.patch),
        "total": _ratio(result.total),
        "base_total": _ratio(result.base_total),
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


def json_text(document: Mapping[str, object]) -> str:
    """A key on each line, and a list's objects on a line each. All ASCII, so any file name survives."""

    def shown(value: object) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"    {json.dumps(item)}" for item in value) + "\n  ]"
        return json.dumps(value)

    members = (f"  {json.dumps(key)}: {shown(value)}" for key, value in document.items())
    return "{\n" + ",\n".join(members) + "\n}\n"


def _ratio(ratio: Ratio | None) -> dict[str, int] | None:
    return asdict(ratio) if ratio else None


def _file(file: FileResult) -> dict[str, object]:
    return {
        "path": file.path,
        "status": file.status,
        "covered": file.covered,
        "missing": file.missing,
        "spared": file.spared,
        "rule": file.rule,
    }
