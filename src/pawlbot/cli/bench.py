from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

import click

from pawlbot.bench.identity import digest
from pawlbot.bench.run import plan_bench, require_resumable, run_bench
from pawlbot.cli.common import (
    EXISTING_FILE,
    base_option,
    exact_option,
    finish,
    format_option,
    head_option,
    label_option,
    logs_option,
    open_sides,
    policy_option,
    strict_option,
    time_limit_option,
)
from pawlbot.config.folders import cache_folder
from pawlbot.definitions.kinds import RunOptions
from pawlbot.errors import PawlError
from pawlbot.history.noise import recorded_lessons
from pawlbot.results.bench import BenchResult
from pawlbot.results.loading import read_result


class _BenchFlags(TypedDict):
    base: str | None
    head: str | None
    policy: str | None
    time_limit: float | None
    logs: Path | None
    strict: bool
    exact: bool
    profile: bool | None
    resume: Path | None
    output_format: str


def _saved_result(path: Path) -> BenchResult:
    with path.open("rb") as file:
        result = read_result(file)
    if not isinstance(result, BenchResult) or result.plan is not None:
        raise PawlError(f"{path} holds no measurements to resume. Save some with `pawl bench --format json`.")
    return result


def _as_before(flags: _BenchFlags, earlier: BenchResult) -> _BenchFlags:
    """The commits of the saved result, wherever the command names none."""
    commits = earlier.commits
    return {
        **flags,
        "base": flags["base"] or commits.base_tip or commits.base,
        "head": flags["head"] or (None if commits.uncommitted else commits.head),
        "policy": flags["policy"] or commits.policy,
        "exact": flags["exact"] or commits.exact,
    }


@click.command("bench")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@base_option
@head_option
@exact_option
@policy_option
@label_option
@click.option(
    "--plan",
    is_flag=True,
    help="Say what would run, and run nothing. After a first run, also estimate the time and the cost.",
)
@click.option(
    "--resume", metavar="FILE", type=EXISTING_FILE, help="Add pairs to this result, saved with --format json."
)
@click.option(
    "--profile/--no-profile", default=None, help="Say where the time went.  [default: after a `worse` verdict]"
)
@time_limit_option
@logs_option
@strict_option
@format_option("bench")
def command(names: tuple[str, ...], labels: tuple[str, ...], plan: bool, **flags: Unpack[_BenchFlags]) -> None:
    """Benchmark a change against its base: the named benchmarks, or every one that the change affects."""
    earlier = _saved_result(flags["resume"]) if flags["resume"] else None
    if earlier:
        if plan:
            raise click.UsageError("--plan and --resume don't go together.")
        names, labels, flags = names or earlier.names or (), labels or earlier.labels, _as_before(flags, earlier)
    options = RunOptions(
        names=names, labels=labels, time_limit=flags["time_limit"], logs=flags["logs"], earlier=earlier
    )
    with open_sides(flags["base"], flags["head"], flags["policy"], exact=flags["exact"]) as comparison:
        memory = cache_folder() / "noise" / digest(comparison.repository.git_dir.resolve())
        options = replace(options, lessons=recorded_lessons(comparison))
        if earlier:
            require_resumable(comparison, options, earlier)
        if plan:
            result = plan_bench(comparison, options, memory=memory)
        else:
            result = run_bench(comparison, options, memory=memory, profile=flags["profile"])
    finish(result, flags["output_format"], strict=flags["strict"] and not plan)
