"""Dividing files between shards, and the check that the shards add up to the suite."""

import random

import pytest

from mergeward_core.base.errors import Problem
from mergeward_core.results.cases import SuiteCases, SuiteFiles, TestCase
from mergeward_core.results.plan import Suite
from mergeward_core.results.shards import Shard, ShardCases, balance, join_cases, split, why_not_whole

SUITE = Suite("python", "", "pytest", "")
FIRST, SECOND = split({"a": 1, "b": 2}, 2)
LISTED = {"a": 2, "b": 1}
SKIPPED_FILE = TestCase(("windows",), "skipped")


def ran(shard, *names, listed=LISTED, more=(), **fields):
    cases = (*(TestCase(tuple(name.split()), "passed") for name in names), *more)
    return ShardCases(shard, SuiteCases(SUITE, cases, **fields), listed)


@pytest.mark.parametrize("seed", range(30))
def test_each_file_is_in_one_shard_whether_or_not_its_time_is_known(seed):
    chance = random.Random(seed)
    seconds = {
        f"{number}": chance.choice([0, 1, chance.random() * 50]) for number in range(chance.randint(9, 40))
    }
    files = [*chance.sample(sorted(seconds), 8), "new"]
    shards = split(seconds, chance.randint(2, 8))
    assert sorted(file for shard in shards for file in shard.own(files)) == sorted(files)
    totals = [sum(seconds[file] for file in shard.own(list(seconds))) for shard in shards]
    assert max(totals) - min(totals) <= max(seconds.values()) + 1e-9


def test_groups_go_by_time_and_not_by_number():
    assert balance({"slow": 9, "a": 3, "b": 3, "c": 2, "skipped": 0}, 2) == [["a", "b", "c"], ["slow"]]


@pytest.mark.parametrize(
    ("seconds", "count"), [({}, 4), ({"a": 9, "b": 0}, 4), ({"a": 1, "b": 1}, 1), ({"a": 1}, 0)]
)
def test_no_shard_is_left_without_work(seconds, count):
    assert split(seconds, count) == []


def test_shards_that_add_up_are_joined():
    shards = [
        ran(FIRST, "a 1", "a 2", more=[SKIPPED_FILE], seconds=1, files=SuiteFiles(("a",), ("b", "c"))),
        ran(SECOND, "b 1", more=[SKIPPED_FILE], seconds=2, files=SuiteFiles(("b",), ("c",))),
    ]
    assert why_not_whole(shards) == ""
    joined = join_cases(shards)
    assert [case.name for case in joined.cases] == ["a › 1", "a › 2", "windows", "b › 1"]
    assert (joined.seconds, joined.files) == (3, SuiteFiles(("a", "b"), ("c",)))


@pytest.mark.parametrize(
    ("second", "why"),
    [
        (ran(SECOND), "shard 2 did not run every test of b"),
        (ran(SECOND, "b 1", "a 1"), "shard 2 ran a, which was not its own"),
        (ran(SECOND, "b 1", "unlisted 1"), "shard 2 ran unlisted, which was not its own"),
        (ran(SECOND, "b 1", "b 2", listed={"a": 2, "b": 2}), "the shards found different tests"),
        (ran(Shard(2, ())), "b was given to 0 shards"),
    ],
)
def test_a_test_that_is_lost_or_doubled_is_noticed(second, why):
    assert why_not_whole([ran(FIRST, "a 1", "a 2"), second]) == why


def test_a_retry_does_not_stand_in_for_a_test_that_did_not_run():
    assert why_not_whole([ran(FIRST, "a 1", "a 1"), ran(SECOND, "b 1")]).endswith("every test of a")


def test_a_time_out_is_the_problem_that_is_reported():
    crash, late = Problem("Tests failed"), Problem("Timed out after 9 s")
    assert join_cases([ran(FIRST, problem=crash), ran(SECOND, problem=late)]).problem == late
