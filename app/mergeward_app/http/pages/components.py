"""A repository's components: their list on its page, and a page for each with its trend and badge."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import Response

from mergeward_app.html.chart import Chart, Point
from mergeward_app.http.pages import badge, summaries
from mergeward_app.http.pages.request import PageRequest, found
from mergeward_app.store import branch_states, components, repositories
from mergeward_app.store.components import Push
from mergeward_app.store.database import Tx
from mergeward_core.coverage.result import Ratio


@dataclass(frozen=True)
class ComponentSummary:
    name: str
    chart: Chart | None  # None where it has no executable line now
    branches: Ratio


async def of_branch(tx: Tx, repository_id: int, branch: str) -> list[ComponentSummary]:
    pushes = await components.recent(tx, repository_id, branch, summaries.TREND)
    return [_summarise(pushes, name) for name in pushes[0].counts] if pushes else []


def _summarise(pushes: Sequence[Push], name: str) -> ComponentSummary:
    """`pushes` are the newest first, and that one has the component."""
    points = [
        Point(Ratio(*counts[:2]), push.sha, push.run_id, push.created_at)
        for push in reversed(pushes)
        if (counts := push.counts.get(name)) and counts[1]
    ]
    _, lines, *branches = pushes[0].counts[name]
    return ComponentSummary(name, Chart(points) if lines else None, Ratio(*branches))


async def show(request: PageRequest) -> Response:
    name, db = request.query("name"), request.services.db
    async with db.read() as tx:
        full_name = f"{request.part('owner')}/{request.part('name')}"
        repository = found(await request.viewer.repository_named(tx, full_name))
        branch, this = (
            request.query("branch") or repository.default_branch,
            repositories.with_id(repository.id),
        )
        pushes = await components.recent(tx, repository.id, branch)
        found(pushes[0].counts.get(name) if pushes else None)
        failed = await branch_states.broken(tx, this, branch) or await branch_states.unmeasured(
            tx, this, branch
        )
    return await request.page(
        "component.html",
        repository=repository,
        branch=branch,
        component=_summarise(pushes, name),
        unmeasured_run=failed.get(repository.id),
        badge=await badge.address(db, repository, component=name, branch=request.query("branch")),
    )
