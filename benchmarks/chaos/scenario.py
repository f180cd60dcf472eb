"""Drops, delays and repeats deliveries, and meanwhile kills the servers and fills their disks."""

import random
import threading
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from benchmarks.chaos.audit import Audit, audit
from benchmarks.chaos.health import timing_health
from benchmarks.chaos.people import OPERATOR_FILES, People
from benchmarks.cluster import Cluster, running_cluster
from benchmarks.small_disk import fill
from mergeward_demo.fake_github import FakeDelivery
from mergeward_demo.launch import ServerProcess
from mergeward_demo.waiting import wait_for

DUPLICATED, DELAYED, DROPPED = 0.1, 0.15, 0.05
SERVER_DOWN = "sent while a server was down"
FULL_SECONDS = 3
STALLED_SECONDS = 300  # with no Check Run completed, and so longer than any retry waits


@dataclass(frozen=True)
class Scenario:
    seed: int = 1
    deliveries: int = 1000
    pace: float = 0.1  # seconds between deliveries, so that kills meet jobs at every stage
    repositories: int = 20
    kills: int = 20
    faults: float = 0.1  # the share of API and git calls
    awkward: float = 0.1  # the share of heads
    disk_mb: int = 1024
    full_disks: int = 5
    health_seconds: float = 1.0


@dataclass(frozen=True)
class ChaosResult:
    counts: Counter[str]
    audit: Audit
    health_waits: list[float]
    logs: str


def run_scenario(scenario: Scenario, database_url: str | None = None) -> ChaosResult:
    """With an empty PostgreSQL database there are two servers and three workers. It mounts their disks."""
    servers, workers = (2, 3) if database_url else (1, 0)
    with running_cluster(
        servers=servers,
        workers=workers,
        files=OPERATOR_FILES,
        disk_mb=scenario.disk_mb,
        database_url=database_url,
        redelivery_interval=3,
        backfill=True,
    ) as cluster:
        people = People(cluster.fake_github, scenario.repositories, scenario.seed, scenario.awkward)
        cluster.fake_github.faults.randomly(scenario.faults, scenario.seed)
        waits: list[float] = []
        with ExitStack() as stack:
            for server in cluster.servers:
                stack.enter_context(timing_health(server.url, waits))
            counts = _deliver_and_disturb(scenario, cluster, people)
            found = _audit_when_idle(cluster, people)
        counts["awkward heads"] = people.awkward_heads
        counts["API faults"] = cluster.fake_github.faults.injected
        counts["open pull requests"] = sum(pull.state == "open" for pull in people.contents)
        counts["Check Runs"] = sum(len(repository.check_runs) for repository in people.repositories)
        return ChaosResult(counts, found, waits, "".join(service.log for service in cluster.services))


def _deliver_and_disturb(scenario: Scenario, cluster: Cluster, people: People) -> Counter[str]:
    chance, webhooks = random.Random(scenario.seed), cluster.fake_github.webhooks
    counts: Counter[str] = Counter()
    kills = _spread(scenario.kills, scenario.deliveries, chance)
    full_disks = _spread(scenario.full_disks, scenario.deliveries, chance)
    late: list[FakeDelivery] = []
    send = partial(_send, cluster, counts)

    while counts["deliveries"] < scenario.deliveries:
        with cluster.fake_github.lock, webhooks.held() as emitted:
            people.act()
        for delivery in emitted:
            counts["deliveries"] += 1
            draw = chance.random()
            if draw < DROPPED:
                counts["dropped"] += 1
                webhooks.drop(delivery)
            elif draw < DROPPED + DELAYED:
                counts["delayed"] += 1
                late.append(delivery)
            else:
                send(delivery)
            if draw > 1 - DUPLICATED:
                counts["duplicated"] += 1
                late.append(delivery)
            if len(late) > 5:
                send(late.pop(chance.randrange(len(late))))
            time.sleep(scenario.pace * chance.uniform(0, 2))
        while kills and kills[0] <= counts["deliveries"]:
            kills.pop(0)
            counts["kills"] += 1
            _kill(cluster, chance, permanently=len(kills) == scenario.kills // 2)
        while full_disks and full_disks[0] <= counts["deliveries"]:
            counts["full disks"] += 1
            _fill_a_disk(cluster, chance, f"ballast-{full_disks.pop(0)}")
    for delivery in late:
        send(delivery)
    return counts


def _send(cluster: Cluster, counts: Counter[str], delivery: FakeDelivery) -> None:
    if not cluster.fake_github.webhooks.send(delivery):
        counts[SERVER_DOWN] += 1
        if counts[SERVER_DOWN] % 10 == 0:  # on a slow machine, most would otherwise meet a starting server
            _await_servers(cluster)


def _spread(times: int, deliveries: int, chance: random.Random) -> list[float]:
    return [(number + chance.random()) * deliveries / times for number in range(times)]


def _fill_a_disk(cluster: Cluster, chance: random.Random, name: str) -> None:
    """Events go on arriving while it is full."""
    _await_servers(cluster)
    for worker in cluster.workers:  # no program can start on a disk that another one keeps full
        if worker.running:
            wait_for(worker.has_started, "a worker to start")
    ballast = chance.choice(cluster.services).data_dir / name
    fill(ballast)
    threading.Timer(FULL_SECONDS, ballast.unlink).start()


def _await_servers(cluster: Cluster) -> None:
    for server in cluster.servers:
        wait_for(server.answers, "a server to answer")


def _kill(cluster: Cluster, chance: random.Random, *, permanently: bool) -> None:
    """Events go on arriving while the process starts again."""
    _await_servers(cluster)
    # No program can open its database on a disk that another one keeps full.
    wait_for(lambda: not any(cluster.folder.glob("*/data/ballast-*")), "room on the disks")
    if permanently and cluster.workers:
        cluster.workers[0].kill()
        return
    victim = chance.choice([service for service in cluster.services if service.running])
    victim.kill()
    if isinstance(victim, ServerProcess):
        victim.start(wait=False)
    else:
        victim.start()


def _audit_when_idle(cluster: Cluster, people: People) -> Audit:
    """The API's faults go on. It takes two clean audits in a row, so that a late double is seen."""
    deadline, completed, clean = 0.0, -1, 0
    while True:
        time.sleep(2)
        for service in cluster.services:
            service.check_alive()
        before, completed = completed, _completed(people)
        if completed > before:
            deadline = time.monotonic() + STALLED_SECONDS
        overdue = time.monotonic() > deadline
        if cluster.idle() or overdue:
            found = audit(cluster, people)
            clean = 0 if found.faults else clean + 1
            if clean == 2 or found.doubled or overdue:
                return found


def _completed(people: People) -> int:
    return sum(bool(run.conclusion) for repository in people.repositories for run in repository.check_runs)
