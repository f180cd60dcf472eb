"""Go modules, run for real in the sandbox."""

import pytest

from tests.support.projects import GO, GO_FEE, GO_TAX, GO_UNTESTED
from tests.support.suites import Bench
from tests.support.tools import needs

pytestmark = needs("bwrap", "go")


def test_a_package_without_tests_is_missing_unless_anothers_tests_call_it(bench):
    change = {
        "fee/fee.go": GO_FEE + GO_TAX,
        "rate/rate.go": "package rate\n\nfunc Low() int {\n\treturn 1\n}\n",
        "idle/idle.go": "package idle\n\nfunc Idle() int {\n\treturn 1\n}\n",
        "fee/rate_test.go": 'package fee\n\nimport (\n\t"testing"\n\n\t"example.com/shop/v2/rate"\n)\n\n'
        "func TestRate(t *testing.T) { rate.Low() }\n",
    }
    assert bench.run(GO, change).lines == {
        "fee/fee.go": GO_UNTESTED,
        "rate/rate.go": ([3, 4], []),
        "idle/idle.go": ([], [3, 4]),
    }


def test_failed_tests_are_named_with_what_they_said(bench):
    problem = bench.run(GO, {"fee/fee.go": GO_FEE.replace("10", "11")}).problem
    assert (problem.title, problem.failed_tests) == ("Tests failed", ("example.com/shop/v2/fee › TestFee",))
    assert "a wrong fee" in problem.output


def test_code_that_does_not_compile_shows_the_compilers_words(bench):
    problem = bench.run(GO, {"fee/fee.go": GO_FEE.replace("amount /", "absent /")}).problem
    assert problem.title == "Tests failed"
    assert "undefined: absent" in problem.output


def test_skipping_every_test_is_an_error(bench):
    skipped = GO["fee/fee_test.go"].replace("\tif Fee", "\tt.Skip()\n\tif Fee")
    assert bench.run(GO, {"fee/fee_test.go": skipped}).problem.title == "No tests ran"


def test_a_module_that_cannot_be_had_is_a_failed_install(bench):
    change = {"go.mod": GO["go.mod"] + "\nrequire example.com/absent v1.0.0\n"}
    problem = bench.run(GO, change, variables={"GOPROXY": "off"}).problem
    assert problem.title == "Installing dependencies failed"


def test_a_panic_stops_the_suite_early_only_where_it_keeps_a_test_from_running(bench):
    panics = 'package fee\n\nimport "testing"\n\nfunc TestPanics(t *testing.T) { panic("no") }\n'
    [first], [last] = (bench.run(GO, {f"fee/{name}_test.go": panics}).measurement.suites for name in "az")
    assert ("before TestFee" in first.problem.detail, last.problem) == (True, None)


@pytest.mark.slow
def test_a_toolchain_that_go_downloads_replaces_the_first_ones_root_and_programs(tmp_path):
    fetched = tmp_path / "toolchain@v1"
    scripts = {
        tmp_path / "first/bin/go": f"echo {fetched}",
        fetched / "bin/go": 'echo "second go in $GOROOT"',
    }
    for path, script in scripts.items():
        path.parent.mkdir(parents=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    switching = Bench(tmp_path / "bench", [tmp_path / "first"], sandboxed=False)
    assert f"second go in {fetched}" in switching.run(GO, variables={"GOROOT": "/first"}).log
