"""Real Mergeward processes around a loopback GitHub."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from benchmarks.small_disk import small_disk
from mergeward_demo.fake_github import FakePull
from mergeward_demo.launch import ServerProcess, Service, WorkerProcess
from mergeward_demo.waiting import wait_for
from tests.support.github import FullFakeGitHub


@dataclass(frozen=True)
class Cluster:
    folder: Path
    fake_github: FullFakeGitHub
    servers: list[ServerProcess]
    workers: list[WorkerProcess]

    @property
    def services(self) -> list[Service]:
        return [*self.servers, *self.workers]

    def listed(self, path: str) -> Iterator[dict[str, Any]]:
        """Every page of one of the API's lists."""
        server = self.servers[0]
        url: str | None = path
        while url:
            reply = server.http.get(url, headers={"Authorization": f"Bearer {server.api_token}"})
            yield from reply.raise_for_status().json()
            url = reply.links.get("next", {}).get("url")

    def idle(self) -> bool:
        """False too while the server is starting again."""
        try:
            return self.servers[0].idle()
        except httpx.TransportError:
            return False

    def verdict(self, pull: FakePull, timeout: float = 600) -> str:
        """The overall conclusion, once the comment names the head too."""

        def probe() -> str | None:
            run = pull.repo.latest_runs(pull.sha).get("mergeward")
            commented = any(pull.sha[:7] in comment.body for comment in pull.bot_comments)
            return run.conclusion if run and commented else None

        return wait_for(probe, f"a verdict on {pull.html_url}", timeout, every=0.005)


@contextmanager
def running_cluster(
    *,
    servers: int = 1,
    workers: int = 0,
    files: Mapping[str, str] | None = None,
    disk_mb: int | None = None,
    **settings: object,
) -> Iterator[Cluster]:
    """`files` go into each data folder. With workers, the servers run no jobs.

    `disk_mb` puts each data folder on a disk of that size, which takes the right to mount.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mergeward-bench-")))
        disks = stack.enter_context(ExitStack())  # unmounted once the processes have ended
        fake_github = stack.enter_context(FullFakeGitHub(folder / "fake_github"))
        settings = {
            "backfill": False
        } | settings  # so that only the runs that a benchmark starts are measured
        serving = settings | {"jobs": 0} if workers else settings
        cluster = Cluster(
            folder,
            fake_github,
            [
                stack.enter_context(
                    ServerProcess(fake_github, folder / f"server-{number}", port=0, **serving)
                )
                for number in range(servers)
            ],
            [
                stack.enter_context(WorkerProcess(fake_github, folder / f"worker-{number}", **settings))
                for number in range(workers)
            ],
        )
        for service in cluster.services:
            if disk_mb:
                disks.enter_context(small_disk(service.data_dir, disk_mb))
            for name, text in (files or {}).items():
                (service.data_dir / name).parent.mkdir(exist_ok=True)
                (service.data_dir / name).write_text(text)
            service.start()
        yield cluster
