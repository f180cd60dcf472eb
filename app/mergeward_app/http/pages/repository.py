"""One repository: its coverage on each branch, its checks, its pull requests and its badge."""

from starlette.responses import Response

from mergeward_app.http.pages import badge, components, summaries
from mergeward_app.http.pages.request import PageRequest, found
from mergeward_app.http.paging import page_of
from mergeward_app.store import badges, branch_states, repositories, run_history
from mergeward_app.store.repositories import Installed

PUSHES, PULLS, RUNS, COMPONENTS = 100, 20, 15, 30


async def show(request: PageRequest) -> Response:
    services, repository = request.services, await named(request)
    branches = repository.observed_branches(services.configuration.config)
    this = repositories.with_id(repository.id)
    async with services.db.read() as tx:
        runs = await run_history.newest(
            tx, below=request.below(), limit=RUNS + 1, repository_id=repository.id
        )
        values = {
            "summary": (await summaries.summarise(tx, services.configuration, [repository]))[0],
            "branches": [
                (
                    branch,
                    (await summaries.charts(tx, this, PUSHES, branch)).get(repository.id),
                    (await branch_states.broken(tx, this, branch)).get(repository.id),
                    (await branch_states.unmeasured(tx, this, branch)).get(repository.id),
                )
                for branch in branches
            ],
            "components": {
                branch: await components.of_branch(tx, repository.id, branch) for branch in branches
            },
            "pulls": await run_history.recent_pulls(tx, repository.id, PULLS),
            "runs": page_of(runs, RUNS),
        }
    return await request.page(
        "repository.html",
        200,
        repository=repository,
        checks=services.configuration.checks,
        badge=await badge.address(services.db, repository),
        listed=COMPONENTS,
        **values,
    )


async def renew_badge(request: PageRequest) -> Response:
    repository = await named(request)
    if not request.form.get("confirmed"):
        return await request.page("badge_token.html", repository=repository)
    async with request.services.db.write() as tx:
        await badges.remove(tx, repository.id)
    return request.redirect(f"/repositories/{repository.full_name}#badge")


async def named(request: PageRequest) -> Installed:
    async with request.services.db.read() as tx:
        return found(
            await request.viewer.repository_named(tx, f"{request.part('owner')}/{request.part('name')}")
        )
