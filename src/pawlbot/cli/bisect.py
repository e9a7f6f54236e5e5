from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

import click

from pawlbot.cli.common import EXISTING_FILE, finish, format_option, logs_option, time_limit_option
from pawlbot.config.folders import cache_folder
from pawlbot.definitions.borrowing import with_own_config
from pawlbot.errors import PawlError
from pawlbot.git.comparison import compare_commits
from pawlbot.git.repository import open_repository
from pawlbot.history.bisect.options import DEFAULT_MOST_RUNS, BisectOptions
from pawlbot.history.bisect.run import run_bisect
from pawlbot.results.bisect import BisectResult
from pawlbot.results.loading import read_result


class _BisectFlags(TypedDict):
    metric: str | None
    policy: str | None
    runs: int
    time_limit: float | None
    resume: Path | None
    logs: Path | None
    output_format: str


def _saved_bisection(path: Path) -> BisectResult:
    with path.open("rb") as file:
        result = read_result(file)
    if not isinstance(result, BisectResult):
        raise PawlError(f"{path} holds no bisection to resume. Save one with `pawl bisect --format json`.")
    return result


@click.command("bisect")
@click.argument("name")
@click.option("--good", metavar="REF", required=True, help="A commit from before it got worse.")
@click.option("--bad", metavar="REF", default="HEAD", show_default=True, help="A later commit, where it is worse.")
@click.option("--metric", metavar="NAME", help="The metric or guard to follow.  [default: the one that got worst]")
@click.option("--policy", metavar="REF", help="Use this ref's definition and harness.  [default: the bad commit]")
@click.option(
    "--runs",
    metavar="N",
    type=click.IntRange(min=2),
    default=DEFAULT_MOST_RUNS,
    show_default=True,
    help="Stop after about this many more runs.",
)
@time_limit_option
@click.option("--resume", metavar="FILE", type=EXISTING_FILE, help="Go on from this result, saved with --format json.")
@logs_option
@format_option("bisect")
def command(name: str, good: str, bad: str, **flags: Unpack[_BisectFlags]) -> None:
    """Find the commit that made a benchmark worse, broke its guard or made it fail.

    If it stops early, the same command goes on from there. Exit status: 0 it found a cause or creep, 2 it did not.
    """
    with open_repository(Path()) as repository:
        good, bad = repository.resolve(good), repository.resolve(bad)
        given = repository.resolve(flags["policy"]) if flags["policy"] else None
        ends = with_own_config(compare_commits(repository, good, bad, base_tip=good, policy=given or bad))
        options = BisectOptions(
            metric=flags["metric"],
            policy=ends.head if ends.skipped else ends.policy,
            earlier=_saved_bisection(flags["resume"]) if flags["resume"] else None,
            checkpoints=cache_folder() / "bisections",
            most_runs=flags["runs"],
            time_limit=flags["time_limit"],
            logs=flags["logs"],
        )
        result = run_bisect(repository, name, good, bad, options)
    borrowed = ("Neither commit has a `pawl.toml`, so the working tree's was used.",) if ends.skipped else ()
    finish(replace(result, policy=given, notes=(*result.notes, *borrowed)), flags["output_format"], strict=True)
