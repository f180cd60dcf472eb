"""A measured commit's coverage by folder, file and line."""

from typing import Literal, Self

from pydantic import Field, field_validator

from mergeward_app.http.api.endpoint import Endpoint, Word, found
from mergeward_app.http.api.repositories import LineCount, RepositoryQuery, repository_named
from mergeward_app.http.explorer import Explored, Wanted, explore, file_of, source_of
from mergeward_app.http.paging import Id, Page, Paged, PerPage, page
from mergeward_app.http.schemas import ApiOutput
from mergeward_app.services import Services
from mergeward_app.store import snapshots
from mergeward_core.coverage.result import BranchLine
from mergeward_core.explorer import marks
from mergeward_core.explorer.entries import RECENT_COMMITS, Entry, Sort

ERRORS = {503: "The commit's files are still being counted, or its source cannot be read now."}


class Figures(ApiOutput):
    path: str
    lines: LineCount = Field(description="With the lines of files that no test loaded, as missed.")
    missed: int
    reported: LineCount = Field(description="Without those. At the root, it is the project's total.")
    branches: LineCount = Field(description="`covered` counts those taken. 0 of 0 if none was measured.")
    partial: int = Field(description="The lines that ran and have a branch that was not taken.")
    files: int
    untested_files: int = Field(description="Those of which no line ran.")


class TreeEntry(Figures):
    is_folder: bool
    changes: int = Field(description=f"How many of the last {RECENT_COMMITS} commits touched it.")
    priority: int = Field(description="Changes × missed lines × the share missed. A folder has the sum.")


class MeasuredCommit(ApiOutput):
    run_id: int
    head_sha: str
    tested_sha: str = Field(description="What the lines are of: the head, or GitHub's test merge.")

    @classmethod
    def of(cls, explored: Explored) -> Self:
        return cls(run_id=explored.run.id, head_sha=explored.run.head_sha, tested_sha=explored.snapshot.sha)


class FolderCoverage(ApiOutput):
    commit: MeasuredCommit
    folder: Figures
    hotspots: list[TreeEntry] = Field(description="The files at any depth with the highest `priority`.")
    entries: list[TreeEntry] = Field(description="Paged. A folder that holds only another is that one.")


class FileCoverage(ApiOutput):
    commit: MeasuredCommit
    file: TreeEntry
    covered: list[int]
    missing: list[int]
    partial: list[BranchLine]


class SourceLine(ApiOutput):
    number: int
    text: str = Field(description="Cut after 500 characters.")
    mark: str = Field(description="`covered`, `partial`, `missing`, or empty where there is nothing to run.")
    branches: str = Field(description='On a partial line, as in "1 of 2 branches".')


class CommitQuery(RepositoryQuery):
    run: Id = Field(0, description="A run's id. It comes before `commit` and `branch`.")
    commit: Word = Field("", description="A SHA, or at least its first 7 characters.")
    branch: Word = Field("", description="Its last measured commit. By default, the default branch's.")
    path: Word = Field("", description="From the repository's root.")

    @field_validator("path")
    @classmethod
    def _without_outer_slashes(cls, path: str) -> str:
        return path.strip("/")


class TreeQuery(CommitQuery, Paged):
    sort: Sort = Field("priority", description="Each puts the worst or the largest first.")
    only: Literal["all", "untested"] = "all"


class FilesQuery(CommitQuery):
    per_page: PerPage = 100
    after: Word = Field("", description="Where the page before ended, as its Link header says.")


class SourceQuery(CommitQuery, Paged):
    pass


async def show_folder(services: Services, query: TreeQuery) -> Page[FolderCoverage]:
    """A folder of a measured commit, with its files and subfolders."""
    explored = await _explore(services, query)
    async with services.db.read() as tx:
        folder = found(await snapshots.folder(tx, explored.snapshot, query.path), _measured("folder", query))
    entries, end = folder.listed(query.sort, untested=query.only == "untested"), query.after + query.per_page
    answer = FolderCoverage(
        commit=MeasuredCommit.of(explored),
        folder=Figures.model_validate(folder.figures),
        hotspots=list(map(TreeEntry.model_validate, folder.hotspots)),
        entries=list(map(TreeEntry.model_validate, entries[query.after : end])),
    )
    return Page(answer, end if end < len(entries) else None)


async def list_files(services: Services, query: FilesQuery) -> Page[list[TreeEntry]]:
    """Every file of a measured commit, or those below a folder, by folder and then by name."""
    explored = await _explore(services, query)
    async with services.db.read() as tx:
        rows = await snapshots.files_below(tx, explored.snapshot, query.path, query.after, query.per_page + 1)
    if query.path and not query.after:
        found(rows or None, _measured("folder", query))
    return page(TreeEntry, rows, query.per_page, lambda entry: entry.path)


async def show_file(services: Services, query: CommitQuery) -> FileCoverage:
    """A file of a measured commit, with the numbers of its lines."""
    explored, file = await _file(services, query)
    return FileCoverage(
        commit=MeasuredCommit.of(explored),
        file=TreeEntry.model_validate(file),
        **marks.decode(file.marks)._asdict(),
    )


async def list_source_lines(services: Services, query: SourceQuery) -> Page[list[SourceLine]]:
    """A file's text, with the coverage of each line."""
    part = await source_of(services, *await _file(services, query), query.after, query.limit)
    return page(SourceLine, part.rows, query.per_page, lambda row: row.number)


async def _explore(services: Services, query: CommitQuery) -> Explored:
    async with services.db.read() as tx:
        repository = await repository_named(tx, query.full_name)
    return await explore(services, repository, Wanted(query.run, query.commit, query.branch))


async def _file(services: Services, query: CommitQuery) -> tuple[Explored, Entry]:
    explored = await _explore(services, query)
    return explored, found(await file_of(services, explored, query.path), _measured("file", query))


def _measured(kind: str, query: CommitQuery) -> str:
    return f"{kind} {query.path!r} with lines that count for coverage"


ENDPOINTS = [
    Endpoint("GET", "/repositories/{owner}/{name}/tree", show_folder, errors=ERRORS),
    Endpoint("GET", "/repositories/{owner}/{name}/files", list_files, errors=ERRORS),
    Endpoint("GET", "/repositories/{owner}/{name}/file", show_file, errors=ERRORS),
    Endpoint("GET", "/repositories/{owner}/{name}/source", list_source_lines, errors=ERRORS),
]
