"""What a reader needs to know beside the coverage figures, as plain sentences."""

from mergeward_core.coverage.result import CoverageResult
from mergeward_core.render.gates.coverage.limits import shortfall_sentence
from mergeward_core.render.wording import count


def limit_remarks(result: CoverageResult) -> list[str]:
    """The limits that were missed or could not be applied. The threshold alone is in the figures already."""
    is_plain = [(each.kind, each.component) for each in result.shortfalls] == [("lines", "")]
    missed = [] if is_plain else list(map(shortfall_sentence, result.shortfalls))
    return missed + [f"{each.title}. {each.detail}".rstrip() for each in result.unchecked]


def exemptions(result: CoverageResult) -> list[str]:
    """What the threshold was not applied to."""
    said = []
    if result.ungated:
        said.append(f"Not gated: {result.ungated.rstrip('.')}.")
    if without := result.patch_without_marks:
        said.append(
            f"Without the marks that this change adds, {without.percent} of changed lines are covered "
            f"({without.covered:,} of {without.total:,}), and it would fail."
        )
    if result.spared:
        said.append(f"Not charged: {count(result.spared, 'line')} that only moved or changed in whitespace.")
    return said


def remarks(result: CoverageResult) -> list[str]:
    said = limit_remarks(result) + exemptions(result)
    if result.has_no_suite:
        said.insert(0, "Add tests, or set coverage.command and coverage.reports in .mergeward.yml.")
    if result.unmeasured_languages:
        said.append(f"No report measures the changed {', '.join(result.unmeasured_languages)}.")
    return list(dict.fromkeys([*said, *(result.plan.notes if result.plan else ()), *result.notes]))
