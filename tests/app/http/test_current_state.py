"""Pages say what is so now: after a refusal, a lost suite, an approval, a merge or a rename."""

import math
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.app.http.test_browser import PATIENCE, QUIET
from tests.support import samples
from tests.support.pipeline import idle
from tests.support.tools import needs
from tests.support.visitors import links, words
from tests.support.world import World

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with World(tmp_path_factory.mktemp("current")) as world:
        world.write("config.yaml", "operators: [maintainer, reader]\n")
        yield world.start()


def measured(world, name):
    repo = world.repository(samples.SHELL, name, private=False)
    repo.push(samples.SHELL_UNTESTED)
    world.finished(repo)
    return repo


def badge(world, name):
    return world.http.get(f"/badges/acme/{name}.svg").text


def test_a_refused_check_run_fails_its_delivery_until_github_takes_it(shared, visitor):
    person, repo = visitor(shared, "token"), shared.repository(samples.SHELL, "refusing")
    shared.fake_github.faults.fail("checks/create", 403, times=math.inf, message="Resource not accessible")
    try:
        pull = repo.open_pull(samples.SHELL_TESTED)
        listing = "/deliveries?repo=acme/refusing&status=failed"
        shared.until(lambda: "Resource not accessible" in person.read(listing))
        [run] = shared.get("/api/runs", repo=repo.full_name, kind="pull_request")
        assert "Status Failed" in person.read(f"/deliveries/{run['delivery']}")
        assert "GitHub refuses" in person.read(f"/runs/{run['id']}")
        assert "replayed: 1." in words(person.press(person.get(listing), "Replay all failed (1)"))
    finally:
        shared.fake_github.faults.clear()
    shared.finished(pull)
    shared.until(lambda: "Status Done" in person.read(f"/deliveries/{run['delivery']}"))
    timeline = person.read("/repositories/acme/refusing/pulls/1")
    assert ("Resource not accessible" in timeline, "GitHub refuses" in timeline) == (True, False)


def test_new_and_unserved_repositories_deliveries_show_at_once_to_those_who_may_read_them(shared, visitor):
    allowed, other = visitor(shared, "maintainer"), visitor(shared, "reader")
    shared.fake_github.install("stranger")
    for owner in ("acme", "stranger"):
        repo = shared.repository(samples.SHELL, "plans", owner=owner)
        repo.roles = {"maintainer": "admin"}
        repo.open_pull(samples.DOCS_ONLY)
        shared.until(lambda owner=owner: shared.get("/api/deliveries", q=f"{owner}/plans#1"))
        assert f"{owner}/plans" in allowed.read("/deliveries")
        assert "plans" not in other.read("/deliveries")


@pytest.mark.parametrize("policy", [None, "coverage: {enabled: false}\n"], ids=["no tests", "switched off"])
def test_a_branch_that_is_no_longer_measured_has_no_figure(shared, visitor, policy):
    person, name = visitor(shared, "token"), "off" if policy else "untested"
    repo = measured(shared, name)
    assert "coverage: 60%" in badge(shared, name)
    repo.push({".mergeward.yml": policy})
    shared.until(lambda: "coverage: unknown" in badge(shared, name))
    assert "%" not in person.read(f"/?q={name}").partition(f"acme/{name}")[2]  # the filters have figures
    assert "It was 60%" in person.read(f"/repositories/acme/{name}")
    repo.push({".mergeward.yml": samples.SHELL_POLICY})
    shared.until(lambda: "coverage: 60%" in badge(shared, name))


def test_a_broken_repository_stays_red_while_its_next_push_runs(shared, visitor):
    person, repo = visitor(shared, "token"), measured(shared, "broken")
    repo.push(samples.SHELL_BROKEN)
    shared.finished(repo)
    repo.push(samples.shell_slow())
    shared.started(repo)
    assert "[Failing] acme/broken main is red" in person.read("/?only=failing")
    assert "coverage: unknown" in badge(shared, "broken")
    repo.push(samples.SHELL_FIXED)
    shared.finished(repo)
    assert "[Healthy] acme/broken 60%" in person.read("/")


def test_an_approved_run_waits_no_more_and_leads_to_the_latest_even_after_the_merge(shared, visitor):
    person, repo = visitor(shared, "token"), shared.repository(samples.SHELL, "forked")
    pull = repo.open_pull(samples.SHELL_TESTED, fork=True)
    held = shared.finished(pull)
    held.click()
    passed = shared.finished(pull, conclusion="success")
    pull.merge()
    shared.until(lambda: "merged" in person.read("/repositories/acme/forked"))
    assert "Awaits approval" not in person.read(held.details_url) + person.read("/repositories/acme/forked")
    assert passed.details_url.removeprefix(shared.url) in links(person.get(held.details_url))
    assert "not the latest" not in person.read(passed.details_url)


@pytest.mark.parametrize("served", [True, False])
def test_a_badge_follows_a_rename_until_another_repository_takes_the_name(shared, served):
    old = f"old-{served}"
    repo = measured(shared, old)
    repo.rename(f"new-{served}")
    shared.until(lambda: "60%" in badge(shared, repo.name))
    idle(shared)
    assert "60%" in badge(shared, old)
    newcomer = shared.repository(samples.SHELL, old if served else "elsewhere", private=False)
    if not served:
        shared.fake_github.installation.remove_repository(newcomer)
        shared.until(lambda: "not found" in badge(shared, "elsewhere"))
        newcomer.name = old  # no event tells of it, so the next list of repositories finds it out
        shared.fake_github.installation.announce("new_permissions_accepted")
    shared.until(lambda: "60%" not in badge(shared, old))
    assert "60%" in badge(shared, repo.name)


@needs("chromium")
def test_an_open_page_keeps_its_place_in_the_log_and_shows_a_waiver(shared):
    repo = shared.repository(samples.SHELL, "watched")
    loud = 'for n in $(seq 900); do seq -f "$n %060g" 300; sleep 0.5; done'
    pull = repo.open_pull(samples.SHELL_UNTESTED | samples.shell_before(loud))
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET) as browser,
    ):
        page = browser.new_page(extra_http_headers={"Authorization": f"Bearer {shared.server.api_token}"})
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        page.goto(shared.started(pull).details_url)
        log = page.locator("[data-log=tests]")
        expect(log).to_contain_text("300\n")
        log.evaluate("log => { log.scrollIntoView(); log.scrollTop = 500 }")
        place = "log => [log.scrollTop, log.textContent.slice(0, 2000)]"
        before = log.evaluate(place)
        shared.until(lambda: log.evaluate("log => log.textContent.length") > 200_000)
        assert log.evaluate(place) == before

        pull.push(samples.SHELL_FIXED)
        expect(page.get_by_text("See the newer one")).to_be_visible()
        assert log.evaluate(place) == before

        page.goto(shared.finished(pull, conclusion="failure").details_url)
        pull.comment("/mergeward waive coverage It needs hardware")
        expect(page.get_by_text("Waived by maintainer:")).to_be_visible()
