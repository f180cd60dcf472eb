"""Finds the report files that a command was given."""

import glob
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from mergeward_app.cli.options import Options
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.coverage.formats import FORMATS
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.reports import Report, read_reports
from mergeward_core.project.tree import Tree


def find_reports(patterns: Sequence[str], repo: Path, root: Path) -> list[Report]:
    """Each file once. A pattern is tried from the current folder, then from `repo`."""
    reports: dict[Path, Report] = {}
    for given in patterns:
        pattern, _, suffix = given.rpartition(":")
        pattern, forced = (
            (pattern, suffix.lower()) if suffix.lower() in FORMATS and pattern else (given, None)
        )
        paths = _matches(pattern, Path()) or _matches(pattern, repo)
        if not paths:
            formats = f" The formats are {', '.join(sorted(FORMATS))}." if ":" in pattern else ""
            raise CannotEvaluate(Problem("No coverage report", f"No file matches {pattern}.{formats}"))
        for path in paths:
            place = path.parent.resolve() / path.name
            name = place.relative_to(root) if place.is_relative_to(root) else place
            if forced or place not in reports:
                reports[place] = Report(name.as_posix(), partial(_open, path), forced)
    return list(reports.values())


def read_baseline(options: Options, root: Path, merge_base: Tree) -> Coverage | None:
    if not options.base_coverage_file:
        return None
    try:
        reports = find_reports(options.base_coverage_file, options.repo, root)
        return read_reports(reports, merge_base, root=str(root), strip_prefixes=options.strip_prefix)
    except CannotEvaluate as error:
        raise CannotEvaluate(
            replace(error.problem, detail=f"--base-coverage-file: {error.problem.detail}")
        ) from None


def _open(path: Path) -> BinaryIO:
    return path.open("rb")


def _matches(pattern: str, folder: Path) -> list[Path]:
    if (folder / pattern).exists():
        return [folder / pattern]
    found = sorted(glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True))
    # Many npm packages ship a report of their own.
    ours = [name for name in found if "node_modules/" not in name or "node_modules/" in pattern]
    return [folder / name for name in ours if (folder / name).is_file()]
