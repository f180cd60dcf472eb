"""Selects and reports pytest's tests. It runs in the project's environment, on its Python, never here.

The results are in the format of mergeward_core.results.json_lines.
"""

from __future__ import annotations

import json
import os
from collections import Counter
from contextlib import suppress
from typing import Any

import pytest

# Before version 8, the session and packages look for the test files.
_FOLDERS = getattr(pytest, "Directory", None) or (pytest.Session, pytest.Package)
_FINDING_HOOKS = ("ignore_collect", "collect_file", "collect_directory", "pycollect_makemodule")


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--mergeward-results", help="the file to write test cases to")
    parser.addoption("--mergeward-only", help="a JSON file with the ids of the tests to run")
    parser.addoption("--mergeward-shard", help="a JSON file that says which files' tests to run")
    parser.addoption("--mergeward-skip", action="store_true", help="report every test as skipped")


def pytest_configure(config: Any) -> None:
    if not hasattr(config, "workerinput"):  # pytest-xdist's workers report to the main process
        config.pluginmanager.register(_Reporter(config))


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_make_collect_report(collector: Any) -> Any:
    """Tells the tracer while pytest's own code looks through a folder, going by names and types alone."""
    is_discovery = isinstance(collector, _FOLDERS) and _is_pytests_own(type(collector))
    if is_discovery:
        relay = collector.config.pluginmanager.hook  # before pytest 9, `config.hook` wraps some hooks
        hooks = (getattr(relay, f"pytest_{name}", None) for name in _FINDING_HOOKS)
        is_discovery = all(
            _is_pytests_own(each.function) for hook in filter(None, hooks) for each in hook.get_hookimpls()
        )
    if is_discovery:
        os.access("/mergeward/discovery-begins", os.F_OK)
    yield
    if is_discovery:
        os.access("/mergeward/discovery-ends", os.F_OK)


def _is_pytests_own(code: Any) -> bool:
    return str(getattr(code, "__module__", "")).startswith("_pytest.")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    if config.getoption("mergeward_skip"):
        for item in items:
            item.add_marker(pytest.mark.skip(reason="only listed"))
    if config.getoption("mergeward_shard"):
        _keep_shard(config, items)
    if config.getoption("mergeward_only"):
        with open(config.getoption("mergeward_only"), encoding="utf-8") as file:
            wanted = {tuple(id) for id in json.load(file)}
        ids = (tuple(_id(config, item.nodeid)) for item in items)
        # A file or class that could not be collected stands for all of its tests.
        keep = [any(id[:length] in wanted for length in range(1, len(id) + 1)) for id in ids]
        items[:] = [item for index, item in enumerate(items) if keep[index]]


def _keep_shard(config: Any, items: list[Any]) -> None:
    """Every shard collects the whole suite, so that its imports are those of an unsplit run."""
    with open(config.getoption("mergeward_shard"), encoding="utf-8") as file:
        shard = json.load(file)
    paths, named = [_id(config, item.nodeid)[0] for item in items], set(shard["files"])
    if getattr(config, "workerinput", {}).get("workerid", "gw0") == "gw0":
        with open(shard["listing"], "a", encoding="utf-8") as file:
            file.write(json.dumps(Counter(paths)) + "\n")
    items[:] = [item for index, item in enumerate(items) if (paths[index] in named) != shard["rest"]]


def _id(config: Any, node_id: str) -> list[str]:
    path, _, rest = node_id.partition("::")
    names, bracket, parameters = rest.partition("[")
    parts = names.split("::") if rest else []
    if bracket:
        parts[-1] += bracket + parameters
    return [_absolute(config, path), *parts]


def _absolute(config: Any, path: str) -> str:
    return os.path.normpath(os.path.join(str(getattr(config, "rootpath", None) or config.rootdir), path))


class _Reporter:
    """Joins the reports of a test's setup, call and teardown into one case."""

    def __init__(self, config: Any) -> None:
        self._config = config
        self._path = os.path.abspath(config.getoption("mergeward_results"))
        self._running: dict[str, dict[str, Any]] = {}
        self._retried: set[str] = set()
        self._lines: list[str] = []
        self._collected: set[str] = set()
        self._finished: set[str] = set()
        # Opened now, since a test that fails may have replaced `open` or the file system.
        self._failed = open(self._path + ".failed", "ab", buffering=0)  # noqa: SIM115

    def pytest_unconfigure(self) -> None:
        self._failed.close()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: Any) -> None:
        self._collected.update(item.nodeid for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._collected.update(ids)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._update(report)
            self._finish(report.nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "setup":
            self._finish(report.nodeid)  # an attempt that pytest-rerunfailures left without a teardown
        self._update(report)
        if report.when == "teardown" or not report.passed:
            self._finished.add(report.nodeid)
        if report.when == "teardown":
            self._finish(report.nodeid)

    def pytest_sessionfinish(self) -> None:
        for node_id, case in list(self._running.items()):
            if case["outcome"] == "failed":  # its worker crashed
                self._finish(node_id)
        with open(self._path, "w", encoding="utf-8") as file:
            file.writelines(self._lines)
        if len(self._finished) < len(self._collected):  # by number, since a plug-in may rename tests
            with open(self._path + ".unfinished", "w", encoding="utf-8") as file:
                file.writelines(name + "\n" for name in sorted(self._collected - self._finished))

    def _update(self, report: Any) -> None:
        case = self._running.setdefault(report.nodeid, {"outcome": "passed", "seconds": 0})
        path, line, _ = getattr(report, "location", None) or (report.nodeid.partition("::")[0], None, "")
        case.update(file=_absolute(self._config, path), line=None if line is None else line + 1)
        case["seconds"] += getattr(report, "duration", 0)
        if case["outcome"] == "failed":
            return
        if report.outcome in ("failed", "rerun"):
            crash = getattr(report.longrepr, "reprcrash", None)
            trace = report.longreprtext
            errors = [text[1:].strip() for text in trace.splitlines() if text.startswith("E ")]
            message = crash.message if crash else "\n".join(errors)
            case.update(outcome="failed", message=message, trace=trace, rerun=report.outcome == "rerun")
            if report.outcome == "failed":
                with suppress(Exception):  # the test's mocks are still in place
                    listed = json.dumps({**case, "id": _id(self._config, report.nodeid)})
                    self._failed.write(listed.encode() + b"\n")
        elif report.skipped:
            case["outcome"] = "skipped"

    def _finish(self, node_id: str) -> None:
        case = self._running.pop(node_id, None)
        if case:
            case.update(id=_id(self._config, node_id), retry=node_id in self._retried)
            (self._retried.add if case.pop("rerun", False) else self._retried.discard)(node_id)
            self._lines.append(json.dumps(case) + "\n")
