"""The decisions of one look, in the order that makes a crash after any action harmless.

`acknowledge` makes the first plan. Each of `STEPS` then makes the next, from the snapshot, the plan before it and
what that plan's actions found out, until one is the last.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pawlbot.bot.analysis.judge import failed
from pawlbot.bot.api.checks import Check, check_showing
from pawlbot.bot.api.comments import RECORD, RUNS_MARKER
from pawlbot.bot.pull import actions
from pawlbot.bot.pull.actions import Action, Outcome, Plan
from pawlbot.bot.pull.decide.attention import closed_notices, reactions
from pawlbot.bot.pull.decide.display import (
    gate_check,
    opens_comment,
    own_checks,
    show_runs,
    standing_gate_check,
    worst_of_twins,
)
from pawlbot.bot.pull.decide.update import update_record, verdict_is_due, with_judgement
from pawlbot.bot.pull.quiet import deserves_comment, marked
from pawlbot.bot.pull.snapshot import LAG_SECONDS, Snapshot
from pawlbot.bot.pull.twins import MOST_TWINS, Twin
from pawlbot.bot.record import GATE, WAITING, Record
from pawlbot.bot.runs import lifecycle
from pawlbot.bot.runs.queue import give_way
from pawlbot.bot.subjects import FollowUp
from pawlbot.bot.wording import verdicts
from pawlbot.bot.wording.runs import forgotten
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.report.markdown import to_markdown
from pawlbot.results.runs import Verb

_SOON = 10
_QUEUED_POLL = 60  # GitHub sends no event that the bot hears when a job reaches its runner


def acknowledge(snapshot: Snapshot) -> Plan:
    """React to new commands, and stop the runs that a lost record has left behind."""
    record = snapshot.record
    if snapshot.may_miss_own_comment:
        return _postponed(snapshot, _SOON)
    wanted = (*_stop_forgotten(snapshot), *reactions(snapshot), *closed_notices(snapshot))
    return Plan(actions=wanted, record=record, last=not snapshot.pull.open and not record.busy)


def _postponed(snapshot: Snapshot, delay: float) -> Plan:
    return Plan(record=snapshot.record, last=True, follow_ups=(FollowUp(snapshot.subject, delay),))


def _stop_forgotten(snapshot: Snapshot) -> list[Action]:
    thread, record = snapshot.thread, snapshot.record
    if thread.record or snapshot.may_miss_own_comment:
        return []
    known = {run.nonce for run in (*record.runs.values(), *record.results.values())}
    lost = _lost_kinds(snapshot)
    return [
        *(actions.CancelRun(run.id) for run in snapshot.started if not run.completed and run.nonce not in known),
        *(actions.ShowComment(verb, to_markdown(forgotten(verb, snapshot.pull.head))) for verb in lost),
    ]


def _lost_kinds(snapshot: Snapshot) -> list[Verb]:
    """Those whose comment or pending check tells of a run that the record lacks."""
    record = snapshot.record
    shown = {*snapshot.thread.own, *(check.kind for check in record.open_checks.pending if check.series)}
    return [verb for verb in RUN_KINDS if verb in shown and not record.latest(verb)]


def respond(snapshot: Snapshot, _: Plan, __: Outcome) -> Plan:
    """Answer what was asked, write down what is about to be done, and cancel what is no longer wanted."""
    plan = update_record(snapshot)
    if snapshot.listing_lags and (plan.actions or opens_comment(snapshot, plan.record)):
        return _postponed(snapshot, _SOON)  # an earlier attempt may have posted that comment
    if snapshot.overtaken:
        return _postponed(snapshot, 0)
    record, saves = _saved_ahead(snapshot, plan)
    # A reply carries its own marker. It goes first, as the record would mark its command as answered.
    wanted: list[Action] = [*plan.actions, *saves]
    wanted += map(actions.RemoveLabel, plan.spent_labels)
    wanted += map(actions.CancelRun, lifecycle.runs_to_cancel(record, snapshot.runs))
    if plan.claimed:
        wanted.append(actions.ReadQueue())
    before = snapshot.record
    if before.open_checks.commits and not before.settled:  # the last look may have posted a check and then crashed
        plan, record = replace(plan, judge_again=True), _unsure_of_checks(record, snapshot.now)
    return replace(plan, actions=tuple(wanted), record=record)


def _saved_ahead(snapshot: Snapshot, plan: Plan) -> tuple[Record, list[Action]]:
    """The record to go on with, and the write, if any, that makes a crash in the rest of the look harmless."""
    record = plan.record
    opens_check, changes_verdict = _may_open_check(snapshot, record), _may_change_verdict(snapshot, record)
    if opens_check or changes_verdict:
        record = _with_head_noted(snapshot, record)
    if opens_check or plan.claimed or plan.spent_labels:
        return record, [_write_ahead(snapshot, record, judge_again=plan.judge_again)]
    return record, [_doubt_verdict(snapshot)] if changes_verdict else []


def _with_head_noted(snapshot: Snapshot, record: Record) -> Record:
    """As a commit where a check may be pending."""
    commits = tuple(sorted({*record.open_checks.commits, snapshot.pull.head}))
    return replace(record, open_checks=replace(record.open_checks, commits=commits))


def _may_open_check(snapshot: Snapshot, record: Record) -> bool:
    before = snapshot.record
    shown = {run.nonce for run in before.runs.values()} if snapshot.pull.head in before.open_checks.commits else set()
    starts_run = any(run.nonce not in shown for run in record.active_runs)
    return starts_run or (snapshot.retargeted and not snapshot.leaves_no_trace) or _has_news_of_twins(snapshot, record)


def _has_news_of_twins(snapshot: Snapshot, record: Record) -> bool:
    """Twins that came along to a new head can say of it just what they said of the old one."""
    before = snapshot.record
    same_head = before.own_checks is not None and before.own_checks.commit == snapshot.pull.head
    return record.twins != before.twins or bool(snapshot.twins and not same_head)


def _may_change_verdict(snapshot: Snapshot, record: Record) -> bool:
    """On a head that has one. If its cause is undone after a crash, only the record can tell of the newer check."""
    pull, judged, survey = snapshot.pull, record.judged, snapshot.survey
    return bool(judged and survey and judged.head == pull.head and verdict_is_due(pull, record, survey))


def _doubt_verdict(snapshot: Snapshot) -> Action:
    """Save the record as it was, so that a look after a crash reads the same asks, and posts its checks anew."""
    record = _to_judge_again(_unsure_of_checks(_with_head_noted(snapshot, snapshot.record), snapshot.now))
    return actions.SaveRecord(record, snapshot.thread.text_of(RECORD))


def _unsure_of_checks(record: Record, now: float) -> Record:
    return replace(record, open_checks=replace(record.open_checks, finished=(), unsure_until=now + LAG_SECONDS))


def _to_judge_again(record: Record) -> Record:
    return replace(record, judged=record.judged and replace(record.judged, inputs=""))


def _write_ahead(snapshot: Snapshot, record: Record, *, judge_again: bool) -> Action:
    """Save what a later snapshot could not work out: a nonce, a label that is taken, a check that is pending."""
    thread = snapshot.thread
    text = thread.text_of(RECORD) if thread.record else to_markdown(verdicts.checking(snapshot.pull.head))
    return actions.SaveRecord(replace(_to_judge_again(record) if judge_again else record, settled=""), text)


def dispatch(snapshot: Snapshot, plan: Plan, outcome: Outcome) -> Plan:
    """Start the claimed runs, whose nonces are now saved, unless another look took the runner meanwhile."""
    record = lifecycle.after_cancelling(plan.record, snapshot.runs, snapshot.now, outcome.uncancelled)
    record = give_way(record, plan.claimed, outcome.elsewhere)
    runs = [record.runs[verb] for verb in plan.claimed]
    return replace(plan, actions=tuple(actions.DispatchRun(run) for run in runs if run.dispatched), record=record)


def show(snapshot: Snapshot, plan: Plan, outcome: Outcome) -> Plan:
    """Show the runs, and have the pull request judged if its verdict may have changed."""
    record, pull, survey = plan.record, snapshot.pull, snapshot.survey
    for verb, answer in outcome.dispatched.items():
        record = lifecycle.after_dispatch(record, verb, answer, snapshot.now)
    comments, notes, checks = show_runs(snapshot, record)
    wanted: list[Action] = [*comments]
    if survey and (plan.judge_again or verdict_is_due(pull, record, survey)):
        if snapshot.retargeted:  # the head's green check was for another base
            pending = check_showing(verdicts.checking(pull.head), kind=GATE, commit=pull.head, state="in_progress")
            wanted.append(actions.PostChecks(worst_of_twins(snapshot, (pending, *checks)), record.open_checks))
        wanted.append(actions.JudgePull(record, survey))
    return replace(plan, actions=tuple(wanted), record=record, run_checks=checks, run_notes=notes)


def conclude(snapshot: Snapshot, plan: Plan, outcome: Outcome) -> Plan:
    """Post the checks."""
    record, checks = plan.record, plan.run_checks
    if outcome.posted is not None:
        record = replace(record, open_checks=record.open_checks.after(outcome.posted))
    if outcome.judgement and snapshot.survey:
        record = with_judgement(record, outcome.judgement, snapshot.pull, snapshot.survey, snapshot.now)
        checks = (gate_check(outcome.judgement, snapshot.pull.head), *checks)
    elif record.judged and snapshot.survey:
        checks = (standing_gate_check(record.judged, snapshot.thread), *checks)
    record = replace(record, own_checks=own_checks(snapshot.pull, checks))
    if snapshot.survey and _stays_quiet(snapshot, outcome):
        checks, plan = marked(checks, snapshot.pull, snapshot.survey.sides.base_tip), replace(plan, quiet=True)
    post = actions.PostChecks(worst_of_twins(snapshot, checks), record.open_checks)
    if _leaves_listing_to_sweep(snapshot, record):
        post = replace(post, checks=_without_doubt(snapshot, post.checks), with_listing=False)
        record = replace(record, open_checks=replace(record.open_checks, unsure_until=snapshot.now + 1))
    return replace(plan, actions=(post,), record=record)


def _stays_quiet(snapshot: Snapshot, outcome: Outcome) -> bool:
    survey, judgement = snapshot.survey, outcome.judgement
    if not (survey and judgement and snapshot.leaves_no_trace):
        return False
    return not deserves_comment(snapshot.pull, survey, judgement)


def _leaves_listing_to_sweep(snapshot: Snapshot, record: Record) -> bool:
    """A push that ends a run is the dearest look, and on a new head a listing seldom finds anything."""
    before = snapshot.record
    pushed = before.judged is not None and before.judged.head != snapshot.pull.head
    certain = bool(before.settled) and not before.open_checks.unsure_until
    return pushed and certain and not snapshot.twins and _left_queue(snapshot, record)


def _without_doubt(snapshot: Snapshot, checks: Sequence[Check]) -> tuple[Check, ...]:
    """The branch's rules are left to the sweep too. A kind whose run the push has cut short says so in any case."""
    asked = {run.verb for run in snapshot.record.active_runs}
    return tuple(
        replace(check, if_required=False, optional=check.optional or (check.if_required and check.kind not in asked))
        for check in checks
    )


def settle(snapshot: Snapshot, plan: Plan, outcome: Outcome) -> Plan:
    """Save the record and the report. Until then, a sweep takes the look for unfinished."""
    if plan.quiet:
        return replace(plan, actions=())
    record, pull = plan.record, snapshot.pull
    posted = record.open_checks.after(outcome.posted or ())
    record = replace(record, open_checks=posted if snapshot.now < posted.unsure_until else posted.for_certain())
    if not pull.open:
        record = replace(record, twins={})
    if plan.waiting:  # left empty, it would tell of a crash at every look, and each would write again
        record = replace(record, settled=record.settled or WAITING)
    else:
        left = replace(pull, labels=pull.labels.difference(plan.spent_labels))
        caught_up_at = record.caught_up_at if snapshot.listing_lags else pull.head
        since = record.caught_up_since if caught_up_at == record.caught_up_at else pull.updated_at
        record = replace(record, settled=left.fingerprint, caught_up_at=caught_up_at, caught_up_since=since)
    text = _record_text(snapshot, plan, outcome)
    wanted: list[Action] = [actions.SaveRecord(record, text), *map(actions.DeleteComment, snapshot.thread.duplicates)]
    if _left_queue(snapshot, record):
        wanted.append(actions.ReadQueue())
    return replace(plan, actions=tuple(wanted), record=record)


def _record_text(snapshot: Snapshot, plan: Plan, outcome: Outcome) -> str:
    report = outcome.judgement.markdown if outcome.judgement else snapshot.thread.report
    if not report and not snapshot.pull.open:
        report = to_markdown(verdicts.closed())
    return f"{report.strip()}{RUNS_MARKER}{plan.run_notes}" if plan.run_notes else report


def follow_up(snapshot: Snapshot, plan: Plan, outcome: Outcome) -> Plan:
    """Say when to look again. When a run has left the queue or its runner, those that wait move up."""
    behind = outcome.elsewhere if _left_queue(snapshot, plan.record) else ()
    waiting = sorted((run for run in behind if run.state == "waiting"), key=lambda run: run.asked_at)
    former_twins = snapshot.record.twins.keys() - plan.record.twins.keys()
    numbers = [*(run.request.pull_request for run in waiting), *_twins_behind(snapshot, plan), *sorted(former_twins)]
    pulls = map(snapshot.subject.source.pull, dict.fromkeys(numbers))
    others = [FollowUp(replace(pull, twin_left=pull.number in former_twins)) for pull in pulls]
    return replace(plan, actions=(), last=True, follow_ups=(*_own_follow_up(snapshot, plan), *others))


def _twins_behind(snapshot: Snapshot, plan: Plan) -> list[int]:
    """Those that have yet to take in what this pull request's checks now say."""
    own, twins = Twin(snapshot.pull, plan.record), snapshot.twins if len(snapshot.twins) <= MOST_TWINS else ()
    return [
        twin.pull.number
        for twin in twins
        if not (twin.record and twin.checks) or twin.record.twins.get(own.pull.number) != own.fingerprint
    ]


def _left_queue(snapshot: Snapshot, record: Record) -> bool:
    return not {run.nonce for run in snapshot.record.active_runs} <= {run.nonce for run in record.active_runs}


def _own_follow_up(snapshot: Snapshot, plan: Plan) -> list[FollowUp]:
    if snapshot.listing_lags or plan.waiting:
        return [FollowUp(replace(snapshot.subject, twin_left=False), _SOON)]
    record, again = plan.record, snapshot.subject.source.pull(snapshot.pull.number)
    gave_way = any(record.runs[verb].state == "waiting" for verb in plan.claimed)
    if gave_way or lifecycle.awaits_listing(record, snapshot.runs):
        return [FollowUp(again, _SOON)]
    # A twin that has not heard of this pull request can leave without a word.
    polls = any(run.state == "queued" for run in record.active_runs) or _twins_behind(snapshot, plan)
    return [FollowUp(again, _QUEUED_POLL)] if polls else []


STEPS: tuple[Callable[[Snapshot, Plan, Outcome], Plan], ...] = (respond, dispatch, show, conclude, settle, follow_up)


def give_up(snapshot: Snapshot, message: str) -> list[Action]:
    """When looks keep failing, end the checks and give up the places in the queue. A look that works mends it all."""
    if not snapshot.pull.open:
        return []
    record, judgement = lifecycle.end_waiting(snapshot.record, snapshot.now, message), failed(message)
    checks = (gate_check(judgement, snapshot.pull.head),)
    unsure = replace(record.open_checks, unsure_until=snapshot.now + LAG_SECONDS)
    wanted = [*_stop_forgotten(snapshot), actions.PostChecks(checks, unsure)]
    if RECORD in snapshot.thread.own or not snapshot.listing_lags:
        judged = record.judged and replace(record.judged, inputs="", verdict="error")
        record = replace(record, settled="", judged=judged, open_checks=record.open_checks.after(()))
        record = replace(record, own_checks=own_checks(snapshot.pull, checks))
        wanted.append(actions.SaveRecord(record, judgement.markdown))
    return wanted
