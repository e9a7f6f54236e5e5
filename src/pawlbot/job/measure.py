"""A run's second step: run the pull request's code, in a process that never held the token."""

import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pawlbot.config.loading import load_config
from pawlbot.errors import PawlError
from pawlbot.git.comparison import Comparison, compare_commits
from pawlbot.git.repository import open_repository
from pawlbot.job.folder import JobFolder
from pawlbot.report.render import formats_for, render
from pawlbot.results.common import Result
from pawlbot.results.runs import HTML_FILE, RunRequest, Verb

_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN", "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
# GitHub ends the job at the policy's `timeout`. Measuring stops this much sooner, to tear down and upload.
_RESERVED_SHARE = 0.1
_MOST_RESERVED_SECONDS = 600


class _Work(NamedTuple):
    comparison: Comparison
    request: RunRequest
    seconds: float
    logs: Path
    ledger: Path


def measure(folder: JobFolder) -> Result:
    with folder.recording_errors():
        request = folder.request()
        # Removing it here would not do: the measured code could still read this process's first environment.
        if held := [name for name in _TOKENS if os.environ.get(name)]:
            raise PawlError(f"{held[0]} is set, and the measured code could read it. Take it out of the job's `env`.")
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        result = _carry_out(request, folder)
        folder.save(result)
    if "html" in formats_for(result.kind):
        folder.write(HTML_FILE, render(result, "html"))
    return result


def _carry_out(request: RunRequest, folder: JobFolder) -> Result:
    with open_repository(folder.clone) as repository:
        base, head, policy = map(repository.resolve, (request.base, request.head, request.policy))
        comparison = compare_commits(repository, base, head, base_tip=base, policy=policy)
        timeout = load_config(repository, policy).bot.run_policy(request.verb).timeout
        seconds = timeout - min(timeout * _RESERVED_SHARE, _MOST_RESERVED_SECONDS) - folder.seconds_spent()
        if seconds <= 0:
            raise PawlError(f"Setting up used all of `bot.{request.verb}.timeout`. Raise it on the default branch.")
        return _VERBS[request.verb](_Work(comparison, request, seconds, folder.logs, folder.ledger))


def _bench(work: _Work) -> Result:
    from pawlbot.bench.run import run_bench

    names, labels = work.request.names, work.request.labels
    return run_bench(work.comparison, names=names, labels=labels, time_limit=work.seconds, logs=work.logs)


def _explore(work: _Work) -> Result:
    from pawlbot.explore.run import ExploreRequest, run_explore

    if len(work.request.names) > 1:
        raise PawlError("A run explores one round. Ask for each by itself, with `/pawl explore NAME`.")
    request = ExploreRequest(
        name=next(iter(work.request.names), None),
        against_base=True,
        ledger=work.ledger,
        time_limit=work.seconds,
        logs=work.logs,
        labels=work.request.labels,
    )
    return run_explore(work.comparison, request)


def _difftest(work: _Work) -> Result:
    from pawlbot.difftest.run import run_difftest

    names, labels = work.request.names, work.request.labels
    return run_difftest(work.comparison, names=names, labels=labels, time_limit=work.seconds, logs=work.logs)


_VERBS: dict[Verb, Callable[[_Work], Result]] = {"bench": _bench, "explore": _explore, "difftest": _difftest}
