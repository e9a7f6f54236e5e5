from typing import TYPE_CHECKING, BinaryIO

import click

from pawlbot.cli.common import (
    base_option,
    finish,
    format_option,
    head_option,
    label_option,
    open_comparison,
    policy_option,
)
from pawlbot.code.change import Change
from pawlbot.errors import PawlError, not_utf8
from pawlbot.review.description.prose import MAX_DESCRIPTION_CHARACTERS
from pawlbot.review.request import ReviewRequest
from pawlbot.review.run import run_review

if TYPE_CHECKING:
    from pawlbot.results.difftest import DifftestResult

_LONGEST_CHARACTER_BYTES = 4


@click.command("review")
@base_option
@head_option
@policy_option
@label_option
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
    labels: tuple[str, ...],
    description: BinaryIO | None,
    difftest: BinaryIO | None,
    output_format: str,
    **refs: str | None,
) -> None:
    """Check what a change claims against what it does. Its code is parsed, never run."""
    request = ReviewRequest(
        description=_read_description(description) if description else None,
        labels=labels,
        difftest=_read_difftest(difftest) if difftest else None,
        without_gate=True,
    )
    with open_comparison(refs["base"], refs["head"], refs["policy"]) as comparison:
        change = Change(comparison)
        result = run_review(change, change.config, request)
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
