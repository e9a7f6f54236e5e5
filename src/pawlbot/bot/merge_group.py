"""Checks for a merge queue's commit, which must pass like the pull request's own."""

from pawlbot.bot.analysis.judge import PullCase
from pawlbot.bot.analysis.survey import Sides
from pawlbot.bot.api.checks import Check, check_showing
from pawlbot.bot.api.site import Site
from pawlbot.bot.pull.decide.display import check_state
from pawlbot.bot.pull.read import survey_sides
from pawlbot.bot.pull.verdict import gate_check, judge_case
from pawlbot.bot.record import Record, Run
from pawlbot.bot.subjects import Subject
from pawlbot.bot.wording.runs import carried_to_queue
from pawlbot.github.events import queue_entry
from pawlbot.judge.history import queue_base


async def check_merge_group(site: Site, subject: Subject) -> None:
    """Judge the entry against the one before it, with the pull request's waivers. Runs are carried over."""
    entry = queue_entry(subject.branch)
    if not entry or await site.tip_of(subject.branch) != subject.commit:
        return  # it has left the queue
    base_branch, number, parent = entry
    record = (await site.comments.thread(number)).record or Record()
    base = await site.offload(queue_base, site.mirror.path, subject.commit, parent)
    default_tip = await site.tip_of(await site.pulls.default_branch())
    waived = await site.fetch_surviving(waiver.grant.commit for waiver in record.waivers.values())
    survey = await survey_sides(site, Sides(subject.commit, base, base_branch, default_tip or base), waived, None)
    judgement = await judge_case(site, PullCase(survey=survey, waivers=record.waivers))
    runs = [_carried(run, subject.commit) for run in record.ended_runs]
    await site.checks.publish(number, [*runs, gate_check(judgement, subject.commit)])


def _carried(run: Run, commit: str) -> Check:
    state = "cancelled" if run.stale else check_state(run)
    return check_showing(carried_to_queue(run), kind=run.request.verb, commit=commit, state=state)
