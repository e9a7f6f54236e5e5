"""Runs on GitHub: reading their state, their results and the queue, and dispatching one."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from pawlbot.bot.api.site import Site
from pawlbot.bot.api.workflow import RunProgress, StartedRun
from pawlbot.bot.history.briefings import lessons_briefing
from pawlbot.bot.history.store import read_watch
from pawlbot.bot.record import Run, RunBook, Scorecard
from pawlbot.bot.runs.artifact import Collected, collect, recover_scorecard
from pawlbot.bot.runs.lifecycle import Dispatched, RunFacts, Upload
from pawlbot.bot.runs.queue import LOOKBACK, queued_runs
from pawlbot.bot.runs.scorecards import failures_in
from pawlbot.errors import PawlError
from pawlbot.git.repository import HISTORY_BRANCH
from pawlbot.github.errors import GitHubError, RefusedError, UnknownOutcomeError
from pawlbot.results.runs import DEFAULT_BRANCH_NUMBER

Collector = Callable[[bytes, Run, str], Collected]  # from an archive, its run and the repository's address


async def read_runs(
    site: Site, book: RunBook, repository_url: str, unreported: Iterable[Run] = (), *, collect: Collector = collect
) -> RunFacts:
    """`unreported` are earlier results whose report is wanted again."""
    dispatched = [run for run in book.active_runs if run.dispatched]
    ids = {run.nonce: await site.workflow.ids_of(run) for run in (*book.abandoned, *dispatched)}
    progress, finished = {}, list(unreported)
    for run in dispatched:
        run_id = next(iter(ids[run.nonce]), None)
        progress[run.nonce] = await site.workflow.progress(run_id) if run_id else RunProgress(stage="missing")
        if progress[run.nonce].stage == "finished":
            finished.append(replace(run, run_id=run_id))
    uploads = {run.nonce: await _upload(site, run, repository_url, collect) for run in finished}
    return RunFacts(ids=ids, progress=progress, uploads=uploads)


async def _upload(site: Site, run: Run, repository_url: str, collect: Collector) -> Upload:
    try:
        archive = await site.workflow.download(run.run_id) if run.run_id else None
        return None if archive is None else await site.offload(collect, archive, run, repository_url)
    except GitHubError:
        raise
    except PawlError as error:
        return error


async def read_queue(site: Site, own_thread: int | None) -> tuple[Run, ...]:
    """The active runs of all subjects, the default branch among them, but for the one with this number."""
    threads = await site.comments.threads_since(site.now() - LOOKBACK)
    books: list[RunBook] = [thread.remembered for thread in threads.values() if thread.number != own_thread]
    if own_thread != DEFAULT_BRANCH_NUMBER and (watch := await read_watch(site, await site.tip_of(HISTORY_BRANCH))):
        books += watch.books
    return queued_runs(books, site.now())


async def read_failures(site: Site, own_thread: int | None) -> tuple[Scorecard, ...]:
    """The recent failures of other subjects, closed ones too."""
    threads = await site.comments.threads_since(site.now() - LOOKBACK)
    return failures_in(thread.remembered for thread in threads.values() if thread.number != own_thread)


async def recover_scorecards(site: Site, runs: Iterable[StartedRun]) -> list[Scorecard]:
    """What these runs measured, where their artifacts still tell."""
    cards = []
    for run in runs:
        try:
            if archive := await site.workflow.download(run.id):
                cards.append(await site.offload(recover_scorecard, archive, run.nonce, run.id))
        except GitHubError:
            raise
        except PawlError:
            continue
    return cards


async def last_ledger(site: Site, book: RunBook) -> int | None:
    for run_id in book.ledgers:
        if await site.workflow.has_artifact(run_id):
            return run_id
    return None


async def dispatch(site: Site, run: Run, default_branch: str, briefing: str = "") -> Dispatched | None:
    """None if GitHub's answer was lost. The run then stays claimed, and the next look searches for its nonce."""
    run = replace(run, request=replace(run.request, briefing=briefing or await lessons_briefing(site, run)))
    try:
        return Dispatched(run_id=await site.workflow.dispatch(run, default_branch))
    except UnknownOutcomeError:
        return None
    except RefusedError as error:
        return Dispatched(refusal=str(error))
