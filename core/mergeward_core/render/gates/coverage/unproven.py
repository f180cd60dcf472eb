"""The words for changed lines that nothing measured."""

from mergeward_core.coverage.result import CoverageResult, FileResult
from mergeward_core.coverage.unproven import UNDECIDED
from mergeward_core.render.wording import cause, count, threshold


def unproven_title(result: CoverageResult) -> str:
    files = [file for file in result.files if file.unproven]
    if not files:
        return result.unchecked[0].title if result.unchecked else cause(result.problem)
    where = files[0].path + f" and {count(len(files) - 1, 'more file')}" * (len(files) > 1)
    if result.has_no_suite:
        return f"No test suite found, so nothing measures {where}"
    parts = []
    if result.unmeasured_languages:
        parts.append(f"no report measures the changed {', '.join(result.unmeasured_languages)}")
    if without := result.patch_without_marks:
        figures = f"{without.percent} covered without them, {threshold(result.threshold)} needed"
        is_the_cause = not without.reaches(result.threshold)  # or else another limit is
        parts.append("passes only by marks that this change adds" + f" ({figures})" * is_the_cause)
    reason = ", and it ".join(parts) or "the report cannot tell whether the changed code ran"
    title = f"{reason}: {where}"
    return title[0].upper() + title[1:]


def why_unproven(file: FileResult) -> str:
    is_counted = file.status in ("measured", "unmeasured") and file.rule != UNDECIDED
    return "a mark that this change adds hides them from the coverage tool" if is_counted else file.rule
