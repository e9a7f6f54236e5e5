from pathlib import Path

import click

from pawlbot.cli.common import finish, format_option


@click.command("show")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@format_option("ledger-view")
def show(file: Path, output_format: str) -> None:
    """Show an explore ledger's winners, losers and rejected variants."""
    # `pawl ledger diff` imports this module, and has no use for pydantic.
    from pawlbot.explore.views import view_ledger

    finish(view_ledger(file), output_format)
