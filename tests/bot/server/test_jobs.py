from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from pawlbot.bot.server.inbox import Job
from pawlbot.bot.server.jobs import GIVE_UP_AFTER, REPORT_AFTER, SWEEP, Bursts, GoneError, Supervisor
from pawlbot.bot.server.telemetry import Metrics
from pawlbot.github.errors import RateLimitedError, UnavailableError


def failing_with(error, reports):
    async def work(job):
        raise error

    async def report(job, cause):
        reports.append((job.failures, cause))
        raise UnavailableError("The report fails too.")

    return Supervisor(work, report, Metrics(), first_backoff=2)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (UnavailableError("GitHub is down."), "GitHub is down."),
        (KeyError("private"), "KeyError; see the server's log."),
    ],
)
async def test_a_failing_job_backs_off_is_reported_and_is_given_up(error, cause):
    reports, delays, jobs = [], [], [Job("key", "payload")]
    supervisor = failing_with(error, reports)
    with capture_logs() as logs:
        while jobs := await supervisor.handle(jobs[0]):
            delays.append(jobs[0].delay)
    assert logs[-1]["outcome"] == "abandoned"
    assert len(delays) == GIVE_UP_AFTER - 1
    assert delays[:9] == sorted(delays[:9]) and delays[0] <= 2 and 600 < max(delays) <= 900
    assert reports[:2] == [(REPORT_AFTER, cause), (2 * REPORT_AFTER, cause)]


async def test_the_sweep_is_never_given_up():
    [again] = await failing_with(UnavailableError(), []).handle(replace(SWEEP, failures=9999))
    assert again.key == SWEEP.key and again.delay <= 900


async def test_a_rate_limit_is_waited_out_and_is_no_failure():
    [again] = await failing_with(RateLimitedError(1234), []).handle(Job("key", "payload", failures=4))
    assert again.failures == 4 and 1234 <= again.delay <= 1236


async def test_a_job_of_a_removed_installation_is_dropped():
    assert await failing_with(GoneError(), []).handle(Job("key", "payload")) == []


def waits_after_pushes_at(times):
    now = 0
    bursts, waits = Bursts(lambda: now), []
    for now in times:  # noqa: B007
        bursts.note("key")
        waits.append(bursts.wait("key"))
        assert bursts.wait("another key") == 0
    return waits


def test_only_quick_pushes_wait():
    assert waits_after_pushes_at([10, 10.5, 11, 13, 15]) == [0, 1, 1, 0, 0]


def test_an_endless_burst_still_gets_looks():
    waits = waits_after_pushes_at([n / 2 for n in range(1, 200)])
    assert 0 in waits[1:70] and 0 in waits[70:140] and waits.count(0) < 12
