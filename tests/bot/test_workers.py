import asyncio
import os
import signal
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import psutil
import pytest

from pawlbot.bot.workers.pool import WorkerLimitError, WorkerLimits, Workers
from pawlbot.config.folders import cache_folder
from pawlbot.errors import PawlError
from pawlbot.git.process import run_git

HOG = "import time; held = b'x' * (200 << 20); time.sleep(600)"


@pytest.fixture
async def workers():
    pool = Workers(2, WorkerLimits(seconds=120, memory=150 << 20))
    yield pool
    await pool.close()


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_warm_worker_has_each_calls_own_cache(workers, tmp_path):
    first = await workers.run(None, os.getpid)
    assert await workers.run(tmp_path / "a", cache_folder) == tmp_path / "a"
    assert await workers.run(tmp_path / "b", cache_folder) == tmp_path / "b"
    assert await workers.run(None, print, "noise on standard output") is None
    assert await workers.run(None, bytes, 5 << 20) == bytes(5 << 20)
    assert await workers.run(None, os.getpid) == first != os.getpid()


async def test_neither_a_worker_nor_what_it_starts_gets_a_secret(workers, monkeypatch):
    names = ("GITHUB_TOKEN", "ACTIONS_RUNTIME_TOKEN", "PAWL_WEBHOOK_SECRET", "GIT_CONFIG_VALUE_0", "ANY_OTHER_NAME")
    for name in (*names, "https_proxy"):
        monkeypatch.setenv(name, "hunter2")
    started_with = psutil.Process(await workers.run(None, os.getpid)).environ()
    passed_on = await workers.run(None, subprocess.getoutput, "env")
    assert started_with["PATH"] == os.environ["PATH"] and "PATH=" in passed_on
    assert "hunter2" not in passed_on + str(started_with)


async def test_errors_come_back_and_bugs_with_their_traceback(workers, tmp_path):
    with pytest.raises(PawlError, match="git failed"):
        await workers.run(None, partial(run_git, ["no-such-command"], cwd=tmp_path))
    with pytest.raises(RuntimeError, match=r"(?s)Traceback.*ValueError"):
        await workers.run(None, int, "x")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ((exec, HOG, {}), "over 150 MB"),
        ((subprocess.run, [sys.executable, "-c", HOG]), "over 150 MB"),
        ((signal.raise_signal, signal.SIGKILL), "crashed"),
    ],
    ids=["memory", "a child's memory", "crash"],
)
async def test_a_pathological_call_fails_alone(workers, call, message):
    scratch = await workers.run(None, tempfile.gettempdir)
    failed, fine = await asyncio.gather(workers.run(None, *call), workers.run(None, abs, -1), return_exceptions=True)
    assert isinstance(failed, WorkerLimitError) and message in str(failed)
    assert fine == await workers.run(None, abs, -1) == 1
    assert not await asyncio.to_thread(Path(scratch).exists)


async def test_the_time_limit_ends_a_call():
    with pytest.raises(WorkerLimitError, match="PAWL_ANALYSIS_SECONDS"):
        await Workers(1, WorkerLimits(seconds=0.1, memory=1 << 30)).run(None, signal.pause)


async def test_cancelling_ends_the_workers_children(workers, tmp_path, until):
    noted = tmp_path / "pid"
    call = asyncio.create_task(workers.run(None, subprocess.run, ["sh", "-c", f"echo $$ > {noted}; exec sleep 600"]))
    await until(lambda: noted.exists() and noted.read_text())
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    await until(lambda: is_gone(int(noted.read_text())))


async def test_a_worker_that_died_while_idle_is_replaced(workers, until):
    first = await workers.run(None, os.getpid)
    os.kill(first, signal.SIGKILL)
    await until(lambda: is_gone(first))
    assert await workers.run(None, os.getpid) != first
