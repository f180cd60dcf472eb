"""A codecov.yml as the policy."""

import itertools
import random
import re
from decimal import Decimal

import pytest
from pathspec import GitIgnoreSpec

from mergeward_core.policy.codecov.paths import gitignore_patterns
from mergeward_core.policy.load import policy_edit_note, read_policy
from mergeward_core.policy.model import Policy
from mergeward_core.policy.operator import parse_config
from tests.support.changes import change_of
from tests.support.trees import MemoryTree

TARGET = "coverage: {status: {patch: {default: {target: 90%}}}}\n"


def policy_of(text, config=""):
    return read_policy(MemoryTree({"codecov.yml": text}), parse_config("config.yaml", config.encode()))


def with_status(status, config=""):
    return policy_of(f"coverage: {{status: {status}}}", config)


@pytest.mark.parametrize(
    "name", ["codecov.yml", ".codecov.yaml", ".github/codecov.yml", "dev/.codecov.yml", "Codecov.YML"]
)
def test_it_is_read_wherever_codecov_reads_it(name):
    policy = read_policy(MemoryTree({name: "\ufeff" + TARGET.replace("\n", "\r\n")}))
    assert policy.coverage.threshold == 90
    assert policy.notes == (f"With no .mergeward.yml, the policy takes coverage.threshold from {name}.",)


def test_the_root_wins_and_a_policy_of_our_own_replaces_it_whole():
    files = {".github/codecov.yml": TARGET.replace("90", "70"), "codecov.yml": TARGET}
    assert read_policy(MemoryTree(files)).coverage.threshold == 90
    assert read_policy(MemoryTree(files | {".mergeward.yml": ""})) == Policy()
    assert read_policy(MemoryTree({"web/codecov.yml": TARGET})) == Policy()


@pytest.mark.parametrize(
    ("status", "threshold", "max_drop", "below"),
    [
        ("{patch: {default: {target: 90, threshold: 2.5%}}}", "87.5", None, None),
        ("{patch: {a: {target: 60}, b: {target: 70}}}", 70, None, None),
        ("{patch: off}", 0, None, None),
        ("off", 0, None, None),
        ("{patch: {default: {enabled: no, target: 90}}}", 0, None, None),
        ("{project: yes}", 80, 0, None),
        ("{project: {default: {target: auto, threshold: 0.5}}}", 80, "0.5", None),
        ("{project: {default: {target: 85%, threshold: 1%}}}", 80, 0, 84),
        ("{project: {default: {informational: true}}}", 80, None, None),
        ("{project: yes, patch: {default: {informational: true, target: 90}}}", 0, 0, None),
    ],
)
def test_statuses_become_the_keys_that_gate(status, threshold, max_drop, below):
    policy = with_status(status)
    found = policy.coverage.threshold, policy.coverage.max_drop, policy.coverage.max_drop_below
    assert found == tuple(None if each is None else Decimal(each) for each in (threshold, max_drop, below))
    assert not policy.is_advisory("coverage")


def test_where_every_status_only_informs_coverage_is_advisory_and_tests_are_not():
    policy = with_status("{patch: {default: {informational: true, target: 90}}, project: off}")
    assert (policy.is_advisory("coverage"), policy.is_advisory("tests")) == (True, False)
    assert policy.coverage.threshold == 90


@pytest.mark.parametrize("lock", ["coverage.threshold", "coverage", "mode"])
def test_informational_gets_round_no_lock(lock):
    policy = with_status("{patch: {default: {informational: true}}}", f"locked: [{lock}]")
    assert not policy.is_advisory("coverage")
    assert len(policy.notes) == 2


def test_a_locked_key_keeps_the_operators_value():
    policy = policy_of(TARGET + "ignore: [old/]", "locked: [coverage.threshold]")
    assert (policy.coverage.threshold, policy.coverage.exclude) == (80, ("/old/**",))
    assert "locked coverage.threshold" in policy.notes[1]


def test_ignore_adds_to_what_the_operator_excludes():
    policy = policy_of("ignore: [old/]", "defaults: {coverage: {exclude: [migrations/]}}")
    assert policy.coverage.exclude == ("migrations/", "/old/**")


def test_components_and_statuses_with_paths_become_components():
    policy = policy_of("""
coverage:
  status:
    project:
      web: {paths: [web/], threshold: 1%}
component_management:
  default_rules:
    statuses: [{type: patch, target: 70}]
  individual_components:
    - {component_id: api, name: The API, paths: [api/**, "!api/old/**"]}
    - {component_id: core, paths: [core/], statuses: [{type: project, target: 95}, {type: changes}]}
    - {component_id: flagged, flag_regexes: [unit]}
""")
    found = [(it.name, it.paths, it.threshold, it.max_drop) for it in policy.coverage.components]
    assert found == [
        ("web", ("/web/**",), None, 1),
        ("The API", ("/api/**", "!/api/old/**"), 70, None),
        ("core", ("/core/**",), None, 0),
    ]
    assert "component core: changes, component flagged (it has no paths)" in policy.notes[0]


def test_all_that_is_not_carried_over_is_named_and_no_value_is_shown():
    [note] = policy_of("""
codecov: {token: s3cret}
comment: false
ignore: ["(a|b)/c", old/]
coverage:
  range: 70..100
  status:
    changes: true
    patch: {default: {target: auto, only_pulls: true}, unit: {flags: [unit], target: 99}}
    project: {default: {threshold: some}}
""").notes
    for named in (
        "codecov",
        "comment",
        "'(a|b)/c' has no equal",
        "coverage.range",
        "coverage.status.changes",
        "patch.default.target (auto)",
        "patch.default.only_pulls",
        "patch.unit (it judges flagged uploads)",
        "project.default.threshold (not a percentage)",
    ):
        assert named in note.partition("Not carried over:")[2]
    assert "s3cret" not in note


@pytest.mark.parametrize("text", ["coverage: [", "- a list", "a: 1\na: 2"])
def test_an_invalid_file_is_named_and_blocks_nothing(text):
    policy = policy_of(text, "defaults: {coverage: {threshold: 70}}")
    assert policy.coverage.threshold == 70
    assert policy.notes[0].startswith("codecov.yml is not used, since it is invalid. codecov.yml")


def test_an_edit_is_told_when_it_applies_unless_the_file_is_not_used():
    note = policy_edit_note(change_of({"codecov.yml": TARGET}, {"codecov.yml": "ignore: [src/]\n"}))
    assert "once it is merged" in note
    assert "coverage.exclude" in note
    base = {"codecov.yml": TARGET, ".mergeward.yml": "strict: true\n"}
    assert policy_edit_note(change_of(base, {"codecov.yml": "ignore: [src/]\n"})) is None
    assert "codecov.yml applies" in policy_edit_note(change_of(base, {".mergeward.yml": None}))


# What each pattern means to Codecov. A leading **/ may also match no folder, as its writer expects.
MEANINGS = {
    "a": "a.*",
    "./a/": "a/.*",
    "a/b.py": r"a/b\.py.*",
    "a/*": "a/[^/]*",
    "a/b/*": "a/b/[^/]*",
    "a/**": "a/.*",
    "a/**/*": "a/.*",
    "b/*.py": r"b/[^/]*\.py",
    "*.py": r"[^/]*\.py",
    "**/*_t.py": r".*_t\.py",
    "**/b/**": "(.*/)?b/.*",
    "**/a*": "(.*/)?a[^/]*",
    "ab/**.py": r"ab/.*\.py",
    "b/.*": "b/.*",
    r".*_t\.py$": r".*_t\.py",
    r"^b/a\.py$": r"b/a\.py",
}
PATHS = [
    "/".join((*folders, name))
    for depth in range(4)
    for folders in itertools.product(("a", "ab", "b"), repeat=depth)
    for name in ("a.py", "b.py", "b.pyi", "c_t.py", "c.js")
]


def test_patterns_match_the_files_that_they_match_in_codecov():
    chance = random.Random(1)
    lists = [[each] for each in MEANINGS] + [chance.sample(list(MEANINGS), 3) for _ in range(150)]
    for written in lists:
        spec = GitIgnoreSpec.from_lines(gitignore_patterns(written))
        meant = re.compile("|".join(MEANINGS[each] for each in written))
        assert [path for path in PATHS if spec.match_file(path) != bool(meant.fullmatch(path))] == [], written


def test_negations_alone_mean_everything_else():
    spec = GitIgnoreSpec.from_lines(gitignore_patterns(["!a/"]))
    assert (spec.match_file("a/b/c.py"), spec.match_file("b/c.py")) == (False, True)
