"""A request whose names want different runners. It visits them in turn, with one workflow run on each. No I/O."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from pawlbot.bot.record import Run, RunBook, RunLimits, Tour, Visit, digest
from pawlbot.config.bot import same_runner
from pawlbot.definitions.configs import Configs
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.results.runs import Verb


class Stop(NamedTuple):
    runner: tuple[str, ...]
    names: tuple[str, ...]


def stops_for(verb: Verb, configs: Configs, asked: tuple[str, ...], paths: Collection[str]) -> list[Stop]:
    """Only the trusted configuration names runners, whatever the change's says and whatever is waived."""
    kind, usual = RUN_KINDS[verb], tuple(configs.trusted.bot.run_policy(verb).runner)
    wanted = {name: kind.runners(configs.trusted, name) for name in asked or kind.affected(configs, paths)}
    if not any(wanted.values()):
        return [Stop(usual, asked)]
    names: dict[tuple[str, ...], list[str]] = {}
    for name, runners in wanted.items():
        for runner in runners or [usual]:
            known = next((each for each in names if same_runner(each, runner)), runner)
            names.setdefault(known, []).append(name)
    return [Stop(runner, tuple(dict.fromkeys(each))) for runner, each in names.items()]


def at_next_stop(book: RunBook, run: Run, stops: Sequence[Stop], limits: RunLimits) -> Run:
    """A waiting run, bound for the first runner that it has not visited, and resuming only what ran there."""
    unvisited = (stop for stop in stops if not any(same_runner(stop.runner, each.runner) for each in run.visits))
    stop = next(unvisited, stops[-1])
    tour = run.tour
    if not run.visits:  # the count is then fixed, as each report gets its share of one comment
        tour = Tour(asked=run.asked, stops=len(stops)) if stops != [Stop(limits.runner, run.asked)] else None
    resume_from = run.request.resume_from
    if not same_runner(stop.runner, run.limits.runner):
        resume_from = last_result_on(book, run, stop.runner)
    request = replace(run.request, names=stop.names, resume_from=resume_from)
    return replace(run, request=request, limits=replace(limits, runner=stop.runner), tour=tour)


def last_result_on(book: RunBook, run: Run, runner: Sequence[str]) -> int | None:
    """The workflow run that last measured this run's commit there. Another runner's pass must never be carried over."""
    cards = [card for card in book.scorecards if (card.verb, card.commit) == (run.verb, run.request.head)]
    found = [card.run_id for card in cards if card.base_branch and same_runner(card.runner, runner)]
    return found[-1] if found and RUN_KINDS[run.verb].resumes_result else None


def visited(result: Run) -> list[Run]:
    """The runs of its tour that came before a result, as far as their reports need them."""
    return [
        replace(
            result,
            request=visit.request,
            run_id=visit.run_id,
            limits=replace(result.limits, runner=visit.runner),
            detail=visit.title,
        )
        for visit in result.visits
    ]


def sequel(result: Run) -> Run | None:
    """The run that follows a result, to be placed by `at_next_stop`."""
    if not (result.tour and result.verdict and result.has_more_stops):
        return None
    visit = Visit(
        runner=result.limits.runner,
        verdict=result.verdict,
        title=result.detail,
        request=result.request,
        run_id=result.run_id,
    )
    return Run(
        request=replace(result.request, nonce=digest(result.nonce), resume_from=None),
        grant=result.grant,
        limits=result.limits,
        base_branch=result.base_branch,
        asked_at=result.asked_at,
        since=result.since,
        askers=result.askers,
        tour=replace(result.tour, visits=(*result.visits, visit)),
    )
