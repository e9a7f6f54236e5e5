from pathlib import Path

import click

from pawlbot.cli.common import EXISTING_FILE, finish, format_option
from pawlbot.gate.baseline import commands as baseline_commands
from pawlbot.git.repository import open_repository
from pawlbot.report.render import COMMON_FORMATS


@click.group("baseline")
def command() -> None:
    """Check, update, show or merge pawl-baseline.txt, the record of existing debt."""


@command.command()
@click.option("--head", metavar="REF", help="The commit to judge.  [default: the working tree]")
@format_option("baseline")
def check(head: str | None, output_format: str) -> None:
    """Judge the whole tree against the file."""
    with open_repository(Path()) as repository:
        finish(baseline_commands.check(repository, head), output_format)


@command.command()
@click.option("--raise", "accept_growth", is_flag=True, help="Also record new and grown debt.")
@format_option("baseline", COMMON_FORMATS)
def update(accept_growth: bool, output_format: str) -> None:
    """Create the file, or lower and remove its entries."""
    with open_repository(Path()) as repository:
        finish(baseline_commands.update(repository, accept_growth=accept_growth), output_format)


@command.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@format_option("baseline", COMMON_FORMATS)
def show(path: Path | None, output_format: str) -> None:
    """Total and rank the recorded debt, or only that of a file or folder."""
    with open_repository(Path()) as repository:
        finish(baseline_commands.show(repository, path), output_format)


@command.command()
@click.argument("files", nargs=-1, type=EXISTING_FILE, metavar="[BASE OURS THEIRS]")
@format_option("baseline", COMMON_FORMATS)
def resolve(files: tuple[Path, ...], output_format: str) -> None:
    """Merge the file three ways: after a conflict, or as a git merge driver, which writes to OURS."""
    if len(files) not in (0, 3):
        raise click.UsageError("Give BASE, OURS and THEIRS, or no file at all.")
    if files:
        finish(baseline_commands.resolve_files(*files), output_format)
    with open_repository(Path()) as repository:
        finish(baseline_commands.resolve_conflict(repository), output_format)
