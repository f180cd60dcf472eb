"""Runs on pull requests, merge groups and pushes, each with its verdict."""

from pydantic import Field

from mergeward_app.http.api.endpoint import Endpoint, Input, Word, found
from mergeward_app.http.api.repositories import LineCount, RepoFilter, id_of
from mergeward_app.http.paging import Id, Page, Paged, page
from mergeward_app.http.schemas import ApiOutput, Time
from mergeward_app.services import Services
from mergeward_app.store import run_history, runs
from mergeward_core.base.errors import Problem
from mergeward_core.base.outcome import Annotation, Outcome
from mergeward_core.coverage.result import FileResult, Shortfall
from mergeward_core.findings.result import Finding, Weakening
from mergeward_core.policy.model import FailOn
from mergeward_core.render.json import gate_fields
from mergeward_core.results.result import FailedTest, SuiteSummary
from mergeward_core.verdict import Kind, Waiver


class Run(ApiOutput):
    id: int
    repo_full_name: str | None
    kind: Kind
    pull_request: int | None = Field(validation_alias="number")
    branch: str = Field(description="The base branch, or the one that was pushed.")
    head_branch: str
    head_sha: str
    merge_base: str
    fork: bool
    status: runs.Status
    outcome: Outcome | None = Field(description="Null unless the run is completed.")
    note: str = Field(description="Why it is held, or was cancelled.")
    delivery: str
    created_at: Time
    finished_at: Time | None


class TestsGate(ApiOutput):
    passed: int
    failed: int = Field(description="Tests that failed in any attempt.")
    skipped: int
    seconds: float
    failures: list[FailedTest] = Field(description="The worst first, and at most 1,000.")
    suites: list[SuiteSummary]
    notes: list[str]
    problems: list[Problem]


class ComponentOfRun(ApiOutput):
    name: str
    touched: bool = Field(validation_alias="is_touched")
    patch: LineCount | None
    patch_branches: LineCount | None
    total: LineCount
    total_branches: LineCount | None


class CoverageGate(ApiOutput):
    threshold: float
    patch: LineCount | None
    patch_without_marks: LineCount | None = Field(
        description="Set where only the change's own marks pass it."
    )
    total: LineCount | None
    patch_branches: LineCount | None = Field(description="Null where the reports have no branches.")
    total_branches: LineCount | None
    components: list[ComponentOfRun]
    shortfalls: list[Shortfall] = Field(description="The limits that the change missed.")
    unchecked: list[Problem] = Field(description="Why a limit could not be applied.")
    unmeasured_languages: list[str]
    ungated: str
    files: list[FileResult]
    notes: list[str]
    problem: Problem | None


class QualityGate(ApiOutput):
    fail_on: FailOn
    linters: list[str]
    introduced: list[Finding]
    blocking: int = Field(description="The first so many of `introduced` reach `fail_on`.")
    fixed: list[Finding]
    old: int
    problems: list[Problem]


class ScriptGate(ApiOutput):
    output: str
    annotations: list[Annotation]
    problem: Problem | None
    seconds: float


class Gate(ApiOutput):
    key: str = Field(description="`tests`, `coverage`, `quality` or a check's slug.")
    name: str
    outcome: Outcome | None = Field(description="Null until decided. A waived failure is `warning`.")
    awaiting: list[str]
    waiver: Waiver | None
    tests: TestsGate | None
    coverage: CoverageGate | None
    quality: QualityGate | None
    script: ScriptGate | None


class RunVerdict(Run):
    problem: Problem | None
    notes: list[str]
    weakenings: list[Weakening]
    gates: list[Gate]


class RunsQuery(Paged):
    repo: RepoFilter = None
    kind: Kind | None = None
    pull_request: int | None = Field(None, ge=1, lt=2**31)
    branch: Word | None = None
    head_sha: Word | None = Field(None, description="In full.")


class RunQuery(Input):
    id: Id


async def list_runs(services: Services, query: RunsQuery) -> Page[list[Run]]:
    """Runs, newest first."""
    async with services.db.read() as tx:
        rows = await run_history.newest(
            tx,
            below=query.below,
            limit=query.limit,
            repository_id=await id_of(tx, query.repo),
            kind=query.kind,
            number=query.pull_request,
            branch=query.branch,
            head_sha=query.head_sha,
        )
    return page(Run, rows, query.per_page)


async def show_run(services: Services, query: RunQuery) -> RunVerdict:
    """A run with what each of its gates found."""
    async with services.db.read() as tx:
        run = found(await runs.get(tx, query.id), f"run {query.id}")
        [summary] = await run_history.newest(tx, id=run.id, limit=1)
        verdict = runs.verdict_of(run, await runs.gates_of(tx, run))
    gates = [gate_fields(gate) for gate in verdict.gates]
    return RunVerdict.model_validate(vars(summary) | vars(verdict) | {"gates": gates})


ENDPOINTS = [Endpoint("GET", "/runs", list_runs), Endpoint("GET", "/runs/{id}", show_run)]
