"""The quality gate's result, and a change's weakenings, as JSON values."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from mergeward_core.findings.result import QualityResult, Weakening


def quality_json(result: QualityResult) -> dict[str, Any]:
    return {
        "result": result.outcome.value,
        "fail_on": result.fail_on,
        "linters": list(result.linters),
        "introduced": [
            vars(finding) | {"blocking": number < result.blocking}
            for number, finding in enumerate(result.introduced)
        ],
        "blocking": result.blocking,
        "fixed": [dict(vars(finding)) for finding in result.fixed],
        "old": result.old,
        "ungated": result.ungated,
        "notes": list(result.notes),
        "problems": [asdict(problem) for problem in result.problems],
    }


def weakenings_json(weakenings: Sequence[Weakening]) -> list[dict[str, Any]]:
    return [asdict(weakening) for weakening in weakenings]
