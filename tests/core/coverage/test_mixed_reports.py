"""Reports that hold more than one machine's, root's or repository's files."""

import pytest

from mergeward_core.coverage.reports import read_reports
from tests.support.reports import cobertura, lcov, marks_of, report
from tests.support.trees import MemoryTree

CODE = "run()\n" * 20


def read(tree, content):
    return read_reports([report("r", content)], MemoryTree(tree), root="/repo")


@pytest.mark.parametrize(
    ("first", "second", "marks", "merged"),
    [
        ("src/a.js", "/ci/shop/src/a.js", "-+-", "++-"),
        ("/repo/src/a.js", "/app/src/a.js", "-+-", "++-"),
        ("/one/ws/src/a.js", "/two/build/src/a.js", "-+-", "++-"),
        ("src/a.js", "/opt/other/src/a.js", "-+ -", "+--"),
        ("/home/runner/work/a/a/src/a.js", "/home/runner/work/a/b/src/a.js", "-+-", "+--"),
        ("a.js", "/opt/other/a.js", "-+-", "+--"),
    ],
)
def test_joined_shards_from_two_machines_merge_where_they_list_the_same_lines(first, second, marks, merged):
    path = "src/a.js" if "src/" in first else "a.js"
    coverage = read({path: CODE}, lcov([(first, "+--"), (second, marks)]))
    assert (marks_of(coverage.files[path]), coverage.ambiguous) == (merged, {})


def test_a_few_lines_past_a_file_s_end_do_not_make_its_report_foreign():
    assert list(read({"src/a.js": CODE}, lcov([("/ci/shop/src/a.js", "+" * 25)])).files) == ["src/a.js"]


@pytest.mark.parametrize("start", ["", "/ci/shop/"])
def test_a_submodule_s_files_do_not_make_a_report_foreign(start):
    tree = {"src/a.c": CODE, ".gitmodules": '[submodule "z"]\n\tpath = libs/z\n'}
    names = ["src/a.c", *(f"libs/z/{n}.c" for n in range(5))]
    assert list(read(tree, lcov([(start + name, "+") for name in names])).files) == ["src/a.c"]


def test_two_entries_of_one_name_under_two_roots_do_not_pool_their_hits():
    content = cobertura([("a.py", "-----"), ("a.py", "+")], sources=["/repo/api", "/repo/web"])
    coverage = read({"api/a.py": CODE, "web/a.py": "run()\n"}, content)
    assert (marks_of(coverage.files["api/a.py"]), "api/a.py" in coverage.ambiguous) == ("-----", True)


def test_nocov_holds_in_a_result_set_as_in_the_formatters_report():
    text = "run\n# :nocov:\nstop\nrest\n# :nocov:\nrun\n"
    raw = '{"RSpec": {"coverage": {"/repo/a.rb": {"lines": [1, null, 0, 1, null, 0]}}, "timestamp": 1}}'
    assert marks_of(read({"a.rb": text}, raw).files["a.rb"]) == "+    -"
