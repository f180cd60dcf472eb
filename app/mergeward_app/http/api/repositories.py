"""The repositories that are served, and their coverage over time."""

from typing import Annotated

from pydantic import Field, computed_field

from mergeward_app.http.api.endpoint import Endpoint, Input, Word, found
from mergeward_app.http.paging import Page, Paged, page
from mergeward_app.http.schemas import ApiOutput, Time
from mergeward_app.services import Services
from mergeward_app.store import components, repositories, totals
from mergeward_app.store.columns import LAST_ID
from mergeward_app.store.database import Tx
from mergeward_app.store.repositories import Installed
from mergeward_core.policy.operator import OperatorConfig

RepoFilter = Annotated[Word | None, Field(description="Only this repository, as owner/name.")]


class LineCount(ApiOutput):
    covered: int
    total: int

    @computed_field(description="Rounded down to a tenth. Null where there is nothing to count.")  # type: ignore[prop-decorator]
    @property
    def percent(self) -> float | None:
        return self.covered * 1000 // self.total / 10 if self.total else None


class CoveragePoint(LineCount):
    branch: str
    sha: str
    run_id: int
    created_at: Time


class Component(CoveragePoint):
    name: str
    branches: LineCount | None = Field(description="Null where the reports have none.")


class Repository(ApiOutput):
    id: int
    full_name: str
    private: bool
    html_url: str
    default_branch: str
    observed_branches: list[str]
    coverage: CoveragePoint | None = Field(description="The default branch's, as last measured.")


class RepositoryQuery(Input):
    owner: Word
    name: Word

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"


class BranchQuery(RepositoryQuery):
    branch: Word | None = Field(None, description="By default, the default branch.")


class HistoryQuery(BranchQuery, Paged):
    component: Word | None = Field(None, description=f"This one's total, at up to {components.KEPT} pushes.")


async def repository_named(tx: Tx, full_name: str) -> Installed:
    return found(await repositories.named(tx, full_name), f"installed repository {full_name!r}")


async def id_of(tx: Tx, full_name: str | None) -> int | None:
    """For an optional `repo` parameter."""
    return None if full_name is None else (await repository_named(tx, full_name)).id


async def list_repositories(services: Services, query: Paged) -> Page[list[Repository]]:
    """The installed repositories, by GitHub's id."""
    config = (await services.current_configuration()).config
    async with services.db.read() as tx:
        installed = await repositories.active_by_id(
            tx, from_id=min(query.after + 1, LAST_ID), limit=query.limit
        )
        rows = await _describe(tx, config, installed)
    return page(Repository, rows, query.per_page)


async def show_repository(services: Services, query: RepositoryQuery) -> Repository:
    """One repository."""
    config = (await services.current_configuration()).config
    async with services.db.read() as tx:
        return (await _describe(tx, config, [await repository_named(tx, query.full_name)]))[0]


async def list_coverage_history(services: Services, query: HistoryQuery) -> Page[list[CoveragePoint]]:
    """A branch's total coverage at each measured push, newest first."""
    async with services.db.read() as tx:
        repository = await repository_named(tx, query.full_name)
        branch = query.branch or repository.default_branch
        if query.component is None:
            rows = await totals.history(tx, repository.id, branch, below=query.below, limit=query.limit)
        else:
            every = await components.history(tx, repository.id, branch, query.component)
            rows = [
                row for row in found(every or None, f"component {query.component!r}") if row.id < query.below
            ]
    return page(CoveragePoint, rows, query.per_page)


async def list_components(services: Services, query: BranchQuery) -> list[Component]:
    """Each component's coverage at a branch's last measured push."""
    async with services.db.read() as tx:
        repository = await repository_named(tx, query.full_name)
        pushes = await components.recent(tx, repository.id, query.branch or repository.default_branch, 1)
    return [
        Component.model_validate(
            vars(push)
            | {"name": name, "covered": covered, "total": total}
            | {"branches": {"covered": taken, "total": branches} if branches else None}
        )
        for push in pushes
        for name, (covered, total, taken, branches) in push.counts.items()
    ]


async def _describe(tx: Tx, config: OperatorConfig, installed: list[Installed]) -> list[Repository]:
    latest = await totals.latest(tx, repositories.among([it.id for it in installed]))
    return [
        Repository.model_validate(
            vars(it) | {"observed_branches": it.observed_branches(config), "coverage": latest.get(it.id)}
        )
        for it in installed
    ]


ENDPOINTS = [
    Endpoint("GET", "/repositories", list_repositories),
    Endpoint("GET", "/repositories/{owner}/{name}", show_repository),
    Endpoint("GET", "/repositories/{owner}/{name}/coverage", list_coverage_history),
    Endpoint("GET", "/repositories/{owner}/{name}/components", list_components),
]
