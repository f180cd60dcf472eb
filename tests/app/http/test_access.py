"""Who sees what."""

import re

import pytest

from tests.support.visitors import execute, links, words


def everything_seen(person):
    """The text of every page that links lead to."""
    seen, ahead = {}, ["/"]
    while ahead:
        path = ahead.pop()
        if path not in seen:
            page = seen[path] = person.get(path)
            assert page.status_code == 200, path
            ahead += [
                url.partition("#")[0] for url in links(page) if url.startswith("/") and url != "/install"
            ]
    return " ".join(page.text for page in seen.values()).lower()


@pytest.mark.parametrize("login", ["developer", "reader"])
def test_someone_without_access_sees_nothing_of_a_private_repository_even_as_an_operator(
    site, visitor, login
):
    seen = everything_seen(visitor(site.world, login))
    assert "acme/shop" in seen
    assert "vault" not in seen


def test_an_outsider_sees_only_what_is_public(site, visitor):
    seen = everything_seen(visitor(site.world, "contributor"))
    assert "looked at acme/public" in seen
    assert not re.search("vault|shop|of 3 passed", seen)


def test_a_hidden_page_looks_just_like_one_that_does_not_exist(site, visitor):
    world, operator, owner = site.world, visitor(site.world, "reader"), visitor(site.world, "maintainer")
    delivery = world.get(f"/api{site.secret_run}")["delivery"]
    check_run = world.get("/api/checks/licence/results", repo="acme/vault")[0]["run_id"]
    hidden = [site.secret_run, f"{site.secret_run}/live", f"{site.secret_run}/logs/coverage"]
    hidden += [
        "/repositories/acme/vault",
        "/repositories/acme/vault/files",
        "/repositories/acme/vault/files?path=src/cart.py",
        "/checks/clean?repo=acme/vault",
        f"/checks/licence/runs/{check_run}",
    ]
    hidden += [f"/deliveries/{delivery}", f"/deliveries/{delivery}/live", "/repositories/acme/vault/pulls/1"]
    absent = operator.get("/runs/987654")
    for path in hidden:
        page = operator.get(path)
        assert (page.status_code, page.text) == (404, absent.text), path
        assert owner.get(path).status_code == 200
    for path in (f"/deliveries/{delivery}/replay", "/repositories/acme/vault/badge", "/checks/clean/run"):
        assert operator.post(path, data={"csrf": operator.csrf, "repo": "acme/vault"}).status_code == 404


def test_nothing_is_shown_before_signing_in_and_signing_in_leads_back(site, visitor):
    person = visitor(site.world)
    for path in ("/", "/repositories/acme/public", "/checks", "/deliveries", f"{site.run}/live", site.run):
        page = person.get(path)
        assert page.url.path == "/sign-in"
    button = next(url for url in links(page) if "/sign-in/github" in url)
    assert person.press(person.get(button), "Authorize as developer").url.path == site.run


def test_the_api_token_sees_everything_from_a_form_or_a_header(site, visitor):
    assert "Vault plans" in visitor(site.world, "token").read(site.secret_run)
    assert "Vault plans" in words(site.world.api("GET", site.secret_run))
    assert site.world.http.get(site.secret_run, headers={"Authorization": "Bearer wrong"}).status_code == 303


def test_a_private_badge_needs_its_own_token(site, visitor):
    world, owner = site.world, visitor(site.world, "maintainer")

    def badge_of(name):
        return re.search(r'<img src="(/badges[^"]*)"', owner.get(f"/repositories/acme/{name}").text)[1]

    assert "coverage: 60%" in world.http.get("/badges/acme/public.svg").text
    assert "coverage: unknown" in world.http.get("/badges/acme/public.svg?branch=other").text
    own, absent = badge_of("vault"), world.http.get("/badges/acme/none.svg")
    assert "coverage: 60%" in world.http.get(own).text
    question = owner.press(owner.get("/repositories/acme/vault"), "Replace its token")
    assert world.http.get(own).status_code == 200
    owner.press(question, "Replace the token")
    others = badge_of("shop").replace("shop", "vault")
    for url in (own, others, "/badges/acme/vault.svg", "/badges/acme/vault.svg?token="):
        refused = world.http.get(url)
        assert (refused.status_code, refused.text) == (404, absent.text)
    assert world.http.get(badge_of("vault")).status_code == 200


def test_access_follows_github_both_ways(site, visitor):
    world, shop = site.world, site.world.fake_github.find_repository("acme/shop")
    world.fake_github.account("newcomer")
    person = visitor(world, "newcomer")
    shop.roles["newcomer"] = "read"
    execute(world, "UPDATE sessions SET checked_at = checked_at - 11 WHERE login = 'newcomer'")
    assert person.get(site.run).status_code == 200
    del shop.roles["newcomer"]
    execute(world, "UPDATE sessions SET checked_at = checked_at - 601 WHERE login = 'newcomer'")
    assert person.get(site.run).status_code == 404
    shop.roles["newcomer"] = "read"
    execute(world, "UPDATE sessions SET checked_at = checked_at - 301 WHERE login = 'newcomer'")
    world.until(lambda: "acme/shop" in person.read("/"), "the list to be renewed in the background")
