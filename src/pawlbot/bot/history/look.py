"""One look at the default branch: read, decide, write that down, act, and write down what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from pawlbot.bot.api.comments import Thread
from pawlbot.bot.api.site import Site
from pawlbot.bot.history.asks import find_asks
from pawlbot.bot.history.briefings import briefing_for
from pawlbot.bot.history.decide import BranchPlan, BranchSnapshot, decide, has_new_work, has_work
from pawlbot.bot.history.publish import Publisher, show_check
from pawlbot.bot.history.store import Contents, OvertakenError, UnwritableError, read_watch, read_whole, save
from pawlbot.bot.history.terms import WatchTerms, on_first_parent_line, read_terms
from pawlbot.bot.history.uploads import collect_records
from pawlbot.bot.history.waived import read_allowances
from pawlbot.bot.history.watch import VERB, BranchWatch, RunnerBook
from pawlbot.bot.history.wording import cannot_write, nothing_unreported
from pawlbot.bot.pull.snapshot import LAG_SECONDS
from pawlbot.bot.record import Run
from pawlbot.bot.runs import lifecycle
from pawlbot.bot.runs.queue import LOOKBACK, give_way, queued_runs
from pawlbot.bot.runs.remote import dispatch, read_queue, read_runs
from pawlbot.bot.subjects import FollowUp
from pawlbot.git.repository import HISTORY_BRANCH
from pawlbot.history.state import fold
from pawlbot.results.runs import DEFAULT_BRANCH_NUMBER

_SOON = 10


async def look_at_history(site: Site) -> list[FollowUp]:
    branch = await site.pulls.default_branch()
    tip, history_tip = await site.tip_of(branch), await site.tip_of(HISTORY_BRANCH)
    terms = await site.offload(read_terms, site.mirror.path, tip) if tip else None
    if not tip or not (history_tip or (terms and terms.names)):
        return []
    contents = await read_whole(site, history_tip)
    threads = await site.comments.threads_since(site.now() - LOOKBACK)
    snapshot = await _read(site, contents, tip, terms, threads)
    plan = await _with_allowances(site, snapshot, decide(snapshot), threads)
    try:
        watch = await _act(site, contents, snapshot, plan, tip)
    except OvertakenError:
        return [FollowUp(site.source.history(), _SOON)]
    except UnwritableError as error:
        await show_check(site, tip, [cannot_write(str(error))], passed=False)
        return []
    return _follow_ups(site, snapshot, plan, watch)


async def look_if_due(
    site: Site, tip: str, watch: BranchWatch | None, threads: Mapping[int, Thread], runs: Sequence[Run]
) -> list[FollowUp]:
    """For a sweep. It costs no call."""
    terms = await site.offload(read_terms, site.mirror.path, tip)
    return [FollowUp(site.source.history())] if watch and has_work(watch, terms, threads, runs, site.now()) else []


async def look_if_moved(site: Site, tip: str) -> list[FollowUp]:
    """After a push to the default branch. It costs no call either."""
    terms = await site.offload(read_terms, site.mirror.path, tip)
    watch = await read_watch(site, await site.tip_of(HISTORY_BRANCH)) if terms and terms.names else None
    return [FollowUp(site.source.history())] if watch and has_new_work(watch, terms, site.now()) else []


async def _read(
    site: Site, contents: Contents, tip: str, terms: WatchTerms | None, threads: Mapping[int, Thread]
) -> BranchSnapshot:
    watch, mirror = contents.watch, site.mirror.path
    asks = find_asks(watch, threads)
    people = sorted({ask.comment.author for ask in asks})
    heads = {run.request.head for run in watch.runs if run.dispatched}
    collect = partial(collect_records, mirror, contents.state)
    return BranchSnapshot(
        branch=await site.pulls.default_branch(),
        terms=terms,
        watch=watch,
        state=contents.state,
        asks=asks,
        writers=frozenset([person for person in people if await site.timeline.may_write(person)]),
        runs={book.runner: await read_runs(site, book, site.source.url, collect=collect) for book in watch.books},
        on_branch=heads if heads <= {tip} else await site.offload(on_first_parent_line, mirror, tip, heads),
        elsewhere=queued_runs((thread.remembered for thread in threads.values()), site.now()),
        now=site.now(),
    )


async def _with_allowances(
    site: Site, snapshot: BranchSnapshot, plan: BranchPlan, threads: Mapping[int, Thread]
) -> BranchPlan:
    """A run has to know of every waived merge in its head. The first one only sets the marks."""
    if not plan.dispatch:
        return plan
    since, state = snapshot.watch.merges_read_at, fold(plan.records, snapshot.state)
    allowed = await read_allowances(site, state, since, threads) if since else []
    return replace(plan, watch=replace(plan.watch, merges_read_at=snapshot.now), records=(*plan.records, *allowed))


async def _act(site: Site, contents: Contents, snapshot: BranchSnapshot, plan: BranchPlan, tip: str) -> BranchWatch:
    for comment_id in plan.acknowledge:
        await site.comments.acknowledge(comment_id, on_line=False)
    contents = await save(site, contents, plan.watch, plan.records)
    if contents.watch.serial and not snapshot.watch.serial:  # earlier looks may have said that they could not write
        await show_check(site, tip, [nothing_unreported()], passed=True)
    books = [await _cancel(site, snapshot, book) for book in plan.watch.books]
    if plan.dispatch:
        elsewhere = await read_queue(site, DEFAULT_BRANCH_NUMBER)
        books = [
            await _dispatch(site, snapshot, contents, book, elsewhere) if book.runner in plan.dispatch else book
            for book in books
        ]
    alerts = await Publisher(site, contents.watch, contents.state).publish(plan.publish, tip)
    return (await save(site, contents, replace(contents.watch, books=tuple(books), alerts=alerts))).watch


async def _cancel(site: Site, snapshot: BranchSnapshot, book: RunnerBook) -> RunnerBook:
    facts = snapshot.runs.get(book.runner, lifecycle.RunFacts())
    refused = {each for each in lifecycle.runs_to_cancel(book, facts) if not await site.workflow.cancel(each)}
    return lifecycle.after_cancelling(book, facts, snapshot.now, refused)


async def _dispatch(
    site: Site, snapshot: BranchSnapshot, contents: Contents, book: RunnerBook, elsewhere: Sequence[Run]
) -> RunnerBook:
    book = give_way(book, [VERB], elsewhere)
    run = book.runs[VERB]
    briefing = briefing_for(contents.state, book.runner, run.request.names)
    answer = await dispatch(site, run, snapshot.branch, briefing) if run.dispatched else None
    return lifecycle.after_dispatch(book, VERB, answer, snapshot.now) if answer else book


def _follow_ups(site: Site, snapshot: BranchSnapshot, plan: BranchPlan, watch: BranchWatch) -> list[FollowUp]:
    """When a run has left its runner, the pull requests that wait move up."""
    left = not {run.nonce for run in (*snapshot.watch.runs, *plan.watch.runs)} <= {run.nonce for run in watch.runs}
    waiting = sorted((run for run in snapshot.elsewhere if run.state == "waiting"), key=lambda run: run.asked_at)
    looks = [site.look_at(run.request.pull_request) for run in waiting] if left else []
    own = site.source.history()
    if any(_is_in_flux(book, snapshot, plan) for book in watch.books):
        return [*looks, FollowUp(own, _SOON)]
    return [*looks, FollowUp(own, LAG_SECONDS)] if any(alert.claimed_at for alert in watch.alerts) else looks


def _is_in_flux(book: RunnerBook, snapshot: BranchSnapshot, plan: BranchPlan) -> bool:
    """Whether its claim came to nothing, or it waits for something that no event tells of."""
    undone = book.runner in plan.dispatch and not book.runs[VERB].dispatched
    return undone or lifecycle.awaits_listing(book, snapshot.runs.get(book.runner, lifecycle.RunFacts()))
