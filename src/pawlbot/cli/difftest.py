import click

from pawlbot.cli.common import (
    base_option,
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
from pawlbot.difftest.run import run_difftest


@click.command("difftest")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@base_option
@head_option
@exact_option
@policy_option
@label_option
@strict_option
@format_option("difftest")
def command(
    names: tuple[str, ...],
    labels: tuple[str, ...],
    strict: bool,
    exact: bool,
    output_format: str,
    **revisions: str | None,
) -> None:
    """Run the tests and probes on both sides of a change, and show which changed lines nothing ran.

    NAME is a probe, or `tests` for the suite. With no configuration, this runs pytest.
    """
    with open_sides(revisions["base"], revisions["head"], revisions["policy"], exact=exact) as comparison:
        result = run_difftest(comparison, RunOptions(names=names, labels=labels))
    finish(result, output_format, strict=strict)
