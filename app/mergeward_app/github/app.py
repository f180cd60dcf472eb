"""What the App does as itself, and the way to its installations."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any

from pydantic import AliasPath, Field

from mergeward_app.github.caller import Caller
from mergeward_app.github.connection import Call, Connection, Observer
from mergeward_app.github.models import App, DeliveryRow, Hook, Installation, Model, Repo
from mergeward_app.github.quota import Quota
from mergeward_app.github.repository import RepositoryApi, repository_path
from mergeward_app.github.script_tokens import ScriptTokens
from mergeward_app.github.tokens import Signer, Tokens


class _DeliveryDetail(Model):
    payload: dict[str, Any] | None = Field(None, validation_alias=AliasPath("request", "payload"))


class GitHubApp:
    """One per process. Every method raises a `GitHubError` on failure, and none retries or sleeps."""

    def __init__(
        self,
        api_url: str,
        app_id: int | str,
        private_key_pem: str | bytes,
        *,
        observe: Observer | None = None,
    ) -> None:
        signer = Signer(app_id, private_key_pem)
        self._connection = Connection(api_url, observe)
        self._caller = Caller(self._connection, signer)
        self._tokens = Tokens(self._connection, signer)
        self._script_tokens = ScriptTokens(self._tokens)
        self._app: App | None = None

    async def aclose(self) -> None:
        await self._script_tokens.close()
        await self._connection.aclose()

    async def app(self, *, fresh: bool = False) -> App:
        if fresh or self._app is None:
            self._app = await self._caller.one(App, Call("apps/get-authenticated", "GET", "/app"))
        return self._app

    async def hook(self) -> Hook:
        return await self._caller.one(
            Hook, Call("apps/get-webhook-config-for-app", "GET", "/app/hook/config")
        )

    async def installations(self) -> list[Installation]:
        call = Call("apps/list-installations", "GET", "/app/installations")
        return await self._caller.all(Installation, call)

    async def installation(self, id: int) -> Installation:
        call = Call("apps/get-installation", "GET", f"/app/installations/{id}")
        return await self._caller.one(Installation, call)

    async def installation_of(self, full_name: str) -> Installation:
        call = Call("apps/get-repo-installation", "GET", f"{repository_path(full_name)}/installation")
        return await self._caller.one(Installation, call)

    @property
    def _log_reader(self) -> Caller:
        """The log can be read only from its newest end, so starting again at each failure may never end."""
        return replace(self._caller, retries=4)

    def deliveries(self) -> AsyncIterator[DeliveryRow]:
        """The delivery log, newest first. A page is fetched only when its rows are wanted."""
        call = Call("apps/list-webhook-deliveries", "GET", "/app/hook/deliveries")
        return self._log_reader.each(DeliveryRow, call)

    async def delivery_payload(self, id: int) -> dict[str, Any]:
        """Empty where GitHub kept none."""
        call = Call("apps/get-webhook-delivery", "GET", f"/app/hook/deliveries/{id}")
        return (await self._log_reader.one(_DeliveryDetail, call)).payload or {}

    async def read_token(
        self, installation_id: int, repository_id: int, *, refused: str | None = None
    ) -> str:
        """For git: it reads one repository's contents. Pass one that git was `refused` to get another."""
        return (await self._tokens.shared(installation_id, repository_id, refused)).token

    def script_token(self, installation_id: int, repository_id: int) -> AbstractAsyncContextManager[str]:
        """It reads one repository. Its scripts share it for a few minutes, and then it is revoked."""
        return self._script_tokens.lend(installation_id, repository_id)

    def forget_tokens(self, installation_id: int) -> None:
        """For when an installation changes: a token keeps the permissions that it was minted with."""
        self._tokens.forget(installation_id)
        self._script_tokens.forget(installation_id)

    def quota(self, installation_id: int) -> Quota | None:
        """As of this process's last call for the installation."""
        return self._connection.quotas.get(installation_id)

    async def repositories(self, installation_id: int) -> list[Repo]:
        call = Call("apps/list-repos-accessible-to-installation", "GET", "/installation/repositories")
        return await self._as_installation(installation_id).all(Repo, call, "repositories")

    def repository(self, installation_id: int, full_name: str) -> RepositoryApi:
        return RepositoryApi(self._as_installation(installation_id), full_name, self.app)

    def _as_installation(self, installation_id: int) -> Caller:
        async def token(refused: str | None = None) -> str:
            return (await self._tokens.shared(installation_id, refused=refused)).token

        return Caller(self._connection, token, installation_id)
