"""The verdict on generated edits, from real coverage tools' reports, held to what truly ran.

Set DIFFERENTIAL_SEEDS to try more programs.
"""

import json
import os
import subprocess
import sys

import pytest

from mergeward_core.coverage.reports import read_reports
from mergeward_core.coverage.scope import Scope
from mergeward_core.coverage.statuses import Statuses
from mergeward_core.coverage.unproven import count_files
from mergeward_core.policy.model import CoveragePolicy
from tests.support.changes import change_of
from tests.support.programs import Program
from tests.support.reports import report
from tests.support.tools import needs

SEEDS = range(int(os.environ.get("DIFFERENTIAL_SEEDS", "60")))
UNDER_A_CONDITION = ("one-line if", "one-line guard", "one-line loop")
RUN_PYTHON = """
import builtins, json, pathlib, runpy
ran = []
builtins.hit = lambda number, *values: ran.append(number) or values[-1]
for path in pathlib.Path("src").iterdir():
    runpy.run_path(str(path))
pathlib.Path("ran.json").write_text(json.dumps(ran))
"""
RUN_JAVASCRIPT = """
const fs = require("fs"), ran = [];
globalThis.hit = (number, ...values) => ran.push(number) && values.at(-1);
for (const name of fs.readdirSync("src")) require(`./src/${name}`);
fs.writeFileSync("ran.json", JSON.stringify(ran));
"""
RUN_GO = """package src
import ("encoding/json"; "os"; "testing")
var ran []int
func hit(number int, values ...any) any { ran = append(ran, number); return values[len(values)-1] }
func each(items []int, do func()) { for range items { do() } }
func mustNot(bad bool) { if bad { panic(1) } }
func TestAll(t *testing.T) { text, _ := json.Marshal(ran); os.WriteFile("../ran.json", text, 0o600) }
"""


def write_programs(root, extension, runner):
    programs = {f"src/p{seed}.{extension}": Program(extension, seed) for seed in SEEDS}
    (root / "src").mkdir()
    (root / f"run.{extension}").write_text(runner)
    for path, program in programs.items():
        (root / path).write_text(program.after)
    return programs


def run(root, *command):
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def assert_true_verdicts(root, programs, report_name, undecidable=()):
    """The reports cannot show whether a statement of an `undecidable` kind ran, so it need not be missed."""
    ran = set(json.loads((root / "ran.json").read_text()))
    before, after = (
        {path: getattr(one, side) for path, one in programs.items()} for side in ("before", "after")
    )
    change = change_of(before | {"go.mod": "module example.com/shop\n"}, after)
    coverage = read_reports(
        [report("report", (root / report_name).read_bytes())], change.head, root=str(root)
    )
    added = {file.path: set(file.added_lines) for file in change.files}
    faults, seen = [], set()
    base, head = (Scope(tree, CoveragePolicy()) for tree in (change.base, change.head))
    for file in count_files(change, coverage, Statuses(change, coverage, base, head, None)):
        program = programs[file.path]
        for number, lines in program.lines.items():
            kind = program.kinds[number]
            verdict = {
                name
                for name in ("covered", "missing", "spared", "unproven")
                if lines & set(getattr(file, name))
            }
            is_changed, has_run = number in program.changed, number in ran
            seen |= verdict
            if has_run:
                is_right = "missing" not in verdict and not (is_changed and "spared" in verdict)
                is_right &= (
                    "unproven" not in verdict or kind in undecidable or number in program.after_a_throw
                )
            else:
                is_open = kind in undecidable or number in program.after_a_throw
                allowed = [{"missing"}, *([{"unproven"}] if is_open else [])]
                allowed += [set()] if kind == "lambda" else []  # it is missed on the line of its call
                if kind in UNDER_A_CONDITION and lines & {each.line for each in file.partial}:
                    allowed.append({"covered"})  # the condition ran, and the way not taken is shown
                is_right = not is_changed or verdict in allowed or not (verdict or lines & added[file.path])
            if not is_right:
                faults.append(f"{root}/{file.path}:{min(lines)} {kind}, ran: {has_run}, verdict: {verdict}")
    assert not faults, "\n".join([f"{len(faults)} wrong verdicts in {report_name}", *faults[:30]])
    assert seen >= {"covered", "missing", "spared"}


def test_a_python_statement_that_never_ran_is_never_covered_or_spared(tmp_path):
    programs = write_programs(tmp_path, "py", RUN_PYTHON)
    for arguments in (["run", "--branch", "--source=src", "run.py"], ["xml"], ["lcov"]):
        run(tmp_path, sys.executable, "-m", "coverage", *arguments)
    for name in ("coverage.xml", "coverage.lcov"):
        assert_true_verdicts(
            tmp_path, programs, name, undecidable=("lambda", "one-line function", "one-line if")
        )


@needs("npx")
@pytest.mark.registry
@pytest.mark.parametrize(("tool", "undecidable"), [("c8@10", ("elif",)), ("nyc@17", ("one-line loop",))])
def test_a_javascript_statement_that_never_ran_is_never_covered_or_spared(tmp_path, tool, undecidable):
    programs = write_programs(tmp_path, "js", RUN_JAVASCRIPT)
    (tmp_path / "package.json").write_text("{}")
    formats = {"lcovonly": "lcov.info", "json": "coverage-final.json"}
    if tool.startswith("c8"):
        formats |= {"cobertura": "cobertura-coverage.xml", "clover": "clover.xml"}
    run(tmp_path, "npx", "--yes", tool, *(f"--reporter={each}" for each in formats), "node", "run.js")
    for name in formats.values():
        assert_true_verdicts(tmp_path, programs, f"coverage/{name}", undecidable)


@needs("go")
@pytest.mark.slow
@pytest.mark.parametrize("mode", ["count", "set"])
def test_a_go_statement_that_never_ran_is_never_covered_or_spared(tmp_path, mode):
    programs = write_programs(tmp_path, "go", RUN_GO)
    (tmp_path / "run.go").rename(tmp_path / "src/run_test.go")
    (tmp_path / "go.mod").write_text("module example.com/shop\n\ngo 1.21\n")
    run(tmp_path, "go", "test", "-vet=off", f"-covermode={mode}", "-coverprofile=cover.out", "./src")
    assert_true_verdicts(tmp_path, programs, "cover.out")
