"""The coverage badge. GitHub fetches it with no cookie, so a private repository's has a token of its own."""

import secrets
from urllib.parse import urlencode

from starlette.responses import Response

from mergeward_app.html.templating import TEMPLATES
from mergeward_app.http.auth.authenticator import secrets_match
from mergeward_app.http.pages import summaries
from mergeward_app.http.pages.request import PageRequest
from mergeward_app.store import badges, branch_states, components, repositories
from mergeward_app.store.database import Database, Tx
from mergeward_app.store.repositories import Installed
from mergeward_core.coverage.result import Ratio
from mergeward_core.render.markdown.escaping import one_line

COLOURS = ((800, "#17794a"), (600, "#96690b"), (0, "#c22f3b"))  # from so many tenths of a percent
GREY = "#687385"


async def show(request: PageRequest) -> Response:
    async with request.services.db.read() as tx:
        repository = await repositories.ever_named(
            tx, f"{request.part('owner')}/{request.part('name')}", repositories.ALL
        )
        if (
            not repository
            or not repository.active
            or (
                repository.private
                and not secrets_match(request.query("token"), await badges.token(tx, repository.id))
            )
        ):
            return _badge("not found", GREY, 404)
        branch, this = (
            request.query("branch") or repository.default_branch,
            repositories.with_id(repository.id),
        )
        component = request.query("component")
        ratio = await _last_measured(tx, repository.id, branch, component)
        if (
            not ratio.percent
            or await branch_states.broken(tx, this, branch)
            or await branch_states.unmeasured(tx, this, branch)
        ):
            return _badge("unknown", GREY)
    colour = next(colour for least, colour in COLOURS if ratio.covered * 1000 >= least * ratio.total)
    return _badge(ratio.percent, colour, label=f"{one_line(component, 64)} coverage".lstrip())


async def address(database: Database, repository: Installed, **query: str) -> str:
    """With the token, where it needs one."""
    token = await _token_of(database, repository.id) if repository.private else ""
    given = {name: value for name, value in {**query, "token": token}.items() if value}
    return f"/badges/{repository.full_name}.svg" + (f"?{urlencode(given)}" if given else "")


async def _last_measured(tx: Tx, repository_id: int, branch: str, component: str) -> Ratio:
    if component:
        pushes = await components.recent(tx, repository_id, branch, 1)
        return Ratio(*pushes[0].counts.get(component, ())[:2]) if pushes else Ratio()
    chart = (await summaries.charts(tx, repositories.with_id(repository_id), 1, branch)).get(repository_id)
    return chart.points[-1].ratio if chart else Ratio()


async def _token_of(database: Database, repository_id: int) -> str:
    """Made when it is first asked for."""
    async with database.read() as tx:
        if token := await badges.token(tx, repository_id):
            return token
    async with database.write() as tx:
        await badges.add(tx, repository_id, secrets.token_hex(16))
        return await badges.token(tx, repository_id)


def _badge(words: str, colour: str, status: int = 200, label: str = "coverage") -> Response:
    picture = TEMPLATES.get_template("badge.svg").render(words=words, colour=colour, label=label)
    return Response(picture, status, {"Cache-Control": "no-cache"}, "image/svg+xml")
