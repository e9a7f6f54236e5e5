"""Allowing the slowdowns that were waived on pull requests, once those are merged."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from pawlbot.bot import record as pull_records
from pawlbot.bot.api.comments import Thread
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.site import Site
from pawlbot.bot.history.watch import VERB, runner_key
from pawlbot.bot.record import NewerRecordError, Scorecard, Waiver
from pawlbot.bot.runs.artifact import result_of_card
from pawlbot.bot.runs.tally import Scored, waiver_key
from pawlbot.definitions.scores import bench_scores
from pawlbot.errors import PawlError
from pawlbot.github.errors import GitHubError
from pawlbot.history.accepting import allowance
from pawlbot.history.state import fold
from pawlbot.results.bench import BenchmarkResult, BenchResult
from pawlbot.results.history import HistoryState, Record

_OVERLAP = 3600  # a merge can be listed late


class _WaivedResult(NamedTuple):
    name: str
    card: Scorecard
    waiver: Waiver


async def read_allowances(site: Site, state: HistoryState, since: float, threads: Mapping[int, Thread]) -> list[Record]:
    """The records, not yet in `state`, for the pull requests that were merged since then."""
    records: list[Record] = []
    for pull in await site.pulls.merged_since(since - _OVERLAP):
        for waived in _waived_results(await _record_of(site, pull, threads)):
            result, runner = await _result(site, waived), runner_key(waived.card.runner)
            record = result and allowance(state, result, pull.merge_commit, int(site.now()), runner)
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
    for (name, _), card in latest.items():
        waiver = record.waivers.get(waiver_key(VERB, name))
        if waiver and Scored(card, card.scores[name]).is_covered_by(waiver):
            yield _WaivedResult(name, card, waiver)


async def _result(site: Site, waived: _WaivedResult) -> BenchmarkResult | None:
    """Only the artifact has the device and the ratios. None once it has expired."""
    try:
        archive = await site.workflow.download(waived.card.run_id) if waived.card.run_id else None
        return await site.offload(_waived_in, archive, waived) if archive else None
    except GitHubError:
        raise
    except PawlError:
        return None


def _waived_in(archive: bytes, waived: _WaivedResult) -> BenchmarkResult | None:
    """A job that is run again uploads another result, which nobody has waived."""
    result, shown = result_of_card(archive, waived.card), waived.card.scores[waived.name]
    if not isinstance(result, BenchResult) or bench_scores(result).get(waived.name) != shown:
        return None
    return next((each for each in result.benchmarks if each.name == waived.name), None)
