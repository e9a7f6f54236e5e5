from pathlib import Path

import click

from pawlbot.cli.common import EXIT_STATUS, finish, format_option, logs_option, time_limit_option
from pawlbot.git.repository import open_repository
from pawlbot.history.local import accept_benchmark, record_head, show_history
from pawlbot.history.options import HistoryOptions
from pawlbot.report.render import render


@click.group("history")
def command() -> None:
    """Hold the default branch's speed, with records on the branch pawl/history."""


@command.command("record")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--head", metavar="REF", help="The commit to check.  [default: the default branch's tip]")
@time_limit_option
@logs_option
@format_option("history")
def record(
    names: tuple[str, ...], head: str | None, time_limit: float | None, logs: Path | None, output_format: str
) -> None:
    """Compare the default branch with each benchmark's mark, and bisect what got worse.

    The first record sets the mark. Exit status: 0 every mark holds, 1 a regression is open, 2 it could not tell.
    """
    with open_repository(Path()) as repository:
        result = record_head(repository, head, HistoryOptions(names=names, time_limit=time_limit, logs=logs))
    finish(result, output_format, strict=True)


@command.command("show")
@format_option("history-view")
def show(output_format: str) -> None:
    """Show what is slower than its mark, and each benchmark's records."""
    with open_repository(Path()) as repository:
        view = show_history(repository)
    # A regression is what the page is there to show, so it must not fail the step that publishes it.
    click.echo(render(view, output_format), nl=False)
    if view.unreadable:
        raise click.exceptions.Exit(EXIT_STATUS["error"])


@command.command("accept")
@click.argument("name")
@click.option("--reason", metavar="TEXT", default="", help="Why, for the record.")
@format_option("history")
def accept(name: str, reason: str, output_format: str) -> None:
    """Let a benchmark's slowdown stand.

    Its mark moves to the commit that was found slower or, with no regression open, to the tip.
    """
    with open_repository(Path()) as repository:
        result = accept_benchmark(repository, name, reason)
    finish(result, output_format)
