import ast
import textwrap
from dataclasses import replace
from itertools import product

import pytest

from mergeward_core.coverage.result import FileResult
from mergeward_core.diff.change import Change, FileChange, Hunk
from mergeward_core.mutation.choosing import MAX_MUTANTS, choose
from mergeward_core.mutation.engine import mutants_in
from mergeward_core.mutation.keeping import Keeping
from mergeward_core.mutation.mutant import edited, marker
from mergeward_core.project.syntax.source import Source
from tests.support.trees import MemoryTree

FUNCTIONS = {
    "py": "def f(a, b):\n{}\n",
    "js": "function f(a, b) {{\n{}\n}}\n",
    "ts": "function f(a: number, b: number): number {{\n{}\n}}\n",
    "go": "package p\nfunc f(a, b int) (int, error) {{\n{}\n}}\n",
}


def mutated_lines(path, text, missing=frozenset()):
    """Also checks that each mutant and tripwire parses."""
    source = Source.of_text(path, text)
    assert source.outline.is_parsed
    mutants = mutants_in(source, set(range(1, len(source.lines))), missing)
    tripwires = [edit for each in mutants for edit in each.tripwire]
    single = [edit for each in mutants for edit in (each.edit, *(each.probes or ()))]
    for edits in (tripwires, *([edit] for edit in single)):
        code = edited(source.code, edits).decode()
        assert Source.of_text(path, code).outline.is_parsed, code
        if path.endswith(".py"):
            ast.parse(code)
    return [edited(source.code, [each.edit]).decode().split("\n")[each.line - 1].strip() for each in mutants]


def in_function(extension, body, **options):
    text = FUNCTIONS[extension].format(textwrap.indent(body, "    "))
    return mutated_lines(f"a.{extension}", text, **options)


@pytest.mark.parametrize(
    ("extension", "body", "expected"),
    [
        ("py", "return a >= 50", ["return a > 50"]),
        ("py", "return 0 < a < b", ["return 0 < a <= b"]),
        ("py", "return a and b.c", ["return a"]),
        ("py", "return (a\n  or b)", ["or False)"]),
        ("py", "return a not in b", ["return a in b"]),
        ("py", "return a // b", ["return a * b"]),
        ("py", "return g(a)", ["return None"]),
        ("py", "return True", ["return False"]),
        ("py", "if a:\n  return g()", ["if False:", "return None"]),
        ("py", "if a in b:\n  return b[a]", ["if True:", "return None"]),
        ("py", "if a is None:\n  return None", ["if True:"]),
        ("py", "if a and b is not None:\n  c = now(b)", ["if False:"]),
        ("py", "if a and b is not None:\n  c = b.now()", ["if a:"]),
        ("py", "return (a\n  and b\n  and c > 1\n  and d)", ["and c >= 1", "and True)"]),
        ("js", "return a\n  || b\n  || c;", ["|| false", "|| false;"]),
        ("js", "return NaN;", ["return 0;"]),
        ("js", "while (i < a.length) {}\nwhile (i < b) {}", ["while (i <= b) {}"]),
        ("py", "super().__init__(a)\nsuper().close()", ["pass"]),
        ("py", "a.log_in(b)\nlogout(b)", ["pass", "pass"]),
        ("js", "if (!a.includes('?')) return a;", ["if (true) return a;"]),
        ("py", "if a:\n  b.add(a)", ["if False:", "pass"]),
        ("py", "c = g(a) if a else None", ["c = g(a) if False else None"]),
        ("py", "if a and b:\n  if c:\n    raise E", ["if False:", "if False:"]),
        ("js", "if (a && b) {\nconst c = g();\nif (c) throw c;\n}", ["if (false) {", "if (false) throw c;"]),
        ("py", "c = [x for x in a if x]", ["c = [x for x in a if True]"]),
        ("py", "c = g(a)\nc = g(c)\na.c = c", ["pass", "pass"]),
        ("py", "while a and a.b is not None:\n  yield", ["while a and a.b is None:"]),
        ("py", "c = a.get(b)\nif c is None:\n  c = g(b)\n  a[b] = c", ["if False:", "pass"]),
        ("js", "let c = a.get(b);\nif (!c) {\nc = g(b);\na.set(b, c);\n}", ["if (false) {", ";"]),
        ("py", "c = g(b)\nif c:\n  a[b] = c", ["if False:", "pass"]),
        ("py", "while a != b:\n  yield", ["while a == b:"]),
        ("py", "for x in range(a - 1):\n  yield", ["for x in range(a + 1):"]),
        ("py", "c = sorted(a, key=lambda x: x % 2)", ["c = sorted(a, key=lambda x: x * 2)"]),
        ("py", "if a > b:\n  yield", ["if False:"]),
        ("py", "if a > b:\n  raise E", ["if a >= b:"]),
        ("py", "return not (a > b)", ["return not (a >= b)"]),
        (
            "py",
            "c = a > -1\nd = a > b.most\ne = len(a) > b",
            ["c = a >= -1", "d = a >= b.most", "e = len(a) >= b"],
        ),
        ("js", "const c = (d) => d > a;", ["const c = (d) => d >= a;"]),
        ("go", "if a > b {\nreturn 0, errBig\n}", ["if a >= b {", "return 0, nil"]),
        ("py", "if a and b.is_open():\n  yield", ["if False:"]),
        ("py", "if a and not g(b):\n  yield", ["if False:"]),
        ("py", "if a and g(b):\n  yield", ["if a:"]),
        ("py", "if a or not g(b):\n  yield", ["if a:"]),
        ("js", "if (a || b) { let c; }", ["if (false) { let c; }"]),
        ("js", "if (a && !b) throw a;", ["if (a) throw a;"]),
        ("py", "if not a:\n  return", ["if True:"]),
        ("js", "if (a.length === 0) return [];", ["if (true) return [];"]),
        ("js", "if (!a) return 5;", ["if (false) return 5;"]),
        ("py", "return a or sys.version_info >= (3, 14)", ["return None"]),
        ("py", "return a or sys.platform.startswith('os2')", ["return None"]),
        ("js", "return 1 / a < 0;", ["return 1 * a < 0;"]),
        ("py", "if a and b != 1:\n  yield\nelif a and b == 1:\n  yield", ["if a:", "elif False:"]),
        (
            "js",
            "if (a && b !== 1) return;\nelse if (a && b === 1) return;",
            ["if (a) return;", "else if (false) return;"],
        ),
        ("py", "if a and b != 1:\n  yield\nelif a and b == 2:\n  yield", ["if a:", "elif a:"]),
        (
            "py",
            "def __init__(self):\n  self._a = self._b = -1\n  self._c = a\n  self.d = 0",
            ["pass", "pass"],
        ),
        ("py", "def clear(self):\n  self._a = 0", ["pass"]),
        ("py", "if a > 0:\n  yield", ["if False:"]),
        ("js", "if (a < 0) return false;", ["if (a <= 0) return false;"]),
        ("py", "if a:\n  yield b\nelse:\n  yield b  # the same", []),
        ("py", "if a:\n  yield a\nelse:\n  yield b", ["if False:"]),
        ("js", "if (a && a[0] === b) return a[1];", ["if (true) return a[1];"]),
        ("js", "const c = a.length;\nfor (let i = 0; i < c; i++) {}", []),
        ("js", "return a === b;", ["return a !== b;"]),
        ("js", "const c = a ?? b;", ["const c = a;"]),
        ("js", "if (a) return b;\nelse b++;", ["if (false) return b;", "else ;"]),
        ("js", "await g(a)", [";"]),
        ("js", "const c = a ? g() : b;", ["const c = true ? g() : b;"]),
        ("js", "for (let i = 0; i < a; i++) {}", ["for (let i = 0; i <= a; i++) {}"]),
        ("ts", "return g(a);", ["return undefined as never;"]),
        ("go", "c := a * b\nreturn c, nil", ["c := a / b"]),
        (
            "go",
            "if err := g(); err != nil {\nreturn 0, err\n}",
            ["if err := g(); false && (err != nil) {", "return 0, nil"],
        ),
        ("go", "c := g(a) && g(b)", ["c := g(a) && (true || (g(b)))"]),
        ("go", "g(a)\nb++\nreturn g(b)", ["if false { g(a) }", "if false { b++ }"]),
    ],
)
def test_each_line_gets_its_likeliest_fault(extension, body, expected):
    assert in_function(extension, body) == expected


@pytest.mark.parametrize(
    ("extension", "body"),
    [
        ("py", "logger.info('%s', a + b)\nself._log.debug(a)\nprint(a > b)\nwarnings.warn(a)"),
        ("py", "_warn_old(a)\nself.logEvent(a)\nemit_warning(a)"),
        ("py", "if a > b:\n  log.warning('big')"),
        ("py", "raise ValueError(a if a > b else b - 1)"),
        ("py", "c = 'a: ' + a + b\nd = '%s' % a\ne = f'{a + b}'"),
        ("py", "c: list[int | None] = g()\nassert a < b"),
        ("py", "c = a * 1\nd = a - 0\nreturn None"),
        ("py", "def __repr__(self):\n  return a + b"),
        ("py", "if sys.version_info >= (3, 12):\n  import c"),
        ("py", "if a > b:\n  raise E  # pragma: no cover"),
        ("py", "@g(a + 1)\ndef h(c=a - 1): ..."),
        ("js", "console.log(a + b);\nthrow new Error(a > b);"),
        ("js", "a.removeListener('end', b);\na.unpipe(b);\nif (b) clearTimeout(b);"),
        ("js", "const [c] = a.match(b) || [];"),
        ("js", "const c = g(a) || `Expected ${b}`;\nconst d = a ?? new Error('none');"),
        ("py", "c = a > math.log(b)\nd = time.monotonic() < b"),
        ("js", "class C { toString() { return a + b; } }"),
        ("ts", "type C = Array<1 | 2>;\nconst c = `${a + b}`;"),
        ("go", 'log.Printf("%d", a+b)\nc := make([]int, 0, a+1)\nmu.Lock()\npanic(a > b)'),
    ],
)
def test_what_nobody_would_test_is_left_alone(extension, body):
    assert in_function(extension, body) == []


@pytest.mark.parametrize(
    ("extension", "body"),
    [
        ("py", "c = a if a > b else b"),
        ("py", "if a > b:\n  b = a"),
        ("js", "if (a > b) { return a; }\nreturn b;"),
        ("go", "if a > b {\nb = a\n}"),
    ],
)
def test_the_boundary_of_a_maximum_is_not_moved(extension, body):
    found = in_function(extension, body)
    assert found
    assert not any(">=" in line for line in found)


def test_a_name_from_outside_the_functions_is_a_limit():
    text = "const most = 3;\nfunction f(a, b) {\nconst c = a > most;\nconst d = a > b;\n}\n"
    assert mutated_lines("a.js", text) == ["const c = a >= most;"]


def test_a_logarithm_is_not_logging():
    assert in_function("py", "c = math.log(a + 1)") == ["c = math.log(a - 1)"]


def test_a_branch_that_never_ran_is_not_switched_off():
    assert in_function("py", "if a:\n  raise E", missing={3}) == ["if True:"]


def test_code_outside_functions_and_files_that_do_not_parse_have_no_mutants():
    assert mutated_lines("a.py", "HOUR = 60 * 60\nregister(HOUR)\n") == []
    assert mutants_in(Source.of_text("a.py", "def f(a):\n    return a > 1\n)\n"), {2}) == []


def test_a_tripwire_raises_only_where_its_code_runs():
    source = Source.of_text(
        "a.py", "def f(a):\n    if a is None:\n        pass\n    elif a > 1:\n        pass\n"
    )
    [mutant] = mutants_in(source, {4})
    names = {}
    exec(edited(source.code, mutant.tripwire), names)
    names["f"](None)
    with pytest.raises(BaseException, match=marker("a.py", 4)):
        names["f"](1)


@pytest.mark.parametrize(
    "condition",
    ["a >= 2", "not b < 2", "0 < a < 2", "a and b == 1", "a or b == 1", "a == 2 or (b and a == 1)", "a == b"],
)
@pytest.mark.parametrize("otherwise", ["2", "None"])
def test_a_probe_raises_exactly_where_the_fault_changes_the_answer(condition, otherwise):
    source = Source.of_text("a.py", f"def f(a, b):\n    return 1 if {condition} else {otherwise}\n")
    [mutant] = mutants_in(source, {2})

    def answers(*edits):
        names = {}
        exec(edited(source.code, edits), names)
        for a, b in product(range(3), repeat=2):
            try:
                yield names["f"](a, b)
            except BaseException as error:
                yield str(error)

    expected = [
        old if old == new else marker("a.py", 2)
        for old, new in zip(answers(), answers(mutant.edit), strict=True)
    ]
    assert marker("a.py", 2) in expected
    assert list(answers(mutant.probes.where_it_differs)) == expected
    assert list(answers(mutant.probes.negated)) != list(answers())


@pytest.mark.parametrize("body", ["return a.pop() > 1", "return a > 1 and b", "return a or g(b)"])
def test_no_probe_repeats_a_call_or_judges_what_does_not_settle_a_condition(body):
    [mutant] = mutants_in(Source.of_text("a.py", f"def f(a, b):\n    {body}\n"), {2})
    assert mutant.probes is None


def chosen(files, covered=None, added=None):
    head = MemoryTree(files)
    counts = {path: head.read(path).count(b"\n") for path in files}
    hunks = {
        path: tuple(Hunk(1, line, (), (b"",)) for line in added or range(1, count + 1))
        for path, count in counts.items()
    }
    change = Change(MemoryTree({}), head, tuple(FileChange(None, path, hunks[path]) for path in files))
    results = [FileResult(path, "measured", covered or tuple(range(1, counts[path] + 1))) for path in files]
    return choose(change, results)


def test_files_take_turns_and_the_likeliest_faults_come_first():
    many = "def f(a):\n" + "    g(a)\n" * 30 + "    return a > 1\n"
    choice = chosen({"a.py": many, "b.py": "def f(a):\n    return a\n", "c.rb": "def f(a)\n  a > 1\nend\n"})
    assert (len(choice.mutants), choice.possible) == (MAX_MUTANTS, 32)
    assert [(each.path, each.line) for each in choice.mutants[:3]] == [("a.py", 32), ("b.py", 2), ("a.py", 2)]


def test_only_changed_lines_of_covered_statements_are_mutated():
    text = "def f(a):\n    g(\n        a > 1,\n        a > 2,\n    )\n    return a > 3\n"
    assert [each.line for each in chosen({"a.py": text}, covered=(2,), added=(2, 4, 6)).mutants] == [4]


def test_a_byte_order_mark_line_ends_and_other_encodings_stay_out_of_the_way():
    choice = chosen({"a.py": b"\xef\xbb\xbfdef f(a):\r\n    # caf\xe9\r\n    return a > 1\r\n"})
    trial = choice.trial(choice.mutants[0])
    assert (trial.line, trial.before, trial.after) == (3, "return a > 1", "return a >= 1")


SOURCE = "def f(a):\n    return a > 1\n"
PUSHED = {"a.py": SOURCE, "tests/test_a.py": "1", "tests/test_b.py": "1"}


@pytest.mark.parametrize(
    ("edit", "kept"),
    [
        ({"a.py": f"import b\n{SOURCE}"}, ["caught", "survived"]),
        ({"a.py": SOURCE.replace("(a)", "(a=2)")}, []),
        ({"tests/test_a.py": "2"}, []),
        ({"tests/test_b.py": "2"}, ["caught"]),
        ({"tests/cases.json": "2"}, ["caught"]),
    ],
)
def test_a_result_is_kept_while_its_function_and_tests_are_the_same(edit, kept):
    before, after = chosen({"a.py": SOURCE}), chosen({"a.py": (PUSHED | edit)["a.py"]})
    [old], [new] = before.mutants, after.mutants
    trials = [
        Keeping(MemoryTree(PUSHED), before, ()).signed(
            old, replace(before.trial(old), fate=fate, test_file=file)
        )
        for fate, file in (("caught", "tests/test_a.py"), ("survived", ""))
    ]
    found = [Keeping(MemoryTree(PUSHED | edit), after, [trial]).kept(new) for trial in trials]
    assert [(trial.fate, trial.line) for trial in found if trial] == [(fate, new.line) for fate in kept]
