"""The fixtures `github`, `enterprise_github` and `project`."""

import os
from contextlib import contextmanager
from functools import cache

import pytest

from tests.support.extras import TOOLS, need_file


@cache
def _contract():
    from tests.fake_github.contract import Contract

    if os.environ.get("PAWL_REQUIRE_EXTRAS") or (TOOLS / "openapi/rest.json").exists():
        return Contract(need_file("openapi/rest.json").parent)
    return None


@contextmanager
def checked_github(folder, **options):
    """A fake that fails the test if any traffic broke GitHub's contract or asked for an unknown route."""
    from tests.fake_github.github import FakeGitHub

    with FakeGitHub(folder, contract=_contract(), **options) as fake:
        yield fake
    assert not fake.violations, "\n".join(dict.fromkeys(fake.violations))


@pytest.fixture
def github(tmp_path_factory):
    with checked_github(tmp_path_factory.mktemp("github")) as fake:
        yield fake


@pytest.fixture
def enterprise_github(tmp_path_factory):
    with checked_github(tmp_path_factory.mktemp("github"), enterprise=True) as fake:
        yield fake


@pytest.fixture
def project(github):
    """`acme/project`: public, with the App installed and the run workflow on its default branch."""
    from pawlbot.admin.workflows import workflow_files

    return github.create_repository(files={"README.md": "A project\n", **workflow_files("server")})
