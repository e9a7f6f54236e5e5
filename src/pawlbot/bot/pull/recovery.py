"""Starting without a record. Usually the pull request is new, but someone may have deleted the bot's comment."""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from pawlbot.bot.api.comments import DAY, Comment, Thread
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.site import Site
from pawlbot.bot.api.workflow import Listed
from pawlbot.bot.pull.queue import LOOKBACK
from pawlbot.bot.record import OpenChecks, PostedCheck, Record
from pawlbot.bot.wording import runs as wording
from pawlbot.github.errors import RefusedError
from pawlbot.report.markdown import to_markdown
from pawlbot.results.runs import RUN_KINDS

_ANSWER_SECONDS = 600  # from the bot's reaction to the record that holds its answer, after a crash in between
_MOST_EARLIER_HEADS = 5


async def recover(site: Site, pull: Pull, thread: Thread) -> Record:
    """Take the runs back from their own comments, and stop those of which nothing is left."""
    if pull.updated_at == pull.created_at and not thread.total:
        return Record()
    record = thread.copy or Record()
    since = max(pull.created_at, site.now() - LOOKBACK)
    listed = await site.workflow.runs_of(pull.number, since)
    await _stop_forgotten(site, pull, thread, listed)
    had_record = bool(listed or thread.copy)
    done = [comment.id for comment in thread.commands if _is_done(comment, site.now(), had_record)]
    pending = await _pending_checks(site, pull, since)
    commits = {check.commit for check in pending}
    return replace(
        record,
        last_comment=0,
        carried_out=max([record.last_comment, *done]),
        open_checks=OpenChecks(commits=tuple(sorted(commits)), pending=pending),
    )


def _is_done(comment: Comment, now: float, had_record: bool) -> bool:
    """Whether a command was carried out before, or is too old to be."""
    if comment.has_eyes:
        return had_record or now - comment.at > _ANSWER_SECONDS
    return now - comment.at > DAY


async def _stop_forgotten(site: Site, pull: Pull, thread: Thread, listed: list[Listed]) -> None:
    known = thread.copy or Record()
    nonces = {run.request.nonce for run in (*known.runs.values(), *known.results.values())}
    for run in listed:
        if not run.completed and run.nonce not in nonces:
            await site.workflow.cancel(run.id)
    for verb in RUN_KINDS:
        if verb in thread.own and not known.latest(verb):
            await site.comments.show(thread, verb, to_markdown(wording.forgotten(verb, pull.head)))


async def _pending_checks(site: Site, pull: Pull, since: float) -> tuple[PostedCheck, ...]:
    pushes = await site.pulls.pushes(pull)
    commits = [earlier.commit for later, earlier in pairwise(pushes) if later.at >= since][:_MOST_EARLIER_HEADS]
    # An open pull request's head is listed anyway, when its verdict is posted.
    commits += [] if pull.open else [pull.head]
    found = []
    for commit in dict.fromkeys(commits):
        with suppress(RefusedError):  # a force push left it to be collected
            found += await site.checks.on(commit, pull.number)
    return tuple(check for check in found if check.pending)
