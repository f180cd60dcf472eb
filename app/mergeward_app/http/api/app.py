"""The API's routes, behind its token."""

import functools

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import Receive, Scope, Send

from mergeward_app.http.api import (
    checks,
    configuration,
    deliveries,
    explorer,
    openapi,
    readiness,
    repositories,
    runs,
    tests,
    waivers,
)
from mergeward_app.http.auth.api_token import refusal
from mergeward_app.services import Services

SUBJECTS = (checks, configuration, deliveries, explorer, readiness, repositories, runs, tests, waivers)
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
        answer = refusal(services.settings, Headers(scope=scope)) or api
        await answer(scope, receive, send)

    return [Mount("/api", guarded)]


async def _error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"detail": error.detail}, error.status_code, error.headers)
