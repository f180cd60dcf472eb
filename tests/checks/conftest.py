import pytest

from tests.support.machine import Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)
