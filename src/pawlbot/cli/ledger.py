from pathlib import Path

import click

from pawlbot.cli.common import finish, format_option
from pawlbot.cli.ledger_show import show
from pawlbot.jsondiff.run import run_ledger_diff

_RECORD = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group("ledger")
def command() -> None:
    """Show an explore ledger, or compare two JSON records."""


command.add_command(show)


@command.command("diff")
@click.argument("base", type=_RECORD)
@click.argument("head", type=_RECORD)
@click.option(
    "--key", "keys", metavar="FIELD", multiple=True, help="Match rows by this field.  [default: an evident identity]"
)
@click.option("--ignore", metavar="FIELD", multiple=True, help="Drop this field, at any depth, before comparing.")
@format_option("ledger-diff")
def diff(base: Path, head: Path, keys: tuple[str, ...], ignore: tuple[str, ...], output_format: str) -> None:
    """Compare two JSON or JSON Lines files, whatever the order of their rows. Exits 1 if they differ."""
    finish(run_ledger_diff(base, head, keys, ignore), output_format)
