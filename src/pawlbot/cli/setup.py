import shlex
import sys
import webbrowser
from pathlib import Path

import click
from github.Repository import Repository as HostedRepository
from platformdirs import user_config_path

from pawlbot.admin.api import TOKEN_FIX, hosted_repository, repository_name, translated_errors
from pawlbot.admin.installed import installed_workflows, mode_of
from pawlbot.admin.manifest import app_permissions
from pawlbot.admin.setup import ENVIRONMENT_FILE, AppRequest, create_app, create_labels
from pawlbot.admin.signing import give_server_key, give_workflows_key
from pawlbot.cli.common import repo_option
from pawlbot.errors import PawlError
from pawlbot.git.repository import open_repository
from pawlbot.github.errors import RefusedError
from pawlbot.github.record_key import RECORD_KEY


@click.command("setup")
@repo_option
@click.option("--webhook-url", metavar="URL", help="Also create a GitHub App for the `pawl serve` at this address.")
@click.option(
    "--credentials",
    metavar="DIR",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Where to store the App's key and secret.  [default: the user's configuration folder]",
)
@click.option("--no-push", is_flag=True, help="Let the App only read contents and issues: no baseline or history.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The local page's port, to forward over SSH.")
def command(name: str | None, webhook_url: str | None, credentials: Path | None, no_push: bool, port: int) -> None:
    """Create the labels, the key that signs the bot's records and, with --webhook-url, the GitHub App.

    It never replaces a key. The token comes from GH_TOKEN or GITHUB_TOKEN.
    """
    if name is None:
        with open_repository(Path()) as clone:
            name = repository_name(clone)
    folder = credentials or user_config_path("pawl")
    permissions = app_permissions(baseline_pull_request=not no_push, history=not no_push)
    request = AppRequest(webhook_url, permissions, folder, port) if webhook_url else None
    try:
        with translated_errors():
            repository = hosted_repository(name)
            created = create_labels(repository)
    except RefusedError as error:
        raise PawlError(f"Cannot create the labels of {name}: {error} {TOKEN_FIX}") from error
    click.echo(f"Created the labels {', '.join(created)}." if created else "The labels are already there.")
    if request:
        install_page = create_app(repository, request, _open_page)
        click.echo(f"Created the App. Next:\n- Install it on {name}: {install_page}")
        settings = shlex.quote(str(folder / ENVIRONMENT_FILE))
        click.echo(f"- Start the server: set -a; . {settings}; set +a; pawl serve")
        if no_push:
            click.echo("- Set `baseline-pull-request = false` under [bot].")
    elif outcome := _give_key(repository, folder):
        click.echo(outcome)


def _give_key(repository: HostedRepository, folder: Path) -> str:
    try:
        with translated_errors():
            workflows = installed_workflows(repository)
            match mode_of(workflows):
                case "gate":
                    return ""
                case "server":
                    return give_server_key(folder / ENVIRONMENT_FILE)
            return give_workflows_key(repository, workflows)
    except RefusedError as error:
        return f"Did not create {RECORD_KEY}: {error} {TOKEN_FIX}"


def _open_page(url: str) -> None:
    click.echo(f"To create the App, open {url}", err=True)
    if sys.stderr.isatty():
        webbrowser.open(url)
