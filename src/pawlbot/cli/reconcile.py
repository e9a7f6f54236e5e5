import asyncio

import click

from pawlbot.errors import PawlError


@click.command("reconcile")
@click.option(
    "--pr",
    "number",
    metavar="N",
    type=click.IntRange(min=0),
    help="Look at this pull request first. 0 is the default branch.",
)
def command(number: int | None) -> None:
    """Run the bot once, from an Actions job: first for the job's event, then for whatever else is out of date.

    It reads GITHUB_TOKEN, GITHUB_REPOSITORY, GITHUB_API_URL, GITHUB_EVENT_NAME and GITHUB_EVENT_PATH. Verdicts go to
    the pull requests' checks, so the exit status is 0 unless the bot could not do its work.
    """
    from pawlbot.bot.serverless import run_job

    if problems := asyncio.run(run_job(number, lambda line: click.echo(line, err=True))):
        raise PawlError("\n".join(problems))
