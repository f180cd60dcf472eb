import pytest

from mergeward_app.github import CheckRun, Installation, Pull, Repo


def pull(head_repo, **fields):
    base = {"ref": "main", "sha": "b", "repo": {"id": 1, "fork": True}}
    return Pull.model_validate(
        {"number": 1, "head": {"ref": "x", "sha": "a", "repo": head_repo}, "base": base} | fields
    )


@pytest.mark.parametrize(
    ("head", "is_fork"), [({"id": 1, "fork": True}, False), ({"id": 2}, True), (None, True)]
)
def test_a_fork_is_told_by_id_as_the_base_may_be_a_fork_too(head, is_fork):
    assert pull(head).is_fork is is_fork


def test_nulls_and_unknown_fields_do_no_harm():
    found = pull(None, user=None, title=None, merged=None, merged_at="2026-01-01T00:00:00Z", novel=[1])
    assert (found.user.login, found.title, found.merged) == ("", "", True)
    assert CheckRun.model_validate({"id": 1, "external_id": None, "output": None}).annotations_count == 0


def test_a_repository_is_private_unless_said_otherwise():
    assert Repo.model_validate({"id": 1}).private


def test_an_installation_reads_back_from_its_own_dump():
    sent = {"id": 1, "account": {"slug": "big-corp", "id": 2}, "suspended_at": "2026-01-01T00:00:00Z"}
    installation = Installation.model_validate(sent)
    assert (installation.account.login, installation.suspended) == ("big-corp", True)
    assert Installation.model_validate_json(installation.model_dump_json()) == installation
