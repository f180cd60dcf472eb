"""Compares what GitHub shows with what it should."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from benchmarks.chaos.people import COVERAGE, OVERALL, Content, People
from benchmarks.cluster import Cluster
from mergeward_app.pipeline.intake.events import is_handled
from mergeward_demo.fake_github import FakePull, FakeRepository


@dataclass(frozen=True)
class Audit:
    lost: list[str]
    doubled: list[str]
    left_behind: list[str]

    @property
    def faults(self) -> list[str]:
        return [*self.lost, *self.doubled, *self.left_behind]


def audit(cluster: Cluster, people: People) -> Audit:
    unhandled = list(_unhandled(cluster))
    with cluster.fake_github.lock:
        return Audit(
            [*unhandled, *_wrong_heads(people)],
            [fault for repository in people.repositories for fault in _doubles(repository, people.repeats)],
            [*_left_behind(cluster), *cluster.fake_github.violations],
        )


def _unhandled(cluster: Cluster) -> Iterator[str]:
    known = {row["guid"]: row["status"] for row in cluster.listed("/api/deliveries")}
    for delivery in {attempt.delivery for attempt in cluster.fake_github.webhooks.log}:
        status = known.get(delivery.guid, "missing")
        if is_handled(delivery.event, delivery.payload.get("action")) and status not in ("done", "ignored"):
            yield f"the {delivery.event} delivery {delivery.guid} is {status}"


def _wrong_heads(people: People) -> Iterator[str]:
    for pull, content in people.contents.items():
        if pull.state == "open":
            held = bool(pull.fork) and pull.sha not in people.approved
            note = f", with {content.awkward.name}" if content.awkward else ""
            yield from (fault + note for fault in _wrong_pull(pull, None if held else content))
    for group, content in people.groups.items():
        yield from _wrong(group.repo, group.sha, content.conclusions)
    for repository in people.pushed:
        yield from _wrong(repository, repository.tip(), {"mergeward (branch)": "success"})


def _wrong_pull(pull: FakePull, content: Content | None) -> Iterator[str]:
    yield from _wrong(pull.repo, pull.sha, content.conclusions if content else {OVERALL: "action_required"})
    if not any(pull.sha[:7] in comment.body for comment in pull.bot_comments):
        yield f"{pull.repo.name}#{pull.number} has no comment on {pull.sha[:7]}"
    coverage = pull.repo.latest_runs(pull.sha).get(COVERAGE)
    if coverage and not content:
        yield f"{pull.repo.name}#{pull.number} ran without approval"
    elif coverage and content:
        lines = sorted({annotation.start_line for annotation in coverage.annotations})
        if lines != content.uncovered_lines:
            yield f"{pull.repo.name}#{pull.number} has {len(lines)} of its annotations"


def _wrong(repository: FakeRepository, sha: str, conclusions: Mapping[str, str]) -> Iterator[str]:
    shown = repository.latest_runs(sha)
    for name, conclusion in conclusions.items():
        run = shown.get(name)
        if not run or run.conclusion != conclusion:
            seen = f"{run.conclusion or run.status} ({run.title})" if run else "missing"
            yield f"{repository.name}@{sha[:7]}: {name} is {seen}, not {conclusion}"


def _doubles(repository: FakeRepository, repeats: Mapping[str, int]) -> Iterator[str]:
    for (sha, name), count in Counter((run.head_sha, run.name) for run in repository.check_runs).items():
        if count > 1 + repeats[sha]:
            yield f"{repository.name}@{sha[:7]} has {name} {count} times"
    if len({run.external_id for run in repository.check_runs}) < len(repository.check_runs):
        yield f"{repository.name} has a Check Run that was created twice"
    for run in repository.check_runs:
        if len(set(run.annotations)) < len(run.annotations):
            yield f"{repository.name}@{run.head_sha[:7]} has an annotation twice"
    for pull in repository.pulls:
        if len(pull.bot_comments) > 1:
            yield f"{repository.name}#{pull.number} has {len(pull.bot_comments)} comments"


def _left_behind(cluster: Cluster) -> Iterator[str]:
    for repository in cluster.fake_github.repositories:
        for run in repository.check_runs:
            if run.status != "completed":
                yield f"{repository.name}@{run.head_sha[:7]}: {run.name} is still open"
    for service in cluster.services:
        if service.running:
            yield from (f"the workdir {path} is still there" for path in service.data_dir.glob("workdirs/*"))
