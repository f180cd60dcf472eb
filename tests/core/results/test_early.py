"""Failed tests in unfinished output."""

import pytest

from mergeward_core.results import early


@pytest.mark.parametrize(
    ("pattern", "line", "name"),
    [
        (early.SUREFIRE_FAILURE, "[ERROR] a.T.sums -- Time elapsed: 0.01 s <<< FAILURE!", "a.T.sums"),
        (early.SUREFIRE_FAILURE, "sums(a.T)  Time elapsed: 0.003 sec  <<< ERROR!", "sums(a.T)"),
        (early.SUREFIRE_FAILURE, "[ERROR] Tests run: 1, Errors: 1,  Time elapsed: 1 s <<< FAILURE!", None),
        (early.GRADLE_FAILURE, "a.T > sums() FAILED", "a.T › sums()"),
        (early.GRADLE_FAILURE, "> Task :a:test FAILED", None),
        (early.VITEST_FAILURE, " \x1b[31m×\x1b[39m a.js > fees > sums 5ms", "a.js › fees > sums"),
        (early.VITEST_FAILURE, " ✓ a.js > 2 × 2 > 3 5ms", None),
        (early.VSTEST_FAILURE, "  Failed A.T.Sums(n: 1) [< 1 ms]", "A.T.Sums(n: 1)"),
        (early.VSTEST_FAILURE, "  Failed to restore A.csproj (in 1 sec).", None),
    ],
)
def test_a_printed_line_names_a_test_once_and_never_a_total(pattern, line, name):
    reader = early.FailureLineReader(pattern)
    reader.feed(f"{line}\r\n")
    assert [case.name for case in reader.new_failures()] == ([name] if name else [])
    assert reader.new_failures() == []


def test_a_go_package_is_not_taken_for_a_test():
    lines = [b'{"Action":"fail","Package":"a","Test":"TestB"}', b'{"Action":"fail","Package":"c"}']
    assert [case.id for case in early.go_failures(lines, "")] == [("a", "TestB")]


def test_phpunits_escapes_are_undone():
    [case] = early.teamcity_failures([b"##teamcity[testFailed name='a |'b|'' message='c|n|[d|]' flowId='1']"])
    assert (case.name, case.message) == ("a 'b'", "c\n[d]")
