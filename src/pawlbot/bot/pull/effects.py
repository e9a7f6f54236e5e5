"""Carrying out a plan's effects on runs, labels and replies. Each can be repeated after a crash."""

from collections import defaultdict
from dataclasses import replace

from pawlbot.bot.api.comments import Thread, reply_name
from pawlbot.bot.api.site import Site
from pawlbot.bot.pull.plan import Plan
from pawlbot.bot.pull.queue import free_slots, runs_elsewhere
from pawlbot.bot.pull.tracking import LISTING_SECONDS
from pawlbot.github.errors import RefusedError, UnknownOutcomeError
from pawlbot.report.document import Document
from pawlbot.report.markdown import to_markdown
from pawlbot.results.runs import Verb

_MOST_REPLIES_TO_OUTSIDERS = 10  # GitHub allows 500 comments an hour, and anyone can ask


async def send_replies(site: Site, plan: Plan, thread: Thread) -> None:
    by_origin: dict[tuple[str, bool], list[Document]] = defaultdict(list)
    for ask, documents in plan.replies.items():
        by_origin[reply_name(ask.origin, ask.id), ask.may_write] += documents
    for (name, may_write), documents in by_origin.items():
        sent = sum(other.startswith("reply-") for other in thread.own)
        if documents and name not in thread.own and (may_write or sent < _MOST_REPLIES_TO_OUTSIDERS):
            await site.comments.show(thread, name, to_markdown(*documents))


async def cancel_runs(site: Site, plan: Plan) -> None:
    """An abandoned run stays in the record until every workflow run that it can have started is cancelled."""
    for run_id in plan.duplicates:
        await site.workflow.cancel(run_id)
    for run in list(plan.abandoned):
        ids = await site.workflow.ids_of(run)
        for run_id in ids:
            await site.workflow.cancel(run_id)
        if len(ids) >= run.dispatches or site.now() - run.since > LISTING_SECONDS:
            plan.abandoned.remove(run)


async def dispatch_runs(site: Site, plan: Plan) -> None:
    """The claims are already written. Two looks can claim one runner at once, so each reads again before using it."""
    elsewhere = await runs_elsewhere(site, plan.snapshot.pull.number) if plan.dispatch else []
    for verb in plan.dispatch:
        run = plan.runs[verb]
        if run.dispatches == 1 and not free_slots(run, [*plan.runs.values(), *elsewhere]):
            plan.runs[verb] = replace(run, state="waiting", dispatches=0)
        else:
            await _dispatch(site, plan, verb)


async def _dispatch(site: Site, plan: Plan, verb: Verb) -> None:
    try:
        run_id = await site.workflow.dispatch(plan.runs[verb], plan.snapshot.pull.default_branch)
    except UnknownOutcomeError:
        return  # it stays claimed, and the next look searches for its nonce
    except RefusedError as error:
        plan.end(verb, "not-dispatched", cancel=plan.runs[verb].dispatches > 1, detail=str(error))
    else:
        plan.runs[verb] = replace(plan.runs[verb], state="queued", run_id=run_id)
