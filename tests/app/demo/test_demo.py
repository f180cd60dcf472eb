"""`mergeward demo`, as a user runs it."""

import os
import re
import signal
import subprocess
from types import SimpleNamespace

import pytest

from tests.support.tools import MERGEWARD
from tests.support.visitors import Visitor

pytestmark = pytest.mark.server


def demo(tmp_path, *arguments, **variables):
    environment = os.environ | {"TMPDIR": str(tmp_path), "COLUMNS": "200"} | variables
    options = {"cwd": tmp_path, "env": environment, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([MERGEWARD, "demo", *arguments], **options)


def test_it_goes_from_red_to_green_with_no_configuration_and_leaves_nothing_behind(tmp_path):
    with demo(tmp_path) as process:
        said = process.stdout.read()
    assert process.returncode == 0
    assert re.search(
        r"(?s)✗ mergeward / coverage.*shop/coupons\.py.*✓ mergeward / coverage.*edited.*Passed", said
    )
    assert re.search(r"(?s)– mergeward / mutation.*Would the tests notice.*if cents <= 2000:", said)
    assert "downloads nothing" not in said
    assert list(tmp_path.glob("mergeward-demo-*")) == []


def test_its_pages_stay_up_until_it_is_stopped(tmp_path):
    with demo(tmp_path, "--serve", "--offline") as process:
        try:
            url = next(
                found[1] for line in process.stdout if (found := re.search(r"pages are at (\S+)", line))
            )
            with Visitor(SimpleNamespace(url=url)) as person:
                person.sign_in("maintainer")
                fleet, billing = person.read("/"), person.read("/repositories/acme/billing")
                runs = re.findall(
                    r'href="(/runs/\d+)">Charge a fee', person.get("/repositories/acme/billing").text
                )
                run, tests = person.read(runs[0]), person.read("/repositories/acme/payments/tests")
                market = person.read("/repositories/acme/marketplace")
                explorer = person.read("/repositories/acme/marketplace/files")
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert re.search(r"Components of main.*Checkout.*▲.*Ledger.*▼.*\[Failed\] Drop the slow", market)
    assert "least covered payouts/banks/sepa.py 3 changes" in explorer
    assert "[Failing] acme/inventory" in fleet
    assert "acme/payments main is red since" in fleet
    assert re.search("The fee is 35 cents.*answers_in_time 2 flakes", tests)
    assert all(f"[{state}]" in billing for state in ("Failed", "Could not evaluate", "Awaits approval"))
    assert re.search(r"print\(f.* house-style no-print Use the log, not print\(\)\. 10 ", run)
    assert list(tmp_path.glob("mergeward-demo-*")) == []
