"""Every table. A change to one needs a revision in store/migrations/versions/."""

from mergeward_app.store import (  # noqa: F401 (importing a module adds its tables to `metadata`)
    approvals,
    backfill,
    badges,
    blocks,
    check_results,
    check_runs,
    components,
    deliveries,
    github_writes,
    jobs,
    key_values,
    lifted_checks,
    listings,
    logs,
    mutations,
    parts,
    pulls,
    repositories,
    result_cache,
    runs,
    schedules,
    sessions,
    snapshots,
    sweeps,
    toggles,
    totals,
    uploads,
    waivers,
)
from mergeward_app.store.columns import metadata
from mergeward_app.store.test_history import tables  # noqa: F401

__all__ = ["metadata"]
