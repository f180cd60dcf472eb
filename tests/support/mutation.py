"""A Python project whose own command writes coverage and JUnit results, with nothing to install."""

RUNNER = """\
import os, runpy, sys, trace
from xml.etree.ElementTree import Element, ElementTree, SubElement

sys.path.insert(0, os.getcwd())
sys.dont_write_bytecode = False
suite = Element("testsuite")


def run():
    for file in sorted(name for name in os.listdir("tests") if name.startswith("test_")):
        for name, test in runpy.run_path(f"tests/{file}").items():
            if name.startswith("test_"):
                case = SubElement(suite, "testcase", classname=f"tests/{file}", name=name)
                try:
                    test()
                except BaseException as error:
                    SubElement(case, "failure", message=repr(error))


tracer = trace.Trace(trace=False, ignoredirs=[sys.base_prefix])
tracer.runfunc(run)
ElementTree(suite).write("junit.xml")
with open("lcov.info", "w") as report:
    print("SF:cart.py", file=report)
    for number, line in enumerate(open("cart.py"), 1):
        if line.strip():
            print(f"DA:{number},{tracer.counts.get((os.path.abspath('cart.py'), number), 0)}", file=report)
    print("end_of_record", file=report)
"""
POLICY = "coverage:\n  command: python3 tests/run.py\n  reports: [lcov.info]\n"
SHOP = {
    ".mergeward.yml": POLICY,
    "cart.py": "FREE = 50\n",
    "tests/run.py": RUNNER,
    "tests/test_free.py": "import cart\n\n\ndef test_free():\n    assert cart.FREE\n",
}
SHIPS = "def ships_free(amount):\n    return amount >= FREE\n"
FEE = "def fee(amount):\n    return amount + 5\n"


def cart(*functions):
    """The first function's body is on line 4, and each further one 3 lines later."""
    return {"cart.py": "\n".join([SHOP["cart.py"], *functions])}


def checks(name, *lines):
    body = "".join(f"    {line}\n" for line in lines)
    return {f"tests/test_{name}.py": f"import os, time\nfrom cart import *\n\n\ndef test_{name}():\n{body}"}
