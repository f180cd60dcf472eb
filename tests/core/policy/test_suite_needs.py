"""The keys that say what a repository's tests need."""

import pytest

from mergeward_core.base.errors import ConfigError
from mergeward_core.policy.load import parse_policy


def read(text):
    return parse_policy(".mergeward.yml", f"tests: {text}".encode()).tests


def test_versions_and_values_stay_as_written():
    tests = read("{toolchains: {Python: 3.10, node: '>=20'}, env: {DEBUG: no, PORT: 080}}")
    assert tests.toolchains == (("node", ">=20"), ("python", "3.10"))
    assert tests.env == (("DEBUG", "no"), ("PORT", "080"))


def test_no_services_differs_from_the_workflows_services():
    assert read("{before: make db}").services is None
    assert read("{services: []}").services == ()
    assert read("\n  services: [postgres:16, redis]").services == ("postgres:16", "redis")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{toolchains: {curl: 8}}", "'curl' is not one of node, python"),
        ("{toolchains: {node: 'other::nodejs'}}", "is not a version"),
        ("{env: {'A B': c}}", "is not the name of an environment variable"),
        ("{services: [redis, redis]}", "listed twice"),
    ],
)
def test_a_wrong_value_is_named(text, reason):
    with pytest.raises(ConfigError, match=reason):
        read(text)


@pytest.mark.parametrize(("text", "shards"), [("{}", 1), ("{shards: 4}", 4), ("{shards: Auto}", "auto")])
def test_shards_are_a_number_or_auto(text, shards):
    assert read(text).shards == shards


@pytest.mark.parametrize("value", ["0", "33", "2.5", "true", "[2]"])
def test_any_other_value_for_shards_is_refused(value):
    with pytest.raises(ConfigError, match=r"tests\.shards: .* is not auto or a number from 1 to 32"):
        read(f"{{shards: {value}}}")
