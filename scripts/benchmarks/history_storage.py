"""Measure the branch `pawl/history` with 2,000 records, as `pawl history record` writes it and as the bot does.

    python scripts/benchmarks/history_storage.py

Figures are random. The sizes are those of git's pack, which is what a clone fetches.
"""

import os
import random
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from timing.projects import import_commits

from pawlbot.bot.history.rounds import with_request
from pawlbot.bot.history.terms import WatchTerms
from pawlbot.bot.history.watch import WATCH_FILE, BranchWatch, RunnerBook, encode_watch
from pawlbot.bot.record import RunLimits
from pawlbot.bot.record_line import signature
from pawlbot.git.process import run_git
from pawlbot.git.repository import open_repository
from pawlbot.history.branch import LOCAL_REF, read_records, tips_of
from pawlbot.history.logbook import Logbook
from pawlbot.history.records import files_of
from pawlbot.history.state import fold
from pawlbot.results.history import HistoryState, Lesson, Mark, MetricFigure, SeriesKey

RECORDS = 2000
DAY = 86_400
KEY = SeriesKey("decode", "1 × H100", ("gpu", "self-hosted"))
LIMITS = RunLimits(runner=KEY.runner, concurrent_runs=1, timeout=10_800, start_timeout=7200)
BOT = "pawl[bot] <1+pawl[bot]@users.noreply.github.com>"
MESSAGE = f"Add to the history [skip ci]\n\nSigned-off-by: {BOT}\n".encode()
rng = random.Random(0)


def figure():
    return float(f"{rng.gauss(0, 0.01):.5g}")


def records_of(metrics, count=RECORDS):
    logbook = Logbook(HistoryState(), lambda record: None)
    logbook.add(replace(logbook.draft(KEY, "started", "0" * 40), mark=Mark(commit="0" * 40)))
    names = [f"batch={cell}/median_ttft_ms" for cell in range(metrics)]
    for _ in range(count - 1):
        rows = tuple(
            MetricFigure(name, "same", figure(), (figure(), figure()), figure(), "s", "lower") for name in names
        )
        noise = {name: (float(f"{figure() ** 2:.3g}"), 3) for name in names}
        lesson = Lesson(machine="", noise=noise, pair_seconds=1, other_seconds=1)
        draft = logbook.draft(KEY, "checked", rng.randbytes(20).hex())
        logbook.add(replace(draft, outcome="same", metrics=rows, lesson=lesson))
    return logbook.records


def sign(body):
    return signature(b"key", "history", body.decode())


def nights(records, each):
    """The files of the bot's four commits for each run: claimed, queued, running, and its records."""
    for night, start in enumerate(range(0, len(records), each)):
        head, now = records[start].head, 1.8e9 + DAY * night + rng.random()
        idle = RunnerBook(runner=KEY.runner, head=head, started_at=now, rounds=1)
        book = with_request(replace(idle, owed=(KEY.benchmark,)), WatchTerms(head, DAY, LIMITS, {}), "main", now)
        runs = [replace(book.run, state=state, since=now + rng.random()) for state in ("claimed", "queued", "running")]
        for serial, state in enumerate([*map(book.with_run, runs), idle], 4 * night):
            files = {
                WATCH_FILE: encode_watch(BranchWatch(serial=serial, books=(state,), merges_read_at=now), sign).encode()
            }
            yield files | (files_of(records[start : start + each], sign) if state is idle else {})


def measure(what, commits):
    commits = list(commits)
    with TemporaryDirectory() as name:
        folder = Path(name)
        run_git(["init", "--bare"], cwd=folder)
        import_commits(folder, LOCAL_REF, commits, author=BOT, message=MESSAGE)
        run_git(["repack", "-adf"], cwd=folder)
        packed = sum(path.stat().st_size for path in folder.glob("objects/pack/*.pack"))
        started = sum(os.times()[:4])
        with open_repository(folder) as repository:
            fold(read_records(repository, tips_of(repository)).records)
        seconds = sum(os.times()[:4]) - started
    print(
        f"{what}: {packed / 1e6:.1f} MB in {len(commits):,} commits, read in {seconds:.1f} s of processor time",
        flush=True,
    )


def main():
    few = records_of(3)
    measure("The bot, 1 benchmark of 3 metrics", nights(few, 1))
    measure("The bot, 5 such benchmarks", nights(few, 5))
    measure("By hand, 50 metrics", (files_of([record]) for record in records_of(50)))


if __name__ == "__main__":
    main()
