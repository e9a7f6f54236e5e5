"""The serverless bot's mirror, which fetches blobs once a worker has asked for them."""

from contextlib import suppress

import pytest

from pawlbot.admin.workflows import workflow_files
from pawlbot.bot import mirror as mirroring
from pawlbot.bot import serverless
from pawlbot.bot.analysis.repository import open_mirror
from pawlbot.bot.mirror import Mirrors, SupplyError
from pawlbot.errors import PawlError
from tests.job.projects import tangled
from tests.support.repo import Repo, invoke_pawl


@pytest.fixture
async def mirror(repo, tmp_path):
    async def token():
        return "unused"

    repo.git("config", "uploadpack.allowFilter", "true")
    async with Mirrors(tmp_path / "mirrors").open(0, "acme/project", repo.path.as_uri(), token) as mirror:
        mirror.leave_out_blobs()
        yield mirror


def reader(mirror, commit):
    async def read():
        with open_mirror(mirror.path) as repository, suppress(PawlError):
            return repository.read_file(commit, "pawl.toml")
        return b"the default"

    return read


async def test_an_answer_given_without_a_blob_is_discarded(repo, mirror):
    old, new = repo.commit({"pawl.toml": "old"}), repo.commit({"pawl.toml": "new"})
    await mirror.fetch([new])
    assert await mirror.supplying(reader(mirror, new)) == b"new"
    lacking = Repo(mirror.path).git("rev-list", "--objects", "--missing=print", new)
    assert f"?{repo.git('rev-parse', f'{old}:pawl.toml')}" in lacking


async def test_a_blob_that_cannot_be_fetched_gives_no_answer(repo, mirror):
    commit = repo.commit({"pawl.toml": "strict"})
    await mirror.fetch([commit])
    repo.path.rename(repo.path.with_name("gone"))
    with pytest.raises(SupplyError, match="Cannot fetch"):
        await mirror.supplying(reader(mirror, commit))


def test_a_failed_fetch_is_no_verdict_and_the_next_job_judges(github, tmp_path, monkeypatch):
    project = github.create_repository(files=workflow_files("serverless") | {"pawl.toml": "\n"}, installed=False)
    pull = project.open_pull({"debt.py": tangled("route", 22)})
    event = project.bot_triggers()[-1]
    env = project.actions_environment(event.name, event.payload) | {"PAWL_CACHE_DIR": str(tmp_path)}
    with monkeypatch.context() as outage:
        outage.setattr(serverless, "_RETRY_SECONDS", 0)
        outage.setattr(mirroring, "as_lines", lambda _: b"1" * 40)  # which the server refuses
        failed = invoke_pawl("reconcile", cwd=tmp_path, env=env)
    assert (failed.status, "Cannot fetch" in failed.stderr, "Internal" in failed.stderr) == (2, True, False)
    assert pull.checks["Pawl"].conclusion != "success"
    assert invoke_pawl("reconcile", cwd=tmp_path, env=env).status == 0
    assert any("`route`" in comment.body for comment in pull.comments)
