"""Deciding whether the gate and the review have to run again, and gathering what they need."""

from dataclasses import replace

from pawlbot import __version__
from pawlbot.bot.analysis.judge import Judgement, PullCase, failed, judge
from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.api.checks import CONCLUSIONS, GATE, Check
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.site import Site
from pawlbot.bot.api.workflow import RejectedError
from pawlbot.bot.record import Judged, Record, Run, digest
from pawlbot.errors import PawlError
from pawlbot.judge.trust import long_lived_tips
from pawlbot.results.labels import SIZE_EXCEPTION
from pawlbot.results.runs import RunRequest
from pawlbot.review.request import MAX_OPEN_PULL_REQUESTS, OpenPullRequest


def is_due(pull: Pull, record: Record, survey: Survey) -> bool:
    judged = record.judged
    return judged is None or survey.base_touched or judged.inputs != _inputs(pull, record, survey)


async def judge_pull(site: Site, pull: Pull, record: Record, survey: Survey) -> Judgement:
    case = PullCase(
        survey=survey,
        description=pull.description,
        waivers=record.waivers,
        others=None if survey.config.rules.get("open-overlap") == "off" else await _others(site, pull, survey),
        difftest=await _difftest(site, record),
        memory=record.memory,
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


def with_judgement(record: Record, judgement: Judgement, pull: Pull, survey: Survey) -> Record:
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
        keys=judgement.keys,
        debts=judgement.debts,
    )
    return replace(record, judged=judged)


def gate_check(judgement: Judgement, commit: str) -> Check:
    return Check(
        kind=GATE,
        commit=commit,
        state=CONCLUSIONS[judgement.verdict],
        title=judgement.title,
        summary=judgement.markdown,
        series=digest(judgement.annotations),
        annotations=judgement.annotations,
    )


def _inputs(pull: Pull, record: Record, survey: Survey) -> str:
    difftest = _current_difftest(record)
    commits = (pull.head, survey.base, pull.base_branch)
    policy = (survey.policy_digest, survey.error, __version__)
    return digest(commits, policy, pull.description, sorted(record.waivers.items()), difftest and difftest.run_id)


def _current_difftest(record: Record) -> Run | None:
    run = record.results.get("difftest")
    return run if run and not run.stale else None


async def _difftest(site: Site, record: Record) -> tuple[bytes, RunRequest] | None:
    run = _current_difftest(record)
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
