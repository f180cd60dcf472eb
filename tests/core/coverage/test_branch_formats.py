"""Branches as each format gives them, and across several reports."""

import json
import zlib
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.reports import read_reports
from tests.support.reports import report
from tests.support.trees import MemoryTree

SAMPLES = Path(__file__).with_name("samples")
TREE = MemoryTree(dict.fromkeys(["a.c", "b.c", "b.go"], "x\n" * 9))


def read(*contents):
    return read_reports([report("report", content) for content in contents], TREE)


def figures(lines):
    found = {line: each[:2] for line, each in lines.branches.items()}
    assert lines.branch_counts == (
        sum(one[0] for one in found.values()),
        sum(one[1] for one in found.values()),
    )
    return found


def of(*contents):
    return figures(read(*contents).files["a.c"])


def lcov(*rows):
    return "\n".join(["SF:a.c", *rows, "end_of_record", ""])


def named(ways):
    return lcov("DA:1,1", *(f"BRDA:1,0,{way},{int(taken)}" for way, taken in enumerate(ways)))


def cobertura(*classes, sources=""):
    row = '<class name="{}" filename="a.c"><lines><line number="1" hits="1" {}/></lines></class>'
    body = "".join(row.format(*each) for each in classes)
    return f"<coverage><sources>{sources}</sources><packages>{body}</packages></coverage>"


def counted(ways):
    return cobertura(("A", f'condition-coverage="0% ({sum(ways)}/{len(ways)})"'))


def with_missing(ways):
    missed = ",".join(str(way + 2) for way, taken in enumerate(ways) if not taken)
    return counted(ways).replace('"/>', f'" missing-branches="{missed}"/>' if missed else '"/>')


@pytest.mark.parametrize(
    ("tool", "path", "expected"),
    [
        *((f"coveragepy-{kind}", "py/fee.py", {3: (1, 2)}) for kind in ("cobertura", "lcov")),
        ("jest-", "js/fee.js", {3: (1, 2)}),
        *((tool, "js/fee.js", {1: (2, 2), 3: (0, 1)}) for tool in ("c8-", "node-")),
        *((f"gcovr-{kind}", "c/fee.c", {4: (1, 2)}) for kind in ("cobertura", "lcov", "sonar")),
        ("jacoco-", "java/com/acme/Fee.java", {6: (1, 2)}),
        ("coveragepy-json", "py/fee.py", None),
        ("llvm-", "rs/src/lib.rs", None),
        ("phpunit-", "php/Fee.php", None),
    ],
)
def test_each_format_of_a_real_tool_gives_its_branches(tool, path, expected):
    tree = MemoryTree({path: (SAMPLES / f"{Path(path).name}.txt").read_bytes()})
    texts = [sample.read_text() for sample in SAMPLES.glob(f"{tool}*")]
    assert texts
    for text in texts + [text.replace("\n", "\r\n") for text in texts]:
        lines = read_reports([report("report", text)], tree).files[path]
        assert (figures(lines) if lines.branch_readers else None) == expected


def test_figures_equal_the_counter_in_jacocos_own_report():
    text = (SAMPLES / "price/jacoco.xml").read_text()
    own = ElementTree.fromstring(text).find("counter[@type='BRANCH']").attrib
    tree = MemoryTree({"com/acme/Price.java": (SAMPLES / "price/Price.java.txt").read_bytes()})
    [lines] = read_reports([report("report", text)], tree).files.values()
    assert lines.branch_counts == (int(own["covered"]), int(own["covered"]) + int(own["missed"])) == (13, 22)


def test_lcov_branches_may_lie_between_lines_and_have_expressions_for_names():
    rows = ["DA:1,1", "BRDA:1,0,f(a,1) == True,2", "BRDA:1,0,f(a,1) == False,0", "BRDA:1,U1,0,0", "DA:2,0"]
    rows += ["BRDA:2,e0,0,-", "BRDA:undefined,0,0,1", "BRDA:2,1", "DA:3,1"]
    assert of(lcov(*rows)) == {1: (1, 2), 2: (0, 1)}


def test_openclover_gives_two_ways_for_each_condition():
    rows = '<line num="1" type="cond" truecount="5" falsecount="0"/><line num="1" type="stmt" count="5"/>'
    rows += '<line num="1" type="cond" truecount="1" falsecount="1"/>'
    assert of(f'<coverage><project><file name="a.c">{rows}</file></project></coverage>') == {1: (3, 4)}


def test_opencover_gives_each_branch_point():
    def run(*counts):
        points = "".join(
            f'<BranchPoint vc="{n}" sl="2" offset="5" path="{i}"/>' for i, n in enumerate(counts)
        )
        method = f'<Method><Name>M</Name><FileRef uid="1"/><SequencePoint vc="1" sl="2"/>{points}</Method>'
        return f'<CoverageSession><Module><File uid="1" fullPath="a.c"/>{method}</Module></CoverageSession>'

    assert of(run(3, 0)) == {2: (1, 2)}
    assert of(run(3, 0), run(0, 1)) == {2: (2, 2)}


def test_llvm_counts_a_condition_once_for_all_instances_of_its_function():
    branches = [[1, 5, 1, 9, 1, 0, 0, 0, 4], [1, 5, 1, 9, 0, 2, 0, 0, 4], [1, 13, 1, 15, 0, 2, 0, 0, 4]]
    file = {"filename": "a.c", "segments": [[1, 1, 1, True, True]], "branches": branches}
    assert of(json.dumps({"type": "llvm.coverage.json.export", "data": [{"files": [file]}]})) == {1: (3, 4)}


def test_simplecov_merges_its_commands_and_its_formatter_skips_ignored_branches():
    def run(then, otherwise):
        ways = {"[:then, 1, 2, 4, 2, 9]": then, "[:else, 2, 1, 0, 3, 3]": otherwise}
        return {"coverage": {"a.c": {"lines": [1, then], "branches": {"[:if, 0, 1, 0, 3, 3]": ways}}}}

    assert of(json.dumps({"unit": run(1, 0)})) == {1: (1, 2)}
    assert of(json.dumps({"unit": run(1, 0), "system": run(0, 1)})) == {1: (2, 2)}
    ways = [{"type": "then", "start_line": 1, "coverage": count} for count in (1, 0, "ignored")]
    assert of(json.dumps({"coverage": {"a.c": {"lines": [1], "branches": ways}}})) == {1: (1, 2)}


@pytest.mark.parametrize("sources", ["", "<source>/x</source><source>.</source>"])
def test_classes_that_share_a_line_add_up(sources):
    outer, inner = ("A", 'condition-coverage="100% (2/2)"'), ("A/lambda", 'condition-coverage="0% (0/2)"')
    assert of(cobertura(outer, inner, sources=sources)) == {1: (2, 4)}
    assert of(cobertura(outer, inner, outer, sources=sources)) == {1: (2, 4)}


def test_a_wrong_number_of_branches_is_named():
    text = '<report><package name=""><sourcefile name="a.c"><line nr="1" ci="1" cb="-1"/></sourcefile>'
    with pytest.raises(CannotEvaluate, match="has '-1' for a number of branches"):
        read(f"{text}</package></report>")


def test_a_file_without_branches_was_measured_if_others_of_its_language_were():
    files = read(named([1, 0]) + "SF:b.c\nDA:1,1\nend_of_record\nSF:b.go\nDA:1,1\nend_of_record\n").files
    assert [path for path, lines in files.items() if lines.branch_readers] == ["a.c", "b.c"]


def test_the_ranges_of_v8_differ_between_runs_and_do_not_merge_by_number():
    first, second = (lcov("DA:1,1", f"BRDA:1,0,0,{a}", f"BRDA:1,1,0,{b}") for a, b in ((1, 0), (0, 1)))
    assert of(first, second) == {1: (1, 2)}


def test_coverage_that_the_first_release_stored_opens_without_branches():
    stored = b"mergeward coverage 1\n" + zlib.compress(b'{}\n["a.c",[1,2],"0100"]')
    lines = Coverage.loads(stored).files["a.c"]
    assert (lines.covered, lines.missing, lines.branch_readers) == ((1,), (2,), ())


FIELDS = st.sampled_from(["1", "0", "-", "", " 2", "0.5", "-3", "U1", "e0", "a b", "1\r", "99999999", "\xff"])


@given(st.lists(st.lists(FIELDS, max_size=6).map(",".join), max_size=6))
def test_damaged_branch_rows_are_counted_as_they_are_listed(rows):
    found = of(lcov("DA:1,1", *(f"BRDA:{row}" for row in rows)))
    assert all(0 <= taken <= total for taken, total in found.values())


WAYS = st.lists(st.booleans(), min_size=3, max_size=3)


@given(st.lists(st.tuples(st.sampled_from([named, counted, with_missing]), WAYS), min_size=1, max_size=4))
def test_shards_merge_exactly_where_branches_have_names_and_never_overstate(shards):
    truth = sum(map(any, zip(*(ways for _, ways in shards), strict=True)))
    coverage = read(*(write(ways) for write, ways in shards))
    taken, total = figures(coverage.files["a.c"])[1]
    assert max(sum(ways) for _, ways in shards) <= taken <= truth <= total == 3
    assert taken == truth or {write for write, _ in shards} not in ({named}, {with_missing})
    assert Coverage.loads(coverage.dumps()).files["a.c"].branches == coverage.files["a.c"].branches
