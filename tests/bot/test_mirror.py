import asyncio
import base64
import os
import shutil

import psutil
import pytest

from pawlbot.bot.mirror import Mirrors, TransferError
from pawlbot.errors import PawlError
from pawlbot.git.repository import open_repository


@pytest.fixture
def remote(github):
    return github.create_repository(files={"a.py": "x = 1\n"}, private=True)


@pytest.fixture
def mirrors(tmp_path):
    return Mirrors(tmp_path / "mirrors")


def opened(mirrors, remote, installation=1, token=None):
    async def provide():
        return token or remote.actions_token()

    return mirrors.open(installation, remote.full_name, remote.clone_url, provide)


async def test_commits_are_fetched_once_however_many_ask(github, remote, mirrors):
    fork_head = remote.open_pull({"b.py": "y = 2\n"}, fork=True).head

    async def fetch():
        async with opened(mirrors, remote) as mirror:
            await mirror.fetch([remote.head, fork_head, fork_head])
            with open_repository(mirror.path) as repository:
                return repository.read_file(fork_head, "b.py")

    assert await asyncio.gather(fetch(), fetch(), fetch()) == [b"y = 2\n"] * 3
    assert [endpoint for _, endpoint, _ in github.git_calls].count("info/refs") == 1


async def test_refs_are_matched_exactly(remote, mirrors):
    remote.push("refs/heads/missing", {"b.py": ""})
    async with opened(mirrors, remote) as mirror:
        assert await mirror.fetch_ref("refs/heads/main") == remote.head
        assert await mirror.fetch_ref("refs/heads/missing") is None
        with pytest.raises(PawlError, match="not a full commit id"):
            await mirror.fetch(["--upload-pack=false"])


async def test_the_token_is_in_no_argument_file_or_error(github, remote, mirrors, tmp_path):
    token, seen = remote.actions_token(), []
    github.faults.on("GIT", lambda: seen.extend(" ".join(child.cmdline()) for child in psutil.Process().children(True)))
    async with opened(mirrors, remote, token=token) as mirror:
        await mirror.fetch([remote.head])
        with pytest.raises(TransferError) as raised:
            await mirror.fetch(["1" * 40])
    assert any("fetch" in line for line in seen)
    seen += [str(raised.value), *(path.read_text("latin-1") for path in tmp_path.rglob("*") if path.is_file())]
    for secret in (token, base64.b64encode(f"x-access-token:{token}".encode()).decode()):
        assert secret not in "".join(seen)


async def test_a_failed_or_killed_fetch_leaves_a_usable_mirror(github, remote, mirrors):
    async with opened(mirrors, remote) as mirror:
        github.faults.fail("GIT", times=4)
        with pytest.raises(TransferError):
            await mirror.fetch([remote.head])
        (mirror.path / "refs/pawl").mkdir(exist_ok=True)
        (mirror.path / f"refs/pawl/{remote.head}.lock").touch()
        await mirror.fetch([remote.head])


async def test_a_failed_fetch_gives_its_space_back(github, remote, mirrors):
    async with opened(mirrors, remote) as mirror:
        half_written = mirror.path / "objects/pack/tmp_pack_abc"
        github.faults.on("GIT", half_written.touch)
        with pytest.raises(TransferError):
            await mirror.fetch(["1" * 40])
        assert github.git_calls and not half_written.exists()


async def test_a_disk_that_is_smaller_than_the_limit_keeps_room_for_the_inbox(remote, mirrors, monkeypatch):
    async with opened(mirrors, remote) as mirror:
        await mirror.fetch([remote.head])
    assert await mirrors.trim(1 << 30) > 0
    full = shutil.disk_usage(mirror.path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    assert (await mirrors.trim(1 << 30), mirror.path.exists()) == (0, False)


async def test_installations_share_nothing(remote, mirrors):
    async with opened(mirrors, remote, 1) as first, opened(mirrors, remote, 2) as second:
        await first.fetch([remote.head])
        assert first.cache != second.cache
        with open_repository(second.path) as repository:
            assert repository.find_commit(remote.head) is None


async def test_trimming_deletes_the_least_recently_used_and_never_one_in_use(remote, mirrors):
    paths = []
    for installation in (1, 2, 3):
        async with opened(mirrors, remote, installation) as mirror:
            await mirror.fetch([remote.head])
            paths.append(mirror.path)
    size = await mirrors.trim(1 << 30)
    async with opened(mirrors, remote, 1):
        assert await mirrors.trim(size - 1) < size
        assert [path.exists() for path in paths] == [True, False, True]
    os.utime(paths[0], (0, 0))
    await mirrors.trim(1 << 30)
    assert [path.exists() for path in paths] == [False, False, True]
