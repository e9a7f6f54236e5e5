from pathlib import Path
from typing import TypedDict, Unpack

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
from pawlbot.definitions.kinds import RunOptions


def _duration(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else parse_duration(f"{text}s" if text.isdecimal() else text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


class _BenchFlags(TypedDict):
    base: str | None
    head: str | None
    policy: str | None
    time_limit: float | None
    logs: Path | None
    strict: bool
    output_format: str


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
def command(names: tuple[str, ...], labels: tuple[str, ...], plan: bool, **flags: Unpack[_BenchFlags]) -> None:
    """Benchmark a change against its base: the named benchmarks, or every one that the change affects."""
    options = RunOptions(names=names, labels=labels, time_limit=flags["time_limit"], logs=flags["logs"])
    with open_comparison(flags["base"], flags["head"], flags["policy"]) as comparison:
        result = plan_bench(comparison, options) if plan else run_bench(comparison, options)
    finish(result, flags["output_format"], strict=flags["strict"] and not plan)
