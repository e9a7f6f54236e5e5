"""Telling a run's job what the signed records say. The text is made at each dispatch, and kept in no record."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

from pawlbot.bot.api.site import Site
from pawlbot.bot.history.store import read_present
from pawlbot.bot.history.watch import VERB, runner_key
from pawlbot.bot.record import Run
from pawlbot.errors import PawlError
from pawlbot.results.briefing import Briefing
from pawlbot.results.history import HistoryState
from pawlbot.results.packing import packed

_MOST_CHARACTERS = 50_000  # a dispatch's inputs have 65,535 in all, and the names and new allowances need some


def briefing_for(state: HistoryState, runner: tuple[str, ...], names: Collection[str]) -> str:
    series = tuple(each for each in state.series if each.runner == runner and each.benchmark in names)
    allowances = tuple(each for each in state.allowances if each.runner == runner and each.benchmark in names)
    return packed(Briefing(runner=runner, state=replace(state, series=series, allowances=allowances)))


def names_that_fit(state: HistoryState, runner: tuple[str, ...], names: Sequence[str]) -> tuple[str, ...]:
    """The first of them, as many as one request can tell of."""
    while len(names) > 1 and len(briefing_for(state, runner, set(names))) > _MOST_CHARACTERS:
        names = names[: len(names) // 2]
    return tuple(names)


async def lessons_briefing(site: Site, run: Run) -> str:
    """For a pull request's run: the noise that the default branch showed on its runner. It can do without."""
    if run.verb != VERB:
        return ""
    try:
        contents = await read_present(site)
    except PawlError as error:
        logging.getLogger(__name__).warning("The run gets no remembered noise: %s", error)
        return ""
    runner, asked = runner_key(run.limits.runner), run.request.names
    if all(book.runner != runner for book in contents.watch.books):  # it is watched no more, so the noise is old
        return ""
    taught = [each for each in contents.state.series if each.lessons and (not asked or each.benchmark in asked)]
    state = HistoryState(series=tuple(replace(each, metrics=(), regressions=()) for each in taught))
    return briefing_for(state, runner, names_that_fit(state, runner, [each.benchmark for each in taught]))
