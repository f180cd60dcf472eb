"""The kinds of job, and what their keys hold. Their names are stored."""

from mergeward_app.queue.protocol import JobKind, Lane

INBOX = JobKind("inbox", Lane.API)  # repository
PLAN = JobKind("plan", Lane.FETCH)  # run
GATE = JobKind("gate", Lane.WORK)  # run/gate, or run/gate/number for a part of its suites
MUTATE = JobKind("mutate", Lane.WORK)  # run
SNAPSHOT = JobKind("snapshot", Lane.FETCH)  # run/the run that measured it
PUBLISH = JobKind("publish", Lane.API)  # repository/commit
COMMENT = JobKind("comment", Lane.API)  # repository/pull request

RECONCILE = JobKind("reconcile", Lane.API, at_start=True)
REDELIVER = JobKind("redeliver", Lane.API, at_start=True)
BACKFILL = JobKind("backfill", Lane.API, at_start=True)
DAILY = JobKind("daily", Lane.API, at_start=True)
EXPIRE = JobKind("expire", Lane.API, at_start=True)

FLEET_SCHEDULES = JobKind("fleet-schedules", Lane.API, at_start=True)
FLEET_EXPIRE = JobKind("fleet-expire", Lane.API, at_start=True)
FLEET_UNBLOCK = JobKind("fleet-unblock", Lane.API, at_start=True)
FLEET_FAN_OUT = JobKind("fleet-fan-out", Lane.API)
FLEET_TASK = JobKind("fleet-task", Lane.WORK)  # task
