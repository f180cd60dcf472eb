"""OIDC discovery, the issuer's keys, and the runner's token endpoint."""

from typing import TYPE_CHECKING

from ..actions import ISSUER_PATH
from ..wire import Refusal, Reply, Request, json_reply
from .table import Routes

if TYPE_CHECKING:
    from ..hub import Hub

routes = Routes()


@routes.web("GET", ISSUER_PATH + r"/\.well-known/openid-configuration", "oidc/discovery")
def discovery(hub: "Hub", request: Request) -> Reply:
    issuer = {"issuer": hub.oidc.url, "jwks_uri": f"{hub.oidc.url}/.well-known/jwks"}
    return json_reply(issuer | {"id_token_signing_alg_values_supported": ["RS256"]})


@routes.web("GET", ISSUER_PATH + r"/\.well-known/jwks", "oidc/jwks")
def keys(hub: "Hub", request: Request) -> Reply:
    return json_reply(hub.oidc.jwks())


@routes.web("GET", ISSUER_PATH + "/request", "oidc/token")
def token(hub: "Hub", request: Request) -> Reply:
    claims = hub.oidc.jobs.get(request.token)
    if claims is None:
        raise Refusal(401, "Bad credentials")
    if "api-version" not in request.query:
        raise Refusal(400, "The request URL's own query was lost")
    audience = request.query.get("audience", f"{hub.url}/{claims.get('repository_owner')}")
    return json_reply({"value": hub.oidc.mint(claims, audience)})
