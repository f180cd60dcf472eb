import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mergeward_core.diff.change import Change, FileChange, Hunk
from mergeward_core.findings.matching import compare, on_changed_lines
from mergeward_core.findings.result import Finding
from tests.support.findings import change_of
from tests.support.trees import MemoryTree

FILLER = "".join(f"value_{n} = compute({n})\n" for n in range(12))
MORE = FILLER.replace("value", "other")
FUNCTION = "def load(path):\n    if path == None:\n        return read(path)\n"
RULES = {"none": "== None", "unused": r"import (?:os|sys)\b"}


def find(tree):
    return [
        Finding("tool", rule, "warning", match[0], path, number)
        for path in tree.paths
        for number, line in enumerate(tree.read(path).decode().split("\n"), 1)
        for rule, pattern in RULES.items()
        for match in re.finditer(pattern, line)
    ]


def finding(line, message="Bad", path="a.py", level="warning", end_line=0):
    return Finding("tool", "rule", level, message, path, line, end_line)


def places(findings):
    return [f"{finding.path}:{finding.line}" for finding in findings]


CASES = {
    "lines shift": ({"a.py": FUNCTION}, {"a.py": FILLER + FUNCTION}, [], []),
    "the line is edited": ({"a.py": "if a == None: go()\n"}, {"a.py": "\nwhile b == None: pass\n"}, [], []),
    "the file is renamed and the line edited": (
        {"a.py": "import os\n" + FILLER},
        {"a.py": None, "b.py": "# Old.\nimport os  # later\n" + FILLER},
        [],
        [],
    ),
    "line ends change": ({"a.py": FUNCTION * 2}, {"a.py": (FUNCTION * 2).replace("\n", "\r\n")}, [], []),
    "a line moves in its file": ({"a.py": "import os\n" + FILLER}, {"a.py": FILLER + "import os\n"}, [], []),
    "a function moves to another file": (
        {"a.py": FILLER + FUNCTION, "b.py": MORE},
        {"a.py": FILLER, "b.py": MORE + FUNCTION},
        [],
        [],
    ),
    "a function moves and the line is edited": (
        {"a.py": FUNCTION + FILLER},
        {"a.py": FILLER + FUNCTION.replace("if path", "if path.name")},
        [],
        [],
    ),
    "a function is copied": ({"a.py": FUNCTION}, {"b.py": FUNCTION}, ["b.py:2"], []),
    "a twin is added above": (
        {"a.py": FILLER + FUNCTION},
        {"a.py": FUNCTION + FILLER + FUNCTION},
        ["a.py:2"],
        [],
    ),
    "a twin joins the same line": (
        {"a.py": "a == None\n"},
        {"a.py": "a == None or b == None\n"},
        ["a.py:1"],
        [],
    ),
    "a twin is added beside an edit": (
        {"a.py": "check(user == None)\n"},
        {"a.py": "ok = size == None\ncheck(user == None, 1)\n"},
        ["a.py:1"],
        [],
    ),
    "one is fixed and another made elsewhere in the file": (
        {"a.py": "if a == None: pass\n" + FILLER},
        {"a.py": "if a is None: pass\n" + FILLER + "if b == None: pass\n"},
        ["a.py:14"],
        ["a.py:1"],
    ),
    "one is fixed and the same made in another file": (
        {"a.py": "import os\n" + FILLER, "b.py": MORE},
        {"a.py": FILLER, "b.py": "import os\n" + MORE},
        ["b.py:1"],
        ["a.py:1"],
    ),
    "one is fixed and its twin written in the next function": (
        {"a.py": "def a(x):\n    return x == None\n"},
        {"a.py": "def a(x):\n    return x is None\ndef b(y):\n    return y == None\n"},
        ["a.py:4"],
        ["a.py:2"],
    ),
    "one is fixed and the same line written in a far function": (
        {"a.js": "function a(x) {\n  x == None;\n}\n" + FILLER},
        {"a.js": "function a(x) {\n  x;\n}\n" + FILLER + "const b = (x) => {\n  x == None;\n};\n"},
        ["a.js:17"],
        ["a.js:2"],
    ),
    "its function is renamed and the line edited": (
        {"a.py": "def a(x):\n    return x == None\n"},
        {"a.py": "def b(y):\n    return y == None\n"},
        [],
        [],
    ),
    "its code is wrapped in a function": (
        {"a.py": "x == None\n"},
        {"a.py": "def a():\n  x == None\n"},
        [],
        [],
    ),
    "one is fixed and another comes to stand at its line number": (
        {"a.py": "top = 1\na == None\n" + FILLER},
        {"a.py": "first = 0\nb == None\n" + MORE + "top = 1\na is None\n" + FILLER},
        ["a.py:2"],
        ["a.py:2"],
    ),
    "the line now has another fault": (
        {"a.py": "import os\n"},
        {"a.py": "import sys\n"},
        ["a.py:1"],
        ["a.py:1"],
    ),
    "the file is deleted": ({"a.py": FUNCTION}, {"a.py": None}, [], ["a.py:2"]),
}


@pytest.mark.parametrize("case", CASES)
def test_a_change_answers_for_what_it_caused(tmp_path, case):
    base, edits, introduced, fixed = CASES[case]
    change = change_of(tmp_path, base, edits)
    comparison = compare(change, find(change.base), find(change.head))
    assert (places(comparison.introduced), places(comparison.fixed)) == (introduced, fixed)
    assert comparison.old == len(find(change.head)) - len(introduced)


@pytest.fixture(scope="module")
def shifted(tmp_path_factory):
    return change_of(tmp_path_factory.mktemp("repo"), {"a.py": FILLER}, {"a.py": "one\ntwo\n" + FILLER})


@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        (finding(5, "Redefined from line 2"), finding(7, "Redefined from line 4"), False),
        (finding(5, "Too complex (11 > 10)"), finding(7, "Too complex (14 > 10)"), False),
        (finding(5, "`v1` is unused"), finding(7, "`v2` is unused"), True),
        (finding(5, "See CVE-2024-1"), finding(7, "See CVE-2024-2"), True),
        (finding(1, "No docstring"), finding(1, "No docstring"), False),
        (finding(1, "Unsorted", end_line=3), finding(2, "Unsorted", end_line=6), False),
        (finding(6, "12 lines. At most 5."), finding(6, "14 lines. At most 5."), False),
        (finding(6), finding(6), True),
        (finding(0), finding(0), False),
        (finding(0, path=""), finding(0, path=""), False),
        (finding(5), finding(7, level="error"), True),
        (finding(5), finding(7, level="note"), False),
        (finding(5), finding(9), True),
        (finding(500), finding(900), True),
    ],
)
def test_what_makes_two_findings_the_same(shifted, before, after, new):
    assert compare(shifted, [before], [after]).introduced == ((after,) if new else ())


def test_a_message_may_name_its_renamed_file(tmp_path):
    change = change_of(tmp_path, {"a.py": FILLER}, {"a.py": None, "b.py": FILLER})
    assert compare(change, [finding(1, "a.py is odd")], [finding(1, "b.py is odd", "b.py")]).old == 1


def test_without_a_base_only_changed_lines_and_new_files_count(tmp_path):
    edited = FILLER.replace("(2)", "(22)").replace("value_8 = compute(8)\n", "")
    change = change_of(tmp_path, {"a.py": FILLER}, {"a.py": edited, "b.py": "x\n"})
    new = (finding(3), finding(1, end_line=10), finding(0, path="b.py"))
    old = (finding(2), finding(4, end_line=11), finding(0), finding(0, path=""))
    comparison = on_changed_lines(change, new + old)
    assert (comparison.introduced, comparison.old) == (new, len(old))


lines = st.lists(st.sampled_from([b"a == None", b"b == None", b"import os", b"", b"x = 1"]), max_size=6)


@given(lines, lines, lines, lines)
def test_every_finding_is_accounted_for_once_and_untouched_ones_are_old(top, removed, added, bottom):
    base, head = (MemoryTree({"a.py": b"\n".join(top + middle + bottom)}) for middle in (removed, added))
    hunk = Hunk(len(top) + 1, len(top) + 1, tuple(removed), tuple(added))
    comparison = compare(Change(base, head, (FileChange("a.py", "a.py", (hunk,)),)), find(base), find(head))
    assert comparison.old + len(comparison.introduced) == len(find(head))
    assert comparison.old + len(comparison.fixed) == len(find(base))
    assert all(len(top) < one.line <= len(top + added) for one in comparison.introduced)


@pytest.mark.parametrize(("still_broken", "new"), [(False, ["a.py:2"]), (True, ["a.py:1", "a.py:2"])])
def test_mending_a_syntax_error_is_not_blamed_for_the_findings_that_it_hid(still_broken, new):
    trees = MemoryTree({"a.py": "import os\nf(\n"}), MemoryTree({"a.py": "import os\nf()\n"})
    change = Change(*trees, (FileChange("a.py", "a.py", (Hunk(2, 2, (b"f(",), (b"f()",)),)),))
    broken = [Finding("tool", "invalid-syntax", "error", "Unexpected end", "a.py", 2)]
    head = [finding(1), finding(2), *broken * still_broken]
    assert places(compare(change, broken, head).introduced) == new
