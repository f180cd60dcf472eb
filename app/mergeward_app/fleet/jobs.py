"""The fleet's jobs, for the worker."""

from collections.abc import Awaitable, Callable

from mergeward_app.fleet.fan_out import fan_out
from mergeward_app.fleet.retention import expire
from mergeward_app.fleet.runs import FAN_OUT, TASK
from mergeward_app.fleet.schedules import tick
from mergeward_app.fleet.task import work_task
from mergeward_app.jobs.queue import Again, Job, JobKind, Lane
from mergeward_app.services import Services

HANDLERS: dict[JobKind, Callable[[Services, Job], Awaitable[Again | None]]] = {
    JobKind("fleet-schedules", Lane.TALK, at_start=True): tick,
    FAN_OUT: fan_out,
    TASK: work_task,
    JobKind("fleet-expire", Lane.TALK, at_start=True): expire,
}
