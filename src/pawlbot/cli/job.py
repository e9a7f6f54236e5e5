from pathlib import Path
from tempfile import TemporaryDirectory

import click

from pawlbot.cli.common import EXIT_STATUS
from pawlbot.errors import PawlError
from pawlbot.job.workflow import SUMMARY_BYTES, add_summary, repository_url, set_output, variable
from pawlbot.report.markdown import to_markdown
from pawlbot.report.render import document_for, render
from pawlbot.results.common import ErrorResult, Result, urgency

_folder_argument = click.argument("folder", type=click.Path(file_okay=False, path_type=Path))


@click.group("job")
def command() -> None:
    """The steps of Pawl's Actions. They read the variables that a workflow's job has."""


@command.command()
@_folder_argument
def fetch(folder: Path) -> None:
    """Fetch what the run in PAWL_REQUEST needs into FOLDER, using GITHUB_TOKEN."""
    from pawlbot.job.folder import JobFolder
    from pawlbot.job.prepare import prepare

    prepare(JobFolder(folder), variable("PAWL_REQUEST"))


@command.command()
@_folder_argument
def measure(folder: Path) -> None:
    """Carry out the run that was fetched into FOLDER, with no token, and leave the result in FOLDER/artifact.

    A change that fails is still exit 0: the verdict is the bot's to report.
    """
    from pawlbot.job import measure as step
    from pawlbot.job.folder import JobFolder

    result = step.measure(JobFolder(folder))
    _show([result])
    raise click.exceptions.Exit(2 if result.verdict == "error" else 0)


@command.command()
def check() -> None:
    """Run the gate and the review on the workflow's event, with annotations and a job summary."""
    from pawlbot.job.check import run_check
    from pawlbot.report.annotations import ResultWithFindings, to_workflow_commands

    try:
        with TemporaryDirectory(prefix="pawl-") as scratch:
            results = run_check(Path(scratch, "repository.git"))
    except PawlError as error:
        results = [ErrorResult(error=str(error))]
    _show(results)
    for result in results:
        if isinstance(result, ResultWithFindings):
            click.echo(to_workflow_commands(result), nl=False)
        else:
            click.echo("::error::Pawl could not judge this change. The job summary says why.")
    verdict = min((result.verdict for result in results), key=urgency)
    set_output("verdict", verdict)
    raise click.exceptions.Exit(EXIT_STATUS[verdict])


def _show(results: list[Result]) -> None:
    click.echo("\n".join(render(result, "text") for result in results), nl=False)
    add_summary(to_markdown(*map(document_for, results), limit=SUMMARY_BYTES, repository_url=repository_url()))
