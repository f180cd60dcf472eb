"""What this process counts, for Prometheus. No label holds a repository's name."""

import time
from collections.abc import Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from mergeward_app.jobs.queue import Backlog, Lane
from mergeward_app.store.runs import Run

SECONDS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._webhooks = Counter("mergeward_webhooks", "Webhooks answered.", ["status"], registry=registry)
        self._gates = Counter("mergeward_gates", "Gates decided.", ["gate", "outcome"], registry=registry)
        self._verdicts = Counter(
            "mergeward_verdicts", "Verdicts published.", ["kind", "outcome"], registry=registry
        )
        self._time_to_verdict = Histogram(
            "mergeward_time_to_verdict_seconds",
            "From the start of a run to its verdict on GitHub.",
            ["kind"],
            buckets=SECONDS,
            registry=registry,
        )
        self._calls = Counter(
            "mergeward_github_calls", "Calls to GitHub's API.", ["operation", "status"], registry=registry
        )
        self._remaining = Gauge(
            "mergeward_github_rate_limit_remaining",
            "Calls left in the present window.",
            ["installation"],
            registry=registry,
        )
        self._depth = Gauge(
            "mergeward_queue_jobs", "Jobs in the queue.", ["lane", "state"], registry=registry
        )
        self._age = Gauge(
            "mergeward_queue_age_seconds", "How long the oldest job has waited.", ["lane"], registry=registry
        )

    def queue_seen(self, backlog: Mapping[Lane, Backlog]) -> None:
        for lane, jobs in backlog.items():
            self._depth.labels(lane, "waiting").set(jobs.waiting)
            self._depth.labels(lane, "running").set(jobs.running)
            self._age.labels(lane).set(jobs.oldest)

    def webhook_answered(self, status: int) -> None:
        self._webhooks.labels(status).inc()

    def gate_decided(self, gate: str, outcome: str) -> None:
        self._gates.labels(gate, outcome).inc()

    def verdict_published(self, run: Run) -> None:
        self._verdicts.labels(run.kind, run.outcome).inc()
        self._time_to_verdict.labels(run.kind).observe(time.time() - run.created_at)

    def api_call(self, operation: str, status: int, installation: int | None, remaining: int | None) -> None:
        self._calls.labels(operation, status).inc()
        if installation is not None and remaining is not None:
            self._remaining.labels(installation).set(remaining)
