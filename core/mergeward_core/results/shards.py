"""Dividing a suite's test files between shards, and checking that the shards add up to the suite.

A file is the first part of a test's id, so for Go it is a package.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mergeward_core.base.errors import Problem
from mergeward_core.results.cases import SuiteCases, SuiteFiles, TestCase


@dataclass(frozen=True)
class Shard:
    """The first takes every file that no other does, so a file that nobody foresaw still runs once."""

    number: int  # from 1
    files: tuple[str, ...]  # its own; for the first, those of the others

    @property
    def takes_the_rest(self) -> bool:
        return self.number == 1

    def own(self, files: Sequence[str]) -> list[str]:
        named = set(self.files)
        return [file for file in files if (file in named) != self.takes_the_rest]


class ShardCases(NamedTuple):
    shard: Shard
    tests: SuiteCases
    listed: Mapping[str, int]  # each file that the runner found for the whole suite, with its fewest tests


def balance(seconds: Mapping[str, float], count: int) -> list[list[str]]:
    """At most `count` groups of about equal time, the quickest first. What takes no time is in none."""
    timed = sorted((name for name in seconds if seconds[name] > 0), key=lambda name: (-seconds[name], name))
    groups: list[list[str]] = [[] for _ in timed[: max(count, 1)]]
    totals = [0.0] * len(groups)
    for name in timed:
        quickest = totals.index(min(totals))
        groups[quickest].append(name)
        totals[quickest] += seconds[name]
    return [sorted(group) for _, group in sorted(zip(totals, groups, strict=True))]


def split(seconds: Mapping[str, float], count: int) -> list[Shard]:
    """Empty where there would be fewer than two."""
    if not (others := balance(seconds, count)[1:]):
        return []
    first = Shard(1, tuple(file for group in others for file in group))
    return [first, *(Shard(number, tuple(group)) for number, group in enumerate(others, 2))]


def why_not_whole(shards: Sequence[ShardCases]) -> str:
    """Empty if each test that the runner found was run by exactly one shard."""
    listed = shards[0].listed
    if not listed:
        return "the runner did not list its test files"
    if any(each.listed != listed for each in shards):
        return "the shards found different tests"
    owners = Counter(file for each in shards for file in each.shard.own(list(listed)))
    if file := next((file for file in listed if owners[file] != 1), None):
        return f"{file} was given to {owners[file]} shards"
    for each in shards:
        own = set(each.shard.own(list(listed)))
        ids = {case.id for case in each.tests.cases if not _is_skipped_file(case, listed)}
        ran = Counter(id[0] for id in ids)
        if foreign := ran.keys() - own:
            return f"shard {each.shard.number} ran {min(foreign)}, which was not its own"
        if short := [file for file in own if ran[file] < listed[file]]:
            return f"shard {each.shard.number} did not run every test of {min(short)}"
    return ""


def join_cases(shards: Sequence[ShardCases]) -> SuiteCases:
    """Its time is the shards' sum, which is about what the suite takes unsplit."""
    every = [each.tests for each in shards]
    cases: list[TestCase] = []
    for each in shards:
        earlier = {case.id for case in cases}
        cases += (case for case in each.tests.cases if case.id not in earlier)
    ran = {path for each in every for path in each.files.ran}
    not_run = {path for each in every for path in each.files.not_run} - ran
    problems = sorted(filter(None, (each.problem for each in every)), key=lambda it: not is_time_out(it))
    return SuiteCases(
        every[0].suite,
        tuple(cases),
        next(iter(problems), None),
        sum(each.seconds for each in every),
        next(filter(None, (each.failure for each in every)), None),
        {id: how for each in every for id, how in each.recurrences.items()},
        SuiteFiles(tuple(sorted(ran)), tuple(sorted(not_run))),
    )


def _is_skipped_file(case: TestCase, listed: Mapping[str, int]) -> bool:
    """One that skips itself as it is loaded, which every shard reports."""
    return case.outcome == "skipped" and len(case.id) == 1 and case.id[0] not in listed


def is_time_out(problem: Problem | None) -> bool:
    return bool(problem and problem.title.startswith("Timed out"))
