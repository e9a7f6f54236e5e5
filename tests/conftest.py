import os

import pytest
from hypothesis import HealthCheck, settings

from tests.fake_github.fixtures import enterprise_github, github, project  # noqa: F401
from tests.support.repo import Repo
from tests.support.thrift import pytest_collection_finish, pytest_configure, pytest_xdist_auto_num_workers  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _isolated_environment(tmp_path_factory):
    """No test sees the developer's git settings, tokens or cache, or the workflow that runs the suite."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("GIT_", "GITHUB_", "GH_", "PAWL_", "PYTEST_XDIST_")) and name != "PAWL_REQUIRE_EXTRAS":
                patch.delenv(name)
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("PAWL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PAWL_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        patch.setenv("PAWL_LOCK_DIR", str(tmp_path_factory.mktemp("locks")))
        for name in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"):  # a real GPU is not the tests' to wait for
            patch.setenv(name, "")
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # a measured project's pytest needs none of our plugins
        # A test that forgets the fake GitHub must not reach the real one.
        patch.setenv("PAWL_GITHUB_API_URL", "http://127.0.0.1:9")
        yield


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo")
