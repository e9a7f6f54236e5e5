import asyncio
from contextlib import ExitStack

import pytest

from tests.bot.harness import MODES, hosted_bot
from tests.bot.samples import PROJECT


@pytest.fixture(params=MODES)
def mode(request):
    return request.param


@pytest.fixture
def start_bot(github, tmp_path):
    """`start_bot(mode, files)` gives a `harness.Bot`."""
    with ExitStack() as stack:
        yield lambda mode, files: stack.enter_context(hosted_bot(github, mode, tmp_path / "mirrors", files))


@pytest.fixture
def bot(start_bot, mode):
    return start_bot(mode, PROJECT)


@pytest.fixture
def server_bot(start_bot):
    """For what is the same code in both modes, whatever wakes it."""
    return start_bot("server", PROJECT)


@pytest.fixture
def until():
    async def wait(condition):
        async with asyncio.timeout(90):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    return wait
