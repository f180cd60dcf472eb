"""The pipeline's jobs, and what their keys hold."""

from mergeward_app.jobs.queue import JobKind, Lane

INBOX = JobKind("inbox", Lane.TALK)  # repository
PLAN = JobKind("plan", Lane.FETCH)  # run
GATE = JobKind("gate", Lane.WORK)  # run/gate
PUBLISH = JobKind("publish", Lane.TALK)  # repository/commit
COMMENT = JobKind("comment", Lane.TALK)  # repository/pull request

RECONCILE = JobKind("reconcile", Lane.TALK, at_start=True)
REDELIVER = JobKind("redeliver", Lane.TALK, at_start=True)
EXPIRE = JobKind("expire", Lane.TALK, at_start=True)
