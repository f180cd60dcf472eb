import asyncio
from contextlib import aclosing

import pytest

from mergeward_app.github import GitHubApp, InstallationGone, NotFound, RateLimited, Rejected
from mergeward_core.base.errors import ConfigError
from mergeward_demo.fake_github.accounts import rsa_key

pytestmark = pytest.mark.anyio

MINT = "apps/create-installation-access-token"


@pytest.fixture
def repo(fake_github):
    return fake_github.create_repository("shop", {"a.txt": "a"})


@pytest.fixture
def api(github, fake_github, repo):
    return github.repository(fake_github.installation.id, repo.full_name)


async def test_the_app_is_read_once_unless_asked_afresh(github, fake_github):
    app = await github.app()
    assert (app.bot_login, app.owner.login, app.permissions["checks"]) == ("mergeward[bot]", "acme", "write")
    fake_github.app.name = "Other"
    assert (await github.app()).slug == "mergeward"
    assert (await github.app(fresh=True)).slug == "other"


async def test_installations_list_their_accounts_and_repositories(github, fake_github, repo):
    other = fake_github.install("other")
    other.suspend()
    listed = await github.installations()
    assert [(each.account.login, each.suspended) for each in listed] == [("acme", False), ("other", True)]
    assert await github.installation_of("acme/shop") == await github.installation(fake_github.installation.id)
    assert [each.id for each in await github.repositories(fake_github.installation.id)] == [repo.id]


async def test_calls_at_once_share_one_token(api, fake_github):
    await asyncio.gather(*(api.get() for _ in range(10)))
    assert (fake_github.calls[MINT], fake_github.calls["repos/get"]) == (1, 10)


async def test_a_refused_token_is_replaced_once_for_all_who_held_it(api, fake_github):
    await api.get()
    fake_github.credentials.expire_all()
    await asyncio.gather(*(api.get() for _ in range(5)))
    assert fake_github.calls[MINT] == 2


async def test_a_second_refusal_is_final(api, fake_github):
    fake_github.faults.fail("repos/get", 401, times=5)
    with pytest.raises(Rejected):
        await api.get()
    assert fake_github.calls["repos/get"] == 2


async def test_a_token_near_its_end_is_not_handed_out_again(github, fake_github, repo):
    fake_github.credentials.life = 120
    assert len({await github.read_token(fake_github.installation.id, repo.id) for _ in range(2)}) == 2


async def test_git_gets_a_kept_token_that_reads_one_repository(github, fake_github, repo):
    value = await github.read_token(fake_github.installation.id, repo.id)
    token = fake_github.credentials.find(value)
    assert (token.repository_ids, token.permissions) == ([repo.id], {"contents": "read", "metadata": "read"})
    assert await github.read_token(fake_github.installation.id, repo.id) == value
    assert await github.read_token(fake_github.installation.id, repo.id, refused=value) != value


async def test_a_scripts_token_only_reads_and_is_revoked_even_after_a_crash(github, fake_github, repo):
    fake_github.installation.permissions |= {"members": "read"}
    del fake_github.installation.permissions["issues"]
    with pytest.raises(ZeroDivisionError):
        async with github.script_token(fake_github.installation.id, repo.id) as value:
            raise ZeroDivisionError
    await github.aclose()
    token = fake_github.credentials.find(value)
    assert token.permissions == dict.fromkeys(["checks", "contents", "metadata", "pull_requests"], "read")
    assert (token.repository_ids, token.revoked) == ([repo.id], True)


async def test_a_failed_revoke_costs_the_script_nothing(github, fake_github, repo):
    fake_github.faults.fail("apps/revoke-installation-access-token")
    async with github.script_token(fake_github.installation.id, repo.id) as value:
        pass
    await github.aclose()
    assert not fake_github.credentials.find(value).revoked


async def test_a_script_token_is_revoked_while_other_calls_wait_out_a_limit(github, api, fake_github, repo):
    async with github.script_token(fake_github.installation.id, repo.id) as value:
        fake_github.faults.fail("repos/get", 429)
        with pytest.raises(RateLimited):
            await api.get()
    await github.aclose()
    assert fake_github.credentials.find(value).revoked


async def test_a_repositorys_scripts_share_a_token_for_a_while_and_none_loses_it_midway(
    github, fake_github, repo, monkeypatch
):
    async def token_of(repository):
        async with github.script_token(fake_github.installation.id, repository.id) as value:
            return value

    other = fake_github.create_repository("other", {"README": ""})
    assert await token_of(repo) == await token_of(repo) != await token_of(other)
    github.forget_tokens(fake_github.installation.id)
    monkeypatch.setattr("mergeward_app.github.script_tokens.SHARED_SECONDS", 0)
    async with github.script_token(fake_github.installation.id, repo.id) as held:
        assert await token_of(repo) != held
        assert not fake_github.credentials.find(held).revoked
    async with asyncio.timeout(60):
        while not fake_github.credentials.find(held).revoked:  # noqa: ASYNC110
            await asyncio.sleep(0.01)


@pytest.mark.parametrize("has_token", [False, True])
@pytest.mark.parametrize("action", ["suspend", "remove"])
async def test_a_suspended_or_removed_installation_is_gone(api, fake_github, action, has_token):
    if has_token:
        await api.get()
    getattr(fake_github.installation, action)()
    with pytest.raises(InstallationGone):
        await api.get()


async def test_a_rate_limited_mint_is_not_taken_for_a_suspension(api, fake_github):
    fake_github.faults.fail(MINT, 403, message="You have exceeded a secondary rate limit")
    with pytest.raises(RateLimited):
        await api.get()


async def test_a_repository_outside_the_installation_is_not_found(api, fake_github, repo):
    fake_github.installation.remove_repository(repo)
    with pytest.raises(NotFound):
        await api.get()


@pytest.mark.parametrize("kind", ["primary", "secondary", "unstated"])
async def test_a_rate_limit_stops_calls_on_its_installation_alone(github, api, fake_github, kind):
    other = fake_github.install("other")
    limit = fake_github.faults.rate_limit(600, kind, installation_id=fake_github.installation.id)
    for _ in range(3):
        with pytest.raises(RateLimited):
            await api.get()
    assert limit.refused == 1
    assert await github.repositories(other.id) == []


async def test_calls_resume_once_the_wait_is_over(api, fake_github):
    fake_github.faults.fail("repos/get", 429, headers={"Retry-After": "1"})
    with pytest.raises(RateLimited) as caught:
        await api.get()
    await asyncio.sleep(caught.value.retry_after + 0.05)
    assert (await api.get()).name == "shop"


async def test_deliveries_come_newest_first_and_only_as_far_as_they_are_read(github, fake_github):
    sent = [fake_github.webhooks.emit("ping", {"number": number}) for number in range(250)]
    newest = await anext(github.deliveries())
    assert (newest.id, fake_github.calls["apps/list-webhook-deliveries"]) == (
        fake_github.webhooks.log[-1].id,
        1,
    )
    assert await github.delivery_payload(newest.id) == {"number": 249}
    assert [row.guid async for row in github.deliveries()] == [each.guid for each in reversed(sent)]


async def test_a_page_of_the_delivery_log_that_fails_is_asked_for_again(github, fake_github):
    for number in range(150):
        fake_github.webhooks.emit("ping", {"number": number})
    log = github.deliveries()
    await anext(log)
    fake_github.faults.fail("apps/list-webhook-deliveries", times=2)
    assert len([row async for row in log]) == 149


async def test_the_observer_hears_of_every_request(fake_github, repo):
    heard = []
    fake_github.faults.fail("repos/get", 404)
    client = GitHubApp(
        fake_github.api_url, fake_github.app.id, fake_github.app.pem, observe=lambda *call: heard.append(call)
    )
    async with aclosing(client):
        with pytest.raises(NotFound):
            await client.repository(fake_github.installation.id, "acme/shop").get()
    assert heard == [
        (MINT, 201, fake_github.installation.id, None),
        ("repos/get", 404, fake_github.installation.id, 4998),
    ]


async def test_the_key_of_another_app_is_rejected(github, fake_github):
    fake_github.app.key = rsa_key("another")
    with pytest.raises(Rejected, match="401"):
        await github.app()


@pytest.mark.parametrize(
    "pem", ["", "not a key", "-----BEGIN PUBLIC KEY-----\nAA==\n-----END PUBLIC KEY-----"]
)
def test_what_is_no_private_key_is_refused_at_once(pem):
    with pytest.raises(ConfigError, match="private key"):
        GitHubApp("https://github.invalid", 1, pem)


async def test_a_key_saved_by_a_windows_editor_works(fake_github):
    pem = b"\xef\xbb\xbf" + fake_github.app.pem.replace("\n", "\r\n").encode()
    async with aclosing(GitHubApp(fake_github.api_url, fake_github.app.id, pem)) as client:
        assert (await client.app()).id == fake_github.app.id
