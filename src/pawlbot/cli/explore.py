from pathlib import Path
from typing import Any

import click

from pawlbot.cli.common import (
    finish,
    format_option,
    head_option,
    label_option,
    open_comparison,
    policy_option,
    strict_option,
)
from pawlbot.explore.plan import plan_explore
from pawlbot.explore.run import ExploreRequest, run_explore


@click.command("explore")
@click.argument("name", required=False)
@click.option("--base", metavar="REF", help="Also report what the change since this ref did to the ledger.")
@head_option
@click.option(
    "--ledger",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Resume from this file, and append to it.  [default: one in Pawl's cache folder]",
)
@click.option("--full", is_flag=True, help="With --base, run a full round on both sides.")
@click.option("--plan", is_flag=True, help="Say what would run, and run nothing.")
@policy_option
@label_option
@strict_option
@format_option("explore")
def command(name: str | None, base: str | None, head: str | None, **options: Any) -> None:
    """Try the variants of the round NAME on a growing stack, and confirm those that help.

    The same command resumes a round that was cut short.
    """
    request = ExploreRequest(
        name=name,
        against_base=base is not None,
        ledger=options["ledger"],
        labels=options["labels"],
        full=options["full"],
    )
    if request.full and not request.against_base:
        raise click.UsageError("--full needs --base.")
    # One side alone needs no default branch.
    with open_comparison(base or head or "HEAD", head, options["policy"]) as comparison:
        result = plan_explore(comparison, request) if options["plan"] else run_explore(comparison, request)
    finish(result, options["output_format"], strict=options["strict"])
