"""Allowing the slowdowns that were waived on pull requests, once those are merged."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from pawlbot.bench.identity import device_of
from pawlbot.bot import record as pull_records
from pawlbot.bot.api.comments import Thread
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.site import Site
from pawlbot.bot.history.watch import VERB, runner_key
from pawlbot.bot.record import Waiver
from pawlbot.bot.record_line import NewerRecordError
from pawlbot.bot.runs.tally import Scored, waiver_key
from pawlbot.history.accepting import allowance
from pawlbot.history.state import fold
from pawlbot.results.history import HistoryRecord, HistoryState, SeriesKey

_OVERLAP = 3600  # a merge can be listed late


class _WaivedResult(NamedTuple):
    key: SeriesKey
    slowdowns: Mapping[str, float]
    waiver: Waiver


async def read_allowances(
    site: Site, state: HistoryState, since: float, threads: Mapping[int, Thread]
) -> list[HistoryRecord]:
    """The records, not yet in `state`, for the pull requests that were merged since then."""
    records: list[HistoryRecord] = []
    for pull in await site.pulls.merged_since(since - _OVERLAP):
        for waived in _waived_results(await _record_of(site, pull, threads)):
            record = allowance(state, waived.key, waived.slowdowns, pull.merge_commit, int(site.now()))
            if record and all((each.key, each.commit) != (record.key, record.head) for each in state.allowances):
                by, note = waived.waiver.grant.by, waived.waiver.reason
                records.append(replace(record, pull_request=pull.number, by=by, note=note))
                state = fold(records[-1:], state)
    return records


async def _record_of(site: Site, pull: Pull, threads: Mapping[int, Thread]) -> pull_records.Record:
    thread = threads.get(pull.number)
    with suppress(NewerRecordError):
        return (thread if thread and thread.record else await site.comments.thread(pull.number)).remembered
    return pull_records.Record()


def _waived_results(record: pull_records.Record) -> Iterator[_WaivedResult]:
    """Only each runner's last result counts. A slowdown that was undone, or that outgrew its waiver, is not allowed."""
    cards = [card for card in record.scorecards if card.verb == VERB and card.runner and card.base_branch]
    latest = {(name, runner_key(card.runner)): card for card in cards for name in card.scores}
    for (name, runner), card in latest.items():
        waiver, score = record.waivers.get(waiver_key(VERB, name)), card.scores[name]
        if waiver and Scored(card, score).is_covered_by(waiver):
            yield _WaivedResult(SeriesKey(name, device_of(score.machine), runner), score.slowdowns, waiver)
