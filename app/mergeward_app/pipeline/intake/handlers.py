"""What each event about one repository leads to. A handler returns a note on what it did."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from mergeward_app.github import NotFound
from mergeward_app.pipeline.intake import events
from mergeward_app.pipeline.intake.heads import (
    DeliveryContext,
    follow,
    follow_branch,
    follow_pull,
    follow_reopening,
    follow_rewritten_base,
)
from mergeward_app.pipeline.intake.waivers import handle_command, is_command
from mergeward_app.pipeline.runs import lifecycle
from mergeward_app.queue.kinds import COMMENT
from mergeward_app.store import approvals, pulls, runs
from mergeward_app.store.delivery_subjects import queued_pull
from mergeward_app.store.runs import EVERY_GATE, Head
from mergeward_core.mutation.result import MUTATION
from mergeward_core.render.check_runs import APPROVE, check_name
from mergeward_core.render.comment import MARKER
from mergeward_core.verdict import Kind


class Ignored(Exception):
    """The event asks nothing of us. The message says why."""


class ApiLagging(Exception):
    """GitHub's API may not have caught up with its own event."""


async def on_pull_request(context: DeliveryContext, event: events.PullEvent) -> str:
    reported = event.pull_request
    if event.action == "edited" and "base" not in (event.changes or {}):
        async with context.db.write() as tx:
            await pulls.change(tx, context.repository.id, reported.number, title=reported.title)
        raise Ignored("the base did not change")
    try:
        pull = await context.api.pull(reported.number)
    except NotFound:
        if context.first_try:
            raise ApiLagging from None
        raise
    note = await follow_pull(context, pull)
    if pull.state != "open":  # other workers remove their copies when they expire
        for scope in (f"pr-{pull.number}", f"queue-{pull.number}"):
            await asyncio.to_thread(context.host.forget, context.repository.id, scope)
    agrees = (pull.head.sha, pull.base.ref, pull.state) == (
        reported.head.sha,
        reported.base.ref,
        reported.state,
    )
    if not agrees and context.first_try:
        raise ApiLagging
    if agrees and event.action == "reopened":
        return await follow_reopening(context, pull.number) or note
    return note


async def on_push(context: DeliveryContext, event: events.PushEvent) -> str:
    branch = event.ref.removeprefix("refs/heads/")
    if event.deleted or branch == event.ref:
        raise Ignored("a tag or a deletion")
    notes = await follow_rewritten_base(context, branch, event.after) if event.forced else []
    if branch not in context.repository.observed_branches(context.config):
        if notes:
            return "; ".join(notes)
        raise Ignored(f"{branch} is not an observed branch")
    tip = await context.api.branch_sha(branch)
    notes.append(await follow_branch(context, branch, tip) if tip else f"{branch} is gone")
    if tip != event.after and context.first_try:
        raise ApiLagging
    return "; ".join(notes)


async def on_merge_group(context: DeliveryContext, event: events.MergeGroupEvent) -> str:
    group, repository_id = event.merge_group, context.repository.id
    head = Head(
        repository_id,
        "merge_group",
        queued_pull(group.head_ref),
        branch=group.base_ref.removeprefix("refs/heads/"),
        head_branch=group.head_ref.removeprefix("refs/heads/"),
        head_sha=group.head_sha,
        fork=False,  # someone with write permission queued it
        base_sha=group.base_sha,
    )
    async with context.db.write(repository_id) as tx:
        current = await runs.current(tx, repository_id, kind="merge_group", head_sha=group.head_sha)
        if event.action == "checks_requested":
            return await follow(tx, context, head, current)
        for run in current:
            await lifecycle.retire(tx, context.queue, run, "The merge group was dissolved")
    return "the merge group is gone"


async def on_check_run(context: DeliveryContext, event: events.CheckRunEvent) -> str:
    check_run = event.check_run
    if event.action == "requested_action":
        if event.button != APPROVE.identifier:
            raise Ignored("not one of our buttons")
        return await _approve(context, check_run.head_sha, event.sender.login)
    if check_run.name == check_name("pull_request", MUTATION):
        return await _rerun_mutation(context, check_run.head_sha)
    overall, _, gate = check_run.name.partition(" / ")
    every: tuple[Kind, ...] = ("pull_request", "merge_group", "push")
    kinds = [kind for kind in every if check_name(kind, None) == overall]
    return await _rerun(context, check_run.head_sha, kinds, gate or EVERY_GATE)


async def on_check_suite(context: DeliveryContext, event: events.CheckSuiteEvent) -> str:
    return await _rerun(context, event.head_sha, ["pull_request", "merge_group", "push"], EVERY_GATE)


async def on_comment(context: DeliveryContext, event: events.CommentEvent) -> str:
    repository_id = context.repository.id
    if event.action == "created":
        if event.pull_request is None or event.sender.type == "Bot" or not is_command(event.comment):
            raise Ignored("not a command on a pull request")
        return await handle_command(context, event)
    if MARKER not in (event.comment.body or ""):
        raise Ignored("not our comment")
    async with context.db.write() as tx:
        await context.queue.add(tx, COMMENT, f"{repository_id}/{event.number}")
    return "our comment will be posted again"


async def _approve(context: DeliveryContext, head_sha: str, login: str) -> str:
    repository_id = context.repository.id
    if not await context.api.can_write(login):
        raise Ignored(f"{login} has no write permission")
    async with context.db.write(repository_id) as tx:
        await approvals.add(tx, repository_id, head_sha, by=login)
        for run in await runs.current(tx, repository_id, head_sha=head_sha, status="held"):
            await lifecycle.start(tx, context.queue, run, context.delivery, previous=run)
    return f"{login} approved {head_sha[:7]}"


async def _rerun_mutation(context: DeliveryContext, head_sha: str) -> str:
    async with context.db.write(context.repository.id) as tx:
        current = await runs.current(tx, context.repository.id, head_sha=head_sha)
        restarted = [await lifecycle.rerun_mutation(tx, context.queue, run) for run in current]
    if not any(restarted):
        raise Ignored(f"{head_sha[:7]} has no finished mutation to run again")
    return f"the mutants of {head_sha[:7]} will be tried again"


async def _rerun(context: DeliveryContext, head_sha: str, kinds: list[Kind], gate: str) -> str:
    """A fork's approval is asked for when a run is planned, so this cannot get round it."""
    repository = context.repository
    notes = []
    if "pull_request" in kinds:
        for pull in await context.api.open_pulls():
            if pull.head.sha == head_sha:
                notes.append(await follow_pull(context, pull, rerun=gate))
    async with context.db.write(repository.id) as tx:
        for run in await runs.current(tx, repository.id, head_sha=head_sha):
            if run.kind in kinds and run.kind != "pull_request":
                notes.append(await follow(tx, context, run, [run], gate))
    if not notes:
        raise Ignored(f"{head_sha[:7]} is no longer the head of anything")
    return "; ".join(notes)


HANDLERS: dict[str, tuple[type[events.Event], Callable[[DeliveryContext, Any], Awaitable[str]]]] = {
    "pull_request": (events.PullEvent, on_pull_request),
    "push": (events.PushEvent, on_push),
    "merge_group": (events.MergeGroupEvent, on_merge_group),
    "check_run": (events.CheckRunEvent, on_check_run),
    "check_suite": (events.CheckSuiteEvent, on_check_suite),
    "issue_comment": (events.CommentEvent, on_comment),
}
