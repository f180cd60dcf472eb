import json
import subprocess

import pytest

from tests.support.actions import clean_environment
from tests.support.mutation import SHIPS, SHOP, cart, checks
from tests.support.repos import Repo
from tests.support.tools import MERGEWARD


@pytest.mark.slow
def test_it_shows_what_no_test_notices_and_keeps_the_exit_code_and_the_files(tmp_path):
    shop, result = Repo(tmp_path / "my shop", SHOP), tmp_path / "result.json"

    def local():
        argv = [MERGEWARD, "local", "--mutate", "--json-out", result]
        said = subprocess.check_output(argv, cwd=shop.root, env=clean_environment(tmp_path), text=True)
        return said, json.loads(result.read_text())["mutation"]

    said, mutation = local()
    assert ("Nothing to mutate" in said, mutation) == (True, None)
    shop.write(cart(SHIPS) | checks("ships", "ships_free(60)"))
    said, mutation = local()
    assert "cart.py:4: No test fails when `>=` becomes `>`.\n  - return amount >= FREE\n" in said
    assert [each["fate"] for each in mutation["mutants"]] == ["survived"]
    assert (shop.root / "cart.py").read_text() == cart(SHIPS)["cart.py"]
