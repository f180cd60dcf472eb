"""A tree's test results in the cache: for the same tree again, and for changes that branch from it."""

import json
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from mergeward_checks.gates.cache import Cache, CacheKey
from mergeward_core.results.cases import (
    Place,
    Recurrence,
    StepOutput,
    SuiteCases,
    SuiteFiles,
    TestCase,
    TestId,
)
from mergeward_core.results.gate import BaseFailure
from mergeward_core.results.plan import SuiteKey


class StoredSuite(NamedTuple):
    seconds: float
    cases: tuple[TestCase, ...] | None  # None unless every test passed at its first attempt
    failures: dict[TestId, BaseFailure]  # those that were run again
    files: SuiteFiles


class StoredTests(NamedTuple):
    run_id: int
    suites: dict[SuiteKey, StoredSuite]


def tests_key(tree_id: str, plan_key: str) -> CacheKey:
    return CacheKey(f"tests {tree_id}", plan_key)


def dump_tests(suites: Sequence[SuiteCases]) -> bytes:
    rows = [
        [
            each.suite.key,
            each.seconds,
            None if each.failures else [_case_row(case) for case in each.cases],
            [
                [id, how, each.failures[id].message, each.failures[id].output]
                for id, how in each.recurrences.items()
            ],
            [each.files.ran, each.files.not_run],
        ]
        for each in suites
        if not each.problem
    ]
    return zlib.compress(json.dumps(rows, separators=(",", ":")).encode())


def stored_tests(cache: Cache | None, key: CacheKey) -> StoredTests | None:
    """An entry that this version cannot read is a miss."""
    if not (hit := cache.get(key) if cache else None):
        return None
    try:
        suites = {
            (ecosystem, folder): StoredSuite(
                seconds,
                None if cases is None else tuple(_case(*row) for row in cases),
                {
                    tuple(id): BaseFailure(Recurrence(how), message, output and StepOutput(*output))
                    for id, how, message, output in failures
                },
                SuiteFiles(*map(tuple, files)),
            )
            for (ecosystem, folder), seconds, cases, failures, files in json.loads(
                zlib.decompress(hit.content)
            )
        }
    except (zlib.error, ValueError, TypeError):
        return None
    return StoredTests(hit.run_id, suites)


def _case_row(case: TestCase) -> list[object]:
    place = [case.place.path, case.place.line] if case.place else None
    return [case.id, case.outcome == "passed", round(case.seconds, 4), place]


def _case(id: list[str], passed: bool, seconds: float, place: tuple[str, int | None] | None) -> TestCase:
    return TestCase(
        tuple(id), "passed" if passed else "skipped", seconds, place=Place(*place) if place else None
    )
