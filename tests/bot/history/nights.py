"""A watched project, and a runner that answers with the records that a test chooses."""

import json
from dataclasses import replace

from pawlbot.git.repository import HISTORY_BRANCH
from pawlbot.history.logbook import Logbook
from pawlbot.results.briefing import unpack_briefing
from pawlbot.results.common import to_json
from pawlbot.results.history import HistoryResult, Lesson, Mark, MetricFigure, Regression, SeriesKey
from pawlbot.results.profile import ProfileDiff, ProfileRow
from tests.bot.samples import with_policy

DAY = 86_400
DEVICE = "1 × H100"
WATCHED = with_policy('[bot]\nhistory = { every = "24h" }\n')
LESSON = Lesson(machine=DEVICE, noise={"tokens_per_s": (1e-4, 9)}, pair_seconds=1, other_seconds=1)
_ROW = ProfileRow(name="gather_kv", kind="kernel", base=1.0, head=2.0, interval=(0.9, 1.1), blamed=True)
PROFILE = ProfileDiff(source="gpu", base=12.0, head=13.0, pairs=3, rows=(_ROW,))


def state_in(run):
    return unpack_briefing(run.request["briefing"]).state


def records_for(run, outcome="same", culprits=()):
    """What a job would write. `worse` opens a regression if there is none, and `same` closes any."""
    briefing, head = unpack_briefing(run.request["briefing"]), run.request["head"]
    logbook = Logbook(briefing.state, lambda _: None)
    for name in run.request["names"]:
        key = SeriesKey(name, DEVICE, briefing.runner)
        if (series := briefing.state.find(key)) is None:
            logbook.add(replace(logbook.draft(key, "started", head), mark=Mark(commit=head), outcome="same"))
            continue
        change = -0.08 if outcome == "worse" else 0.0
        metrics = (MetricFigure("tokens_per_s", outcome, change, (change - 0.01, change + 0.01), better="higher"),)
        record = replace(logbook.draft(key, "checked", head), outcome=outcome, metrics=metrics, lesson=LESSON)
        if outcome == "worse" and not series.regressions:
            found = {"culprits": tuple(culprits), "cause": "found" if culprits else "gradual", "metrics": metrics}
            found |= {"metric": "tokens_per_s", "change": change, "interval": metrics[0].interval, "since": 1}
            found |= {"profile": PROFILE if culprits else None}
            regression = Regression(**key._asdict(), id=head[:8], base=series.mark.commit, head=head, **found)
            record = replace(record, opened=(regression,))
        logbook.add(replace(record, closed=tuple(each.id for each in series.regressions if outcome == "same")))
    return logbook.records


def upload(run, records):
    run.complete(to_json(HistoryResult(verdict="pass", head=run.request["head"], records=tuple(records))))


def answer(bot, run, outcome="same", culprits=()):
    upload(run, records_for(run, outcome, culprits))
    hear(bot)


def hear(bot):
    """What follows a run's end: a webhook, or the run's own reporting job."""
    return bot.settle() if bot.mode == "server" else bot.work([bot.source.pull(0)])


def next_runs(bot):
    """Those that the sweep of a day later dispatches."""
    bot.github.advance(DAY)
    bot.lose_events()
    before = len(bot.repo.dispatches)
    bot.sweep()
    return bot.repo.dispatches[before:]


def night(bot, outcome="same", culprits=()):
    (run,) = next_runs(bot)
    answer(bot, run, outcome, culprits)
    return run


def commit(bot):
    return bot.repo.push("main", {"kernels/decode.cu": f"v{bot.github.next_id()}\n"})


def regress(bot):
    """Set the mark, merge a slowdown, and find it. Returns the pull request."""
    night(bot)
    pull = bot.repo.open_pull({"kernels/decode.cu": "slow\n"})
    night(bot, "worse", [pull.merge()])
    return pull


def stored(bot):
    """The branch's records, in their order."""
    tip = bot.repo.branches.get(HISTORY_BRANCH)
    paths = bot.repo.store.git("ls-tree", "-r", "--name-only", tip, "records").split() if tip else []
    return [json.loads(bot.repo.read(path, HISTORY_BRANCH)) for path in paths]


def events(bot):
    return [record["event"] for record in stored(bot)]
