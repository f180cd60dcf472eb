"""Fetches a job's commits into the repository's mirror, and keeps the mirror locked while the job runs."""

import asyncio
import contextlib
import hmac
import re
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, ParamSpec, Self, TypeVar

from mergeward_app.github import GitHubApp, Unavailable
from mergeward_app.pipeline.runs.failures import FetchFailed
from mergeward_app.pipeline.runs.submodules import PublicRepository, permitted_submodule
from mergeward_app.services import Services
from mergeward_app.store.database import Database
from mergeward_app.store.repositories import Installed
from mergeward_app.store.runs import Run
from mergeward_checks.git import Repository
from mergeward_checks.git.command import Git
from mergeward_checks.git.mirror import AccessDenied, Mirror, NotFound
from mergeward_checks.git.submodules import Submodule, bounded_submodules
from mergeward_checks.isolation.isolator import Isolator
from mergeward_checks.process import Cancel
from mergeward_checks.workspace.host import Host
from mergeward_checks.workspace.protocol import Workspace
from mergeward_core.base.errors import CannotEvaluate, Problem
from mergeward_core.policy.operator import OperatorConfig

P = ParamSpec("P")
T = TypeVar("T")

# Git's messages for an outage, as opposed to a refusal.
OUTAGE = re.compile(
    r"returned error: (5\d\d|429)|HTTP (5\d\d|429)|could not resolve|failed to connect|couldn't connect"
    r"|connection (reset|refused|timed out)|operation too slow|empty reply|early EOF|unexpected disconnect"
    r"|RPC failed; curl|hung up|(send|recv) failure",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Fetcher:
    """What it takes to fetch a repository and its submodules."""

    host: Host
    github: GitHubApp
    db: Database
    config: OperatorConfig
    isolator: Isolator
    digest_key: str = field(repr=False)  # so that a variable cannot be guessed from its digest

    @classmethod
    def of(cls, services: Services) -> Self:
        config, credentials = services.configuration.config, services.credentials
        digest_key = credentials.private_key if credentials else ""
        return cls(services.host, services.github, services.db, config, services.isolator, digest_key)


@dataclass(frozen=True)
class Checkout:
    """Its plain methods are for the job's thread."""

    fetcher: Fetcher
    repository: Installed
    mirror: Mirror
    git: Repository  # only to hand to `isolated`: the server itself reads nothing with it
    cancel: Cancel
    locks: contextlib.ExitStack
    tokens: contextlib.AsyncExitStack  # given back when the job ends, even if its thread has not
    loop: asyncio.AbstractEventLoop
    run: Run | None

    @property
    def variables(self) -> Mapping[str, str]:
        return self.fetcher.config.variables_for(self.repository.full_name)

    @property
    def variable_digests(self) -> list[tuple[str, str]]:
        key = self.fetcher.digest_key.encode()
        return [
            (name, hmac.new(key, ascii(value).encode(), "sha256").hexdigest())
            for name, value in self.variables.items()
        ]

    @property
    def policy_config(self) -> OperatorConfig:
        """What config.yaml says about this repository, without the variables, which may be secret."""
        config, name = self.fetcher.config, self.repository.full_name
        own = (entry for entry in config.repositories if entry.matches(name))
        entries = tuple(entry.model_copy(update={"variables": {}}) for entry in own)
        return config.model_copy(update={"repositories": entries})

    async def isolated(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs a function that parses the repository's content, in a child process."""
        return await asyncio.to_thread(self.fetcher.isolator.run, self.cancel, function, *args, **kwargs)

    def workspace(
        self,
        scope: str | None,
        log: Callable[[str], None],
        *,
        fork: bool = False,
        variables: Mapping[str, str] = MappingProxyType({}),
        withheld: Mapping[str, str] = MappingProxyType({}),
    ) -> Workspace:
        """`variables` add to the operator's. A fork gets no variable, private submodule or branch's cache."""
        return self.fetcher.host.workspace(
            self.mirror,
            scope=scope,
            fork=fork,
            cancel=self.cancel,
            log=log,
            variables={} if fork else {**self.variables, **variables},
            withheld=withheld,
            submodules=lambda url, sha: self.wait(self._submodule(url, sha, fork)),
            read_submodules=self._read_submodules,
        )

    def fetch(self, sha: str) -> None:
        self.wait(_fetched(self.fetcher, self.repository, [sha], self.cancel, self.locks))

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """Lets the job's thread use the database or GitHub."""
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    def _read_submodules(self, git: Git, sha: str, origin: str) -> list[Submodule]:
        return self.fetcher.isolator.run(self.cancel, bounded_submodules, Repository(git.folder), sha, origin)

    async def _submodule(self, url: str, sha: str, fork: bool) -> Mirror:
        other = await permitted_submodule(
            self.fetcher.db, self.fetcher.github, self.repository, url, self.run, fork
        )
        return await _fetched(self.fetcher, other, [sha], self.cancel, self.locks)


@contextlib.asynccontextmanager
async def open_checkout(
    fetcher: Fetcher, repository: Installed, wanted: Sequence[str], cancel: Cancel, run: Run | None = None
) -> AsyncIterator[Checkout]:
    """`wanted` holds commits, which are fetched if we lack them, and full refs, which always are."""
    locks = contextlib.ExitStack()
    try:
        mirror = await _fetched(fetcher, repository, wanted, cancel, locks)
        git = await asyncio.to_thread(lambda: locks.enter_context(Repository(mirror.path)))
        async with contextlib.AsyncExitStack() as tokens:
            yield Checkout(
                fetcher, repository, mirror, git, cancel, locks, tokens, asyncio.get_running_loop(), run
            )
    finally:
        await asyncio.to_thread(locks.close)


async def _fetched(
    fetcher: Fetcher,
    repository: Installed | PublicRepository,
    wanted: Sequence[str],
    cancel: Cancel,
    locks: contextlib.ExitStack,
) -> Mirror:
    def lock() -> tuple[Mirror, list[str]]:
        mirror = locks.enter_context(fetcher.host.mirror(repository.id))
        return mirror, [it for it in dict.fromkeys(wanted) if it.startswith("refs/") or not mirror.has(it)]

    async def fetch(token: str | None) -> None:
        try:
            await asyncio.to_thread(mirror.fetch, repository.clone_url, token, missing, cancel)
        except CannotEvaluate as error:
            outage = OUTAGE.search(f"{error.problem.detail}\n{error.problem.output}")
            if outage and not isinstance(error, NotFound | AccessDenied):
                raise Unavailable(f"Git could not fetch {repository.full_name}: {outage[0]}") from error
            raise FetchFailed(error.problem) from error

    mirror, missing = await asyncio.to_thread(lock)
    if missing and isinstance(repository, PublicRepository):
        try:
            await fetch(None)
        except FetchFailed as failure:
            if isinstance(failure.__cause__, NotFound):
                raise
            detail = f"{repository.full_name} is not public, and the App is not installed on it."
            raise CannotEvaluate(Problem("Submodule left empty", detail)) from failure
    elif missing and isinstance(repository, Installed):
        github = fetcher.github
        token = await github.read_token(repository.installation_id, repository.id)
        try:
            await fetch(token)
        except FetchFailed as failure:
            if not isinstance(failure.__cause__, AccessDenied):
                raise
            await fetch(await github.read_token(repository.installation_id, repository.id, refused=token))
    return mirror
