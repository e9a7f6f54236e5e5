"""The serverless bot's mirror, which fetches blobs once a worker has asked for them."""

from contextlib import suppress

import pytest

from pawlbot.bot.analysis.repository import open_mirror
from pawlbot.bot.mirror import Mirrors, TransferError
from pawlbot.errors import PawlError
from tests.support.repo import Repo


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
    with pytest.raises(TransferError, match="Cannot fetch"):
        await mirror.supplying(reader(mirror, commit))
