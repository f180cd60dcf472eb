"""Real runs: every test and step of the project's own command counts, and nothing else is added."""

import pytest

from tests.checks.suites.test_ci import workflow
from tests.support.projects import (
    CART_TEST,
    DISCOUNT,
    NODE,
    NODE_TEST,
    PYTHON,
    UNTESTED,
    node_project,
    package,
)
from tests.support.tools import needs

pytestmark = needs("bwrap", "node", "npm")

FAILS = "def test_it():\n    assert False\n"


def failed(measured):
    return sorted({case.id for case in measured.cases if case.outcome == "failed"})


def test_no_folder_is_left_out_for_its_name_or_its_requirements(bench):
    names = ["e2e/test_a.py", "tests/own/test_b.py", "tests/templates/test_c.py", "tools/test_d.py"]
    files = {**PYTHON, **dict.fromkeys(names, "import six\n" + FAILS), "tests/own/requirements.txt": "six\n"}
    assert failed(bench.run(files)) == [(name, "test_it") for name in names]


@pytest.mark.parametrize("options", ["", "-n 1"])
def test_a_suite_that_stops_half_way_with_exit_code_0_has_not_passed(bench, options):
    stop = "def test_stop(request):\n    import pytest\n    pytest.exit('no database', returncode=0)\n"
    files = {**PYTHON, "tests/test_stop.py": stop, "tests/test_z.py": FAILS}
    problem = bench.run({**files, "pytest.ini": f"[pytest]\naddopts = {options}\n"}).problem
    assert problem.title == ("Tests failed" if options else "The tests stopped early")  # xdist crashes


def test_the_workflows_steps_and_script_run_and_files_that_it_leaves_out_are_named(bench):
    test = "import os, unittest\nfrom shop.cart import total\n\n\nclass T(unittest.TestCase):\n"
    test += "    def test_it(self):\n        assert open(os.environ['MADE']).read() == 'made\\n'\n"
    run = {"run": "python runtests.py", "env": {"MADE": "${{ github.workspace }}/made"}}
    files = {
        **PYTHON,
        "tests/test_made.py": test,
        "runtests.py": "import unittest\nunittest.main('tests.test_made')\n",
    }
    measured = bench.run(files | workflow("echo made > made", run, "rm -r shop"), {"shop/cart.py": DISCOUNT})
    assert measured.lines == {"shop/cart.py": UNTESTED}
    assert "Test files that the test command did not run: tests/test_cart.py." in measured.measurement.notes


def test_a_preparing_step_that_fails_is_a_failed_case_and_the_tests_still_run(bench):
    measured = bench.run(PYTHON | workflow("python -c 'exit(3)'", "pytest"))
    assert failed(measured) == [("step", "python -c 'exit(3)'")]
    assert ("tests/test_cart.py", "test_total") in [case.id for case in measured.cases]


def test_a_tool_in_toxs_deps_may_pin_another_release_of_the_project(bench):
    files = {name: text for name, text in PYTHON.items() if name.endswith(".py")} | {
        "setup.py": "from setuptools import setup\nsetup(name='six', version='0.1', packages=['shop'])\n",
        "tox.ini": "[testenv]\ndeps = python-dateutil==2.9.0\ncommands = pytest\n",  # it needs six>=1.5
    }
    assert bench.run(files, {"shop/cart.py": DISCOUNT}).lines == {"shop/cart.py": UNTESTED}


def test_source_that_is_named_like_a_test_is_measured_and_not_expected_to_hold_tests(bench):
    modules = {
        "shop/lab_tests.py": "def count(tests):\n    return len(tests)\n",
        "shop/tests.py": "class TestsView:\n    def add(self, case: 'TestCase'): ...\n",
    }
    test = "from shop.lab_tests import count\n" + CART_TEST + "    assert count([]) == 0\n"
    measured = bench.run(
        PYTHON | modules,
        {"shop/lab_tests.py": "def count(all):\n    return len(all)\n", "tests/test_cart.py": test},
    )
    assert measured.lines == {"shop/lab_tests.py": ([1, 2], [])}
    assert not [note for note in measured.measurement.notes if "did not run" in note]


def test_greenlets_are_not_traced_only_because_the_package_is_installed(bench):
    test = "import sys\n" + CART_TEST + "    assert 'greenlet' not in sys.modules\n"
    files = {**PYTHON, "requirements.txt": "greenlet\n", "tests/test_cart.py": test}
    assert bench.run(files, {"shop/cart.py": DISCOUNT}).lines == {"shop/cart.py": UNTESTED}


def test_threads_of_a_project_that_uses_greenlets_do_not_hang_on_python_3_11(bench):
    test = "import greenlet, threading\n" + CART_TEST + "    for _ in range(50):\n"
    test += "        threads = [threading.Thread(target=total, args=[[1]]) for _ in range(8)]\n"
    test += "        [each.start() for each in threads], [each.join() for each in threads]\n"
    files = {
        **PYTHON,
        "requirements.txt": "greenlet\n",
        ".python-version": "3.11\n",
        "tests/test_cart.py": test,
    }
    assert bench.run(files, {"shop/cart.py": DISCOUNT}, timeout=90).lines == {"shop/cart.py": UNTESTED}


def test_a_type_check_in_the_test_script_counts_and_sees_the_settings_as_committed(bench):
    files = node_project(package("node check.js --noEmit && node --test test/fee.test.js"))
    files |= {"tsconfig.json": '{"compilerOptions": {"strict": true}}'}
    check = 'process.exit(Object.keys(require("./tsconfig.json").compilerOptions).length - %d);\n'
    assert failed(bench.run(files | {"check.js": check % 1})) == []
    assert failed(bench.run(files | {"check.js": check % 0})) == [("step", "node check.js --noEmit")]


def test_an_unknown_program_that_fails_beside_the_runner_is_a_failed_step(bench):
    files = node_project(package("node size.js && node --test")) | {"size.js": "process.exit(1);\n"}
    assert failed(bench.run(files)) == [("step", "node size.js")]


def test_so_is_one_that_the_workflow_runs_as_a_test_command_of_its_own(bench):
    manifest = package("node --test", scripts={"test:versions": "sh versions.sh"})
    files = node_project(manifest) | {"versions.sh": "exit 1\n"}
    assert failed(bench.run(files | workflow("npm test", "npm run test:versions"))) == [
        ("step", "sh versions.sh")
    ]


def test_node_tests_see_the_workflows_variables_and_none_about_colour(bench):
    seen = 'require("node:assert").deepEqual([process.env.MODE, process.env.NO_COLOR], ["ci", undefined]);\n'
    files = (
        NODE | {"test/fee.test.js": seen + NODE_TEST} | workflow({"run": "npm test", "env": {"MODE": "ci"}})
    )
    assert [case.outcome for case in bench.run(files).cases] == ["passed"]


def test_wildcards_in_the_test_command_are_expanded_as_the_shell_would(bench):
    measured = bench.run(PYTHON | workflow("pytest -v tests/test_*.py"))
    assert (measured.measurement.problem, len(measured.cases)) == (None, 1)
