"""--html-report: pages of a change and of the whole project that open from disk and fetch nothing."""

from collections.abc import Sequence
from pathlib import Path

from mergeward_app.html.report.folder import replace_pages
from mergeward_app.html.report.pages import INDEX, render_pages
from mergeward_core.base.outcome import Outcome
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.result import CoverageResult
from mergeward_core.diff.change import Change
from mergeward_core.explorer.entries import Folder
from mergeward_core.project.tree import Tree


def write_report(
    folder: Path,
    result: CoverageResult,
    head: Tree | None,
    coverage: Coverage | None = None,
    change: Change | None = None,
    project: Sequence[Folder] = (),
    outcome: Outcome | None = None,
) -> Path:
    """Returns the page to open. `outcome` is the gate's, which `strict` and the mode may have changed."""
    replace_pages(folder, render_pages(result, outcome or result.outcome, head, coverage, change, project))
    return folder / INDEX
