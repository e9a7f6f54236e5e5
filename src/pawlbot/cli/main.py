"""The `pawl` command: its subcommands, imported on demand, and the one error boundary."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from pawlbot import __version__
from pawlbot.errors import PawlError

# Each name is a module here with a click command called `command`. The summaries spare `--help` from importing them.
COMMANDS = {
    "gate": "Fail a change that makes code metrics worse.",
    "baseline": "Check, update, show or merge the record of existing debt.",
    "review": "Check what a change claims against what it does.",
    "difftest": "Run tests and probes on both sides of a change.",
    "bench": "Benchmark a change against its base.",
    "history": "Hold the default branch's speed, and show the trend.",
    "bisect": "Find the commit that made a benchmark worse.",
    "profile": "Compare saved profiles, and say where the added time is.",
    "explore": "Find the launch settings that really help.",
    "ledger": "Show a ledger, or compare two JSON records.",
    "report": "Show a saved JSON result in another format.",
    "init": "Write a configuration, a baseline and the workflows.",
    "setup": "Create the labels and the GitHub App.",
    "doctor": "Check an installation, and give the fix for each fault.",
    "serve": "Run the bot as a GitHub App server.",
    "reconcile": "Run the bot once, from an Actions job.",
    "job": "Carry out a run that the bot dispatched to a runner.",
    "schema": "Print the JSON Schema of the configuration.",
}
COULD_NOT_JUDGE = 2
INTERRUPTED = 130
_BRIEF = ("gate", "review", "job check")  # they end too soon to gain from collecting cycles


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"pawlbot.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from pawlbot.errors import did_you_mean

            ctx.fail(f"No such command `{args[0]}`.{did_you_mean(args[0], COMMANDS)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        names = [CompletionItem(name, help=text) for name, text in COMMANDS.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            click.echo("pawl: interrupted", err=True)
            ctx.exit(INTERRUPTED)
        except Exception as error:
            # Python's own status for a crash is 1, which would read as "the change failed".
            if os.environ.get("PAWL_DEBUG"):
                sys.excepthook(type(error), error, error.__traceback__)
            _report_error(ctx, error)
            ctx.exit(COULD_NOT_JUDGE)


def _report_error(ctx: click.Context, error: Exception) -> None:
    from pawlbot.report.document import printable
    from pawlbot.report.render import render
    from pawlbot.report.terminal import inert_in_logs
    from pawlbot.results.common import ErrorResult

    message = str(error)
    if not isinstance(error, PawlError | OSError):
        message = f"Internal error ({error!r}). Please report it, with the traceback that PAWL_DEBUG=1 shows."
    if (output_format := ctx.meta.get("format")) in ("json", "markdown"):
        click.echo(render(ErrorResult(error=message), output_format), nl=False)
    click.echo(f"pawl: {inert_in_logs(printable(message))}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pawl")
@click.option(
    "-C",
    "folder",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run as if started in DIR.",
)
def pawl(folder: Path | None) -> None:
    """Measure what a change does to a project's code, behaviour and speed.

    Exit status: 0 passed or waived, 1 the change failed, 2 Pawl could not judge.
    """
    if folder:
        os.chdir(folder)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if " ".join(sys.argv[1:]).startswith(_BRIEF):
        gc.disable()
    atexit.register(gc.freeze)  # spares the interpreter a last search for cycles among all that was imported
    pawl(prog_name="pawl")
