"""Everything that one look needs to know, read from GitHub and the mirror before anything is decided."""

from dataclasses import dataclass, field

from pawlbot.bot.analysis.artifact import Collected, collect
from pawlbot.bot.analysis.survey import Sides, Survey, survey
from pawlbot.bot.api.comments import Thread
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.site import Site
from pawlbot.bot.api.workflow import RunProgress
from pawlbot.bot.commands import STARTING_VERBS
from pawlbot.bot.pull.asks import AskReader, Asks
from pawlbot.bot.pull.queue import runs_elsewhere
from pawlbot.bot.record import Record, Run
from pawlbot.bot.subjects import Subject
from pawlbot.errors import PawlError
from pawlbot.github.errors import GitHubError
from pawlbot.results.runs import RUN_KINDS, Verb

Upload = Collected | PawlError | None  # a run's result, why it was rejected, or nothing at all


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    now: float
    pull: Pull
    record: Record
    comment_ids: set[int]
    survey: Survey | None = None  # none once the pull request is closed
    asks: Asks = field(default_factory=Asks)
    progress: dict[Verb, RunProgress] = field(default_factory=dict)
    uploads: dict[Verb, Upload] = field(default_factory=dict)
    elsewhere: list[Run] = field(default_factory=list)  # read only when a run here may have to queue
    unconfirmed: set[Verb] = field(default_factory=set)  # runs whose approval GitHub does not bear out
    ledger_run: int | None = None
    signed: bool = False


async def take_snapshot(site: Site, subject: Subject, pull: Pull, thread: Thread, record: Record) -> Snapshot:
    reader = AskReader(site, pull, thread, record)
    asks = await reader.read(subject) if pull.open else Asks(last_comment=record.last_comment)
    surveyed = await _survey_pull(site, pull, record, _earlier_commits(record, asks)) if pull.open else None
    progress = {verb: await site.workflow.progress(run) for verb, run in record.runs.items() if run.dispatched}
    may_queue = _may_queue(record, asks, surveyed)
    signed = bool(site.services.record_key)
    return Snapshot(
        now=site.now(),
        pull=pull,
        record=record,
        comment_ids=thread.ids,
        survey=surveyed,
        asks=asks,
        progress=progress,
        uploads=await _uploads(site, pull, record, progress),
        elsewhere=await runs_elsewhere(site, pull.number) if may_queue else [],
        unconfirmed=await _unconfirmed(reader, record) if pull.from_fork and not signed else set(),
        ledger_run=await _last_ledger(site, record) if may_queue else None,
        signed=signed,
    )


def _earlier_commits(record: Record, asks: Asks) -> set[str]:
    """Those that something was approved or waived for. A commit that a command names has to be the head."""
    commits = {run.request.head for run in (*record.runs.values(), *record.results.values())}
    commits |= {waiver.grant.commit for waiver in record.waivers.values()}
    return commits | {ask.commit for ask in asks.items if ask.commit and ask.may_write and not ask.names_commit}


async def _uploads(site: Site, pull: Pull, record: Record, progress: dict[Verb, RunProgress]) -> dict[Verb, Upload]:
    return {
        verb: await fetch_upload(site, pull, record.runs[verb], found.run_id)
        for verb, found in progress.items()
        if found.stage == "finished" and found.run_id
    }


async def _unconfirmed(reader: AskReader, record: Record) -> set[Verb]:
    unsent = {verb: run for verb, run in record.runs.items() if run.state in ("waiting", "claimed")}
    return {verb for verb, run in unsent.items() if not await reader.confirms(run.grant)}


async def _survey_pull(site: Site, pull: Pull, record: Record, earlier: set[str]) -> Survey:
    base_tip = await site.tip_of(pull.base_branch) or pull.base
    default_tip = base_tip if pull.base_branch == pull.default_branch else await site.tip_of(pull.default_branch)
    await site.mirror.fetch([pull.head, base_tip])
    sides = Sides(pull.head, base_tip, pull.base_branch, default_tip or base_tip)
    judged_tip = record.judged and record.judged.base_tip
    surviving = await site.fetch_surviving(earlier | ({judged_tip} if judged_tip else set()))
    return await survey_sides(site, sides, earlier & surviving, judged_tip if judged_tip in surviving else None)


async def survey_sides(site: Site, sides: Sides, earlier: set[str], judged_tip: str | None) -> Survey:
    try:
        return await site.offload(survey, site.mirror.path, sides, earlier, judged_tip)
    except PawlError as error:
        return Survey(sides=sides, policy=sides.default_tip, base="", error=str(error))


async def fetch_upload(site: Site, pull: Pull, run: Run, run_id: int) -> Upload:
    try:
        archive = await site.workflow.download(run_id)
        return None if archive is None else await site.offload(collect, archive, run, pull.run_url(run_id))
    except GitHubError:
        raise
    except PawlError as error:
        return error


def _may_queue(record: Record, asks: Asks, surveyed: Survey | None) -> bool:
    if surveyed is None:
        return False
    repeating = any(record.latest(verb) and surveyed.config.bot.run_policy(verb).every_push for verb in RUN_KINDS)
    asked = any(ask.may_write and ask.command.verb in STARTING_VERBS for ask in asks.items)
    return asked or repeating or any(run.state == "waiting" for run in record.runs.values())


async def _last_ledger(site: Site, record: Record) -> int | None:
    for run_id in record.ledgers:
        if await site.workflow.artifact(run_id):
            return run_id
    return None
