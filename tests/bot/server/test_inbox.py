"""One contract, on both inboxes."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing, suppress

import pytest

from pawlbot.bot.server.inbox import InboxError, Job
from pawlbot.bot.server.sqlite_inbox import open_sqlite_inbox


def open_postgres(url, takeover=60):
    from pawlbot.bot.server.postgres_inbox import open_postgres_inbox

    return open_postgres_inbox(url, takeover=takeover)


@pytest.fixture
def open_inbox(database_url, tmp_path):
    return lambda: open_postgres(database_url) if database_url else open_sqlite_inbox(tmp_path / "inbox.sqlite3")


@pytest.fixture
async def inbox(open_inbox):
    async with open_inbox() as opened:
        yield opened


class Recorder:
    """A handler. Jobs whose payload starts with "slow" last until `release` is set."""

    def __init__(self, following=None):
        self.started, self.ended, self.jobs = [], [], []
        self.release = asyncio.Event()
        self.following = following or {}

    async def __call__(self, job):
        self.jobs.append(job)
        self.started.append(job.payload)
        if job.payload.startswith("slow"):
            await self.release.wait()
        self.ended.append(job.payload)
        return self.following.pop(job.payload, [])


@asynccontextmanager
async def serving(inbox, handler, concurrency=4, drain=0.01):
    task = asyncio.create_task(inbox.serve(handler, concurrency=concurrency, drain=drain))
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def shrinks_to(inbox, size):
    async with asyncio.timeout(90):
        while await inbox.size() != size:  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_equal_waiting_jobs_become_one_and_others_keep_their_order(inbox):
    await asyncio.gather(*(inbox.submit([Job("a", "first")]) for _ in range(20)))
    await inbox.submit([Job("a", "second"), Job("a", "first"), Job("a", "third")])
    assert await inbox.size() == 3
    async with serving(inbox, handler := Recorder()):
        await shrinks_to(inbox, 0)
    assert handler.ended == ["first", "second", "third"]


async def test_an_event_during_a_job_causes_one_more_look_after_it(inbox, until):
    async with serving(inbox, handler := Recorder()):
        await inbox.submit([Job("a", "slow")])
        await until(lambda: handler.started)
        await inbox.submit([Job("a", "slow"), Job("a", "slow"), Job("a", "same key"), Job("b", "other key")])
        await until(lambda: handler.ended)
        assert handler.started == ["slow", "other key"]
        handler.release.set()
        await shrinks_to(inbox, 0)
    assert handler.ended == ["other key", "slow", "slow", "same key"]


async def test_concurrency_is_bounded(inbox, until):
    await inbox.submit([Job(str(n), f"slow {n}") for n in range(3)])
    async with serving(inbox, handler := Recorder(), concurrency=2):
        await until(lambda: len(handler.started) >= 2)
        await asyncio.sleep(0.1)
        assert len(handler.started) == 2
        handler.release.set()
        await shrinks_to(inbox, 0)


async def test_a_job_that_is_not_due_holds_up_nothing(inbox, until):
    await inbox.submit([Job("a", "never", delay=3600), Job("a", "soon", delay=3600), Job("a", "now", delay=3600)])
    await inbox.submit([Job("a", "soon", delay=0.05), Job("a", "soon", delay=7200), Job("a", "now")])
    async with serving(inbox, handler := Recorder()):
        await until(lambda: len(handler.ended) == 2)
    assert sorted(handler.started) == ["now", "soon"]


async def test_follow_ups_are_carried_out_with_their_count_of_failures(inbox):
    handler = Recorder({"first": [Job("a", "first", delay=0.01, failures=3), Job("b", "ünïcode \\u0000" * 999)]})
    await inbox.submit([Job("a", "first")])
    async with serving(inbox, handler):
        await shrinks_to(inbox, 0)
    assert sorted((job.key, job.failures) for job in handler.jobs) == [("a", 0), ("a", 3), ("b", 0)]


@pytest.mark.parametrize("delay", [0, 0.01])
@pytest.mark.parametrize("counts", [(0, 10, 9), (10, 0, 9)])
async def test_a_fresh_event_does_not_reset_the_count_of_failures(inbox, delay, counts):
    for failures in counts:
        await inbox.submit([Job("a", "apart", delay, failures)])
    await inbox.submit([Job("b", "together", delay, failures) for failures in counts])
    async with serving(inbox, handler := Recorder()):
        await shrinks_to(inbox, 0)
    assert [job.failures for job in handler.jobs] == [10, 10]


async def test_draining_finishes_running_jobs_and_starts_no_more(inbox, until):
    await inbox.submit([Job("a", "slow"), Job("a", "waiting")])
    async with serving(inbox, handler := Recorder(), drain=90):
        await until(lambda: handler.started)
        asyncio.get_running_loop().call_later(0.1, handler.release.set)
    assert handler.started == handler.ended == ["slow"]
    assert await inbox.size() == 1


async def test_jobs_cut_short_or_never_started_are_there_after_a_restart(open_inbox, until):
    async with open_inbox() as inbox, serving(inbox, first := Recorder()):
        await inbox.submit([Job("a", "slow")])
        await until(lambda: first.started)
        await inbox.submit([Job("a", "waiting")])
    async with open_inbox() as inbox, serving(inbox, second := Recorder()):
        second.release.set()
        await shrinks_to(inbox, 0)
    assert (first.ended, sorted(second.ended)) == ([], ["slow", "waiting"])


async def test_a_newer_format_is_refused(open_inbox, database_url, tmp_path, request):
    async with open_inbox():
        pass
    if database_url:
        request.getfixturevalue("cluster").execute(database_url, "UPDATE pawl_format SET version = 2")
    else:
        with closing(sqlite3.connect(tmp_path / "inbox.sqlite3")) as database:
            database.execute("PRAGMA user_version = 2")
    with pytest.raises(InboxError, match=r"format 2.*Upgrade Pawl"):
        async with open_inbox():
            pass


async def test_sqlite_has_one_owner(tmp_path):
    async with open_sqlite_inbox(tmp_path / "inbox"):
        with pytest.raises(InboxError, match="Another server"):
            async with open_sqlite_inbox(tmp_path / "inbox"):
                pass


async def test_a_damaged_sqlite_file_is_named_and_left_alone(tmp_path):
    (tmp_path / "inbox").write_text("not a database\n" * 99)
    with pytest.raises(InboxError, match="move it away"):
        async with open_sqlite_inbox(tmp_path / "inbox"):
            pass
    assert (tmp_path / "inbox").read_text() == "not a database\n" * 99


async def test_replicas_start_together_and_never_share_a_key(cluster, until):
    url, busy, overlaps, done = cluster.new_database(), set(), [], []

    async def handler(job):
        overlaps.extend(busy & {job.key})
        busy.add(job.key)
        await asyncio.sleep(0.01)
        busy.discard(job.key)
        done.append(job.payload)
        return []

    async def replica(number):
        async with open_postgres(url) as inbox, serving(inbox, handler, drain=90):
            await inbox.submit([Job(str(n % 3), f"{number}/{n}") for n in range(6)])
            await until(lambda: len(done) >= 12)

    await asyncio.gather(replica(1), replica(2))
    assert (overlaps, len(done), len(set(done))) == ([], 12, 12)


async def test_replicas_store_the_same_jobs_in_opposite_orders(cluster):
    url, jobs = cluster.new_database(), [Job(str(n), str(n)) for n in range(2000)]
    async with open_postgres(url) as one, open_postgres(url) as other:
        await asyncio.gather(one.submit(jobs), other.submit(jobs[::-1]))
        assert await one.size() == len(jobs)


async def test_a_replica_that_loses_the_database_stops_its_job_and_does_it_again_later(cluster, until):
    stopped = []

    async def handler(job):
        try:
            return await recorder(job)
        except asyncio.CancelledError:
            stopped.append(job.payload)
            raise

    recorder = Recorder()
    async with open_postgres(cluster.new_database(), takeover=1.5) as inbox, serving(inbox, handler, drain=90):
        await inbox.submit([Job("a", "slow")])
        await until(lambda: recorder.started)
        await asyncio.to_thread(cluster.stop)
        try:
            with pytest.raises(InboxError):
                await inbox.submit([Job("b", "refused")])
            await until(lambda: stopped)
        finally:
            await asyncio.to_thread(cluster.start)
        recorder.release.set()
        await until(lambda: recorder.ended)
        await shrinks_to(inbox, 0)
    assert set(recorder.ended) == {"slow"}


@pytest.mark.parametrize("url", ["postgres//pawl:hunter2@nowhere", "postgresql://pawl:hunter2@/x?host=/nonexistent"])
async def test_a_bad_database_url_is_named_without_its_password(cluster, url):
    with pytest.raises(InboxError, match="PAWL_DATABASE_URL") as raised:
        async with open_postgres(url):
            pass
    assert "hunter2" not in str(raised.value)


async def test_jobs_that_wait_from_before_a_restart_are_merged_with_new_ones(open_inbox):
    async with open_inbox() as inbox:
        await inbox.submit([Job("a", "first"), Job("b", "second")])
    async with open_inbox() as inbox:
        await inbox.submit([Job("a", "first", failures=2), Job("b", "second"), Job("c", "third")])
        assert await inbox.size() == 3
        async with serving(inbox, handler := Recorder()):
            await shrinks_to(inbox, 0)
    assert sorted((job.payload, job.failures) for job in handler.jobs) == [("first", 2), ("second", 0), ("third", 0)]
