"""The files that a run has something to say about, as lists that are filtered, paged and opened on demand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mergeward_app.http.pages.request import PageRequest, row_id
from mergeward_core.coverage.result import CoverageResult, FileResult
from mergeward_core.findings.result import Finding, QualityResult
from mergeward_core.render.listing import Excerpts, Row, judged_lines
from mergeward_core.verdict import COVERAGE, QUALITY, Verdict

PAGE = 30  # files
OPEN_ROWS = 80  # of source, in the files that a list starts with open


@dataclass
class RunFile:
    path: str
    result: FileResult | None = None  # None where the coverage gate did not see it change
    lost: Sequence[int] = ()
    findings: list[Finding] = field(default_factory=list)  # worst first
    blocking: int = 0  # the first so many of `findings`

    @property
    def uncovered(self) -> tuple[int, int, int]:
        """The numbers of lines that are missing, that are unproven or partial, and that lost coverage."""
        file = self.result or FileResult(self.path, "other")
        return len(file.missing), len(file.unproven) + len(file.partial), len(self.lost)

    @property
    def lines(self) -> set[int]:
        """Those that there is something to show about."""
        changed = (*judged_lines(self.result), *self.result.unproven) if self.result else ()
        return {*changed, *self.lost, *(finding.line for finding in self.findings)} - {0}

    def stored_excerpts(self, stored: Excerpts) -> list[list[Row]] | None:
        """None unless they have all of `lines`."""
        found = stored.get(self.path, [])
        return found if self.lines <= {row.number for rows in found for row in rows} else None

    def findings_by_line(self, shown: Sequence[Sequence[Row]], length: int) -> dict[int, list[Finding]]:
        """Under 0 are those that are on none of the file's `length` lines."""
        numbers = {row.number for rows in shown for row in rows}
        by_line: dict[int, list[Finding]] = {}
        for finding in self.findings:
            if finding.line in numbers or not 0 < finding.line <= length:
                by_line.setdefault(finding.line if finding.line in numbers else 0, []).append(finding)
        return by_line


@dataclass(frozen=True)
class FileList:
    gate: str  # its key, with which the list's parameters start
    total: int
    matching: int
    files: Sequence[RunFile]  # this page's
    start: int
    after: int | None
    opened: Mapping[str, Sequence[Sequence[Row]]]


def run_files(verdict: Verdict) -> dict[str, RunFile]:
    """By path. The findings about the whole project are under ""."""
    files: dict[str, RunFile] = {}
    if coverage := verdict.find(CoverageResult):
        files = {each.path: RunFile(each.path, each) for each in coverage.files}
        for lost in coverage.lost:
            files.setdefault(lost.path, RunFile(lost.path)).lost = lost.lines
    if quality := verdict.find(QualityResult):
        for place, finding in enumerate(quality.introduced):
            file = files.setdefault(finding.path, RunFile(finding.path))
            file.findings.append(finding)
            file.blocking += place < quality.blocking
    return files


def file_lists(request: PageRequest, verdict: Verdict, stored: Excerpts) -> dict[str, FileList]:
    """By gate, each with the worst file first."""
    files = run_files(verdict).values()
    measured = sorted(
        (file for file in files if file.result or file.lost),
        key=lambda file: ([-lines for lines in file.uncovered], -len(file.lines), file.path),
    )
    linted = sorted(
        (file for file in files if file.findings),
        key=lambda file: (-file.blocking, -len(file.findings), file.path),
    )
    return {
        COVERAGE: _list(request, COVERAGE, measured, stored),
        QUALITY: _list(request, QUALITY, linted, {}),
    }


def _list(request: PageRequest, gate: str, files: Sequence[RunFile], stored: Excerpts) -> FileList:
    text, only = request.query(f"{gate}-q").strip().lower(), request.query(f"{gate}-only")
    matching = [
        file for file in files if text in file.path.lower() and (only != "uncovered" or any(file.uncovered))
    ]
    start = row_id(request.query(f"{gate}-after"))
    shown, opened, room = matching[start : start + PAGE], {}, OPEN_ROWS
    for file in shown:
        excerpts = file.stored_excerpts(stored)
        room -= sum(map(len, excerpts or ()))
        if not excerpts or room < 0 or not (any(file.uncovered) or len(matching) < 4):
            break
        opened[file.path] = excerpts
    after = start + PAGE if start + PAGE < len(matching) else None
    return FileList(gate, len(files), len(matching), shown, start, after, opened)
