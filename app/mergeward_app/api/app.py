"""The API's routes, behind its token."""

import functools
import hmac

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import Receive, Scope, Send

from mergeward_app.api import checks, configuration, deliveries, openapi, repositories, runs, waivers
from mergeward_app.services import Services

SUBJECTS = (checks, configuration, deliveries, repositories, runs, waivers)
ENDPOINTS = [endpoint for subject in SUBJECTS for endpoint in subject.ENDPOINTS]


def routes(services: Services) -> list[BaseRoute]:
    def document(request: Request) -> Response:
        return JSONResponse(openapi.document(ENDPOINTS, services.settings.public_url or "/"))

    inner = [
        Route(endpoint.path, functools.partial(endpoint.respond, services), methods=[endpoint.method])
        for endpoint in ENDPOINTS
    ]
    api = Starlette(
        routes=[*inner, Route("/openapi.json", document)], exception_handlers={HTTPException: _error}
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(services, Headers(scope=scope).get("Authorization", ""))
        challenge = {"WWW-Authenticate": "Bearer"}
        answer = JSONResponse({"detail": refusal}, 401, challenge) if refusal else api
        await answer(scope, receive, send)

    return [Mount("/api", guarded)]


def _refusal(services: Services, authorization: str) -> str | None:
    token = services.settings.api_token
    expected = token.get_secret_value().strip() if token else ""
    if not expected:
        return "The API is closed. Set MERGEWARD_API_TOKEN on the server to open it."
    scheme, _, given = authorization.partition(" ")
    if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode("latin-1"), expected.encode()):
        return None
    return "Send the API token as `Authorization: Bearer TOKEN`."


async def _error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"detail": error.detail}, error.status_code, error.headers)
