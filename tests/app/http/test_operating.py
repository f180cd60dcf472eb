"""Running, toggling and replaying, and who may."""

import re

import pytest

from tests.support import samples
from tests.support.fleet import check_file
from tests.support.pipeline import handled
from tests.support.visitors import links, words

ACTIONS = (
    "/checks/clean/run",
    "/checks/clean/toggle",
    "/deliveries/any/replay",
    "/repositories/acme/shop/badge",
)


@pytest.mark.parametrize("path", ACTIONS)
def test_only_an_operators_own_form_does_anything(site, visitor, path):
    user, operator = visitor(site.world, "developer"), visitor(site.world, "maintainer")
    off, genuine = {"enabled": "off"}, {"enabled": "off", "csrf": operator.csrf}
    assert visitor(site.world).post(path, data=off).url.path == "/sign-in"
    assert user.post(path, data=off | {"csrf": user.csrf}).status_code == 403
    assert operator.post(path, data=off).status_code == 403
    assert operator.post(path, data=off | {"csrf": user.csrf}).status_code == 403
    assert operator.post(path, data=genuine, headers={"Origin": "https://x.example"}).status_code == 403
    assert operator.post(path, data=genuine, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert operator.post(path, data=genuine | {"more": "x" * 9000}).status_code == 413
    assert operator.get(path).status_code == 405
    assert site.world.get("/api/checks")[0]["enabled"]


def test_others_are_offered_no_buttons_and_no_deliveries(site, visitor):
    user = visitor(site.world, "developer")
    assert user.get("/checks/clean").text.count("<button") == 1  # to sign out
    assert user.get("/deliveries").status_code == 403


def test_an_operator_runs_a_check_switches_it_off_and_replays_a_delivery(world, visitor):
    world.write(*check_file("clean", "echo dirty; exit 1"))
    operator = visitor(world.start(), "token")
    world.repository(samples.SHELL)
    delivery = f"/deliveries/{handled(world)['guid']}"
    world.until(lambda: "acme/shop" in operator.read("/"))

    run = operator.press(operator.get("/checks/clean"), "Run now").url.path
    world.until(lambda: operator.get(f"{run}/live").json()["state"] == "completed")
    assert "dirty" in operator.read(run)
    assert "[Failing] acme/shop" in operator.read("/")

    stale = operator.get("/checks/clean")
    for _ in range(2):
        assert "This check is switched off" in words(operator.press(stale, "Switch off"))
    assert "[Nothing measured yet] acme/shop" in operator.read("/")

    assert delivery in links(operator.get("/deliveries"))
    assert "replayed" in words(operator.press(operator.get(delivery), "Replay"))


def test_a_bad_edit_is_shown_to_operators_alone_and_a_good_one_changes_who_they_are(world, visitor):
    world.write("config.yaml", "operators: [maintainer]\n")
    operator, user = visitor(world.start(), "maintainer"), visitor(world, "developer")
    world.write("config.yaml", "operaters: [developer]\n")
    assert "operaters" in operator.read("/")
    assert "operaters" not in user.read("/")
    world.write("config.yaml", "operators: [developer]\n")
    assert [person.get("/deliveries").status_code for person in (operator, user)] == [403, 200]


def test_broken_tests_on_the_default_branch_show_no_figure(world, visitor):
    person, repo = visitor(world.start(), "token"), world.repository(samples.SHELL, private=False)
    for change in (samples.SHELL_UNTESTED, samples.SHELL_BROKEN):
        repo.push(change)
        run = world.finished(repo)
    assert re.search(r"\[Failing\] acme/shop main is red .* Broken", person.read("/?only=failing"))
    assert "coverage: unknown" in world.http.get("/badges/acme/shop.svg").text
    assert "The suite is broken" in person.read(run.details_url)
    assert "%" not in person.read(run.details_url)


def test_a_held_or_replaced_run_says_so(world, visitor):
    person, repo = visitor(world.start(), "token"), world.repository(samples.SHELL)
    held = world.finished(repo.open_pull(samples.DOCS_ONLY, fork=True))
    assert "[Awaits approval]" in person.read(held.details_url)
    pull = repo.open_pull(samples.shell_slow())
    replaced = world.started(pull).details_url
    pull.push(samples.SHELL_FIXED)
    newer = world.finished(pull).details_url
    assert "Replaced by a newer commit" in person.read(replaced)
    assert newer.removeprefix(world.url) in links(person.get(replaced))


def test_a_long_log_shows_its_end_and_offers_the_rest(world, visitor):
    person, repo = visitor(world.start(), "token"), world.repository(samples.SHELL)
    url = world.finished(repo.open_pull(samples.shell_before("seq 20000"))).details_url
    said = person.read(url)
    assert "20000 The suite ran" in said
    assert " 1 2 3 " not in said
    assert " 1 2 3 " in person.read(f"{url}/logs/coverage")


def test_a_long_list_goes_on_with_nothing_lost_or_repeated(world, visitor):
    person = visitor(world.start(), "token")
    sent = [world.fake_github.webhooks.emit("installation", {"action": "created"}).guid for _ in range(60)]
    first = links(person.get("/deliveries"))
    second = links(person.get(next(url for url in first if "after=" in url)))
    listed = [url.rpartition("/")[2] for url in first + second if url.startswith("/deliveries/")]
    assert listed == sent[::-1]
    assert not any("after=" in url for url in second)
