"""Measures Jest or Vitest where an unknown program, such as a script of the project's, starts it."""

import json

from mergeward_checks.suites.ecosystems.javascript import runners
from mergeward_checks.suites.ecosystems.javascript.hooks import write_hook
from mergeward_checks.suites.ecosystems.javascript.scripts import SELF_MEASURING, Kind
from mergeward_checks.suites.ecosystems.session import SuiteSession
from mergeward_core.project.paths import join, upward

FOLDERS = "launched-*"  # the hook makes one for each start of a runner
_INSTALLED = ("{0}/package.json", ".pnpm/{0}@*/node_modules/{0}/package.json")


def is_possible(session: SuiteSession) -> bool:
    """Whether either runner is installed, if only as the launcher's own dependency."""
    return any(
        session.workdir.checkout.glob(join(folder, f"node_modules/{place.format(package)}"))
        for folder in upward(session.folder)
        for package in ("jest-cli", "vitest")
        for place in _INSTALLED
    )


def hook(session: SuiteSession, name: str, options: str, *, coverage: bool) -> str:
    """Its path. `options` are the project's own NODE_OPTIONS, which the runner gets back."""
    settings = {
        "runners": {kind: runners.for_hook(kind, coverage=coverage) for kind in SELF_MEASURING},
        "cwd": session.checkout(),
        "options": options,
    }
    session.write(f"{name}/launch.json", json.dumps(settings))
    return write_hook(session, name, "launch_hook.cjs")


def runner(session: SuiteSession, name: str) -> Kind | None:
    """The one that wrote results during the step."""
    return next((k for k in SELF_MEASURING if session.written(f"{name}/launched-{k}-*/results")), None)


def has_unfinished(session: SuiteSession, name: str) -> bool:
    """Whether a runner ended without writing its results."""
    started, results = (session.written(f"{name}/{FOLDERS}/{each}") for each in ("started", "results"))
    return len(started) > len(results)


def forget(session: SuiteSession) -> None:
    """Before a step runs a second time. Earlier steps' results have been read."""
    for each in ("started", "results"):
        for path in session.written(f"*/{FOLDERS}/{each}"):
            session.workdir.scratch.remove(path)
