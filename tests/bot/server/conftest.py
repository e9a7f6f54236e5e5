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
