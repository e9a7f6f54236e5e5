"""One look at a pull request, and the executor that makes all of its writes to GitHub."""

from collections.abc import Iterable
from dataclasses import replace

from pawlbot.bot.analysis.judge import Judgement, PullCase, failed, judge
from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.site import Site
from pawlbot.bot.api.workflow import RejectedError
from pawlbot.bot.pull import actions
from pawlbot.bot.pull.actions import Action, Outcome
from pawlbot.bot.pull.decide.steps import STEPS, acknowledge, give_up
from pawlbot.bot.pull.read import read_asks, read_record, read_rest
from pawlbot.bot.pull.snapshot import Snapshot
from pawlbot.bot.record import Record
from pawlbot.bot.runs.remote import dispatch, read_queue
from pawlbot.bot.subjects import FollowUp, Subject
from pawlbot.errors import PawlError
from pawlbot.github.events import QUEUE_PREFIX, queue_entry
from pawlbot.judge.trust import long_lived_tips
from pawlbot.results.runs import RunRequest
from pawlbot.review.request import MAX_OPEN_PULL_REQUESTS, OpenPullRequest


async def look(site: Site, subject: Subject) -> list[FollowUp]:
    snapshot = await read_record(site, subject)
    if snapshot is None:
        return []
    executor = _Executor(site, snapshot)
    snapshot = await read_asks(site, snapshot)
    plan = acknowledge(snapshot)
    outcome = await executor.carry_out(plan.actions)  # before the rest is read, as a first fetch can take minutes
    if not plan.last:
        snapshot = await read_rest(site, snapshot)
    for step in STEPS:
        if plan.last:
            break
        plan = step(snapshot, plan, outcome)
        outcome = await executor.carry_out(plan.actions)
    changed = snapshot.pull.open and plan.record.carried_to_queue != snapshot.record.carried_to_queue
    return [*plan.follow_ups, *(await _merge_groups(site, subject.number) if changed else ())]


async def _merge_groups(site: Site, number: int) -> list[FollowUp]:
    """It is a group's commit that merges, so a withdrawn waiver or a new failure has to reach its checks."""
    refs = await site.mirror.list_refs(f"refs/heads/{QUEUE_PREFIX}*")
    tips = {ref.removeprefix("refs/heads/"): commit for ref, commit in refs.items()}
    return [
        FollowUp(Subject(source=site.source, kind="merge-group", branch=branch, commit=commit))
        for branch, commit in tips.items()
        if (entry := queue_entry(branch)) and entry.number == number
    ]


async def report_failed_look(site: Site, subject: Subject, message: str) -> None:
    if snapshot := await read_record(site, subject):
        await _Executor(site, snapshot).carry_out(give_up(snapshot, message))


class _Executor:
    """Carries out actions in their order, and decides nothing."""

    def __init__(self, site: Site, snapshot: Snapshot) -> None:
        self._site = site
        self._pull = snapshot.pull
        self._thread = snapshot.thread  # kept up with this look's writes, so that no comment is created twice
        self._outcome = Outcome()

    async def carry_out(self, wanted: Iterable[Action]) -> Outcome:
        for action in wanted:
            self._outcome = await self._carry_out(action, self._outcome)
        return self._outcome

    async def _carry_out(self, action: Action, outcome: Outcome) -> Outcome:
        site, pull = self._site, self._pull
        match action:
            case actions.Acknowledge(comment_id, on_line):
                await site.comments.acknowledge(comment_id, on_line=on_line)
            case actions.ShowComment(name, text, copy):
                self._thread = await site.comments.show(self._thread, name, text, copy)
            case actions.DeleteComment(comment_id):
                await site.comments.delete(comment_id)
            case actions.SaveRecord(record, text):
                self._thread = await site.comments.save(self._thread, record, text)
            case actions.RemoveLabel(label):
                await site.pulls.remove_label(pull.number, label)
            case actions.CancelRun(run_id):
                return await self._cancel(run_id, outcome)
            case actions.DispatchRun(run):
                if answer := await dispatch(site, run, pull.default_branch):
                    return replace(outcome, dispatched={**outcome.dispatched, run.verb: answer})
            case actions.PostChecks(checks, earlier, with_listing):
                wanted = await site.checks_for(pull.base_branch, checks)
                posted = await site.checks.publish(pull.number, wanted, earlier, with_listing=with_listing)
                return replace(outcome, posted=posted)
            case actions.JudgePull(record, survey):
                return replace(outcome, judgement=await _judge_pull(site, pull, record, survey))
            case actions.ReadQueue():
                return replace(outcome, elsewhere=await read_queue(site, pull.number))
        return outcome

    async def _cancel(self, run_id: int, outcome: Outcome) -> Outcome:
        done = await self._site.workflow.cancel(run_id)
        return outcome if done else replace(outcome, uncancelled=outcome.uncancelled | {run_id})


async def _judge_pull(site: Site, pull: Pull, record: Record, survey: Survey) -> Judgement:
    case = PullCase(
        survey=survey,
        description=pull.description,
        waivers=record.waivers,
        others=None if survey.config.rules.get("open-overlap") == "off" else await _others(site, pull, survey),
        difftest=await _difftest(site, record),
        memory=record.memory,
        repository_url=pull.repository_url,
    )
    return await judge_case(site, case)


async def judge_case(site: Site, case: PullCase) -> Judgement:
    if not case.survey.base:
        return failed(case.survey.error or "")
    case = replace(case, long_lived_tips=await _long_lived_tips(site, case.survey))
    try:
        return await site.offload(judge, site.mirror.path, case)
    except PawlError as error:
        return failed(str(error))


async def _difftest(site: Site, record: Record) -> tuple[bytes, RunRequest] | None:
    run = record.review_evidence
    try:
        archive = await site.workflow.download(run.run_id) if run and run.run_id else None
    except RejectedError:
        return None
    return (archive, run.request) if run and archive else None


async def _others(site: Site, pull: Pull, survey: Survey) -> list[OpenPullRequest]:
    """Those that the review compares, and then one more if there is one, so that it lists the rest as skipped."""
    listed = await site.pulls.list_open(pull.base_branch, MAX_OPEN_PULL_REQUESTS + 2)  # this one may be among them
    others = [
        OpenPullRequest(other.number, other.head, survey.sides.base_tip)
        for other in listed
        if other.number != pull.number
    ]
    compared = sorted(others[:MAX_OPEN_PULL_REQUESTS])
    await site.fetch_neighbours(other.head for other in compared)
    return compared + others[MAX_OPEN_PULL_REQUESTS:]


async def _long_lived_tips(site: Site, survey: Survey) -> tuple[str, ...]:
    patterns = [f"refs/heads/{pattern}" for pattern in survey.config.bot.long_lived]
    refs = await site.mirror.list_refs(*patterns) if patterns else {}
    tips = long_lived_tips(survey.config, {ref.removeprefix("refs/heads/"): tip for ref, tip in refs.items()})
    return tuple(sorted(await site.fetch_surviving(tips)))
