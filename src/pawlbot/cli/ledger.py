from pathlib import Path

import click

from pawlbot.cli.common import EXISTING_FILE, finish, format_option
from pawlbot.jsondiff.numbers import Closeness
from pawlbot.jsondiff.run import run_ledger_diff


def _finite(_context: click.Context, _parameter: click.Parameter, value: float) -> float:
    if not 0 <= value < float("inf"):
        raise click.BadParameter("it should be a number from 0 up, such as 1e-5.")
    return value


@click.group("ledger")
def command() -> None:
    """Show an explore ledger, or compare two JSON records."""


@command.command("show")
@click.argument("file", type=EXISTING_FILE)
@format_option("ledger-view")
def show(file: Path, output_format: str) -> None:
    """Show an explore ledger's winners, losers, undecided and rejected variants."""
    # `pawl ledger diff` has no use for pydantic.
    from pawlbot.explore.ledger.file import view_ledger

    finish(view_ledger(file), output_format)


@command.command("diff")
@click.argument("base", type=EXISTING_FILE)
@click.argument("head", type=EXISTING_FILE)
@click.option(
    "--key",
    "keys",
    metavar="FIELD",
    multiple=True,
    help="Match rows by this field, which may be nested, as in launch.batch. Several make one key. Each list uses "
    "those that its rows have on both sides.  [default: an evident identity]",
)
@click.option(
    "--ignore",
    metavar="FIELD",
    multiple=True,
    help="Drop this field at any depth. It may be the end of a dotted path (rejected.time) or a glob (*_ms).",
)
@click.option(
    "--rtol", default=0.0, callback=_finite, help="Let a float differ by this share of the base's value.  [default: 0]"
)
@click.option("--atol", default=0.0, callback=_finite, help="Let a float differ by this much more.  [default: 0]")
@format_option("ledger-diff")
def diff(
    base: Path, head: Path, keys: tuple[str, ...], ignore: tuple[str, ...], output_format: str, **tolerances: float
) -> None:
    """Compare two JSON or JSON Lines files, whatever the order of their rows, or two files of arrays.

    Exits 1 if they differ.
    """
    finish(run_ledger_diff(base, head, keys, ignore, Closeness(**tolerances)), output_format)
