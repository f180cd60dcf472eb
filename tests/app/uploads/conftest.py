import pytest

from tests.support.world import World


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A running server for the tests that need only a repository of their own."""
    with World(tmp_path_factory.mktemp("uploads")) as world:
        yield world.start()
