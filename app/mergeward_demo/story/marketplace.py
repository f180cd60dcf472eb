"""A sample with components, each with its own trend, and pull requests that miss their limits."""

from mergeward_demo.fake_github import Files
from mergeward_demo.story import billing, shop

POLICY = f"""\
{shop.SELF_CONTAINED[".mergeward.yml"]!s}  max_drop: 1
  components:
    - {{name: Checkout, paths: [checkout/], threshold: 100, branches: 100}}
    - {{name: Ledger, paths: [ledger/]}}
    - {{name: Payouts, paths: [payouts/]}}
"""


def _package(name: str, written: int, tested: int) -> Files:
    files = billing.release(name, written, tested)
    return {path.replace("test_money", f"test_{name}"): text for path, text in files.items()}


def _unloaded(path: str, written: int) -> Files:
    """A module that no test loads and no report lists, which only the explorer shows."""
    return {path: billing.release("any", written, 0)["any/money.py"]}


PUSHES: tuple[Files, ...] = (
    {
        **shop.SELF_CONTAINED,
        ".mergeward.yml": POLICY,
        "LICENSE": shop.START["LICENSE"],
        **_package("checkout", 3, 1),
        **_package("ledger", 2, 2),
        **_package("payouts", 4, 2),
        **_unloaded("payouts/banks/sepa.py", 1),
        **_unloaded("payouts/banks/swift.py", 2),
    },
    {**_package("checkout", 4, 3), **_package("ledger", 4, 2), **_unloaded("payouts/banks/sepa.py", 2)},
    {**_package("checkout", 4, 4), **_package("ledger", 6, 3), **_unloaded("payouts/banks/sepa.py", 3)},
)

ONE_WAY: Files = {
    "checkout/gifts.py": """\
def wrapped(cents, is_gift):
    if is_gift:
        cents += 300
    return cents
""",
    "tests/test_gifts.py": """\
from checkout.gifts import wrapped


def test_a_gift_costs_more():
    assert wrapped(1000, True) == 1300
""",
}

FEWER_TESTS: Files = {"tests/test_payouts.py": None}
