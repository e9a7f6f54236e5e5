from typing import Unpack

import click

from pawlbot.cli.common import finish, format_option
from pawlbot.cli.judging import JudgeOptions, judge_options, open_judge


@click.command("gate")
@judge_options
@format_option("gate")
def command(output_format: str, **options: Unpack[JudgeOptions]) -> None:
    """Fail a change that makes code metrics worse than at its merge base."""
    with open_judge(options) as judge:
        result = judge.gate
    finish(result, output_format)
