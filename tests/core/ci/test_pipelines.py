import pytest

from mergeward_core.ci.shell import pipelines


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("a 1 && b '&&' || c > x 2>&1; d # e && f", ["a 1", "b '&&'", "c > x 2>&1", "d"]),
        ("a \\\n  -v && \\\nb |\n c", ["a \\\n  -v", "b |\n c"]),
        ("if ! a; then b; else c; fi > log", ["a", "b", "c"]),
        ("for x in a b; do c $x; done | d", ["c $x"]),
        ("a | while read x; do b; done", ["read x", "b"]),
        ("case $1 in\n a|b) c;;\n *) d ;;\nesac\ne", ["c", "d", "e"]),
        ("f() {\n a\n}\nfunction g { b; }\nf", ["a", "f"]),
        ("[[ a && (b || c) ]] && d; (( n > 1 && m )) && e", ["d", "e"]),
        ("x=(a b); c $(d $(e; f)) && (g; h) | i", ["x=(a b)", "c $(d $(e; f))", "g", "h"]),
        ("cat <<'END' > x\na && b\nEND\nc", ["cat <<'END' > x", "c"]),
        ("a & b", ["b"]),
    ],
)
def test_each_command_is_found_and_nothing_that_only_looks_like_one(script, found):
    assert [script[start:end].removeprefix("\\\n") for start, end in pipelines(script)] == found
