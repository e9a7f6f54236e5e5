from pathlib import Path
from typing import TypedDict, Unpack

import click

from pawlbot.cli.common import (
    exact_option,
    finish,
    format_option,
    head_option,
    label_option,
    open_sides,
    policy_option,
    strict_option,
)
from pawlbot.definitions.kinds import RunOptions
from pawlbot.explore.run import plan_explore, run_explore
from pawlbot.results.common import Result


class _ExploreFlags(TypedDict):
    ledger: Path | None
    policy: str | None
    labels: tuple[str, ...]
    strict: bool
    exact: bool
    output_format: str


@click.command("explore")
@click.argument("name", required=False)
@click.option("--base", metavar="REF", help="Also report what the change since this ref did to the ledger.")
@head_option
@exact_option
@click.option(
    "--ledger",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Resume from this file, and append to it.  [default: one in Pawl's data folder]",
)
@click.option("--full", is_flag=True, help="With --base, run a full round on both sides.")
@click.option("--plan", is_flag=True, help="Say what would run, and run nothing.")
@policy_option
@label_option
@strict_option
@format_option("explore")
def command(
    name: str | None, base: str | None, head: str | None, full: bool, plan: bool, **flags: Unpack[_ExploreFlags]
) -> None:
    """Try the variants of the round NAME on a growing stack, and confirm those that help.

    The same command resumes a round that was cut short.
    """
    against_base = base is not None
    if (full or flags["exact"]) and not against_base:
        raise click.UsageError(f"{'--full' if full else '--exact'} needs --base.")
    options = RunOptions(names=() if name is None else (name,), labels=flags["labels"], ledger=flags["ledger"])
    # One side alone needs no default branch.
    with open_sides(base or head or "HEAD", head, flags["policy"], exact=flags["exact"]) as comparison:
        if plan:
            result: Result = plan_explore(comparison, options, against_base=against_base)
        else:
            result = run_explore(comparison, options, against_base=against_base, full=full)
    finish(result, flags["output_format"], strict=flags["strict"])
