"""A run's second step: run the pull request's code, in a process that never held the token."""

import os
import signal
from collections.abc import Callable, Sequence
from pkgutil import resolve_name

from pawlbot.config.loading import load_config
from pawlbot.definitions.benchmarks import choose_benchmarks
from pawlbot.definitions.configs import configs_of
from pawlbot.definitions.kinds import RUN_KINDS, RunOptions
from pawlbot.errors import PawlError
from pawlbot.git.comparison import Comparison, compare_commits
from pawlbot.git.repository import Repository, open_repository
from pawlbot.history.options import HistoryOptions
from pawlbot.job.folder import JobFolder
from pawlbot.report.render import formats_for, render
from pawlbot.results.briefing import unpack_briefing
from pawlbot.results.common import Result
from pawlbot.results.history import HistoryRecord, HistoryResult, Lesson
from pawlbot.results.runs import DEFAULT_BRANCH_NUMBER, HTML_FILE, RunRequest

_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN", "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
# GitHub ends the job at the policy's `timeout`. Measuring stops this much sooner, to tear down and upload.
_RESERVED_SHARE = 0.1
_MOST_RESERVED_SECONDS = 600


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
        if request.pull_request == DEFAULT_BRANCH_NUMBER:
            return _check_marks(repository, request, folder, seconds)
        run: Callable[[Comparison, RunOptions], Result] = resolve_name(RUN_KINDS[request.verb].entry)
        options = RunOptions(
            names=request.names,
            labels=request.labels,
            time_limit=seconds,
            logs=folder.logs,
            ledger=folder.ledger,
            earlier=folder.earlier_result(),
            lessons=_lessons(comparison, request) if request.briefing else {},
        )
        return run(comparison, options)


def _check_marks(repository: Repository, request: RunRequest, folder: JobFolder, seconds: float) -> Result:
    from pawlbot.history.run import run_history

    briefing, kept = unpack_briefing(request.briefing), []

    def keep(record: HistoryRecord) -> None:
        kept.append(record)
        folder.save(HistoryResult(verdict="error", head=request.head, records=tuple(kept), cancelled=True))

    options = HistoryOptions(
        names=request.names, runner=briefing.runner, time_limit=seconds, logs=folder.logs, keep=keep
    )
    return run_history(repository, request.head, briefing.state, options)


def _lessons(comparison: Comparison, request: RunRequest) -> dict[str, Sequence[Lesson]]:
    """Only for a benchmark that runs by the definition under which its noise was recorded."""
    from pawlbot.history.definition import lessons_for

    state = unpack_briefing(request.briefing).state
    chosen = choose_benchmarks(configs_of(comparison), comparison.paths, request.names, request.labels)
    return {each.name: lessons_for(state, each.name, each.benchmark) for each in chosen.definitions}
