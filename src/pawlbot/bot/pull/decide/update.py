"""Bringing the record up to date with what has happened since the last look: runs, pushes, asks and the verdict."""

from dataclasses import replace
from functools import partial

from pawlbot import __version__
from pawlbot.bot.analysis.judge import Judgement
from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.reviews import all_read, line_ids, on_hold
from pawlbot.bot.pull.actions import Plan
from pawlbot.bot.pull.decide.answers import Situation, answer
from pawlbot.bot.pull.decide.asks import Ask, Asks, find_asks, is_borne_out, unread
from pawlbot.bot.pull.decide.attention import can_stay_unread, heeded, reply_comments, worth_replying
from pawlbot.bot.pull.snapshot import Snapshot
from pawlbot.bot.pull.twins import fingerprints
from pawlbot.bot.record import Grant, Judged, Record, Run, Scorecard, ShownKeys, digest
from pawlbot.bot.runs import lifecycle
from pawlbot.bot.runs.queue import claim_runners
from pawlbot.bot.runs.scorecards import with_failures
from pawlbot.bot.runs.tally import Tally
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.report.document import Document
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION
from pawlbot.results.runs import Verb

_MOST_FORMER_REPORTS = 4
_MOST_FORMER_KEYS = 40  # of each


def update_record(snapshot: Snapshot) -> Plan:
    """The plan's actions are the replies."""
    survey, now = snapshot.survey, snapshot.now
    record = _with_twins(snapshot, lifecycle.track(snapshot.record, snapshot.runs, now))
    record = _with_unmatched_marked(snapshot, record)
    if survey is None:
        for run in record.active_runs:
            record = lifecycle.end(record, run.verb, "closed", now)
        return Plan(record=record)
    record = _without_unapproved_runs(snapshot, _without_withdrawn_waivers(snapshot, record))
    failures = [Tally(card.verb, record, survey).failures_here(card) for card in snapshot.failed_elsewhere]
    record = replace(record, scorecards=with_failures(record.scorecards, failures, now))
    plan = _answer_asks(snapshot, survey, _follow_pushes(Situation(snapshot, survey, record)))
    if survey.error:
        return replace(plan, record=lifecycle.end_waiting(plan.record, now, survey.error))
    record = _repeat_on_push(Situation(snapshot, survey, plan.record))
    renewed = partial(_under_present_policy, Situation(snapshot, survey, record))
    record, claimed = claim_runners(record, snapshot.runs.elsewhere, now, renewed, signed=snapshot.signed)
    return replace(plan, record=record, claimed=claimed)


def _with_unmatched_marked(snapshot: Snapshot, record: Record) -> Record:
    """Failures elsewhere are matched with the head, so a result for other code waits until that code is back."""
    survey, matched = snapshot.survey, {card.nonce for card in snapshot.record.scorecards if not card.unmatched}

    def is_matched(card: Scorecard) -> bool:
        return card.nonce in matched or (survey is not None and Tally(card.verb, record, survey).is_of_head(card))

    cards = tuple(replace(card, unmatched=not is_matched(card)) for card in record.scorecards)
    return replace(record, scorecards=cards)


def _with_twins(snapshot: Snapshot, record: Record) -> Record:
    """A twin that has changed or left may have posted a newer check, which the listing does not show yet."""
    twins = fingerprints(snapshot.twins)
    if (twins == record.twins and not snapshot.subject.twin_left) or not snapshot.pull.open:
        return record
    return replace(record, twins=twins, open_checks=record.open_checks.posted_over())


def _without_withdrawn_waivers(snapshot: Snapshot, record: Record) -> Record:
    """A waiver goes with the label or the comment that gave it."""
    kept = {key: waiver for key, waiver in record.waivers.items() if _still_given(snapshot, key, waiver.grant)}
    return replace(record, waivers=kept)


def _still_given(snapshot: Snapshot, key: str, grant: Grant) -> bool:
    if grant.origin == "line":
        return snapshot.remarks is None or grant.id in line_ids(snapshot.remarks)
    return key in snapshot.pull.labels if grant.origin == "label" else grant.id in snapshot.thread.ids


def _without_unapproved_runs(snapshot: Snapshot, record: Record) -> Record:
    unapproved = {run.verb for run in snapshot.unproven_runs if not is_borne_out(snapshot, run.grant)}
    for run in record.active_runs:
        if run.verb in unapproved:
            record = lifecycle.end(record, run.verb, "unapproved", snapshot.now)
    return record


def _follow_pushes(situation: Situation) -> Record:
    def marked(runs: dict[Verb, Run]) -> dict[Verb, Run]:
        return {verb: replace(run, stale=_is_stale(situation, run)) for verb, run in runs.items()}

    record = replace(situation.record, runs=marked(situation.record.runs), results=marked(situation.record.results))
    for run in record.active_runs:
        # A broken policy can't say what matters, which is no reason to waste a run.
        if run.stale and not situation.survey.error:
            record = lifecycle.end(record, run.verb, "superseded", situation.snapshot.now)
    return record


def _is_stale(situation: Situation, run: Run) -> bool:
    request, survey = run.request, situation.survey
    if survey.error:
        return request.head != survey.sides.head
    if request.head != run.grant.commit or not situation.still_current(run.verb, run.asked, request.head):
        return True
    return run.base_branch != survey.sides.base_branch and request.base != survey.earlier[request.head].base


def _answer_asks(snapshot: Snapshot, survey: Survey, record: Record) -> Plan:
    asks, judge_again = find_asks(snapshot), snapshot.subject.twin_left  # new checks need annotations
    spent = list(asks.spent_labels)
    taken, outsiders = heeded(snapshot, asks.ready)
    replies: list[tuple[Ask, tuple[Document, ...]]] = []
    for ask in taken:
        answered = answer(Situation(snapshot, survey, record), ask)
        record, judge_again = answered.record, judge_again or answered.judge_again
        if worth_replying(snapshot, ask, flooded=len(taken) < len(asks.ready)):
            replies.append((ask, answered.replies))
        if ask.label in snapshot.pull.labels and ask.label not in record.waivers:
            spent.append(ask.label)
    if not can_stay_unread(snapshot, taken):
        record = _marked_as_read(snapshot, record, asks)
    record = replace(record, waiting_since=asks.waiting_since)
    return Plan(
        record=replace(record, outsiders_heeded=outsiders, retargeted_at=snapshot.retargeted_at),
        actions=reply_comments(snapshot, record, replies),
        spent_labels=tuple(spent),
        judge_again=judge_again,
        waiting=bool(asks.waiting_since),
    )


def _marked_as_read(snapshot: Snapshot, record: Record, asks: Asks) -> Record:
    read = record.remarks
    if snapshot.remarks:
        read = on_hold(unread(snapshot), read) if asks.remarks_wait else all_read(snapshot.remarks, read)
    return replace(record, last_comment=asks.last_comment, remarks=read)


def _repeat_on_push(situation: Situation) -> Record:
    pull = situation.snapshot.pull
    for verb in RUN_KINDS:
        run = situation.record.latest(verb)
        wanted = situation.survey.config.bot.run_policy(verb).every_push and not pull.from_fork
        if wanted and run and run.stale and run.ending not in ("cancelled", "closed"):
            record = situation.with_request(verb, run.asked, replace(run.grant, commit=pull.head), None)
            situation = situation._replace(record=record)
    return situation.record


def _under_present_policy(situation: Situation, run: Run) -> Run:
    """Of a waiting request, only what was approved is kept: the commit and the names."""
    snapshot, survey, record = situation
    waiver = record.waivers.get(BASELINE_RAISE)
    covered = waiver and survey.earlier.get(waiver.grant.commit)
    request = replace(
        run.request,
        head=run.grant.commit,
        base=survey.earlier[run.grant.commit].base,
        policy=survey.policy,
        labels=(BASELINE_RAISE,) if covered and not covered.changed else (),
        resume_from=lifecycle.run_to_resume(record, snapshot.runs, run),
    )
    return situation.placed(replace(run, request=request))


def verdict_is_due(pull: Pull, record: Record, survey: Survey) -> bool:
    judged = record.judged
    return judged is None or survey.base_touched or judged.inputs != _inputs(pull, record, survey)


def with_judgement(record: Record, judgement: Judgement, pull: Pull, survey: Survey, now: float) -> Record:
    waivers = dict(record.waivers)
    if SIZE_EXCEPTION in waivers and judgement.excepted_size is not None:
        waivers[SIZE_EXCEPTION] = replace(waivers[SIZE_EXCEPTION], size=judgement.excepted_size)
    record = replace(record, waivers=waivers, memory=judgement.memory or record.memory)
    judged = Judged(
        inputs=_inputs(pull, record, survey),
        head=pull.head,
        base_branch=pull.base_branch,
        base_tip=survey.sides.base_tip,
        verdict=judgement.verdict,
        title=judgement.title,
        series=digest(judgement.annotations),
        keys=judgement.keys,
        since=record.judged.since if record.judged and record.judged.head == pull.head else int(now),
        debts=judgement.debts,
    )
    return replace(record, judged=judged, former_keys=_former_keys(record, judged))


def _former_keys(record: Record, judged: Judged) -> tuple[ShownKeys, ...]:
    """Those that were shown lately, and that the new report does not account for."""
    if record.judged and record.judged.base_branch != judged.base_branch:
        return ()  # they were findings of another change
    former = []
    for shown in record.shown_keys:
        still = judged.keys if (shown.commit, shown.since) == (judged.head, judged.since) else ()
        if keys := tuple(key for key in shown.keys if key not in still)[:_MOST_FORMER_KEYS]:
            former.append(replace(shown, keys=keys))
    return tuple(former[:_MOST_FORMER_REPORTS])


def _inputs(pull: Pull, record: Record, survey: Survey) -> str:
    evidence = record.review_evidence
    commits = (pull.head, survey.base, pull.base_branch)
    policy = (survey.policy_digest, survey.error, __version__)
    waivers = sorted(record.waivers.items())
    # After a twin's check, this one's is posted anew, and needs its annotations again.
    return digest(commits, policy, pull.description, waivers, evidence and evidence.run_id, record.twins)
