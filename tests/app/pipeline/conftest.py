import pytest

from tests.support.world import World


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A running server for the tests of one module that need only a repository of their own."""
    with World(tmp_path_factory.mktemp("shared")) as world:
        yield world.start()
