"""The parts that one process shares between its requests and jobs."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from pathlib import Path

from mergeward_app.config.credentials import Credentials, read_credentials
from mergeward_app.config.files import Configuration
from mergeward_app.config.settings import Settings
from mergeward_app.github import GitHubApp, RepositoryApi
from mergeward_app.queue.embedded import EmbeddedQueue
from mergeward_app.queue.protocol import Queue
from mergeward_app.queue.turns import Turns
from mergeward_app.store.database import Database, sqlite_file
from mergeward_app.store.migrate import migrate
from mergeward_app.store.opening import explaining_errors
from mergeward_app.store.repositories import Installed
from mergeward_app.telemetry import logs
from mergeward_app.telemetry.metrics import Metrics
from mergeward_checks.gates import evaluate_together
from mergeward_checks.gates.run_plan import plan_run
from mergeward_checks.gates.script import run_check
from mergeward_checks.isolation.isolator import Isolator, ParserLimits
from mergeward_checks.workspace.host import Host, Limits, Network
from mergeward_checks.workspace.packages import PackageCache, channel_of
from mergeward_core.base.errors import ConfigError

MB = 2**20


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.started_at = time.time()
        self.configuration = Configuration(settings.data_dir)
        self.db = Database(settings.database)
        self.queue = make_queue(self.db)
        self.host = make_host(settings)
        self.isolator = make_isolator(settings, sandboxed=settings.sandbox)
        self.source_reads = Turns(slots=4)  # for pages, by repository
        self.coverage_reads = Turns(slots=4)  # apart, so that a slow fetch holds up none of them
        self.metrics = Metrics()
        self.credentials: Credentials | None = None
        self.connected = asyncio.Event()
        self._github: GitHubApp | None = None
        if credentials := read_credentials(settings):
            self.connect(credentials)

    def connect(self, credentials: Credentials) -> None:
        """From here on webhooks are accepted and jobs run."""
        self._github = GitHubApp(
            self.settings.api_url, credentials.app_id, credentials.private_key, observe=self.metrics.api_call
        )
        logs.hide(credentials.webhook_secret, credentials.client_secret)
        if not self.settings.public_url:
            self.settings = self.settings.model_copy(update={"public_url": credentials.public_url})
        self.credentials = credentials
        self.connected.set()

    @property
    def github(self) -> GitHubApp:
        if not self._github:
            raise ConfigError("The App is not registered yet. Run `mergeward serve` and open its link.")
        return self._github

    async def current_configuration(self) -> Configuration:
        """With any edit to the operator's files taken in."""
        await asyncio.to_thread(self.configuration.refresh)
        return self.configuration

    def api(self, repository: Installed) -> RepositoryApi:
        return self.github.repository(repository.installation_id, repository.full_name)

    def run_url(self, run_id: int) -> str:
        return f"{self.settings.public_url}/runs/{run_id}" if self.settings.public_url else ""

    async def close(self) -> None:
        await self.source_reads.close()
        await self.coverage_reads.close()
        await asyncio.to_thread(self.isolator.close)
        if self._github:
            await self._github.aclose()
        await self.db.close()


@contextlib.asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    """With the database ready for use. It runs no jobs, so a command can use it beside a server."""
    make_data_dir(settings)
    services = Services(settings)
    try:
        with explaining_errors(f"Cannot open the database {services.db.url}"):
            await migrate(services.db)
        yield services
    finally:
        await services.close()


def make_data_dir(settings: Settings) -> None:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"Cannot make the data folder {settings.data_dir}: {error.strerror}.") from None


def make_queue(database: Database) -> Queue:
    if database.embedded:
        return EmbeddedQueue(database)
    from mergeward_app.queue.shared.queue import SharedQueue  # it needs an optional extra

    return SharedQueue(database)


def make_host(settings: Settings) -> Host:
    allow = tuple(host for host in settings.network_allow if host.lower() != "none")
    channel = channel_of(
        settings.toolchain_channel.get_secret_value() if settings.toolchain_channel else None
    )
    toolchains = (settings.toolchain_dir or settings.data_dir / "toolchains").expanduser()
    return Host(
        settings.data_dir,
        sandboxed=settings.sandbox,
        network=Network(allow if settings.network_allow else None),
        limits=Limits(
            settings.job_processes,
            settings.job_memory_mb * MB,
            settings.job_file_mb * MB,
            settings.job_disk_mb * MB,
        ),
        tool_paths=settings.tool_paths,
        secret_paths=_secret_files(settings),
        packages=PackageCache(toolchains, channel) if channel else None,
        service_urls=list(filter(None, [settings.github_url, settings.api_url, settings.sonar_url, channel])),
    )


def make_isolator(settings: Settings, *, sandboxed: bool) -> Isolator:
    return Isolator(
        settings.data_dir / "mirrors",
        sandboxed=sandboxed,
        limits=ParserLimits(settings.parser_seconds, settings.parser_memory_mb * MB),
        secret_paths=[settings.data_dir, *_secret_files(settings)],
        preloaded=[plan_run, evaluate_together, run_check],
    )


def _secret_files(settings: Settings) -> list[Path]:
    return list(filter(None, [settings.private_key_file, sqlite_file(settings.database)]))
