from typing import BinaryIO

import click

from pawlbot.cli.common import finish, format_option, strict_option
from pawlbot.report.render import COMMON_FORMATS, SPECIAL_FORMATS
from pawlbot.results.loading import read_result


@click.command("report")
@click.argument("file", type=click.File("rb"))
@format_option("any", [*COMMON_FORMATS, *SPECIAL_FORMATS])
@strict_option
def command(file: BinaryIO, output_format: str, strict: bool) -> None:
    """Show a result saved with `--format json` in another format. The exit status is the saved verdict's."""
    finish(read_result(file), output_format, strict=strict)
