"""Finds the changed lines that nothing measured, by counting a change with and without its excuses."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.patch import judge_files
from mergeward_core.coverage.result import CoverageResult, FileResult, patch_of
from mergeward_core.coverage.statuses import Statuses
from mergeward_core.diff.change import Change
from mergeward_core.project.languages import language_of
from mergeward_core.project.syntax.source import Source

UNDECIDED = "the report cannot tell them from the code around them"
Passes = Callable[[Sequence[FileResult]], bool]


def count_files(change: Change, coverage: Coverage, statuses: Statuses) -> tuple[FileResult, ...]:
    """A mark holds in a file that no test loaded, as it would if one had."""

    def unmarked(file: FileResult) -> FileResult:
        ignored = statuses.ignored_lines(Source(change.head, file.path))
        return replace(file, missing=tuple(line for line in file.missing if line not in ignored))

    files = judge_files(change, coverage, statuses)
    return tuple(unmarked(file) if file.status == "unmeasured" and file.missing else file for file in files)


def with_unproven(
    result: CoverageResult,
    change: Change,
    coverage: Coverage,
    statuses: Statuses,
    passes: Passes,
) -> CoverageResult:
    """What is missing only in the second count is unproven. `statuses` has made the first."""
    result = _with_undecided(result, passes)
    if not (statuses.has_doubts or statuses.hidden.newly_marked):
        return result
    charged = count_files(change, statuses.hidden.without_new_marks(coverage), statuses.charging_unproven())
    unreported = {
        file.path for file in charged if file.status == "unmeasured" and not statuses.is_measured(file.path)
    }
    without_marks = [file for file in charged if file.path not in unreported]
    depends_on_marks = passes(result.files) and not passes(without_marks)
    files = tuple(
        replace(file, unproven=tuple(sorted({*doubted.missing, *file.unproven}.difference(file.missing))))
        if depends_on_marks or file.path in unreported
        else file
        for file, doubted in zip(result.files, charged, strict=True)
    )
    languages = {language_of(file.path) or "" for file in files if file.unproven and file.path in unreported}
    return replace(
        result,
        files=files,
        unmeasured_languages=tuple(sorted(languages)),
        patch_without_marks=patch_of(without_marks) if depends_on_marks else None,
    )


def _with_undecided(result: CoverageResult, passes: Passes) -> CoverageResult:
    """Lines that the reports cannot decide stay unproven only if the pass depends on them."""
    if not any(file.unproven for file in result.files):
        return result
    at_worst = [replace(file, missing=file.missing + file.unproven) for file in result.files]
    matters = passes(result.files) and not passes(at_worst)
    files = (
        replace(file, rule=UNDECIDED) if matters and file.unproven else replace(file, unproven=())
        for file in result.files
    )
    return replace(result, files=tuple(files))
