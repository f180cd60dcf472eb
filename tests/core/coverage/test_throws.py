"""A statement after a call that threw, and one under a condition on its line, as real tools report them."""

import subprocess
from textwrap import indent

import pytest

from mergeward_core.coverage.gate import judge
from mergeward_core.coverage.hits import Coverage
from mergeward_core.coverage.measurement import Measurement
from mergeward_core.coverage.reports import read_reports
from mergeward_core.policy.model import CoveragePolicy
from tests.support.changes import change_of
from tests.support.reports import report
from tests.support.tools import needs

CHECK = """\
exports.check = function check(n) {
  if (n < 0) throw new RangeError("negative");
};
exports.unsupported = function unsupported() {
  throw new Error("unsupported");
};
"""
OTHERS = "check(1); assert.throws(() => check(-1)); assert.throws(() => check(-2));"
# The body of `fee(n)`, what its test does, and the verdict on the body's last line.
SCRIPTS = {
    "both ways": ("check(n);\nreturn n * 2;", "fee(1); assert.throws(() => fee(-1));", "covered"),
    "others' throws": ("check(n);\nreturn n * 2;", "assert.equal(fee(1), 2);", "covered"),
    "only the error": ("check(n);\nreturn n * 2;", "assert.throws(() => fee(-1));", "unproven"),
    "always throws": ("unsupported();\nreturn n * 2;", "assert.throws(() => fee(1));", "missing"),
    "a library's error": ("JSON.parse(n);\nreturn 2;", "assert.throws(() => fee('{'));", "unproven"),
    "errors in a loop": (
        "JSON.parse(n);\nreturn 2;",
        "for (const bad of ['{', '[']) assert.throws(() => fee(bad));",
        "unproven",
    ),
    "a library both ways": (
        "JSON.parse(n);\nreturn 2;",
        "fee('1'); assert.throws(() => fee('{'));",
        "covered",
    ),
    "its own error": (
        "const text = String(n);\nthrow new Error(text);",
        "assert.throws(() => fee(1));",
        "covered",
    ),
    "guard not taken": ("n += 1;\nif (n > 9) return 0;", "fee(1);", "partial"),
    "guard taken": ("n += 1;\nif (n > 9) return 0;", "fee(1); fee(10);", "covered"),
}
PACKAGES = {
    "both ways": ("Fee(1)\n\tpanics(t, func() { Fee(-1) })", "covered"),
    "only the error": ("defer func() { recover() }()\n\tFee(-1)", "unproven"),
    "through a helper": ("panics(t, func() { Fee(-1) })", "unproven"),
}
GO = "package p\nfunc check(n int) {\n\tif n < 0 {\n\t\tpanic(n)\n\t}\n}\n"
GO += "func Fee(n int) int {\n\tcheck(n)\n\treturn n\n}\n"
GO_TEST = """package p
import "testing"
func panics(t *testing.T, do func()) {
\tdefer func() { recover() }()
\tdo()
}
func TestFee(t *testing.T) {
\tBODY
}
"""


def results(root, files, command, report_name):
    for path, text in files.items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(text)
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    change = change_of({}, files)
    read = read_reports([report("report", (root / report_name).read_bytes())], change.head, root=str(root))
    stored = Measurement(Coverage.loads(read.dumps()))
    return {file.path: file for file in judge(change, stored, CoveragePolicy(threshold=0)).files}


def verdict_at(file, line):
    """At a threshold of 0 the pass depends on no line, so an unproven one is on neither side."""
    if any(each.line == line for each in file.partial) and line in file.covered:
        return "partial"
    return "covered" if line in file.covered else "missing" if line in file.missing else "unproven"


@needs("npx")
@pytest.mark.registry
def test_under_v8_only_evidence_of_an_exception_casts_doubt(tmp_path):
    files = {"package.json": "{}", "lib/check.js": CHECK}
    imports = 'const { check, unsupported } = require("../lib/check");\n'
    for index, (body, test, _) in enumerate(SCRIPTS.values()):
        name = f"fee{index}"
        files[f"src/{name}.js"] = f"{imports}exports.{name} = (n) => {{\n{indent(body, '  ')}\n}};\n"
        files[f"test/{name}.test.js"] = (
            f'{imports}const assert = require("assert"), {{ {name} }} = require("../src/{name}");\n'
            f'require("node:test")("throws", () => {{\n{OTHERS}\n{test.replace("fee", name)}\n}});\n'
        )
    command = ["npx", "--yes", "c8@10", "--reporter=lcovonly", "node", "--test"]
    found = results(tmp_path, files, command, "coverage/lcov.info")
    said = {name: verdict_at(found[f"src/fee{index}.js"], 4) for index, name in enumerate(SCRIPTS)}
    assert said == {name: expected for name, (_, _, expected) in SCRIPTS.items()}


@needs("go")
@pytest.mark.slow
@pytest.mark.parametrize("mode", ["count", "set"])
def test_in_go_a_statement_after_a_panic_is_unproven(tmp_path, mode):
    files = {"go.mod": "module example.com/shop\n\ngo 1.21\n"}
    for index, (test, _) in enumerate(PACKAGES.values()):
        files |= {f"p{index}/fee.go": GO, f"p{index}/fee_test.go": GO_TEST.replace("BODY", test)}
    command = ["go", "test", f"-covermode={mode}", "-coverprofile=cover.out", "./..."]
    found = results(tmp_path, files, command, "cover.out")
    said = {name: verdict_at(found[f"p{index}/fee.go"], 9) for index, name in enumerate(PACKAGES)}
    assert said == {name: expected for name, (_, expected) in PACKAGES.items()}
