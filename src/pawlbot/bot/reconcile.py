"""The bot's one entry point, the same in a server and in an Actions job."""

from dataclasses import replace

from pawlbot.bot.analysis.judge import failed
from pawlbot.bot.api.checks import FAILED
from pawlbot.bot.api.site import Site
from pawlbot.bot.baseline import keep_baseline
from pawlbot.bot.merge_group import check_merge_group
from pawlbot.bot.pull.act import look, report_failed_look
from pawlbot.bot.pull.verdict import gate_check
from pawlbot.bot.services import Services
from pawlbot.bot.subjects import FollowUp, Subject
from pawlbot.bot.sweep import after_push, sweep
from pawlbot.github.events import queue_entry


async def reconcile(subject: Subject, services: Services) -> list[FollowUp]:
    """Bring GitHub in line with the subject's present state. It is safe to call again, after any failure."""
    site = Site(subject.source, services)
    match subject.kind:
        case "pull":
            return await look(site, subject)
        case "push":
            return await after_push(site, subject.branch)
        case "baseline":
            return await keep_baseline(site)
        case "sweep":
            return await sweep(site)
        case "merge-group":
            await check_merge_group(site, subject)
            return []


async def report_failure(subject: Subject, services: Services, message: str) -> None:
    """Tell those who wait for a subject that looking at it keeps failing."""
    site = Site(subject.source, services)
    if subject.kind == "pull":
        await report_failed_look(site, subject, message)
    elif subject.kind == "merge-group" and (entry := queue_entry(subject.branch)):
        check = replace(gate_check(failed(message), subject.commit), series=FAILED)
        await site.checks.publish(entry.number, [check])
