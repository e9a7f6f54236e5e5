"""The bot inside one Actions job: it looks at its event's subjects, and sweeps for what earlier jobs missed."""

import asyncio
import logging
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from pydantic import PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from pawlbot.bot.analysis import judge
from pawlbot.bot.api.pulls import Pulls
from pawlbot.bot.events import concerns_of, is_pull_request_push, source_in, source_of
from pawlbot.bot.mirror import Mirrors, SupplyError
from pawlbot.bot.reconcile import reconcile, report_failure
from pawlbot.bot.services import Offload, Services
from pawlbot.bot.subjects import FollowUp, Source, Subject
from pawlbot.bot.workers.pool import WorkerLimits, Workers
from pawlbot.config.folders import cache_folder
from pawlbot.errors import PawlError
from pawlbot.github.addresses import PUBLIC_API, is_enterprise_server
from pawlbot.github.auth import PlainToken
from pawlbot.github.client import GitHub
from pawlbot.github.errors import RateLimitedError
from pawlbot.github.events import EventPayload, load_event_file
from pawlbot.github.transport import connect
from pawlbot.results.runs import RUN_WORKFLOW

_BOT_WORKFLOW = "pawl-bot.yml"
_LONGEST_WAIT = 30  # a later job sees to whatever is further off
_MOST_LOOKS = 12  # at one subject in one job
_ATTEMPTS = 3
_RETRY_SECONDS = 2


class _Settings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, str_strip_whitespace=True, allow_inf_nan=False)

    github_token: SecretStr
    github_repository: str
    github_api_url: str = PUBLIC_API
    github_actor: str = ""
    github_ref: str = ""
    github_workflow_ref: str = ""
    github_event_name: str = ""
    github_event_path: Path | None = None
    pawl_github_api_url: str | None = None
    pawl_app_slug: str | None = None
    pawl_record_key: SecretStr = SecretStr("")
    pawl_analysis_seconds: PositiveFloat = 600
    pawl_analysis_memory_mb: PositiveInt = 4096


async def run_job(number: int | None, tell: Callable[[str], None]) -> list[str]:
    """Do what the job's environment asks, and return what went wrong."""
    settings = _read_settings()
    if (settings.github_event_name, settings.github_actor) == ("push", "dependabot[bot]"):
        tell("This job gets no secrets, so it would discard signed records. The next sweep does its work.")
        return []
    event = load_event_file(settings.github_event_path) if settings.github_event_path else {}
    async with AsyncExitStack() as stack:
        source, services = await _connect(settings, event, stack)
        if number and not await Pulls(services, source.name).get(number):
            raise PawlError(f"{source.name} has no pull request {number}.")
        named = [] if number is None else [source.pull(number)]
        subjects = [*job_subjects(source, settings.github_event_name, event), *named]
        problems = await work_through(subjects, services, tell)
        if _reports_on_enterprise(settings):
            path = "/repos/{+repo}/actions/workflows/{file}/dispatches"
            body = {"ref": settings.github_ref}
            await services.github.post(path, body, repeatable=True, repo=source.name, file=_BOT_WORKFLOW)
        return problems


def _reports_on_enterprise(settings: _Settings) -> bool:
    """There a run's last job can't see its artifact yet. The job that it dispatches starts as the run ends, and can."""
    return is_enterprise_server(settings.github_api_url) and f"/{RUN_WORKFLOW}@" in settings.github_workflow_ref


def job_subjects(source: Source, event: str, payload: object) -> list[Subject]:
    """The sweep goes first, so that a pull request which both name is looked at once."""
    concerns = concerns_of(event, payload, source)
    if concerns.problem:
        logging.getLogger(__name__).warning(concerns.problem)
    return [Subject(source=source, kind="sweep"), *concerns.subjects]


async def work_through(
    subjects: Iterable[Subject],
    services: Services,
    tell: Callable[[str], None],
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
) -> list[str]:
    """Look at each subject and at what follows from it. One that fails is tried again after the others."""
    services = replace(services, swept=[] if services.serverless else None)
    due = dict.fromkeys(subjects, services.clock())
    looks: Counter[Subject] = Counter()
    failures: Counter[Subject] = Counter()
    problems = []

    async def attempt(subject: Subject) -> list[FollowUp]:
        try:
            return await reconcile(subject, services)
        except RateLimitedError:
            raise
        except Exception as error:
            failures[subject] += 1
            if failures[subject] == _ATTEMPTS:
                problems.append(await _report(subject, services, error))
            return [FollowUp(subject, _RETRY_SECONDS)]

    while due:
        subject = min(due, key=due.__getitem__)
        await sleep(max(0, due.pop(subject) - services.clock()))
        tell(f"Looking at {_name(subject)}")
        looks[subject] += 1
        for following, delay in await attempt(subject):
            if delay <= _LONGEST_WAIT and looks[following] < _MOST_LOOKS and failures[following] < _ATTEMPTS:
                due[following] = min(due.get(following, float("inf")), services.clock() + delay)
    return problems


async def _report(subject: Subject, services: Services, error: Exception) -> str:
    if os.environ.get("PAWL_DEBUG"):
        raise error
    message = str(error) if isinstance(error, PawlError | SupplyError) else f"Internal error ({error!r})."
    try:
        await report_failure(subject, services, message)
    except (PawlError, SupplyError) as second:
        message += "" if str(second) == message else f" Reporting that failed too: {second}"
    return f"Could not look at {_name(subject)}: {message}"


def _name(subject: Subject) -> str:
    return f"pull request {subject.number}" if subject.kind == "pull" else f"the {subject.kind.replace('-', ' ')}"


def _read_settings() -> _Settings:
    try:
        return _Settings()  # type: ignore[call-arg]
    except ValidationError as error:
        first = error.errors()[0]
        fault = "is not set" if first["type"] == "missing" else f"is not valid ({first['msg']})"
        raise PawlError(
            f"{str(first['loc'][0]).upper()} {fault}. `pawl reconcile` runs in a GitHub Actions job, with its token."
        ) from None


async def _connect(settings: _Settings, event: object, stack: AsyncExitStack) -> tuple[Source, Services]:
    transport = await stack.enter_async_context(connect(settings.pawl_github_api_url or settings.github_api_url))
    token, slug = settings.github_token.get_secret_value(), settings.pawl_app_slug
    github = GitHub(transport, PlainToken(token, slug=slug) if slug else PlainToken(token))
    source = await _source(github, settings.github_repository, event)
    mirrors = Mirrors(cache_folder() / "mirrors")
    mirror = await stack.enter_async_context(mirrors.open(0, source.name, source.clone_url, github.token))
    # With limits, one pathological pull request can't stop every job's sweep.
    workers = Workers(1, WorkerLimits(settings.pawl_analysis_seconds, settings.pawl_analysis_memory_mb << 20))
    stack.push_async_callback(workers.close)
    warming = asyncio.create_task(workers.warm_up(judge.__name__))  # while the job waits for GitHub and git
    stack.push_async_callback(asyncio.wait, [warming])
    mirror.leave_out_blobs()  # a job starts with no mirror, and reads few of the files that history holds

    async def offload(function: Callable[..., object], /, *arguments: object) -> object:
        return await mirror.supplying(partial(workers.run, mirror.cache, function, *arguments))

    return source, Services(
        github=github,
        mirror=mirror,
        identity=await github.identity(),
        offload=cast(Offload, offload),
        record_key=settings.pawl_record_key.get_secret_value().encode(),
        serverless=True,
        brief=is_pull_request_push(settings.github_event_name, event),
        frequent=settings.github_event_name not in ("", "schedule", "workflow_dispatch"),
        clock=transport.now,
    )


async def _source(github: GitHub, name: str, event: object) -> Source:
    """The event usually describes the repository, which saves a call."""
    source = source_in(EventPayload(event))
    if source and source.name == name and source.id and source.clone_url:
        return replace(source, installation=0)
    return source_of(await github.get("/repos/{+repo}", repo=name), 0)
