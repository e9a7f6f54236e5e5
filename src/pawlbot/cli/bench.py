from pathlib import Path
from typing import Any

import click

from pawlbot.bench.run import plan_bench, run_bench
from pawlbot.cli.common import (
    base_option,
    finish,
    format_option,
    head_option,
    label_option,
    open_comparison,
    policy_option,
    strict_option,
)
from pawlbot.config.values import parse_duration


def _duration(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else parse_duration(f"{text}s" if text.isdecimal() else text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


@click.command("bench")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@base_option
@head_option
@policy_option
@label_option
@click.option("--plan", is_flag=True, help="Say what would run, and run nothing.")
@click.option("--time-limit", metavar="DURATION", callback=_duration, help="Stop after this long, such as 45m.")
@click.option(
    "--logs",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the commands' output here.  [default: a folder in the cache]",
)
@strict_option
@format_option("bench")
def command(names: tuple[str, ...], labels: tuple[str, ...], plan: bool, **options: Any) -> None:
    """Benchmark a change against its base: the named benchmarks, or every one that the change affects."""
    with open_comparison(options["base"], options["head"], options["policy"]) as comparison:
        if plan:
            result = plan_bench(comparison, names, labels)
        else:
            result = run_bench(comparison, names, labels, time_limit=options["time_limit"], logs=options["logs"])
    finish(result, options["output_format"], strict=options["strict"] and not plan)
