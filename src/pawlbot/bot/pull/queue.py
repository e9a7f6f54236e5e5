"""The queue for runners. It is nowhere stored: it is read off the records of all pull requests."""

from collections.abc import Iterable, Mapping, Sequence

from pawlbot.bot.api.comments import DAY, Thread
from pawlbot.bot.api.site import Site
from pawlbot.bot.record import Run

LOOKBACK = 7 * DAY  # longer than a run can wait for a runner and then last
OVERTIME = 900  # for the job's own start and upload


def deadline(run: Run) -> float:
    """When the bot gives up on a dispatched run."""
    return run.since + (run.limits.timeout + OVERTIME if run.state == "running" else run.limits.start_timeout)


def active_runs(threads: Mapping[int, Thread], now: float) -> list[Run]:
    """Leaves out overdue runs, so that a pull request which nobody tends any more holds no runner."""
    return [
        run
        for thread in threads.values()
        for run in thread.remembered.runs.values()
        if run.state == "waiting" or (run.active and now < deadline(run))
    ]


async def runs_elsewhere(site: Site, number: int) -> list[Run]:
    threads = await site.comments.threads_since(site.now() - LOOKBACK)
    threads.pop(number, None)
    return active_runs(threads, site.now())


def rivals(run: Run, runs: Iterable[Run]) -> list[Run]:
    """The other active runs that want the same runners."""
    labels = {label.lower() for label in run.limits.runner}
    return [
        other
        for other in runs
        if other.active
        and other.request.nonce != run.request.nonce
        and {label.lower() for label in other.limits.runner} == labels
    ]


def free_slots(run: Run, runs: Iterable[Run]) -> int:
    return max(0, run.limits.concurrent_runs - sum(other.dispatched for other in rivals(run, runs)))


def place(run: Run, runs: Sequence[Run]) -> int:
    """A waiting run's place in its queue, or 0 when it may start."""
    ahead = sum(other.state == "waiting" and _turn(other) < _turn(run) for other in rivals(run, runs))
    return max(0, ahead + 1 - free_slots(run, runs))


def _turn(run: Run) -> tuple[float, int, str]:
    return run.asked_at, run.request.pull_request, run.request.verb
