"""Every page's address, and who it is open to."""

import contextlib
from collections.abc import AsyncIterator

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from mergeward_app.html.templating import STATIC
from mergeward_app.http.auth.authenticator import Authenticator
from mergeward_app.http.pages import (
    badge,
    checks,
    components,
    deliveries,
    explorer,
    fleet,
    readiness,
    repository,
    run,
    setup,
    sign_in,
    tests,
)
from mergeward_app.http.pages.guard import HEADERS, Handler, Open, answer, error_page
from mergeward_app.http.pages.request import PageRequest
from mergeward_app.services import Services

ERRORS = {
    404: "No page has this address.",
    405: "This address cannot be opened that way. If it belongs to a form, go back and send the form again.",
    500: "Mergeward itself failed. The server's log has the details.",
}


class Site:
    def __init__(self, services: Services, address: str) -> None:
        self._services, self._address = services, address
        self._authenticator = Authenticator(services.settings, services.db, services.configuration)
        self._setup = setup.SetUp()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if not self._services.credentials:
            link = self._setup.link(self._services.settings.public_url or self._address)
            print(
                f"\nNo GitHub App is registered yet. Open this link to set one up:\n\n  {link}\n", flush=True
            )
        async with contextlib.aclosing(self._authenticator):
            yield

    def routes(self) -> list[BaseRoute]:
        table: dict[Open, dict[str, Handler]] = {
            Open.TO_ALL: {
                "GET /setup": self._setup.ask,
                "POST /setup": self._setup.review,
                "GET /setup/callback": self._setup.finish,
                "GET /install": setup.install,
                "GET /sign-in": sign_in.show,
                "POST /sign-in": sign_in.with_token,
                "GET /sign-in/github": sign_in.redirect_to_github,
                f"GET {sign_in.CALLBACK}": sign_in.return_from_github,
                "POST /sign-out": sign_in.sign_out,
                "GET /badges/{owner}/{name}.svg": badge.show,
            },
            Open.TO_READERS: {
                "GET /": fleet.show,
                "GET /readiness": readiness.list_all,
                "GET /readiness/{owner}/{name}": readiness.show,
                "GET /waivers": fleet.list_waivers,
                "GET /repositories/{owner}/{name}": repository.show,
                "GET /repositories/{owner}/{name}/component": components.show,
                "GET /repositories/{owner}/{name}/files": explorer.show,
                "GET /repositories/{owner}/{name}/tests": tests.list_all,
                "GET /tests/{id}": tests.show,
                "GET /runs/{id}": run.show,
                "GET /runs/{id}/file": run.show_file,
                "GET /runs/{id}/live": run.live,
                "GET /runs/{id}/logs/{gate}": run.whole_log,
                "GET /checks": checks.list_all,
                "GET /checks/{slug}": checks.show,
                "GET /checks/{slug}/runs/{id}": checks.show_sweep,
                "GET /checks/{slug}/runs/{id}/live": checks.live,
            },
            Open.TO_OPERATORS: {
                "POST /checks/{slug}/run": checks.start,
                "POST /checks/{slug}/toggle": checks.toggle,
                "POST /readiness/{owner}/{name}/run": readiness.run_again,
                "GET /deliveries": deliveries.list_all,
                "POST /deliveries/replay": deliveries.replay_failed,
                "GET /repositories/{owner}/{name}/pulls/{number}": deliveries.show_timeline,
                "GET /deliveries/{guid}": deliveries.show,
                "GET /deliveries/{guid}/live": deliveries.live,
                "POST /deliveries/{guid}/replay": deliveries.replay,
                "POST /repositories/{owner}/{name}/badge": repository.renew_badge,
            },
        }
        pages = [
            self._route(line, handler, open_to)
            for open_to, handlers in table.items()
            for line, handler in handlers.items()
        ]
        return [*pages, Mount("/static", StaticFiles(directory=STATIC))]

    async def error_page(self, request: Request, error: Exception) -> Response:
        """For what no page answered: an unknown address or method, or a crash."""
        status, headers = (
            (error.status_code, error.headers) if isinstance(error, HTTPException) else (500, None)
        )
        page_request = PageRequest(request, self._services, self._authenticator)
        response = await error_page(page_request, status, ERRORS[status])
        response.headers.update({**HEADERS, **(headers or {})})
        return response

    def _route(self, line: str, handler: Handler, open_to: Open) -> Route:
        async def endpoint(request: Request) -> Response:
            return await answer(PageRequest(request, self._services, self._authenticator), handler, open_to)

        method, path = line.split()
        return Route(path, endpoint, methods=[method])
