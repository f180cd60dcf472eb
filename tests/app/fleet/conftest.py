import pytest

from tests.support.fleet import open_rig
from tests.support.postgres import database_url, postgres

__all__ = ["database_url", "postgres"]


@pytest.fixture
async def rig(tmp_path, hub, database_url):
    async with open_rig(tmp_path, hub, database_url=database_url) as rig:
        yield rig
