"""Mutation on the server: after the verdict, out of its way, and kept across pushes."""

import re

from tests.support import samples
from tests.support.mutation import FEE, POLICY, SHIPS, SHOP, cart, checks
from tests.support.pipeline import OVERALL, annotated, idle
from tests.support.visitors import words

MUTATION = "mergeward / mutation"
WEAK, STRONG = checks("ships", "ships_free(60)"), checks("ships", "assert ships_free(50)")
# Only the mutant makes it hang.
SLOW_WHEN_MUTATED = checks("ships", "time.sleep(0 if ships_free(50) else 600)")


def page_of(world, check, suffix=""):
    return world.api("GET", re.search(r"/runs/\d+", check.details_url)[0] + suffix)


def test_a_survivor_shows_everywhere_and_a_test_of_it_clears_it(shared):
    pull = shared.repository(SHOP).open_pull(cart(SHIPS, FEE) | WEAK | checks("fee", "assert fee(1) == 6"))
    check = shared.finished(pull, MUTATION)
    assert (check.conclusion, annotated(check)) == ("neutral", [("cart.py", 4)])
    assert check.title == "No test notices 1 fault (2 of 2 possible faults tried)"
    assert [run.conclusion for run in pull.repo.runs(pull.sha) if run.name == OVERALL] == ["success"]
    body = shared.comment(pull, "No test fails when").body
    assert "```diff\n- return amount >= FREE\n+ return amount > FREE\n```" in body
    assert "test_ships" in body
    assert re.search(
        r"cart\.py:4 No test fails when >= becomes >.*test_fee fails", words(page_of(shared, check))
    )
    assert "cart.py:7, where `+` becomes `-`: caught" in page_of(shared, check, "/logs/mutation").text

    pull.push(STRONG)
    check = shared.finished(pull, MUTATION)
    assert (check.conclusion, annotated(check)) == ("success", [])
    assert "are the same: 1 result" in check.summary
    assert "cart.py:7" not in page_of(shared, check, "/logs/mutation").text
    assert "No test fails" not in shared.comment(pull).body


def test_a_survivor_moves_with_its_line_and_a_rerun_leaves_the_verdict_alone(shared):
    pull = shared.repository(SHOP).open_pull(cart(SHIPS) | WEAK)
    shared.finished(pull, MUTATION)
    pull.push(cart("HALF = 25\n", SHIPS))
    kept = shared.finished(pull, MUTATION)
    assert (annotated(kept), page_of(shared, kept, "/logs/mutation").text) == ([("cart.py", 6)], "")
    kept.rerun()
    again = shared.finished(pull, MUTATION, after=kept)
    assert (annotated(again), "Kept" in again.summary) == ([("cart.py", 6)], False)
    assert sum(run.name == OVERALL for run in pull.repo.runs(pull.sha)) == 1


def test_it_is_absent_where_there_is_nothing_to_mutate_or_it_is_switched_off(shared):
    off = shared.repository(SHOP | {".mergeward.yml": POLICY + "mutation: {enabled: false}\n"})
    pulls = [
        off.open_pull(cart(SHIPS) | WEAK),
        shared.repository(SHOP).open_pull(cart("HALF = FREE // 2\n")),
        shared.repository(SHOP).open_pull(cart(SHIPS) | checks("ships", "assert ships_free(0)")),
        shared.repository(samples.SHELL).open_pull(samples.SHELL_TESTED),  # its command names no tests
    ]
    assert [shared.finished(pull).conclusion for pull in pulls] == [
        "success",
        "success",
        "failure",
        "success",
    ]
    idle(shared)
    assert not any(MUTATION in pull.repo.latest_runs(pull.sha) for pull in pulls)


def test_it_gives_its_one_slot_to_a_verdict_goes_on_afterwards_and_ends_with_a_push(world):
    world.start(jobs=1)
    pull = world.repository(SHOP).open_pull(cart(SHIPS) | SLOW_WHEN_MUTATED)
    check = world.started(pull, MUTATION)

    def edits():
        return page_of(world, check, "/logs/mutation").text.count("/edit\n")

    world.until(lambda: edits() == 3, "the mutant to run")
    other = world.repository(samples.SHELL).open_pull(samples.SHELL_TESTED)
    assert world.finished(other).conclusion == "success"
    assert check.status == "in_progress"
    world.until(lambda: edits() > 3, "the mutation to go on")
    old = pull.sha
    pull.push(cart() | {"tests/test_ships.py": None})
    assert world.finished(pull, MUTATION, sha=old).conclusion == "cancelled"
    idle(world)
