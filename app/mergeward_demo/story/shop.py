"""The demo's sample repository: a small Python package, and changes to it."""

from mergeward_demo.fake_github import Files

PYPROJECT = """\
[project]
name = "{name}"
version = "1.0"

[tool.pytest.ini_options]
testpaths = ["tests"]
pythonpath = ["."]
"""

CART = '''\
"""Prices are in cents."""


def subtotal(items):
    return sum(price * quantity for price, quantity in items)


def shipping(cents):
    if cents >= 5000:
        return 0
    return 495
'''

COUPONS = '''\
"""Codes that take money off an order."""

PERCENT_OFF = {"WELCOME": 10, "LOYAL": 15}


def discount(cents, code):
    percent = PERCENT_OFF.get(code.strip().upper())
    if percent is None:
        raise ValueError(f"There is no coupon {code!r}")
    if cents < 2000:
        return 0
    return cents * percent // 100
'''

START: Files = {
    "LICENSE": "This sample is free to use.\n",
    "pyproject.toml": PYPROJECT.format(name="shop"),
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "tests/test_cart.py": """\
from shop.cart import shipping, subtotal


def test_subtotal():
    assert subtotal([(250, 2), (100, 1)]) == 600


def test_shipping_is_free_on_large_orders():
    assert (shipping(4999), shipping(5000)) == (495, 0)
""",
}

UNTESTED: Files = {
    "shop/coupons.py": COUPONS,
    "shop/cart.py": CART.replace('"""\n\n', '"""\n\nfrom shop.coupons import discount\n\n', 1)
    + """

def total(items, code=None):
    cents = subtotal(items)
    if code:
        cents -= discount(cents, code)
    return cents + shipping(cents)
""",
}

TESTS: Files = {
    "tests/test_coupons.py": """\
from unittest import TestCase

from shop.cart import total


def test_a_coupon_takes_its_share_off():
    assert total([(10000, 1)], " welcome ") == 9000


def test_small_orders_get_no_discount():
    assert total([(1000, 1)], "LOYAL") == 1495


def test_an_unknown_coupon_is_refused():
    TestCase().assertRaises(ValueError, total, [(10000, 1)], "FREE")
"""
}

# With these a sample needs nothing but Python's standard library.
SELF_CONTAINED: Files = {
    ".mergeward.yml": "coverage:\n  command: python3 tests/run.py\n  reports: [lcov.info]\n",
    "tests/run.py": '''\
"""Runs every test function, and writes which lines ran and which way each `if` went, as LCOV."""

import ast
import runpy
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement


def run_tests(results_file=None):
    results = Element("testsuite")
    for path in sorted(Path("tests").glob("test_*.py")):
        for name, test in runpy.run_path(str(path)).items():
            if name.startswith("test_"):
                case = SubElement(results, "testcase", classname=str(path), name=name)
                try:
                    test()
                except BaseException as error:
                    if not results_file:
                        raise
                    SubElement(case, "failure", message=repr(error))
                else:
                    print(f"{path}::{name} passed", flush=True)
    if results_file:
        ElementTree(results).write(results_file)


def statements(path):
    nodes = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.stmt)]
    prose = [node for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)]
    return [node for node in nodes if node not in prose]


def follow(frame, event, _):
    """Notes each step from one line to the next. Line 0 is outside the function."""
    path, last = frame.f_code.co_filename, 0

    def step(frame, event, _):
        nonlocal last
        if event in ("line", "return"):
            line = frame.f_lineno if event == "line" else 0
            steps[path].add((last, line))
            last = line
        return step

    return step if path.startswith(root) else None


root, steps = str(Path.cwd()), defaultdict(set)
sys.path.insert(0, root)
sys.settrace(follow)
run_tests(*sys.argv[1:])
sys.settrace(None)
with open("lcov.info", "w") as report:
    for path in (path for package in Path().glob("*/__init__.py") for path in package.parent.glob("*.py")):
        taken, nodes = steps[str(path.resolve())], statements(path)
        print(f"SF:{path}", file=report)
        for line in sorted({node.lineno for node in nodes}):
            print(f"DA:{line},{sum(to == line for _, to in taken)}", file=report)
        for node in (node for node in nodes if isinstance(node, ast.If)):
            entered = [to == node.body[0].lineno for line, to in taken if line == node.lineno]
            for way in (True, False):
                print(f"BRDA:{node.lineno},0,{way},{entered.count(way)}", file=report)
        print("end_of_record", file=report)
''',
}
# Mutation needs each test's result.
WITH_RESULTS: Files = {
    **SELF_CONTAINED,
    ".mergeward.yml": "coverage:\n  command: python3 tests/run.py junit.xml\n  reports: [lcov.info]\n",
}
