"""What a changed line counts as, for each rule and in each language that has a grammar."""

from dataclasses import replace

import pytest

from mergeward_core.base.outcome import Outcome
from mergeward_core.coverage.branches import Branches
from mergeward_core.coverage.calls import Function
from mergeward_core.coverage.gate import judge
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.render.gates.coverage.unproven import unproven_title, why_unproven
from tests.support.changes import change_of, coverage_of, file_verdict, verdict

# What opens a file, and then a function whose BODY starts on the file's third line.
FUNCTIONS = {
    "a.py": "\ndef NAME(a):\nBODY",
    "a.js": "\nfunction NAME(a) {\nBODY}\n",
    "a.ts": "\nexport const NAME = (a: number) => {\nBODY};\n",
    "a.vue": "<script>\nfunction NAME(a) {\nBODY}\n</script>\n",
    "a.go": "package a\nfunc NAME(a int) {\nBODY}\n",
    "a.rs": "\nfn NAME(a: u8) {\nBODY}\n",
    "A.java": "class A {\nvoid NAME(int a) {\nBODY}\n}\n",
    "A.kt": "\nfun NAME(a: Int) {\nBODY}\n",
    "A.cs": "class A {\nvoid NAME(int a) {\nBODY}\n}\n",
    "a.c": "\nvoid NAME(int a) {\nBODY}\n",
    "a.cpp": "\nvoid A::NAME(int a) {\nBODY}\n",
    "a.rb": "\ndef NAME(a)\nBODYend\n",
    "a.php": "<?php\nfunction NAME($a) {\nBODY}\n",
    "a.swift": "\nfunc NAME(a: Int) {\nBODY}\n",
}
# A call that takes a function, whose body is BODY.
CALLBACKS = {
    "a.py": "each(lambda x:BODY);",
    "a.js": "each((x) =>BODY);",
    "a.ts": "each((x: number) =>BODY);",
    "a.vue": "each((x) =>BODY);",
    "a.go": "each(func(x int) {BODY });",
    "a.rs": "each(|x|BODY);",
    "A.java": "each(x ->BODY);",
    "A.kt": "each { x ->BODY }",
    "A.cs": "each(x =>BODY);",
    "a.cpp": "each([](int x) {BODY; });",
    "a.rb": "each { |x|BODY }",
    "a.php": "each(fn($x) =>BODY);",
    "a.swift": "each { x inBODY }",
}
CONDITIONS = dict.fromkeys(FUNCTIONS, ("if (a) {", "}")) | {"a.py": ("if a:", ""), "a.rb": ("if a", "end")}
TYPES = {
    "a.py": "class B(Protocol):\n    size: int\n    def f(self) -> int: ...\n",
    "a.ts": "export interface B {\n  size: number;\n}\ntype C =\n  | 'a'\n  | 'b';\n",
    "a.go": "type B struct {\n  Size int\n}\n",
    "a.rs": "#[derive(Clone)]\nstruct B {\n  size: u8,\n}\n",
    "A.java": "@interface B {\n  int size();\n}\n",
    "A.kt": "typealias B =\n  Int\n",
    "A.cs": "enum B {\n  Small,\n}\n",
    "a.c": "struct b {\n  int size;\n};\n",
    "a.cpp": "using B =\n  int;\nstruct C {\n  int size;\n};\n",
    "a.php": "interface B {\n  function size();\n}\n",
    "a.swift": "protocol B {\n  func size() -> Int\n}\n",
}
each_language = pytest.mark.parametrize("path", FUNCTIONS)


def function(path, *lines, name="f"):
    return FUNCTIONS[path].replace("NAME", name).replace("BODY", "".join(f"    {line}\n" for line in lines))


def comment(path, text):
    return f"{'#' if path in ('a.py', 'a.rb') else '//'} {text}"


def counted(path, before, after, marks, functions=()):
    lines = (
        coverage_of({path: marks}).files[path].with_functions(Function(n, "", ran) for n, ran in functions)
    )
    change = change_of({} if before is None else {path: before}, {path: after})
    (result,) = judge(change, Measurement(Coverage({path: lines})), CoveragePolicy()).files
    return result.covered, result.missing


@each_language
@pytest.mark.parametrize("marks", ["  -", "  ---", "    -"], ids=["first line", "every line", "last line"])
def test_a_statement_counts_once_wherever_the_report_lists_it(path, marks):
    before, after = (function(path, "run(1,", f"  -{n},", f"  {n});") for n in (2, 3))
    assert counted(path, before, after, marks) == ((), (marks.index("-") + 1,))


@pytest.mark.parametrize("path", CALLBACKS)
@pytest.mark.parametrize(("marks", "functions"), [("  +-", []), ("  +", [(2, True), (3, False)])])
def test_a_callback_that_never_ran_does_not_borrow_from_its_call(path, marks, functions):
    before, after = (
        function(path, CALLBACKS[path].replace("BODY", f"\n      run(1,\n      {n})")) for n in (2, 3)
    )
    assert counted(path, before, after, marks, functions) == ((), (4,))


@pytest.mark.parametrize("path", CALLBACKS)
@pytest.mark.parametrize("called", [True, False])
def test_a_one_line_function_counts_as_its_record_says(path, called):
    before, after = (function(path, CALLBACKS[path].replace("BODY", f" run({n})")) for n in (1, 2))
    assert counted(path, before, after, "  +", [(2, True), (3, called)]) == (
        ((3,), ()) if called else ((), (3,))
    )


def test_one_called_instance_of_a_generic_function_is_enough():
    lines = coverage_of({"a.rs": "+"}).files["a.rs"]
    lines = lines.with_functions([Function(1, "f<u8>", True), Function(1, "f<u16>", False)])
    change = change_of({}, {"a.rs": "fn f<T>(a: T) -> T { a }\n"})
    assert judge(change, Measurement(Coverage({"a.rs": lines})), CoveragePolicy()).files[0].covered == (1,)


@pytest.mark.parametrize(("path", "text"), [("a.py", "def f(): return 1\n"), ("a.rb", "def f = 1\n")])
def test_defining_a_one_line_function_earns_nothing(path, text):
    assert (counted(path, None, text, "+"), counted(path, None, text, "-")) == (((), ()), ((), (1,)))


@pytest.mark.parametrize("mark", "+-")
@pytest.mark.parametrize("path", TYPES)
def test_types_earn_nothing_and_cost_nothing_whatever_the_report_lists(path, mark):
    before = function(path, "run(1);")
    after = before + TYPES[path]
    assert counted(path, before, after, mark * after.count("\n")) == ((), ())


@each_language
@pytest.mark.parametrize("mark", "+-")
def test_braces_and_comments_earn_nothing_and_cost_nothing(path, mark):
    opening, closing = CONDITIONS[path]
    after = function(path, "run(1);", comment(path, "why"), opening, "  run(2);", closing or "# end")
    assert sum(counted(path, function(path, "run(1);"), after, " " + mark * 6), ()) == (5, 6)


@each_language
def test_a_function_that_the_report_does_not_mention_is_missed(path):
    before, after = (function(path, f"run({n});", "stop();") for n in (1, 2))
    assert counted(path, before, after, " " * 20 + "+") == ((), (3,))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "def g():  # pragma: no cover\n    run()\n"),
        ("a.py", "if DEBUG:  # pragma: no cover\n    def g():\n        run()\n"),
        ("a.py", "def g():\n    ...\n"),
        ("a.js", "/* istanbul ignore next */\nfunction g() {\n  run();\n}\n"),
        ("a.c", "// LCOV_EXCL_START\nvoid g(void) {\n  run();\n}\n// LCOV_EXCL_STOP\n"),
        ("a.c", "#ifdef _WIN32\nvoid g(void) {\n  run();\n}\n#endif\n"),
        ("a.cpp", "constexpr int g() {\n  return 1;\n}\n"),
        ("a.rs", "#[cfg(windows)]\nmod w {\n  fn g() {\n    run();\n  }\n}\n"),
        ("A.cs", "#if DEBUG\nclass B {\n  void G() {\n    Run();\n  }\n}\n#endif\n"),
        ("A.cs", "[ExcludeFromCodeCoverage]\nclass B {\n  void G() {\n    Run();\n  }\n}\n"),
        ("a.swift", "#if os(iOS)\nfunc g() {\n  run()\n}\n#endif\n"),
        ("a.rb", "# :nocov:\ndef g\n  run\nend\n# :nocov:\n"),
    ],
)
def test_a_mark_or_a_build_condition_explains_an_unmentioned_function(path, text):
    before = function(path, "run(1);") + text
    edited = function(path, "run(1);") + text.replace("un", "unner").replace("1;", "2;").replace("g()", "h()")
    assert counted(path, before, edited, "  +") == ((), ())


def test_an_include_guard_explains_nothing():
    before = "#ifndef A_H\n#define A_H\nint f(void) { return 1; }\n#endif\n"
    after = before.replace("#endif", "static inline int g(void) {\n  return 2;\n}\n#endif")
    assert counted("a.h", before, after, "  +") == ((), (4, 5))


@each_language
def test_a_comment_or_spacing_is_free(path):
    after = function(path, f"run( 1 ,\n  2 );  {comment(path, 'why')}")
    result = file_verdict(path, function(path, "run(1, 2);"), after, "  -")
    assert (result.missing, result.spared) == ((), (3,))


@each_language
@pytest.mark.parametrize("indent", ["  ", ""])
def test_a_statement_that_changed_scope_is_charged(path, indent):
    opening, closing = CONDITIONS[path]
    indent = "  " if path == "a.py" else indent
    before = function(path, opening, f"{indent}run(1);", closing, "run(2);")
    after = function(path, opening, f"{indent}run(1);", f"{indent}run(2);", closing)
    assert counted(path, before, after, "  ---") == ((), (5,))


def test_a_statement_that_a_removed_else_left_in_the_other_branch_is_charged():
    before = "if (a) {\n  one();\n} else {\n  two();\n}\n"
    assert counted("a.js", before, before.replace("} else {\n", ""), "+--") == ((), (3,))


@each_language
def test_statements_that_moved_to_another_function_are_spared_unless_they_gained_a_condition(path):
    block = ["open_the_account(1);", "charge_the_account(2);", "close_the_account(3);"]
    opening, closing = CONDITIONS[path]
    other = f"b/{path}"
    for lines, spared in ((block, 3), ([opening, *(f"  {line}" for line in block), closing], 0)):
        edits = {path: function(path, "stop();"), other: function(path, *lines, name="g")}
        result = verdict(
            {path: function(path, *block)}, edits, {path: "  +", other: "  ---" + "-" * (not spared)}
        )
        assert result.spared == spared


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", 'f("""a\nb""")\n', 'f("""a\n\nb""")\n'),
        ("a.py", 'f(f"{a=}")\n', 'f(f"{a = }")\n'),
        ("a.js", "f(`a\nb`);\n", "f(`a\n\nb`);\n"),
        ("a.jsx", "f(<p>Hello, {name}</p>);\n", "f(<p>Hello,{name}</p>);\n"),
        ("a.tsx", "f(<p>{a} {b}</p>);\n", "f(<p>{a}\n{b}</p>);\n"),
        ("a.tsx", "f(<p>a</p>);\n", "f(<p>a // b</p>);\n"),
        ("a.go", "var a = f(`a\nb`)\n", "var a = f(`a\n\nb`)\n"),
        ("a.rs", 'f!(r"a\nb");\n', 'f!(r"a\n\nb");\n'),
        ("A.java", 'f("""\n  a\n  b""");\n', 'f("""\n  a\n\n  b""");\n'),
        ("A.kt", 'f("""a\nb""")\n', 'f("""a\n\nb""")\n'),
        ("A.kt", 'f("$a $b")\n', 'f("$a$b")\n'),
        ("A.cs", 'F(@"a\nb");\n', 'F(@"a\n\nb");\n'),
        ("A.cs", 'F($"{a} {b}");\n', 'F($"{a}{b}");\n'),
        ("a.cpp", 'auto a = f(R"(a\nb)");\n', 'auto a = f(R"(a\n\nb)");\n'),
        ("a.rb", "f(<<~A)\n  a\n  b\nA\n", "f(<<~A)\n  a\n\n  b\nA\n"),
        ("a.php", "<?php f(<<<A\na\nb\nA);\n", "<?php f(<<<A\na\n\nb\nA);\n"),
        ("a.swift", 'f("""\na\nb\n""")\n', 'f("""\na\n\nb\n""")\n'),
    ],
)
def test_whitespace_in_a_string_or_in_jsx_text_is_charged(path, before, after):
    assert counted(path, before, after, "-") == ((), (1,))


def test_jsx_that_is_only_indented_or_wrapped_is_spared():
    result = file_verdict("a.jsx", "f(<p>\nHello there\n</p>);\n", "f(<p>\n  Hello\n  there\n</p>);\n", "-")
    assert (result.missing, result.spared) == ((), (1,))


@pytest.mark.parametrize(
    ("path", "origin"),
    [
        ("a.py", "def f():  # pragma: no cover\n    BLOCK"),
        ("a.js", "/* istanbul ignore next */\nfunction f() {\n    BLOCK}\n"),
        ("a.rs", "#[cfg(test)]\nfn f() {\n    BLOCK}\n"),
        ("a.c", "#if 0\nvoid f(void) {\n    BLOCK}\n#endif\n"),
    ],
)
def test_code_that_did_not_count_where_it_came_from_is_no_move(path, origin):
    block = ["open_the_account(1);", "charge_the_account(2);", "close_the_account(3);"]
    base = {path: origin.replace("BLOCK", "\n    ".join(block) + "\n")}
    edits = {path: "\n", f"b/{path}": function(path, *block, name="g")}
    assert verdict(base, edits, {path: "", f"b/{path}": "  ---"}).files[1].missing == (3, 4, 5)


@pytest.mark.parametrize(
    ("path", "tail"), [("a.js", "} ) {\n"), ("a.dart", "")], ids=["an error", "no grammar"]
)
def test_without_a_tree_nothing_is_spared_and_a_line_takes_only_a_miss_from_above(path, tail):
    assert counted(path, f"run(1);\n{tail}", f"run( 1 );\n{tail}", "-") == ((), (1,))
    before, after = (f"run(1, @\n  {n});\n{tail}" for n in (2, 3))
    assert counted(path, before, after, "-") == ((), (1,))


def test_a_file_that_does_not_parse_is_not_taken_for_types():
    (result,) = verdict({}, {"b.ts": "interface A {\n  a: 1\nrun(;\n"}, {"a.ts": "+"}).files
    assert (result.status, 3 in result.missing) == ("unmeasured", True)


def test_an_unlisted_line_that_does_not_parse_is_unproven():
    result = verdict({"a.js": "f()\n"}, {"a.js": "f()\nfunction g( {\n  h();\n"}, {"a.js": "+"})
    assert (result.outcome, result.files[0].unproven) == ("unproven", (2, 3))


def test_a_header_that_only_macros_keep_from_parsing_has_nothing_to_run():
    text = "BEGIN_DECLS\nAPI int f(int a) NONNULL(1);\n#define G(x) { g(x); }\nEND_DECLS\n"
    statuses = [
        verdict({}, {"b.h": one}, {"a.c": "+"}).files[0].status for one in (text, f"{text}int h() {{ }}")
    ]
    assert statuses == ["other", "unmeasured"]


def test_simple_python_lines_count_as_they_would_with_a_tree():
    before, after = "a = 1\nb = 2\n", "a = 3\nb = -4\n"
    quick, parsed = (file_verdict("a.py", before, text, "+-") for text in (after, f"{after}# why\n"))
    assert quick == parsed == replace(quick, covered=(1,), missing=(2,))


@pytest.mark.parametrize(("proven", "outcome"), [(3, Outcome.UNPROVEN), (4, Outcome.PASSED)])
def test_a_line_that_the_report_cannot_decide_is_unproven_where_the_pass_depends_on_it(proven, outcome):
    before = "each(lambda x:\n    run(1))\n"
    after = before.replace("1", "2") + "stop()\n" * proven
    result = verdict({"a.py": before}, {"a.py": after}, {"a.py": "+ " + "+" * proven})
    assert (result.outcome, result.patch.total) == (outcome, proven)
    if outcome is Outcome.UNPROVEN:
        assert result.files[0].unproven == (2,)
        assert "cannot tell" in unproven_title(result)
        assert "cannot tell" in why_unproven(result.files[0])


def test_a_components_markup_counts_only_where_it_is_listed_and_is_never_taken_for_spacing():
    before = "<script>\nrun(1);\n</script>\n<p>{{ a }}</p>\n"
    after = before.replace("{{ a }}", "{{ b }}").replace("(1)", "( 1 )")
    assert (counted("a.vue", before, after, " - -"), counted("a.vue", before, after, " -")) == (
        ((), (4,)),
        ((), ()),
    )


@pytest.mark.parametrize(
    ("path", "guard"),
    [
        ("a.py", "if a: return 1"),
        ("a.c", "if (a) return 1;"),
        ("a.cpp", "if (a) { return 1; }"),
        ("A.java", "if (a) return 1;"),
        ("A.cs", "if (a) throw new E();"),
        ("A.kt", "if (a) return"),
        ("a.php", "if ($a) return 1;"),
        ("a.rs", "if a { return; }"),
        ("a.swift", "if a { return }"),
    ],
)
@pytest.mark.parametrize(
    ("marks", "taken", "partial"),
    [("  ++", 2, []), ("  ++", 1, [3]), ("  +-", 1, [3]), ("  ++", None, [])],
    ids=["both ways", "never", "always", "no branch data"],
)
def test_a_one_line_if_counts_as_its_condition_and_a_way_not_taken_is_partial(
    path, guard, marks, taken, partial
):
    lines = coverage_of({path: marks}).files[path]
    lines = lines.with_branches(lambda: {3: Branches(taken, 2)}) if taken else lines
    change = change_of({path: function(path, "stop();")}, {path: function(path, guard, "stop();")})
    (result,) = judge(change, Measurement(Coverage({path: lines})), CoveragePolicy()).files
    assert (result.covered, [each.line for each in result.partial]) == ((3,), partial)


@pytest.mark.parametrize("path", ["a.py", "a.rb"])
def test_an_edit_only_in_a_callback_that_has_no_record_does_not_take_the_calls_hit(path):
    before, after = (function(path, CALLBACKS[path].replace("BODY", f" run({n})")) for n in (1, 2))
    assert file_verdict(path, before, after, " ++").unproven == (3,)
    assert file_verdict(path, before, after.replace("each", "every"), " ++").covered == (3,)


@pytest.mark.parametrize(
    ("path", "head"),
    [
        ("a.go", "for i := 0; i < a; i++ {"),
        ("a.js", "for (let i = 0; i < a; i++) {"),
        ("a.c", "for (int i = 0;;) {"),
    ],
)
def test_the_statements_in_a_loops_head_run_with_it(path, head):
    assert counted(path, function(path, "stop();"), function(path, head, "  run();", "}"), "  ++") == (
        (3, 4),
        (),
    )
