"""The suites that we run measure branches, and our figures are those of each tool's own summary."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from mergeward_checks.workspace.host import Host
from mergeward_core.coverage.reports import read_reports
from tests.checks.suites.test_ci import workflow
from tests.support.reports import report
from tests.support.suites import Bench
from tests.support.tools import needs
from tests.support.trees import MemoryTree

pytestmark = pytest.mark.slow

JAVASCRIPT = """
function price(order, rate = 2) {
  let sum = order.base ?? 0;
  for (const item of order.items || []) {
    switch (item.kind) {
      case "book":
        sum += item.used && item.old ? 1 : 5;
        break;
      case "toy":
      default:
        sum += 9;
    }
  }
  if (sum > 100) return sum / rate;
  else if (
    order.member &&
    sum > 3
  ) {
    sum -= 1;
  }
  return {
    sum,
    label: sum ? "due" : "free",
  };
}
const unused = (a) => (a ? 1 : 2);
module.exports = { price, unused };
"""
ORDERS = ['{items: [{kind: "book", used: true}], member: true}', '{base: 200, items: [{kind: "toy"}]}, 4']


def run(root, *command):
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, env=os.environ | {"CI": "1"})
    assert done.returncode == 0, done.stdout + done.stderr


def ours(root, paths, *names):
    tree = MemoryTree({path: (root / path).read_bytes() for path in paths})
    coverage = read_reports([report("r", (root / name).read_bytes()) for name in names], tree, root=str(root))
    return {path: lines.branch_counts for path, lines in coverage.files.items()}


def partial_lines(measured, path):
    assert measured.measurement.coverage, measured.log
    return {line: each[:2] for line, each in measured.measurement.coverage.files[path].partial_lines.items()}


@needs("bwrap")
@pytest.mark.registry
def test_a_python_suite_measures_branches(bench):
    files = {"fee.py": "def fee(n):\n    if n:\n        n += 1\n    return n\n"}
    files["test_fee.py"] = "from fee import fee\n\n\ndef test_fee():\n    assert fee(1) == 2\n"
    assert partial_lines(bench.run(files), "fee.py") == {2: (1, 2)}


@needs("bwrap")
@pytest.mark.registry
def test_python_3_14_measures_them_with_sys_monitoring_and_no_tracer(tmp_path, downloads):
    bench = Bench(tmp_path)
    bench.host = Host(tmp_path / "data", packages=downloads)
    files = {"fee.py": "def fee(n):\n    if n:\n        n += 1\n    return n\n"}
    files |= workflow({"uses": "actions/setup-python@v5", "with": {"python-version": "3.14"}}, "pytest")
    files["test_fee.py"] = (
        "import sys\n\nfrom fee import fee\n\n\ndef test_fee():\n    assert fee(1) == 2\n"
        "    assert sys.monitoring.get_tool(sys.monitoring.COVERAGE_ID) and not sys.gettrace()\n"
    )
    assert partial_lines(bench.run(files), "fee.py") == {2: (1, 2)}


@needs("bwrap", "ruby")
def test_a_ruby_suite_measures_branches_outside_nocov(bench):
    files = {
        "lib/fee.rb": "def fee(n)\n  n += 1 if n\n  # :nocov:\n  n = 0 if n > 9\n  # :nocov:\n  n\nend\n"
    }
    files["test/fee_test.rb"] = (
        'require "minitest/autorun"\nrequire "fee"\n'
        "class FeeTest < Minitest::Test\n  def test_fee\n    assert_equal 2, fee(1)\n  end\nend\n"
    )
    assert partial_lines(bench.run(files), "lib/fee.rb") == {2: (1, 2)}


def test_figures_equal_those_of_coverage_py_in_each_format_and_across_shards(tmp_path):
    """The measured code is two modules of the standard library."""
    paths = ["own_argparse.py", "own_difflib.py"]
    for path in paths:
        (tmp_path / path).write_text((Path(os.__file__).parent / path.removeprefix("own_")).read_text())
    shards = {
        "a": "p.add_argument('-x', nargs='+'); p.parse_args(['-x', '1']); list(d.ndiff('abc', 'axc'))",
        "b": "p.add_argument('y', nargs='?'); p.format_help(); list(d.unified_diff('abc', 'b'))",
    }
    coverage = [sys.executable, "-m", "coverage"]
    for name, code in shards.items():
        start = "import own_argparse, own_difflib as d; p = own_argparse.ArgumentParser()"
        (tmp_path / f"{name}.py").write_text(f"{start}; {code}")
        run(tmp_path, *coverage, "run", "--branch", "--include=own_*", f"--data-file={name}", f"{name}.py")
    run(tmp_path, *coverage, "combine", "--keep", "--data-file=both", "a", "b")
    for name in ("a", "b", "both"):
        for kind in ("json", "xml", "lcov"):
            run(tmp_path, *coverage, kind, f"--data-file={name}", "-o", f"{name}.{kind}")
    files = json.loads((tmp_path / "both.json").read_text())["files"]
    own = {
        path: (it["summary"]["covered_branches"], it["summary"]["num_branches"]) for path, it in files.items()
    }
    assert own != ours(tmp_path, paths, "a.json")
    for kind in ("json", "xml", "lcov"):
        assert ours(tmp_path, paths, f"both.{kind}") == own
        assert ours(tmp_path, paths, f"a.{kind}", f"b.{kind}") == own
    assert ours(tmp_path, paths, "a.xml", "b.json") == own


@needs("npx")
@pytest.mark.registry
def test_figures_equal_those_of_jest_in_each_format_and_across_shards(tmp_path):
    (tmp_path / "package.json").write_text("{}")
    (tmp_path / "price.js").write_text(JAVASCRIPT)
    for name, order in zip("ab", ORDERS, strict=True):
        (tmp_path / f"{name}.test.js").write_text(f'test("x", () => {{ require("./price").price({order}) }})')
    reporters = [f"--coverageReporters={kind}" for kind in ("json", "lcovonly", "json-summary")]
    for name, only in {"a": "a.test.js", "b": "b.test.js", "both": "test.js"}.items():
        run(
            tmp_path, "npx", "--yes", "jest@29", only, "--coverage", f"--coverageDirectory={name}", *reporters
        )
    summary = json.loads((tmp_path / "both/coverage-summary.json").read_text())["total"]["branches"]
    own = {"price.js": (summary["covered"], summary["total"])}
    assert own != ours(tmp_path, ["price.js"], "a/lcov.info")
    for name in ("lcov.info", "coverage-final.json"):
        assert ours(tmp_path, ["price.js"], f"both/{name}") == own
        assert ours(tmp_path, ["price.js"], f"a/{name}", "b/lcov.info") == own
