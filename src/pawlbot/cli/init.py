import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import click

from pawlbot.admin.init import run_init
from pawlbot.admin.replay import Merge
from pawlbot.admin.workflows import ActionSource, Mode, installed_source
from pawlbot.cli.common import finish, format_option
from pawlbot.git.repository import open_repository


@click.command("init")
@click.option(
    "--mode",
    type=click.Choice(get_args(Mode)),
    default="serverless",
    show_default=True,
    help="The gate and review alone, the whole bot from workflows, or the whole bot from `pawl serve`.",
)
@click.option(
    "--source",
    metavar="OWNER/REPO@COMMIT",
    help="Where the workflows get Pawl.  [default: where pip got it, or else two repository variables]",
)
@click.option(
    "--merges", type=click.IntRange(0, 1000), default=50, show_default=True, help="How many recent merges to replay."
)
@click.option("--strict", is_flag=True, help="Write the default limits, and not those that fit the replayed merges.")
@format_option("init")
def command(mode: Mode, source: str | None, merges: int, strict: bool, output_format: str) -> None:
    """Write a configuration, a baseline and the workflows. No existing file is changed."""
    name, _, commit = (source or "").partition("@")
    pinned = ActionSource(name, commit) if source else installed_source()
    with open_repository(Path()) as repository:
        result = run_init(repository, mode, pinned, merges, _with_progress, strict=strict)
    finish(result, output_format)


def _with_progress(merges: Sequence[Merge]) -> Iterator[Merge]:
    with click.progressbar(merges, label="Replaying merges", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        yield from bar
