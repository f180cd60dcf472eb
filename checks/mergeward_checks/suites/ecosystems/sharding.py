"""Tells a runner which files a shard takes, and keeps the runner's list of all the suite's files."""

import json
from collections.abc import Mapping

from mergeward_checks.suites.ecosystems.session import SuiteSession
from mergeward_core.project.paths import join
from mergeward_core.results.listings import read_plugin_listing
from mergeward_core.results.shards import Shard


def write_shard(session: SuiteSession, name: str, shard: Shard) -> str:
    """For a plug-in, which appends to `listing` a line of JSON with the number of tests in each file."""
    files = [join(session.workdir.checkout.path, file) for file in shard.files]
    settings = {"files": files, "rest": shard.takes_the_rest, "listing": session.scratch(f"{name}.listing")}
    return session.write(f"{name}.json", json.dumps(settings))


def read_listing(session: SuiteSession, name: str) -> None:
    """What cannot be read is left out, so that the shards do not add up."""
    if not session.context.shard:
        return
    for path in session.written(f"{name}.listing"):
        with session.workdir.scratch.open(path) as stream:
            note_listing(session, read_plugin_listing(stream, session.workdir.checkout.path))


def note_listing(session: SuiteSession, listed: Mapping[str, int]) -> None:
    """Each command of the first attempt adds its own."""
    if session.attempt == 1:
        session.context.listed.update(listed)
