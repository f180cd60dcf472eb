"""Branches, components and the total, each held to its limit."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mergeward_core.base.outcome import Outcome
from mergeward_core.coverage.branches import Branches
from mergeward_core.coverage.components import matching
from mergeward_core.coverage.gate import judge, judge_branch
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.result import BranchLine, Ratio
from mergeward_core.policy.model import Component, CoveragePolicy
from mergeward_core.render.gates.coverage import coverage_title
from tests.support.changes import change_of, coverage_of, verdict
from tests.support.trees import MemoryTree

FEE = "def fee(n):\n    if n:\n        n += 1\n    return n\n"


def code(name, count):
    return "".join(f"{name}_{line}()\n" for line in range(count))


def with_branches(base, edits, report, ways, **policy):
    coverage = coverage_of(report)
    for path, lines in ways.items():
        found = {line: Branches(*counts) for line, counts in lines.items()}
        coverage.files[path] = coverage.files[path].with_branches(found.copy)
    return judge(change_of(base, edits), Measurement(coverage), CoveragePolicy(**policy))


def one_way(**policy):
    return with_branches({}, {"a.py": FEE}, {"a.py": "++++"}, {"a.py": {2: (1, 2)}}, **policy)


def test_a_partial_line_counts_as_covered_and_fails_only_a_limit_on_branches():
    result = one_way(threshold=Decimal(100))
    assert (result.outcome, result.patch, result.patch_branches) == (Outcome.PASSED, Ratio(4, 4), Ratio(1, 2))
    assert result.files[0].partial == (BranchLine(2, 1, 2),)
    assert one_way(branches=Decimal(50)).outcome is Outcome.PASSED
    assert coverage_title(one_way(branches=Decimal("50.1"))) == "50% of changed branches taken, 50.1% needed"
    assert one_way(branches=Decimal(100), min_lines=5).outcome is Outcome.PASSED


def test_only_the_branches_of_changed_statements_count():
    edits, report = {"a.py": FEE.replace("+= 1", "+= 2")}, {"a.py": "++++"}
    result = with_branches({"a.py": FEE}, edits, report, {"a.py": {2: (1, 2)}}, branches=Decimal(100))
    assert (result.outcome, result.patch_branches, result.total_branches) == (
        Outcome.PASSED,
        Ratio(),
        Ratio(1, 2),
    )


def test_a_later_line_of_a_condition_answers_for_its_branches():
    before = "if (a and\n        b):\n    go()\n"
    edits = {"a.py": before.replace(" b)", " c)")}
    result = with_branches({"a.py": before}, edits, {"a.py": "+ +"}, {"a.py": {1: (1, 2)}})
    assert result.files[0].partial == (BranchLine(1, 1, 2),)


def test_a_branch_in_the_middle_of_a_statement_counts_unless_the_statement_only_moved():
    text = "send({\n  kind: 1,\n  label: due ? 'yes' : 'no',\n});\nfinish(order, 1);\n"
    report, branches = {"b.js": "+   +"}, {"b.js": {3: (1, 2)}}
    assert with_branches({}, {"b.js": text}, report, branches).files[0].partial == (BranchLine(3, 1, 2),)
    moved = with_branches({"a.js": text}, {"a.js": None, "b.js": text}, report, branches)
    assert moved.patch_branches == Ratio()


def test_a_limit_on_branches_is_unproven_where_no_report_has_them():
    result = verdict({}, {"a.py": FEE}, {"a.py": "++++"}, branches=Decimal(50))
    assert (result.outcome, result.patch_branches) == (Outcome.UNPROVEN, None)
    assert coverage_title(result) == "No report has the branches of a.py"
    assert (
        verdict({"a.py": FEE}, {"README.md": "x"}, {"a.py": "++++"}, branches=Decimal(50)).outcome
        is Outcome.PASSED
    )


@pytest.mark.parametrize(("needed", "outcome"), [(50, Outcome.PASSED), (51, Outcome.UNPROVEN)])
def test_unknown_branches_matter_only_if_the_pass_depends_on_them(needed, outcome):
    edits = {"a.py": FEE, "unloaded.py": "go()\n"}
    result = with_branches({}, edits, {"a.py": "++++"}, {"a.py": {2: (2, 2)}}, branches=Decimal(needed))
    assert result.outcome is outcome


@pytest.mark.parametrize(("mark", "marks"), [("no branch", "++++"), ("no cover", "+  +")])
def test_a_change_cannot_hide_its_own_branches(mark, marks):
    marked = FEE.replace("if n:", f"if n:  # pragma: {mark}")
    limits = {"threshold": Decimal(0), "branches": Decimal(100)}
    result = with_branches({}, {"a.py": marked}, {"a.py": marks}, {"a.py": {}}, **limits)
    assert coverage_title(result) == "Marks that this change adds hide branches of a.py"
    edits = {"a.py": marked.replace("if n:", "if n > 1:")}
    assert (
        with_branches({"a.py": marked}, edits, {"a.py": marks}, {"a.py": {}}, **limits).outcome
        is Outcome.PASSED
    )


PAY = Component("payments", ("pay/", "!pay/old.py"), threshold=Decimal(100))


def test_a_component_is_held_to_its_own_threshold_beside_the_repositorys():
    def judged(path, threshold=50, component=PAY):
        return verdict(
            {}, {path: code("a", 2)}, {path: "+-"}, threshold=Decimal(threshold), components=(component,)
        )

    assert coverage_title(judged("pay/a.py")) == "payments: 50% of changed lines covered, 100% needed"
    assert judged("pay/old.py").outcome is judged("shop/a.py").outcome is Outcome.PASSED
    assert judged("pay/a.py", 80, Component("lax", ("pay",), Decimal(0))).outcome is Outcome.FAILED
    assert judged("shop/a.py").notes == ("The paths of the component payments match no file.",)


def test_a_component_has_its_own_limit_on_branches():
    result = one_way(components=(Component("fees", ("a.py",), branches=Decimal(100)),))
    assert coverage_title(result) == "fees: 50% of changed branches taken, 100% needed"


def test_a_component_that_passes_only_by_a_new_mark_is_unproven():
    edits = {"pay/a.py": code("a", 9) + "skipped()  # pragma: no cover\n"}
    result = verdict({}, edits, {"pay/a.py": "+" * 9}, components=(PAY,))
    assert coverage_title(result) == "Passes only by marks that this change adds: pay/a.py"


MONOREPO = {
    **dict.fromkeys(["api/pyproject.toml", "docs/requirements.txt", "web/Web.csproj"], ""),
    **{path: code(path[0], 2) for path in ("api/a.py", "web/w.py", "tool.py")},
}
REPORT = {"api/a.py": "+-", "web/w.py": "++", "tool.py": "--"}


def test_the_projects_of_a_monorepo_are_components_without_limits():
    result = verdict(
        MONOREPO, {"api/a.py": code("b", 2), "web/README.md": "x"}, REPORT, threshold=Decimal(50)
    )
    assert result.outcome is Outcome.PASSED
    totals = {each.name: each.total for each in result.components}
    assert totals == {"(root)": Ratio(0, 2), "api": Ratio(1, 2), "web": Ratio(2, 2)}
    assert [(each.name, each.patch) for each in result.touched_components] == [("api", Ratio(1, 2))]


def test_one_project_is_no_monorepo_and_a_configured_component_replaces_its_twin():
    def names(report, *components):
        measurement, policy = Measurement(coverage_of(report)), CoveragePolicy(components=components)
        return [each.name for each in judge_branch(MemoryTree(MONOREPO), measurement, policy).components]

    assert names({"api/a.py": "+-"}) == []
    assert names(REPORT, Component("Backend", ("/api/",)), Component("web", ("*.js",))) == [
        "Backend",
        "web",
        "(root)",
    ]


def test_a_setup_py_inside_a_package_makes_no_component():
    tree = MemoryTree(dict.fromkeys(["a.py", "pages/__init__.py", "pages/setup.py"], "x = 1\n"))
    measurement = Measurement(coverage_of({"a.py": "+", "pages/setup.py": "+"}))
    assert not judge_branch(tree, measurement, CoveragePolicy()).components


PIECES = st.lists(st.sampled_from(["a", "b", "ab", "*", "a*", "**", "[ab]"]), min_size=1, max_size=3).map(
    "/".join
)


@given(
    st.lists(
        st.tuples(st.sampled_from(["", "/", "!"]), PIECES, st.sampled_from(["", "/"])).map("".join),
        max_size=3,
    )
)
def test_paths_match_as_in_gitignore(patterns):
    from pathspec import GitIgnoreSpec

    paths = ["a", "ab", "b/a", "a/b", "a/b/ab", "ab/a/b", "c/ab/c"]
    assert matching(Component("x", tuple(patterns)), paths) == set(
        GitIgnoreSpec.from_lines(patterns).match_files(paths)
    )


BASE = {"good.py": code("good", 6), "bad.py": code("bad", 4)}
BEFORE = {"good.py": "++++++", "bad.py": "+---"}


def fall(edits, report, baseline=BEFORE, base=BASE, renames=None, **policy):
    limits = {"threshold": Decimal(0), "max_drop": Decimal(0)} | policy
    after = {path: marks for path, marks in (baseline | report).items() if marks}
    return verdict(base, edits, after, baseline=baseline, renames=renames, **limits)


@pytest.mark.parametrize(
    ("edits", "report", "points"),
    [
        ({"good.py": None}, {"good.py": ""}, 0),
        ({"good.py": code("good", 2)}, {"good.py": "++"}, 0),
        ({"bad.py": None}, {"bad.py": ""}, -25),
        ({"good.py": None, "new.py": code("new", 4)}, {"good.py": "", "new.py": "+---"}, 0),
        ({"good.py": None, "new.py": code("new", 1)}, {"good.py": "", "new.py": "-"}, 5),
        ({"new.py": code("new", 10)}, {"new.py": "-" * 10}, 35),
        ({"new.py": code("new", 10)}, {}, 35),
        ({"good.py": code("rewritten", 6)}, {"good.py": "------"}, 60),
        ({"tests/test_good.py": None}, {"good.py": "+++---"}, 30),
        ({"tests/test_good.py": None}, {"good.py": ""}, 60),
        (
            {"good.py": "", "bad.py": BASE["bad.py"] + BASE["good.py"]},
            {"good.py": "", "bad.py": "+---------"},
            60,
        ),
    ],
    ids=[
        "a covered file deleted",
        "covered lines deleted",
        "a poor file deleted",
        "a deletion, and code as good as what is left",
        "a deletion hides no untested code",
        "untested code",
        "a new file that no test loads",
        "a rewrite is no deletion",
        "a test deleted",
        "the only test that loaded a file deleted",
        "a move is no deletion",
    ],
)
def test_how_far_the_total_falls(edits, report, points):
    result = fall(edits, report, base=BASE | {"tests/test_good.py": "def test(): pass\n"})
    assert max(result.drop.points, 0) == max(points, 0)
    assert result.outcome is (Outcome.FAILED if points > 0 else Outcome.PASSED)


def test_the_first_test_of_an_unloaded_file_and_a_rename_are_no_fall():
    result = fall({"tests/test_bad.py": "def test(): pass\n"}, {"bad.py": "+---"}, {"good.py": "++++++"})
    assert (result.outcome, result.drop.points) == (Outcome.PASSED, -10)
    renamed = fall({"b.py": BASE["bad.py"]}, {"bad.py": "", "b.py": "+---"}, renames={"b.py": "bad.py"})
    assert renamed.drop.points == 0


def test_a_fall_is_compared_exactly_and_only_below_the_floor():
    def outcome(**policy):
        return fall({"new.py": code("new", 2)}, {"new.py": "--"}, min_lines=9, **policy)

    assert (
        coverage_title(outcome(max_drop=Decimal("11.66")))
        == "Total coverage fell 11.67 points, 11.66 allowed"
    )
    assert outcome(max_drop=Decimal("11.667")).outcome is Outcome.PASSED
    assert outcome(max_drop_below=Decimal(58)).outcome is Outcome.PASSED
    assert outcome(max_drop_below=Decimal(59)).outcome is Outcome.FAILED
    assert outcome(ungated="asked").outcome is Outcome.PASSED


def test_a_component_that_falls_is_shown_though_none_of_its_files_changed():
    parts = (
        Component("good", ("good.py",), max_drop=Decimal(1)),
        Component("bad", ("bad.py",), max_drop=Decimal(1)),
    )
    result = fall({"README.md": "x"}, {"good.py": "+++---", "bad.py": "++++"}, components=parts)
    assert coverage_title(result) == "good: total coverage fell 50 points, 1 allowed"
    assert [each.name for each in result.touched_components] == ["good"]


def test_without_the_merge_bases_total_a_limit_on_the_fall_is_unproven():
    result = verdict(BASE, {"README.md": "x"}, BEFORE, max_drop=Decimal(1))
    assert result.outcome is Outcome.UNPROVEN
    assert "no total for max_drop" in coverage_title(result)
    high = verdict(BASE, {"README.md": "x"}, BEFORE, max_drop=Decimal(1), max_drop_below=Decimal(70))
    assert high.outcome is Outcome.PASSED
