from pathlib import Path

import click

from pawlbot.admin.doctor.run import run_doctor
from pawlbot.cli.common import finish, format_option, repo_option
from pawlbot.git.repository import open_repository


@click.command("doctor")
@repo_option
@format_option("doctor")
def command(name: str | None, output_format: str) -> None:
    """Check an installation, and give the fix for each fault. The token comes from GH_TOKEN or GITHUB_TOKEN.

    Exits 1 on a fault, and 2 if something could not be checked.
    """
    with open_repository(Path()) as clone:
        result = run_doctor(clone, name)
    finish(result, output_format)
