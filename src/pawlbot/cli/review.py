from typing import TYPE_CHECKING, BinaryIO, Unpack

import click

from pawlbot.cli.common import finish, format_option
from pawlbot.cli.judging import JudgeOptions, judge_options, open_judge
from pawlbot.errors import PawlError, not_utf8
from pawlbot.review.description.prose import MAX_DESCRIPTION_CHARACTERS
from pawlbot.review.request import ReviewRequest

if TYPE_CHECKING:
    from pawlbot.results.difftest import DifftestResult

_LONGEST_CHARACTER_BYTES = 4


@click.command("review")
@judge_options
@click.option(
    "--waived-size",
    type=click.IntRange(min=0),
    metavar="LINES",
    help="The size that `size-exception` was given for. It holds until the change is a quarter larger.",
)
@click.option(
    "--description",
    type=click.File("rb"),
    metavar="FILE",
    help="The change's title and body, in Markdown; - reads standard input.",
)
@click.option(
    "--difftest", type=click.File("rb"), metavar="FILE", help="What `pawl difftest --format json` saved for this head."
)
@format_option("review")
def command(
    description: BinaryIO | None,
    difftest: BinaryIO | None,
    waived_size: int | None,
    output_format: str,
    **options: Unpack[JudgeOptions],
) -> None:
    """Check what a change claims against what it does. Its code is parsed, never run."""
    request = ReviewRequest(
        description=_read_description(description) if description else None,
        difftest=_read_difftest(difftest) if difftest else None,
    )
    with open_judge(options, waived_size) as judge:
        result = judge.review(request)
    finish(result, output_format)


def _read_description(file: BinaryIO) -> str:
    # Reading past the limit is enough to have the description refused.
    content = file.read((MAX_DESCRIPTION_CHARACTERS + 1) * _LONGEST_CHARACTER_BYTES)
    try:
        text = content.decode("utf-8-sig", errors="replace" if file.read(1) else "strict")
    except UnicodeDecodeError as error:
        raise PawlError(not_utf8("The description", error)) from error
    if "\0" in text:
        raise PawlError("The description is not UTF-8 text. Save it as UTF-8.")
    return text


def _read_difftest(file: BinaryIO) -> "DifftestResult":
    from pawlbot.results.difftest import DifftestResult
    from pawlbot.results.loading import name_of, read_result

    result = read_result(file)
    if not isinstance(result, DifftestResult):
        raise PawlError(f"{name_of(file)} holds a `{result.kind}` result. Save one with `pawl difftest --format json`.")
    return result
