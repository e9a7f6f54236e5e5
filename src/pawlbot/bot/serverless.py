"""The bot inside one Actions job: its event's subjects, then a sweep for whatever other jobs never got to."""

import asyncio
import json
import os
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from pawlbot.bot.events import source_of, subjects_for
from pawlbot.bot.mirror import Mirrors
from pawlbot.bot.reconcile import reconcile, report_failure
from pawlbot.bot.services import Services
from pawlbot.bot.subjects import FollowUp, Source, Subject
from pawlbot.config.folders import cache_folder
from pawlbot.errors import PawlError
from pawlbot.github.auth import PlainToken
from pawlbot.github.client import GitHub
from pawlbot.github.errors import RateLimitedError
from pawlbot.github.transport import connect

_LONGEST_WAIT = 30  # a later job sees to whatever is further off
_MOST_LOOKS = 12  # at one subject in one job
_ATTEMPTS = 3
_RETRY_SECONDS = 2


async def run_job(number: int | None, tell: Callable[[str], None]) -> list[str]:
    """Do what the job's environment asks, and return what went wrong."""
    async with _from_environment() as (source, services):
        subjects = _event_subjects(source) if number is None else [Subject(source=source, kind="pull", number=number)]
        return await work_through([*subjects, Subject(source=source, kind="sweep")], services, tell)


async def work_through(
    subjects: Iterable[Subject],
    services: Services,
    tell: Callable[[str], None],
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
) -> list[str]:
    """Look at each subject and at what follows from it. One that keeps failing is reported, and holds up no other."""
    due = dict.fromkeys(subjects, services.clock())
    looks: Counter[Subject] = Counter()
    failures: Counter[Subject] = Counter()
    problems = []
    while due:
        subject = min(due, key=due.__getitem__)
        await sleep(max(0, due.pop(subject) - services.clock()))
        tell(f"Looking at {_name(subject)}")
        looks[subject] += 1
        try:
            follow_ups = await reconcile(subject, services)
        except RateLimitedError:
            raise
        except Exception as error:
            failures[subject] += 1
            follow_ups = [FollowUp(subject, _RETRY_SECONDS)] if failures[subject] < _ATTEMPTS else []
            if not follow_ups:
                problems.append(await _report(subject, services, error))
        for following, delay in follow_ups:
            if delay <= _LONGEST_WAIT and looks[following] < _MOST_LOOKS and failures[following] < _ATTEMPTS:
                due[following] = min(due.get(following, float("inf")), services.clock() + delay)
    return problems


async def _report(subject: Subject, services: Services, error: Exception) -> str:
    if os.environ.get("PAWL_DEBUG"):
        raise error
    message = str(error) if isinstance(error, PawlError) else f"Internal error ({error!r})."
    try:
        await report_failure(subject, services, message)
    except PawlError as second:
        message += "" if str(second) == message else f" Reporting that failed too: {second}"
    return f"Could not look at {_name(subject)}: {message}"


def _name(subject: Subject) -> str:
    return f"pull request {subject.number}" if subject.kind == "pull" else f"the {subject.kind.replace('-', ' ')}"


@asynccontextmanager
async def _from_environment() -> AsyncIterator[tuple[Source, Services]]:
    token, name = _required("GITHUB_TOKEN"), _required("GITHUB_REPOSITORY")
    slug = os.environ.get("PAWL_APP_SLUG")
    async with connect(os.environ.get("PAWL_GITHUB_API_URL") or _required("GITHUB_API_URL")) as transport:
        github = GitHub(transport, PlainToken(token, slug=slug) if slug else PlainToken(token))
        source = source_of(await github.get("/repos/{+repo}", repo=name), 0)
        async with Mirrors(cache_folder() / "mirrors").open(0, source.name, source.clone_url, github.token) as mirror:
            yield (
                source,
                Services(
                    github=github,
                    mirror=mirror,
                    identity=await github.identity(),
                    offload=asyncio.to_thread,
                    record_key=os.environ.get("PAWL_RECORD_KEY", "").encode(),
                    serverless=True,
                ),
            )


def _required(variable: str) -> str:
    if value := os.environ.get(variable):
        return value
    raise PawlError(f"{variable} is not set. `pawl reconcile` runs in a GitHub Actions job, with that job's token.")


def _event_subjects(source: Source) -> list[Subject]:
    path = os.environ.get("GITHUB_EVENT_PATH")
    try:
        payload = json.loads(Path(path).read_bytes()) if path else {}
    except ValueError as error:
        raise PawlError(f"The event in {path} is not JSON: {error}.") from error
    return [
        replace(subject, source=source) for subject in subjects_for(os.environ.get("GITHUB_EVENT_NAME", ""), payload)
    ]
