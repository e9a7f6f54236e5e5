from pathlib import Path

import click

from pawlbot.cli.common import finish, format_option

_TRACES = click.Path(exists=True, path_type=Path)


@click.group("profile")
def command() -> None:
    """Compare saved profiles, and say where the added time is."""


@command.command("diff")
@click.argument("base", type=_TRACES)
@click.argument("head", type=_TRACES)
@format_option("profile")
def diff(base: Path, head: Path, output_format: str) -> None:
    """Compare two traces, or two folders with a trace or a subfolder for each run.

    Reads PyTorch's traces, Nsight Systems' SQLite, rocprofv3's database, CSV and JSON, and folded stacks.
    Exits 0 whatever it finds.
    """
    from pawlbot.profiles.comparison import run_profile_diff

    finish(run_profile_diff(base, head), output_format)
