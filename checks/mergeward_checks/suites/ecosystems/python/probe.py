"""Measures every process of a project's environment. It runs there, on the project's Python, never here.

A .pth file calls `start`, so pytest-xdist's workers, subprocesses and forks are measured as pytest is.
The project's coverage settings hold, except those about where data goes and what fails a run.
"""

from __future__ import annotations

import atexit
import importlib.util
import json
import os
import sys
from contextlib import suppress
from typing import Any

_QUIET = [
    "no-data-collected",
    "module-not-imported",
    "module-not-measured",
    "include-ignored",
    "already-imported",
    "no-sysmon",
    "no-ctracer",
    "couldnt-parse",
    "trace-changed",
    "module-not-python",
]
_started: list[Any] = []
_SWITCH = "MERGEWARD_PROBE"  # off, on, or report: the process that starts the others writes the report too


def _settings() -> Any:
    with open(os.path.splitext(__file__)[0] + ".json", encoding="utf-8") as file:
        return json.load(file)


def _coverage(settings: Any, suffix: bool) -> Any:
    coverage = importlib.import_module("coverage").Coverage(
        data_file=os.path.join(settings["data"], "hits"), data_suffix=suffix or None
    )
    config = coverage.config
    config.branch, config.relative_files = True, False
    config.parallel, config.paths, config.patch, config.dynamic_context = suffix, {}, [], None
    config.concurrency = [name for name in config.concurrency or [] if name != "multiprocessing"]
    if not config.concurrency and settings["greenlets"] and importlib.util.find_spec("greenlet"):
        config.concurrency = ["thread", "greenlet"]
    config.plugins = [name for name in config.plugins if importlib.util.find_spec(name.partition(".")[0])]
    config.disable_warnings = [*config.disable_warnings, *_QUIET]
    config.run_omit = [*(config.run_omit or ()), *settings["omit"]]
    if settings["misses_source"]:
        config.source, config.source_pkgs, config.source_dirs = None, [], []
        config.run_include, config.report_include = [], []
    if not (_has_source(config) or config.run_include):
        config.run_include = [os.path.join(settings["root"], "*")]
    return coverage


def _has_source(config: Any) -> bool:
    return any(getattr(config, name, None) for name in ("source", "source_pkgs", "source_dirs"))


def start() -> None:
    if _started or os.environ.get(_SWITCH) == "off":  # Python reads a venv's .pth files twice
        return
    settings = _settings()
    # Ahead of any installed copy of the project, which would leave the checkout unmeasured.
    here = os.path.dirname(__file__)
    index = sys.path.index(here) if here in sys.path else len(sys.path)
    sys.path[index:index] = settings["import_from"]
    before = os.open(".", os.O_RDONLY)
    os.chdir(settings["folder"])  # the project's settings lie there, and hold paths from there
    try:
        _started.append(_coverage(settings, suffix=True))
        _started[0].start()
        if settings["greenlets"] and sys.version_info[:2] == (3, 11):
            # There a thread that has asked for its greenlet leaves a pending call as it ends, and any
            # other traced thread then spins until the main one wakes. So only the main thread asks.
            _started[0]._collector.concur_id_func = None
    finally:
        os.fchdir(before)
        os.close(before)
    reporter = os.getpid() if os.environ.get(_SWITCH) == "report" else None
    if reporter:
        os.environ[_SWITCH] = "on"

    def save() -> None:
        _started[0].save()
        if os.getpid() == reporter:
            _report(settings)

    atexit.register(save)
    real_exit = os._exit

    def save_and_exit(status: int) -> Any:  # how forks exit, which skips atexit
        try:
            save()
        finally:
            real_exit(status)

    os._exit = save_and_exit


def _report(settings: Any) -> None:
    """Writes Cobertura XML with paths from the repository's root."""
    with suppress(Exception):  # the tests may have left a collector of their own running
        _started[0].stop()
    sys.settrace(None)
    os.chdir(settings["folder"])
    coverage = _coverage(settings, suffix=False)
    coverage.combine([settings["data"]])
    config = coverage.config
    files = coverage.get_data().measured_files()
    with open(settings["sources"], encoding="utf-8") as file:
        sources = json.load(file)
    files &= set(sources["all"])
    if not _has_source(config):  # else coverage.py has listed the files that never ran
        files |= {path for path in set(sources["packaged"]) - files if not _says_generated(path)}
    omit = [*config.run_omit, *(config.report_omit or ())]
    include = config.report_include or (None if _has_source(config) else config.run_include)
    config.source, config.source_dirs, config.skip_empty = [settings["root"]], [], False
    if files:
        coverage.xml_report(sorted(files), settings["report"], True, omit, include)


def _says_generated(path: str) -> bool:
    """Such a file is left out, for the gate to judge by its header."""
    if not os.path.isfile(path):
        return True
    with open(path, "rb") as file:
        return b"generated" in file.read(8192).lower()
