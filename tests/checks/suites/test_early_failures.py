"""A failed test is passed on while its runner is still running."""

import pytest

from mergeward_checks.sandbox.safe_folder import SafeFolder
from mergeward_checks.suites.ecosystems.early_failures import EarlyFailures, Tail
from mergeward_core.results.cases import TestCase
from mergeward_core.results.early import json_line_failures
from tests.checks.suites import test_cases, test_jvm, test_php, test_ruby
from tests.support.projects import GO, PYTHON, RUST, node_project, package
from tests.support.stand_ins import DOTNET
from tests.support.tools import needs

# In each project one test fails. The next waits for the file `shown`, and fails if that does not come.
WAIT = "for _ in $(seq 600); do test -e /job/repo/shown && exit; sleep 0.1; done; exit 1"
PYTEST = f"""import os, subprocess
def test_wrong(monkeypatch):
    monkeypatch.setattr("builtins.open", None)
    raise ValueError("4 is not 5")
def test_xlong(): assert not os.system("{WAIT}")
"""
UNITTEST = f"""import os, unittest
class Fees(unittest.TestCase):
    def test_wrong(self): self.fail("4 is not 5")
    def test_xlong(self): assert not os.system("{WAIT}")
"""
SCRIPT = f"""
describe("fees", () => {{
  it("wrong", () => {{ throw new Error("4 is not 5"); }});
  it("long", async () => {{
    const {{ exec }} = require("child_process");
    await new Promise((done, fail) => exec("{WAIT}", (error) => (error ? fail(error) : done())));
  }});
}});
"""
TAPE = f"""require("tape")("fees", (t) => {{
  t.fail("wrong");
  require("child_process").exec("{WAIT}", (error) => t.end(error));
}});
"""
GO_TEST = f"""package fee
import ("os/exec"; "testing")
func TestWrong(t *testing.T) {{ t.Fatal("4 is not 5") }}
func TestLong(t *testing.T) {{ if exec.Command("sh", "-c", "{WAIT}").Run() != nil {{ t.Fail() }} }}
"""
RUST_TEST = f"""#[test] fn a_wrong() {{ panic!(); }}
#[test] fn long() {{
    assert!(std::process::Command::new("sh").args(["-c", "{WAIT}"]).status().unwrap().success());
}}
"""
SPEC = f"""RSpec.describe "fees" do
  it("wrong") {{ raise "4 is not 5" }}
  it("long") {{ expect(system("{WAIT}")).to be true }}
end
"""
PHPUNIT = f"""<?php
class FeeTest extends \\PHPUnit\\Framework\\TestCase {{
    public function testWrong(): void {{ $this->fail("4 is not 5"); }}
    public function testLong(): void {{ system('{WAIT}', $code); $this->assertSame(0, $code); }}
}}
"""


def runner(name, files, *tools, message="4 is not 5"):
    return pytest.param(files, message, id=name, marks=needs("bwrap", *tools))


def javascript(script, dependencies=None, test=SCRIPT):
    return node_project(package(script, dependencies), test)


def printing(files, script, line):
    """The stand-in writes its results only once the line has been shown."""
    return files | {
        script: f'case " $* " in *" test "*) echo "{line}"; ({WAIT}) || exit; esac\n{files[script]}'
    }


WITH_PYTEST = PYTHON | {"tests/test_cart.py": PYTEST}
SUREFIRE = "[ERROR] com.example.FeeTest.wrong -- Time elapsed: 0.01 s <<< FAILURE!"
RUNNERS = [
    runner("pytest", WITH_PYTEST),
    runner("xdist", WITH_PYTEST | {"pytest.ini": "[pytest]\naddopts = -n 1"}),
    runner("django", test_cases.DJANGO | {"shop/tests.py": UNITTEST}),
    runner(
        "node",
        javascript("node --test", test='const { describe, it } = require("node:test");' + SCRIPT),
        "node",
    ),
    runner("mocha", javascript("mocha --timeout 0", {"mocha": "11"}), "node"),
    runner("jest", javascript("jest --testTimeout=99999", {"jest": "29"}), "node"),
    runner(
        "vitest",
        javascript("vitest --globals --testTimeout=0", {"vitest": "3", "vite": "6"}),
        "node",
        message="",
    ),
    runner("tape", javascript("tape test/*.js", {"tape": "5"}, TAPE), "node", message=""),
    runner("golang", GO | {"fee/fee_test.go": GO_TEST}, "go"),
    runner("rust", RUST | {"tests/fee.rs": RUST_TEST}, "cargo-llvm-cov", message=""),
    runner("rspec", test_ruby.RSPEC | {"spec/fee_spec.rb": SPEC}, "ruby", "rspec"),
    runner("phpunit", test_php.PHP | {"tests/FeeTest.php": PHPUNIT}, "php", "phpunit", "composer"),
    runner("maven", printing(test_jvm.maven(), "tests/mvn.sh", SUREFIRE), message=""),
    runner("gradle", printing(test_jvm.gradle(), "tests/gradle.sh", "FeeTest > wrong() FAILED"), message=""),
    runner("dotnet", printing(DOTNET, "tests/dotnet.sh", "  Failed Shop.Fees.Wrong [3 ms]"), message=""),
]


def watched(suite):
    shown = []

    def show(failed):
        shown.extend(failed)
        suite.session.workdir.checkout.write("shown", b"")

    suite.session.context.early = EarlyFailures(show, lambda id: True)
    return shown


@pytest.mark.slow
@pytest.mark.parametrize(("files", "message"), RUNNERS)
def test_a_failure_is_shown_while_the_next_test_runs(bench, files, message):
    with bench.installed(files) as (suite, log):
        shown = watched(suite)
        run = suite.test()
    assert ["wrong" in test.name.lower() for test in shown] == [True], "".join(log)
    assert message in shown[0].message
    assert run.cases
    assert all("wrong" in case.name.lower() for case in run.cases if case.outcome == "failed"), "".join(log)


@pytest.mark.slow
@needs("bwrap")
def test_a_failure_that_an_optional_dependency_takes_away_is_not_shown(bench):
    manifest = '[project]\nname = "shop"\nversion = "1"\n[project.optional-dependencies]\nold = ["six"]\n'
    test = "import time\ndef test_old():\n    import six\ndef test_slow(): time.sleep(1.5)\n"
    with bench.installed(PYTHON | {"pyproject.toml": manifest, "tests/test_old.py": test}) as (suite, log):
        shown = watched(suite)
        assert not suite.test().failure
    assert "No module named 'six'" in "".join(log)
    assert shown == []


@pytest.mark.slow
@needs("bwrap")
def test_a_shown_failure_holds_no_secret(bench):
    test = PYTEST.replace('"4 is not 5"', 'os.environ["KEY"]')
    with bench.installed(PYTHON | {"tests/test_cart.py": test}, {"KEY": "hunter2hunter2"}) as (suite, _):
        shown = watched(suite)
        suite.test()
    assert [test.message for test in shown] == ["ValueError: ***"]


def test_only_the_first_ten_that_are_not_quarantined_are_passed_on_and_each_once():
    shown = []
    early = EarlyFailures(shown.extend, lambda id: id != ("1",))
    for _ in range(2):
        early.add("", [TestCase(("0",), "failed")])
    early.add("", [TestCase((str(number),), "failed") for number in range(50)])
    assert [test.name for test in shown] == ["0", *map(str, range(2, 11))]


def test_a_line_is_read_once_it_is_whole_and_an_endless_one_is_passed_over(tmp_path):
    tail, line = (
        Tail(SafeFolder(tmp_path, ""), "log", json_line_failures),
        b'{"id": ["a"], "outcome": "failed"}\n',
    )
    assert not tail()
    with (tmp_path / "log").open("wb", buffering=0) as log:
        log.write(line[:9])
        assert not tail()
        log.write(line[9:])
        assert [len(tail()), len(tail())] == [1, 0]
        log.write(b"x" * 5_000_000 + b"\n" + line)
        assert [len(tail()), len(tail())] == [0, 1]
