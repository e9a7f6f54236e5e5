"""The bot's one entry point, the same in a server and in an Actions job."""

from dataclasses import replace

from pawlbot.bot.analysis.judge import PullCase, failed
from pawlbot.bot.analysis.survey import Sides
from pawlbot.bot.api.checks import FAILED
from pawlbot.bot.api.site import Site
from pawlbot.bot.baseline import keep_baseline
from pawlbot.bot.history.look import look_at_history, look_if_moved
from pawlbot.bot.pull.act import judge_case, look, report_failed_look
from pawlbot.bot.pull.decide.display import gate_check, queue_checks
from pawlbot.bot.pull.read import survey_sides
from pawlbot.bot.services import Services
from pawlbot.bot.subjects import FollowUp, Subject
from pawlbot.bot.sweep import after_push, sweep
from pawlbot.github.events import queue_entry
from pawlbot.judge.history import queue_base


async def reconcile(subject: Subject, services: Services) -> list[FollowUp]:
    """Bring GitHub in line with the subject's present state. It is safe to call again, after any failure."""
    site = Site(subject.source, services)
    match subject.kind:
        case "pull":
            return await look(site, subject)
        case "push":
            return await after_push(site, subject.branch, forced=subject.forced)
        case "baseline":
            return await _after_default_push(site)
        case "history":
            return await look_at_history(site)
        case "sweep":
            return await sweep(site)
        case "merge-group":
            await _check_merge_group(site, subject)
            return []


async def _after_default_push(site: Site) -> list[FollowUp]:
    branch = await site.pulls.default_branch()
    tip = await site.tip_of(branch)
    return [*await keep_baseline(site, branch, tip), *await look_if_moved(site, tip)] if tip else []


async def report_failure(subject: Subject, services: Services, message: str) -> None:
    """Tell those who wait for a subject that looking at it keeps failing."""
    site = Site(subject.source, services)
    if subject.kind == "pull":
        await report_failed_look(site, subject, message)
    elif subject.kind == "merge-group" and (entry := queue_entry(subject.branch)):
        check = replace(gate_check(failed(message), subject.commit), series=FAILED)
        await site.checks.publish(entry.number, [check])


async def _check_merge_group(site: Site, subject: Subject) -> None:
    """Judge a merge queue's entry against the one before it, with the pull request's waivers. Runs are carried over."""
    entry = queue_entry(subject.branch)
    if not entry or await site.tip_of(subject.branch) != subject.commit:
        return  # it has left the queue
    base_branch, number, parent = entry
    record = (await site.comments.thread(number)).remembered
    base = await site.offload(queue_base, site.mirror.path, subject.commit, parent)
    default_tip = await site.tip_of(await site.pulls.default_branch())
    earlier = await site.fetch_surviving(record.commits)
    survey = await survey_sides(site, Sides(subject.commit, base, base_branch, default_tip or base), earlier, None)
    judgement = await judge_case(site, PullCase(survey=survey, waivers=record.waivers, repository_url=site.source.url))
    # The gate's goes last, as a sweep takes it to mean that all are posted.
    gate = gate_check(judgement, subject.commit)
    gate = replace(gate, series=f"{gate.series}_{record.carried_to_queue}")
    runs = await site.checks_for(base_branch, queue_checks(record, survey, site.source.url))
    await site.checks.publish(number, [*runs, gate])
