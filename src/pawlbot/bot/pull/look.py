"""One look at a pull request, in the order that makes a crash at any point harmless."""

from dataclasses import replace

from pawlbot.bot.analysis.judge import failed
from pawlbot.bot.api.checks import GATE, Check, check_showing
from pawlbot.bot.api.comments import RECORD, Thread
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.site import Site
from pawlbot.bot.pull import effects, verdict
from pawlbot.bot.pull.display import run_check, run_text
from pawlbot.bot.pull.plan import Plan
from pawlbot.bot.pull.planning import make_plan
from pawlbot.bot.pull.queue import runs_elsewhere
from pawlbot.bot.pull.recovery import recover
from pawlbot.bot.pull.snapshot import Snapshot, take_snapshot
from pawlbot.bot.record import OpenChecks, Record
from pawlbot.bot.subjects import FollowUp, Subject
from pawlbot.bot.wording import verdicts
from pawlbot.report.markdown import to_markdown
from pawlbot.results.runs import RUN_KINDS

SOON = 10
_QUEUED_POLL = 60  # GitHub sends no event that the bot hears when a job reaches its runner
_LAG_SECONDS = 120  # the longest that a new comment or check is taken to be missing from its listing


async def look(site: Site, subject: Subject) -> list[FollowUp]:
    pull = await site.pulls.get(subject.number)
    if pull is None:
        return []
    thread = await site.comments.thread(pull.number)
    lagging = _listing_lags(site, pull, thread)
    if lagging and _misses_own_comment(thread):
        return [FollowUp(subject, SOON)]
    record = thread.record or await recover(site, pull, thread)
    if not pull.open and not record.busy:
        return []
    plan = make_plan(await take_snapshot(site, subject, pull, thread, record))
    if lagging and any(plan.replies.values()):
        return [FollowUp(subject, SOON)]  # an earlier attempt may have posted the reply
    if await _overtaken(site, plan.snapshot):
        return [FollowUp(subject)]

    # A reply carries its own marker. It goes first, as the record would mark its command as answered.
    await effects.send_replies(site, plan, thread)
    open_checks = await _write_ahead(site, plan, thread)
    for label in plan.remove_labels:
        await site.pulls.remove_label(pull.number, label)
    await effects.cancel_runs(site, plan)
    await effects.dispatch_runs(site, plan)
    await _publish(site, plan, thread, open_checks, lagging=lagging)
    await site.comments.drop_duplicates(thread)
    again = [FollowUp(subject, SOON)] if lagging else _own_follow_up(subject, plan)
    return [*again, *await _wake_queue(site, plan)]


async def give_up(site: Site, number: int, message: str) -> None:
    """End the checks, and give up the places in the queue. A later look that works puts it all right."""
    pull = await site.pulls.get(number)
    if pull is None or not pull.open:
        return
    thread = await site.comments.thread(number)
    if _listing_lags(site, pull, thread) and RECORD not in thread.own:
        record = Record()
    else:
        record = thread.record or await recover(site, pull, thread)
    plan = Plan(Snapshot(now=site.now(), pull=pull, record=record, comment_ids=thread.ids))
    plan.leave_queue(message)
    judgement = failed(message)
    open_checks = replace(record.open_checks, unsure_until=site.now() + _LAG_SECONDS)
    await site.checks.publish(number, [verdict.gate_check(judgement, pull.head)], open_checks)
    judged = record.judged and replace(record.judged, inputs="", verdict="error")
    if RECORD in thread.own or not _listing_lags(site, pull, thread):
        record = replace(plan.record, settled="", judged=judged, last_comment=record.last_comment)
        record = replace(record, open_checks=replace(record.open_checks, pending=()))
        await site.comments.save(thread, record, judgement.markdown)


def _listing_lags(site: Site, pull: Pull, thread: Thread) -> bool:
    return thread.total < pull.comments and site.now() - pull.updated_at < _LAG_SECONDS


def _misses_own_comment(thread: Thread) -> bool:
    expected = {RECORD, *filter(thread.record.latest, RUN_KINDS)} if thread.record else {RECORD}
    return not expected <= thread.own.keys()


async def _overtaken(site: Site, snapshot: Snapshot) -> bool:
    """An ask is read after the head, so it can be for a push that landed in between."""
    head = snapshot.pull.head
    if all(ask.commit in (None, head) for ask in snapshot.asks.items):
        return False
    present = await site.pulls.get(snapshot.pull.number)
    return present is not None and present.head != head


def _retargeted(snapshot: Snapshot) -> bool:
    judged, pull = snapshot.record.judged, snapshot.pull
    return judged is not None and judged.head == pull.head and judged.base_branch != pull.base_branch


async def _write_ahead(site: Site, plan: Plan, thread: Thread) -> OpenChecks:
    """Record what a later snapshot could not work out: a nonce, a label that is taken, a check that is pending."""
    snapshot, before = plan.snapshot, plan.snapshot.record
    head, open_checks = snapshot.pull.head, before.open_checks
    opening = _opens_check(plan)
    if opening:
        open_checks = replace(open_checks, commits=tuple(sorted({*open_checks.commits, head})))
    if opening or plan.dispatch or plan.remove_labels:
        text = thread.text_of(RECORD) if thread.record else to_markdown(verdicts.checking(head))
        judged = replace(before.judged, inputs="") if before.judged and plan.judge_again else before.judged
        await site.comments.save(thread, replace(plan.record, settled="", open_checks=open_checks, judged=judged), text)
    unfinished = before.open_checks.commits and not before.settled
    return replace(open_checks, unsure_until=snapshot.now + _LAG_SECONDS) if unfinished else open_checks


def _opens_check(plan: Plan) -> bool:
    before, head = plan.snapshot.record, plan.snapshot.pull.head
    return _retargeted(plan.snapshot) or any(
        run.active and (head not in before.open_checks.commits or before.nonce_of(verb) != run.request.nonce)
        for verb, run in plan.runs.items()
    )


async def _publish(site: Site, plan: Plan, thread: Thread, open_checks: OpenChecks, *, lagging: bool) -> None:
    pull, survey = plan.snapshot.pull, plan.snapshot.survey
    record, text = plan.record, thread.text_of(RECORD)
    if not (survey or text):
        text = to_markdown(verdicts.closed())
    checks = await _show_runs(site, plan, thread)
    if survey and (plan.judge_again or verdict.is_due(pull, record, survey)):
        if _retargeted(plan.snapshot):
            pending = await site.checks.publish(pull.number, [*checks, _pending_gate_check(pull.head)], open_checks)
            open_checks = replace(open_checks, pending=pending)
        judgement = await verdict.judge_pull(site, pull, record, survey)
        record, text = verdict.with_judgement(record, judgement, pull, survey), judgement.markdown
        checks.append(verdict.gate_check(judgement, pull.head))
    pending = await site.checks.publish(pull.number, checks, open_checks)
    if site.now() < open_checks.unsure_until:
        open_checks = replace(open_checks, pending=pending)
    else:
        open_checks = OpenChecks(commits=tuple(sorted({check.commit for check in pending})), pending=pending)
    left = replace(pull, labels=pull.labels.difference(plan.remove_labels))
    if not plan.snapshot.asks.waiting_for_evidence:
        record = replace(record, settled=left.fingerprint, caught_up_at=record.caught_up_at if lagging else pull.head)
    await site.comments.save(thread, replace(record, open_checks=open_checks), text)


async def _show_runs(site: Site, plan: Plan, thread: Thread) -> list[Check]:
    checks = []
    for verb in filter(plan.record.latest, RUN_KINDS):
        text = await run_text(site, plan, thread, verb)
        await site.comments.show(thread, verb, text, plan.record.part_for(verb))
        buttons = not site.services.serverless
        checks.append(run_check(plan, verb, text, retargeted=_retargeted(plan.snapshot), buttons=buttons))
    return [check for check in checks if check]


def _pending_gate_check(head: str) -> Check:
    return check_showing(verdicts.checking(head), kind=GATE, commit=head, state="in_progress")


def _own_follow_up(subject: Subject, plan: Plan) -> list[FollowUp]:
    if plan.snapshot.asks.waiting_for_evidence:
        return [FollowUp(subject, SOON)]
    runs = plan.runs.values()
    unlisted = any(run.dispatched and run.run_id is None for run in runs)
    gave_way = any(plan.runs[verb].state == "waiting" for verb in plan.dispatch)
    again = replace(subject, labelled=None, rerun=None)
    if unlisted or gave_way or plan.abandoned or plan.wait_for_upload:
        return [FollowUp(again, SOON)]
    return [FollowUp(again, _QUEUED_POLL)] if any(run.state == "queued" for run in runs) else []


async def _wake_queue(site: Site, plan: Plan) -> list[FollowUp]:
    """When a run has left the queue or its runner, those that wait move up."""
    still_active = {run.request.nonce for run in plan.runs.values() if run.active}
    if all(run.request.nonce in still_active for run in plan.snapshot.record.runs.values() if run.active):
        return []
    waiting = [run for run in await runs_elsewhere(site, plan.snapshot.pull.number) if run.state == "waiting"]
    return [site.look_at(run.request.pull_request) for run in sorted(waiting, key=lambda run: run.asked_at)]
