from decimal import Decimal

import pytest

from mergeward_core.base.errors import ConfigError
from mergeward_core.policy.load import parse_policy
from mergeward_core.policy.model import Component
from mergeward_core.policy.operator import parse_config


def read(keys):
    return parse_policy(".mergeward.yml", f"coverage: {{{keys}}}".encode()).coverage


def test_limits_and_components_are_read():
    policy = read(
        "branches: 75%, max_drop: 0.5, max_drop_below: 90, "
        "components: [{name: Pay API, paths: [./src/pay, '!*.sql'], threshold: 100, max_drop: 0}]"
    )
    assert (policy.branches, policy.max_drop, policy.max_drop_below) == (75, Decimal("0.5"), 90)
    assert policy.components == (Component("Pay API", ("/src/pay", "!*.sql"), 100, None, 0),)


def test_a_lock_on_the_fall_cannot_be_undone_with_a_floor():
    config = parse_config(
        "config.yaml", b"{defaults: {coverage: {max_drop: 1}}, locked: [coverage.max_drop]}"
    )
    policy = parse_policy(".mergeward.yml", b"coverage: {max_drop_below: 0}", config, "acme/shop").coverage
    assert (policy.max_drop, policy.max_drop_below) == (1, None)


def test_null_is_no_limit():
    assert read("branches: null, max_drop: null, components: null") == read("")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("branches: 0.8", "coverage.branches: '0.8' could be a fraction"),
        ("max_drop: -1", "coverage.max_drop: '-1' is not a number of points"),
        ("components: [{name: a}]", r"components\[0\].paths: this key is required"),
        ("components: [{name: a, paths: []}]", "at least one pattern"),
        (
            "components: [{name: a, paths: [a], treshold: 1}]",
            r"valid key is coverage.components\[0\].threshold",
        ),
        ("components: [{name: a, paths: [a]}, {name: a, paths: [b]}]", "'a' is listed twice"),
        (f"components: [{','.join(f'{{name: c{n}, paths: [a]}}' for n in range(201))}]", "more than 200"),
    ],
    ids=range(7),
)
def test_a_wrong_limit_is_named(keys, message):
    with pytest.raises(ConfigError, match=message):
        read(keys)
