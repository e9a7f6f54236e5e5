import asyncio

import pytest

from tests.support.postgres import running_cluster


@pytest.fixture(scope="session")
def cluster():
    with running_cluster() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """None for SQLite."""
    return request.getfixturevalue("cluster").new_database() if request.param == "postgres" else None


@pytest.fixture
def until():
    async def wait(condition):
        async with asyncio.timeout(90):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    return wait
