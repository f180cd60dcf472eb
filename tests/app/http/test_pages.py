"""What the pages say, on both databases."""

import re

from tests.support.visitors import links, words


def test_a_run_shows_its_verdict_plan_timings_and_every_changed_file(site, visitor):
    said = visitor(site.world, "developer").read(site.run)
    assert "[Failed] Failed" in said
    assert "1 of 2 lines, 80% needed" in said
    assert re.search(r"src/<b>\.py Missing 2 .*README\.md other .*tests/before\.sh test", said)
    assert re.search(r"Plan command sh tests/run\.sh .* Timings test \d", said)


def test_a_runs_lines_are_coloured_by_coverage(site, visitor):
    page = visitor(site.world, "developer").get(site.run).text
    assert re.findall(r'<tr class="(\w+) changed">', page) == ["covered", "missing"]


def test_a_repositorys_text_stays_text(site, visitor):
    person = visitor(site.world, "maintainer")
    assert person.read(site.run).count(site.hostile) == 4  # the tab, the heading, the source and the log
    delivery = f"/deliveries/{site.world.get('/api' + site.run)['delivery']}"
    for path in (site.run, "/repositories/acme/shop", delivery):
        assert "<img src=x" in person.read(path)
        assert not re.search("<img src=x|<b>.py|\x1b", person.get(path).text)


def test_a_whole_log_is_plain_text(site, visitor):
    log = visitor(site.world, "developer").get(f"{site.run}/logs/coverage")
    assert f"{site.hostile}\nThe suite ran" in log.text
    assert log.headers["Content-Type"].startswith("text/plain")
    assert log.headers["X-Content-Type-Options"] == "nosniff"


def test_a_waived_gate_says_who_waived_it_and_why(site, visitor):
    person = visitor(site.world, "maintainer")
    assert "Waived by maintainer: Vault reasons" in person.read(site.secret_run)
    assert all("Vault reasons" in person.read(path) for path in ("/", "/waivers"))


def test_a_waiver_has_its_date_and_links_and_can_be_found(site, visitor):
    person, [waiver] = visitor(site.world, "maintainer"), site.world.get("/api/waivers", gate="Coverage")
    page = person.get("/waivers?repo=ACME/vault&gate=coverage&by=@Maintainer&q=REASONS")
    assert f"Vault reasons {waiver['created_at'][:10]}" in words(page)
    assert {site.secret_run, waiver["comment_url"]} <= set(links(page))
    assert "/pull/1#issuecomment-" in waiver["comment_url"]
    for query in ("repo=acme/shop", "gate=tests", "by=developer", "q=%25"):
        assert "No waiver matches" in person.read(f"/waivers?{query}")


def test_a_timeline_leads_from_the_delivery_through_the_run_to_each_write(site, visitor):
    person = visitor(site.world, "maintainer")
    [url] = {url for url in links(person.get("/deliveries?q=acme/vault%231")) if "/pulls/" in url}
    steps = [
        "pull_request opened",
        "Run ",
        "mergeward on .{7}: in progress",
        ": failure",
        "issue_comment created",
    ]
    assert re.search(".*".join(steps), person.read(url))
    site.world.until(lambda: "Comment on" in person.read(url))
    entries = site.world.get(f"/api{url}/timeline")
    assert (entries[0]["delivery"]["number"], entries[1]["run"]["status"]) == (1, "completed")
    assert person.get(f"{url}{10**12}").status_code == 404


def test_a_failed_check_turns_a_repository_red_and_a_warning_does_not(site, visitor):
    said = visitor(site.world, "maintainer").read("/")
    assert "Repositories 3" in said
    assert "[Healthy] acme/public 60% [Passed] [Passed]" in said
    assert "[Healthy] acme/shop 100% ▲ 40 [Passed] [Warning]" in said
    assert "[Failing] acme/vault 60% [Failed] [Warning]" in said


def test_the_fleet_can_be_searched_and_narrowed_to_what_fails(site, visitor):
    person = visitor(site.world, "token")

    def listed(query):
        return [url.rpartition("/")[2] for url in links(person.get(f"/?{query}")) if "/repositories/" in url]

    assert listed("only=failing") == ["vault"]
    assert listed("q=+SHO") == ["shop"]
    assert listed("q=%25") == []
    assert listed("after=acme/Public") == ["shop", "vault"]


def test_a_repository_has_a_point_for_each_push_and_leads_to_its_pull_requests(site, visitor):
    page = visitor(site.world, "developer").get("/repositories/ACME/Shop")
    assert re.findall(r"<title>(\d+%) at", page.text) == ["60%", "100%"]
    assert site.run in links(page)


def test_a_check_shows_its_output_and_history(site, visitor):
    person = visitor(site.world, "maintainer")
    said = person.read("/checks/clean?only=failing")
    assert "looked at acme/vault" in said
    assert "looked at acme/shop" not in said
    assert "[Failed] By hand 2 of 3 passed" in said
    assert "looked at acme/shop" in person.read(f"/checks/clean/runs/{site.sweep}")
    assert "acme/shop" not in person.read("/checks/clean?repo=acme/vault")


def test_pages_load_nothing_from_elsewhere_and_allow_nothing_inline(site, visitor):
    person = visitor(site.world, "maintainer")
    for path in ("/", site.run, "/repositories/acme/shop", "/checks/clean", "/sign-in", "/runs/0"):
        page = person.get(path)
        policy = page.headers["Content-Security-Policy"]
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
        assert not re.search(r"unsafe|http|\*", policy)
        for url in re.findall(r'<(?:link|script|img) [^>]*(?:href|src)="([^"]*)"', page.text):
            assert re.match("/[a-z]", url)
            assert person.get(url).status_code == 200


def test_a_mistyped_address_is_not_found_and_a_mistyped_query_is_harmless(site, visitor):
    person = visitor(site.world, "token")
    absent = ["/runs/x", f"/runs/{10**30}", "/runs/%C2%B2", f"{site.run}/logs/%00", "/repositories/a/%00"]
    absent += ["/checks/none", "/checks/clean/runs/-1", "/checks/clean?repo=%00", "/deliveries/%00"]
    assert {path: person.get(path).status_code for path in absent} == dict.fromkeys(absent, 404)
    odd = [
        "/?q=%00&after=%ff",
        "/waivers?after=x",
        f"/checks/clean?before={10**30}",
        "/deliveries?status=%00",
        f"/deliveries?q=%00+{10**30}&repo=%00",
        "/waivers?q=%00&repo=%00",
    ]
    odd += [f"{site.run}/live?coverage=x", "/?self=1&name=2"]
    assert {path: person.get(path).status_code for path in odd} == dict.fromkeys(odd, 200)
