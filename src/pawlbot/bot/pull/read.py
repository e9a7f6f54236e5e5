"""Taking a snapshot, in three parts. Reading writes nothing to GitHub, and asks only for what a decision will use."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from pawlbot.bot.analysis.survey import Sides, Survey, survey
from pawlbot.bot.api.comments import RECORD
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.site import Site
from pawlbot.bot.commands import STARTING_VERBS
from pawlbot.bot.pull.decide import asks
from pawlbot.bot.pull.decide.display import lacks_a_report, missing_reports
from pawlbot.bot.pull.decide.update import update_record
from pawlbot.bot.pull.quiet import find_mark, newest_checks
from pawlbot.bot.pull.snapshot import LAG_SECONDS, Snapshot, recovered_record
from pawlbot.bot.pull.twins import find_twins
from pawlbot.bot.record import PostedCheck, Record, RunBook, Scorecard
from pawlbot.bot.runs.artifact import Collected
from pawlbot.bot.runs.queue import LOOKBACK
from pawlbot.bot.runs.remote import last_ledger, read_failures, read_queue, read_runs, recover_scorecards
from pawlbot.bot.runs.scorecards import failures_in, with_failures
from pawlbot.bot.subjects import Subject
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.errors import PawlError
from pawlbot.github.approvals import closed_since
from pawlbot.github.errors import RefusedError
from pawlbot.github.record_key import unsigned_until

_MOST_EARLIER_HEADS = 5
_MOST_RECOVERED_RUNS = 10


async def read_record(site: Site, subject: Subject) -> Snapshot | None:
    """The pull request, its comments and the bot's record. None if there is no such pull request."""
    pull = await site.pulls.get(subject.number)
    if pull is None:
        return None
    thread = await site.comments.thread(pull.number)
    snapshot = Snapshot(
        subject=subject,
        now=site.now(),
        read_at=site.now(),
        pull=pull,
        thread=thread,
        record=thread.record or Record(),
        bot_login=site.services.identity.login,
        # A dated key also signs what it took over from an unsigned record.
        signed=bool(site.services.record_key) and not unsigned_until(site.services.record_key),
    )
    untouched = pull.updated_at == pull.created_at and not thread.ids
    if thread.record or (snapshot.listing_lags and RECORD not in thread.own):
        return snapshot
    snapshot = snapshot if untouched else await _with_recovered_record(site, snapshot)
    return await _with_head_checks(site, snapshot) if pull.open else snapshot


async def _with_head_checks(site: Site, snapshot: Snapshot) -> Snapshot:
    """Without a record, only the checks tell what was judged, and which kinds of run were under way."""
    pull, known = snapshot.pull, snapshot.record.open_checks
    listed = await site.checks.latest_on(pull.head)
    mark = find_mark(pull.number, listed)
    # Just after an update, the listing may lack newer checks for a base or a text that has been taken back.
    reusable = mark and snapshot.read_at - pull.updated_at >= LAG_SECONDS
    own = [each for each in newest_checks(listed).values() if each.number == pull.number and (reusable or each.pending)]
    record = replace(snapshot.record, open_checks=known.after([*known.pending, *own]).for_certain())
    return replace(snapshot, record=record, quiet_mark=mark)


async def _with_recovered_record(site: Site, snapshot: Snapshot) -> Snapshot:
    pull, thread = snapshot.pull, snapshot.thread
    since = max(pull.created_at, snapshot.now - LOOKBACK)
    started = tuple(run for run in await site.workflow.started_since(since) if run.number == pull.number)
    may_have_run = started or thread.own or thread.commands or not pull.open  # a push to a quiet one spares the calls
    checks = await _earlier_checks(site, pull, since) if may_have_run else []
    record = recovered_record(thread, checks, snapshot.now, started_runs=bool(started))
    known = {card.nonce for card in record.scorecards} | {run.nonce for run in record.runs.values()}
    forgotten = sorted(run for run in started if run.completed and run.nonce not in known)[-_MOST_RECOVERED_RUNS:]
    cards = with_failures(record.scorecards, await recover_scorecards(site, forgotten), snapshot.now)
    return replace(snapshot, record=replace(record, scorecards=cards), started=started)


async def _earlier_checks(site: Site, pull: Pull, since: float) -> list[PostedCheck]:
    pushes = await site.timeline.pushes(pull.head_repository, pull.head_branch)
    replaced = [earlier.commit for later, earlier in pairwise(pushes) if later.at >= since]
    unlogged = [push.commit for push in pushes[:1] if push.commit != pull.head]  # the log lacks the latest push
    commits = [*unlogged, *replaced][:_MOST_EARLIER_HEADS]
    # An open pull request's head is listed anyway, when its verdict is posted.
    commits += [] if pull.open else [pull.head]
    found = []
    for commit in dict.fromkeys(commits):
        with suppress(RefusedError):  # a force push left it to be collected
            found += [check for check in await site.checks.on(commit) if check.number == pull.number]
    return found


async def read_asks(site: Site, snapshot: Snapshot) -> Snapshot:
    """Add what shows which commands, labels and buttons are new."""
    if snapshot.may_miss_own_comment:
        return snapshot
    if not snapshot.pull.open:
        return await _with_writers(site, snapshot)
    if _needs_remarks(snapshot):
        snapshot = replace(snapshot, remarks=await site.reviews.remarks(snapshot.pull.number))
    rerun, doubted = snapshot.subject.rerun, asks.doubted_comments(snapshot)
    if _needs_label_events(site, snapshot):
        events = await site.timeline.events(snapshot.pull.number)
        snapshot = replace(snapshot, label_events=events.labels, interruptions=events.interruptions)
    snapshot = replace(
        snapshot,
        acknowledged=frozenset([comment.id for comment in doubted if await site.comments.was_acknowledged(comment)]),
        pressed=await site.checks.get(rerun.check_id) if rerun else None,
    )
    return await _with_writers(site, snapshot)


def _needs_remarks(snapshot: Snapshot) -> bool:
    return snapshot.subject.reviewed or any(run.grant.origin in ("review", "line") for run in snapshot.unproven_runs)


def _needs_label_events(site: Site, snapshot: Snapshot) -> bool:
    record, pull = snapshot.record, snapshot.pull
    if snapshot.subject.labelled or _has_unproven_label(snapshot):
        return True
    # A push spares the call for waivers in force. If one was given anew, its own event or a sweep tells.
    # A look that comes long after the push is that sweep's.
    pushed = (record.judged is None or record.judged.head != pull.head) and snapshot.now - pull.updated_at < LAG_SECONDS
    in_force = [label for label, waiver in record.waivers.items() if waiver.grant.origin == "label"]
    return bool(pull.labels.difference(in_force if pushed and site.services.hears_labels_later else ()))


def _has_unproven_label(snapshot: Snapshot) -> bool:
    return any(run.grant.origin == "label" for run in snapshot.unproven_runs)


async def read_rest(site: Site, snapshot: Snapshot) -> Snapshot:
    """Add who may write, which commit they saw, what the change is, and where the runs are."""
    pull, record = snapshot.pull, snapshot.record
    if pull.open:
        snapshot = await _with_history(site, snapshot)
    asked = asks.find_asks(snapshot).ready
    runs = await read_runs(site, record, pull.repository_url)
    if pull.open:
        snapshot = replace(snapshot, runs=runs, twins=await find_twins(site, pull, record))
        snapshot = replace(snapshot, failed_elsewhere=await _failed_elsewhere(site, snapshot))
    surveyed = await _survey(site, snapshot, asked) if pull.open else None
    if surveyed and _may_queue(snapshot, surveyed, asked):
        runs = replace(runs, elsewhere=await read_queue(site, pull.number), ledger_run=await last_ledger(site, record))
    overtaken = await _is_overtaken(site, pull, asked)
    return await _with_reports(site, replace(snapshot, now=site.now(), survey=surveyed, runs=runs, overtaken=overtaken))


async def _with_reports(site: Site, snapshot: Snapshot) -> Snapshot:
    """Fetch reports again when their comment was deleted, or has waited for the last of several runners."""
    if not lacks_a_report(snapshot):
        return snapshot
    missing = missing_reports(snapshot, update_record(snapshot))
    again = await read_runs(site, RunBook(), snapshot.pull.repository_url, missing)
    return replace(snapshot, runs=replace(snapshot.runs, uploads={**snapshot.runs.uploads, **again.uploads}))


async def _is_overtaken(site: Site, pull: Pull, asked: tuple[asks.Ask, ...]) -> bool:
    """An ask is read after the pull request, so it can be for a head or a base that came in between."""
    doubted = any(ask.commit not in (None, pull.head) or (ask.key and ask.at > pull.updated_at) for ask in asked)
    present = await site.pulls.get(pull.number) if doubted else None
    return present is not None and (present.head, present.base_branch) != (pull.head, pull.base_branch)


async def _failed_elsewhere(site: Site, snapshot: Snapshot) -> tuple[Scorecard, ...]:
    """Another pull request for the same code is no way to a second try. Only a new result could hide a failure."""
    known = failures_in(twin.record for twin in snapshot.twins if twin.record)
    has_result = any(isinstance(upload, Collected) for upload in snapshot.runs.uploads.values())
    has_result |= any(card.unmatched for card in snapshot.record.scorecards)
    # One that came in while the pull request was closed, and so had no checks, is new too.
    has_result |= bool(snapshot.record.scorecards) and snapshot.record.own_checks is None
    return (*known, *await read_failures(site, snapshot.pull.number)) if has_result else known


async def _with_writers(site: Site, snapshot: Snapshot) -> Snapshot:
    unanswered = (*asks.edited_comments(snapshot), *asks.left_by_closing(snapshot))
    asking = {ask.by for ask in asks.new_asks(snapshot)} | {each.author for each in unanswered}
    people = sorted(asking | {run.grant.by for run in snapshot.unproven_runs})
    return replace(snapshot, writers=frozenset([person for person in people if await site.timeline.may_write(person)]))


async def _with_history(site: Site, snapshot: Snapshot) -> Snapshot:
    implied = [ask for ask in asks.new_asks(snapshot) if asks.implies_commit(snapshot, ask)]
    if implied and snapshot.label_events is None:
        snapshot = replace(snapshot, interruptions=(await site.timeline.events(snapshot.pull.number)).interruptions)
    untraced = [ask for ask in implied if not ask.commit or closed_since(ask.at, snapshot.interruptions) is not None]
    return await _with_pushes(site, snapshot, untraced) if untraced or _has_unproven_label(snapshot) else snapshot


async def _with_pushes(site: Site, snapshot: Snapshot, untraced: list[asks.Ask]) -> Snapshot:
    pull = snapshot.pull
    fork_runs = {ask.id for ask in untraced if asks.runs_fork_by_label(snapshot, ask)}
    events = [event for event in snapshot.label_events or () if event.id in fork_runs]
    return replace(
        snapshot,
        pushes=await site.timeline.pushes(pull.head_repository, pull.head_branch),
        wake_heads={event.id: await site.pulls.wake_heads(pull, event) for event in events},
    )


async def _survey(site: Site, snapshot: Snapshot, asked: tuple[asks.Ask, ...]) -> Survey:
    pull, record = snapshot.pull, snapshot.record
    base_ref, default_ref = f"refs/heads/{pull.base_branch}", f"refs/heads/{pull.default_branch}"
    tips = await site.mirror.list_refs(base_ref, default_ref)
    base_tip = tips.get(base_ref, pull.base)
    sides = Sides(pull.head, base_tip, pull.base_branch, tips.get(default_ref, base_tip))
    await site.mirror.fetch([sides.head, sides.base_tip, sides.default_tip])
    earlier = _earlier_commits(snapshot, asked)
    judged_tip = record.judged.base_tip if record.judged else None
    surviving = await site.fetch_surviving(earlier | ({judged_tip} if judged_tip else set()))
    elsewhere = {card.commit for card in snapshot.failed_elsewhere}
    await site.fetch_neighbours(elsewhere)
    # A run that has just ended may have failed.
    ended = {run.request.head for run in record.active_runs if run.nonce in snapshot.runs.uploads}
    failed = {card.commit for card in record.scorecards if card.failures} | ended | elsewhere
    return await survey_sides(
        site, sides, earlier & surviving | elsewhere, judged_tip if judged_tip in surviving else None, failed
    )


def _earlier_commits(snapshot: Snapshot, asked: tuple[asks.Ask, ...]) -> set[str]:
    """Those that something was approved or waived for. A commit that a command names has to be the head."""
    record = snapshot.record
    commits = {run.request.head for run in (*record.runs.values(), *record.results.values())}
    commits |= record.commits
    return commits | {ask.commit for ask in asked if ask.commit and ask.by in snapshot.writers and not ask.names_commit}


async def survey_sides(
    site: Site, sides: Sides, earlier: set[str], judged_tip: str | None, failed: Collection[str] = ()
) -> Survey:
    try:
        return await site.offload(survey, site.mirror.path, sides, earlier, judged_tip, failed)
    except PawlError as error:
        return Survey(sides=sides, policy=sides.default_tip, base="", error=str(error))


def _may_queue(snapshot: Snapshot, surveyed: Survey, asked: tuple[asks.Ask, ...]) -> bool:
    record = snapshot.record
    return (
        any(ask.by in snapshot.writers and ask.command.verb in STARTING_VERBS for ask in asked)
        or any(record.latest(verb) and surveyed.config.bot.run_policy(verb).every_push for verb in RUN_KINDS)
        or any(run.state == "waiting" or run.has_more_stops for run in record.active_runs)
    )
