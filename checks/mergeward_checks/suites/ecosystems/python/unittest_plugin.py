"""Reports the tests of `manage.py test`. It runs in the project's environment, on its Python, never here.

A .pth file calls `start`. It reads unittest's own result object, so the project keeps its test runner.
The results are in the format of mergeward_core.results.json_lines.
"""

from __future__ import annotations

import atexit
import json
import os
import re
import sys
from contextlib import suppress
from time import perf_counter
from typing import Any


def start() -> None:
    path = os.environ.pop("MERGEWARD_UNITTEST_RESULTS", None)  # so that no subprocess reports too
    if not path:
        return
    import unittest

    result_class: Any = unittest.TestResult
    start_test, stop_test = result_class.startTest, result_class.stopTest
    results: list[Any] = []  # only the first counts: a test may run tests of its own
    seconds: dict[str, float] = {}
    cases: dict[str, dict[str, Any]] = {}
    pid = os.getpid()
    # Opened now, since a test that fails may have replaced `open` or the file system.
    failed = open(path + ".failed", "ab", buffering=0)  # noqa: SIM115
    listed = {"failures": 0, "errors": 0}

    def list_new_failures(result: Any) -> None:
        for kind, count in listed.items():
            with suppress(Exception):  # a class's mocks are still in place
                for test, trace, *_ in getattr(result, kind)[count:]:
                    listed[kind] += 1
                    case = {**_case(getattr(test, "test_case", test)), **_failure(trace)}
                    failed.write(json.dumps(case).encode() + b"\n")

    def on_start(result: Any, test: Any) -> None:
        if not results:
            results.append(result)
        if result is results[0]:
            cases[test.id()] = _case(test)
            seconds[test.id()] = perf_counter()
        start_test(result, test)

    def on_stop(result: Any, test: Any) -> None:
        stop_test(result, test)
        if test.id() in seconds and result is results[0]:
            cases[test.id()]["seconds"] = perf_counter() - seconds.pop(test.id())
            list_new_failures(result)

    def write() -> None:
        failed.close()
        if results and os.getpid() == pid:
            _add_outcomes(cases, results[0])
            with open(path, "w", encoding="utf-8") as file:
                file.writelines(json.dumps(case) + "\n" for case in cases.values())

    result_class.startTest, result_class.stopTest = on_start, on_stop
    atexit.register(write)
    _mark_discovery(unittest.TestLoader)


def _mark_discovery(loader: Any) -> None:
    """Tells the tracer that unittest asks only whether a file such as a README is a folder."""
    find = getattr(loader, "_find_test_path", None)

    def find_test_path(self: Any, path: str, *args: Any, **options: Any) -> Any:
        if not path.lower().endswith(".py"):
            os.access("/mergeward/discovery-begins", os.F_OK)
            is_file = os.path.isfile(path)
            os.access("/mergeward/discovery-ends", os.F_OK)
            if is_file:
                return None, False
        return find and find(self, path, *args, **options)

    if find:
        loader._find_test_path = find_test_path


def _case(test: Any) -> dict[str, Any]:
    """An id's parts, joined with dots, are a label that `manage.py test` accepts."""
    # A class or module whose set-up failed, or a module that could not be imported.
    whole = re.fullmatch(r"\w+ \((.+)\)|unittest\.loader\.\w+\.(.+)", test.id())
    if whole:
        return {"id": [whole[1] or whole[2]], "outcome": "passed"}
    file = getattr(sys.modules.get(type(test).__module__), "__file__", None)
    return {"id": test.id().rsplit(".", 1), "outcome": "passed", "file": file}


def _add_outcomes(cases: dict[str, dict[str, Any]], result: Any) -> None:
    for test, *_ in result.skipped:
        if not hasattr(test, "test_case"):  # a skipped subtest does not skip its test
            cases.setdefault(test.id(), _case(test))["outcome"] = "skipped"
    unexpected = [(test, "Unexpected success") for test in result.unexpectedSuccesses if hasattr(test, "id")]
    for failed, trace, *_ in [*result.failures, *result.errors, *unexpected]:
        test = getattr(failed, "test_case", failed)
        cases.setdefault(test.id(), _case(test)).update(_failure(trace))


def _failure(trace: Any) -> dict[str, str]:
    message = re.split(r'(?m)^  File ".*\n(?:    .*\n)*', str(trace))[-1]
    return {"outcome": "failed", "message": message, "trace": str(trace)}
