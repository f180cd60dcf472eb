"""Python projects of many layouts, installed and run for real in the sandbox."""

import pytest

from tests.support.projects import CART, CART_TEST, DISCOUNT, PYTHON, UNTESTED
from tests.support.suites import Bench
from tests.support.tools import needs

pytestmark = needs("bwrap")

NEEDS_SIX = "import six\n" + CART_TEST
PROJECT = '[project]\nname = "shop"\nversion = "1"\ndescription = ""\nrequires-python = ">=3.9"\n'
FLIT = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
SRC = {"src/shop/__init__.py": "", "src/shop/cart.py": CART, "tests/test_cart.py": NEEDS_SIX}
UNITTEST = """import unittest
from shop.cart import total


class Totals(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), 3)
"""
DJANGO = """import os, sys
from django.core.management import execute_from_command_line

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
"""

LAYOUTS = {
    "an application that would not build": {
        **PYTHON,
        "pyproject.toml": PROJECT + 'dependencies = ["six"]\n',
        "billing/__init__.py": "",
        "tests/test_cart.py": NEEDS_SIX,
    },
    "src with a test extra": {
        **SRC,
        "pyproject.toml": PROJECT + 'optional-dependencies.testing = ["six"]\n' + FLIT,
    },
    "a uv workspace with a dependency group": {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\n[dependency-groups]\ntest = ["six"]\n',
        "libs/shop/pyproject.toml": PROJECT + FLIT,
        **{f"libs/shop/{path}": text for path, text in SRC.items()},
    },
    "poetry": {
        **PYTHON,
        "tests/test_cart.py": NEEDS_SIX,
        "pyproject.toml": '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.9"\n'
        '[tool.poetry.group.test]\noptional = true\ndependencies = { six = "*" }\n',
    },
    "setup.py whose tests need an optional dependency": {
        **PYTHON,
        "tests/test_cart.py": NEEDS_SIX,
        "setup.py": "from setuptools import setup\n\n"
        'setup(name="shop", packages=["shop"], extras_require={"tests": [], "all": ["six"]})\n',
    },
    "a folder of requirements": {
        **SRC,
        "requirements/base.txt": "",
        "requirements/test.txt": "-r ../deps.txt\n",
        "requirements/docs.txt": "--no-such-option\n",
        "deps.txt": "six\n",
    },
    "unittest and no manifest": {
        "shop/cart.py": CART,
        "tests.py": UNITTEST,
    },
    "a package named like a folder of examples": {
        "sample/__init__.py": "",
        "sample/cart.py": CART,
        "tests/test_cart.py": CART_TEST.replace("shop", "sample"),
    },
    "loose modules in a folder, with no manifest": {
        "backend/cart.py": CART,
        "backend/tests/test_cart.py": CART_TEST.replace("shop.", ""),
    },
    "a setup.py that cannot build, and a linter that cannot be installed": {
        **PYTHON,
        "tests/test_cart.py": NEEDS_SIX,
        "setup.py": "import six\n",
        "requirements.txt": "six\n",
        "requirements-dev.txt": "flake8==0.0.0\n",
    },
    "Django": {
        "shop/__init__.py": "",
        "shop/cart.py": CART,
        "shop/tests.py": UNITTEST,
        "manage.py": DJANGO,
        "settings.py": "SECRET_KEY = 'x'\n",
        "requirements.txt": "django\n",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_untested_function_is_exactly_what_is_missing(bench, layout):
    files = LAYOUTS[layout]
    cart = next(path for path in files if path.endswith("/cart.py"))
    assert bench.run(files, {cart: DISCOUNT}).lines == {cart: UNTESTED}


def test_the_projects_threshold_and_workers_change_nothing_and_its_exclusions_hold(bench):
    settings = (
        '[tool.pytest.ini_options]\naddopts = "-n 2 --cov=shop --cov-fail-under=100 -W error"\n'
        '[tool.coverage.run]\nbranch = true\nparallel = true\nsource = ["shop"]\nomit = ["shop/old.py"]\n'
        '[tool.coverage.report]\nfail_under = 100\nexclude_also = ["def __repr__"]\n'
    )
    change = {"shop/cart.py": DISCOUNT + "\n\ndef __repr__():\n    return ''\n", "shop/old.py": "a = 1\n"}
    measured = bench.run({**PYTHON, "pyproject.toml": settings}, change)
    assert "2 workers" in measured.log
    assert measured.lines == {"shop/cart.py": UNTESTED}


def test_subprocesses_and_forks_are_measured(bench):
    test = """import multiprocessing, subprocess, sys
from shop.cart import discount


def test_elsewhere(tmp_path):
    code = f"import sys; sys.path[:0] = {sys.path}; from shop.cart import discount; discount(10)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env={}, check=True)
    child = multiprocessing.get_context("fork").Process(target=discount, args=[1])
    child.start()
    child.join()
"""
    measured = bench.run(PYTHON, {"shop/cart.py": DISCOUNT, "tests/test_elsewhere.py": test})
    assert measured.lines == {"shop/cart.py": ([5, 6, 7, 8], [])}


def test_lines_after_a_switch_between_greenlets_are_measured(bench):
    source = "def pause(switch):\n    switch()\n    return 1\n"
    test = """import greenlet
from shop.pause import pause


def test_pause():
    child = greenlet.greenlet(pause)
    child.switch(greenlet.getcurrent().switch)
    assert child.switch() == 1
"""
    change = {"requirements.txt": "greenlet\n", "shop/pause.py": source, "tests/test_pause.py": test}
    assert bench.run(PYTHON, change).lines == {"shop/pause.py": ([1, 2, 3], [])}


def test_a_module_that_no_test_imports_counts_in_the_total_unless_it_is_generated(bench):
    change = {"shop/tax.py": "RATE = 5\n", "shop/wire.py": "# Generated by a tool. Do not edit.\nA = 1\n"}
    measured = bench.run(PYTHON, change)
    assert measured.lines == {"shop/tax.py": ([], [1])}
    assert (measured.result.total.covered, measured.result.total.total) == (2, 3)


def test_a_second_run_installs_nothing_until_the_dependencies_change(bench):
    files = {
        **PYTHON,
        "requirements.txt": "-r more.txt\n",
        "more.txt": "six\n",
        "tests/test_cart.py": NEEDS_SIX,
    }
    assert "uv pip install" in bench.run(files).log
    again = bench.run(files, {"shop/cart.py": DISCOUNT})
    assert "$ uv" not in again.log
    assert again.lines == {"shop/cart.py": UNTESTED}
    assert "No module named 'six'" in bench.run(files, {"more.txt": ""}).problem.output


DYNAMIC = PROJECT.replace('version = "1"', 'dynamic = ["version"]') + FLIT
SAME_VERSION = """import importlib.metadata, shop


def test_version():
    assert importlib.metadata.version("shop") == shop.__version__
"""


def test_a_package_is_built_again_only_when_its_version_changes(bench):
    files = {
        **PYTHON,
        "pyproject.toml": DYNAMIC,
        "shop/__init__.py": '__version__ = "1"\n',
        "tests/test_version.py": SAME_VERSION,
    }
    bench.run(files)
    again = bench.run(files, {"shop/cart.py": DISCOUNT})
    assert ("$ uv" in again.log, again.lines) == (False, {"shop/cart.py": UNTESTED})
    bumped = bench.run(files, {"shop/__init__.py": '__version__ = "2"\n'})
    assert bumped.lines == {"shop/__init__.py": ([1], [])}


@pytest.mark.parametrize(
    ("install", "before", "after"),
    [
        (
            {
                "setup.py": "import shutil, setuptools\nshutil.copy('rate', 'rates.py')\n"
                "setuptools.setup(name='shop', packages=[])"
            },
            {"rate": "RATE = 1"},
            {},
        ),
        (
            {
                "requirements.txt": "./rates\n",
                "rates/pyproject.toml": PROJECT.replace("shop", "rates") + FLIT,
            },
            {"rates/src/rates.py": "RATE = 1"},
            {
                "rates/src/rates.py": "RATE = 2",
                "tests/test_rate.py": "from rates import RATE\nassert RATE == 2",
            },
        ),
    ],
    ids=["it writes in the checkout", "it copies from the checkout"],
)
def test_an_install_that_writes_in_the_checkout_or_copies_from_it_is_never_stale(
    bench, install, before, after
):
    files = {**PYTHON, **install, **before, "tests/test_rate.py": "from rates import RATE\n"}
    for change in ({}, after):
        assert bench.run(files, {**change, "shop/cart.py": DISCOUNT}).lines["shop/cart.py"] == UNTESTED


@pytest.mark.registry
def test_an_environment_serves_a_checkout_at_another_path(tmp_path):
    unsandboxed = Bench(tmp_path, sandboxed=False)
    files = {
        "setup.py": "from setuptools import setup\n"
        "setup(name='shop', package_dir={'shop': 'lib'}, packages=['shop'])\n",
        "lib/__init__.py": "",
        "lib/cart.py": CART,
        "tests/test_cart.py": CART_TEST,
    }
    unsandboxed.run(files)
    again = unsandboxed.run(files, {"lib/cart.py": DISCOUNT})
    assert ("$ uv" in again.log, again.lines) == (False, {"lib/cart.py": UNTESTED})


def test_setup_replaces_the_install_and_an_installed_copy_does_not_hide_the_checkout(bench):
    files = {**SRC, "pyproject.toml": PROJECT + 'optional-dependencies.test = ["not a name"]\n', "src/x": ""}
    setup = (
        'uv pip install six && cp -r src/shop "$(python -c "import site; print(site.getsitepackages()[0])")"'
    )
    measured = bench.run(files, {"src/shop/cart.py": DISCOUNT}, setup=setup)
    assert measured.lines == {"src/shop/cart.py": UNTESTED}


def test_failed_tests_are_named(bench):
    problem = bench.run(PYTHON, {"shop/cart.py": "def total(prices):\n    return 0\n"}).problem
    assert (problem.title, problem.failed_tests) == ("Tests failed", ("tests/test_cart.py › test_total",))
    assert "pytest" in problem.command
    assert "assert 0 == 3" in problem.output


@pytest.mark.parametrize(
    "change",
    [
        {"pytest.ini": "[pytest]\naddopts = --collect-only\n"},
        {"pytest.ini": "[pytest]\naddopts = -k nothing\n"},
        {"tests/test_cart.py": "import pytest\npytestmark = pytest.mark.skip\n" + CART_TEST},
    ],
)
def test_making_no_test_run_is_an_error(bench, change):
    assert bench.run(PYTHON, change).problem.title == "No tests ran"


def test_a_failed_install_says_so(bench):
    problem = bench.run({**PYTHON, "requirements.txt": "six>=1,<1\n"}).problem
    assert problem.title == "Installing dependencies failed"
    assert "six" in problem.output


def test_a_python_that_cannot_be_had_is_an_error_if_required_and_a_note_if_pinned(bench):
    variables = {"UV_PYTHON_DOWNLOADS": "never"}
    required = {**PYTHON, "pyproject.toml": PROJECT.replace(">=3.9", ">=3.99")}
    assert bench.run(required, variables=variables).problem.title == "Missing toolchain: Python"
    pinned = bench.run(
        {**PYTHON, ".python-version": "3.99\n"}, {"shop/cart.py": DISCOUNT}, variables=variables
    )
    assert pinned.lines == {"shop/cart.py": UNTESTED}
    assert "Python 3.99 is not available" in pinned.measurement.notes[0]


def test_a_source_setting_that_names_none_of_the_project_is_ignored(bench):
    files = {**PYTHON, ".coveragerc": "[run]\nsource = pytest, tests\n"}
    assert bench.run(files, {"shop/cart.py": DISCOUNT}).lines == {"shop/cart.py": UNTESTED}
