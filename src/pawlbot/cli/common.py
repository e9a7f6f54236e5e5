"""Options and endings that the commands share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import click

from pawlbot.errors import PawlError, did_you_mean
from pawlbot.git.comparison import Comparison, compare
from pawlbot.git.repository import open_repository
from pawlbot.judge.history import from_real_base
from pawlbot.report.render import formats_for, render
from pawlbot.results.common import Result
from pawlbot.results.labels import WAIVER_LABELS

Command = TypeVar("Command", bound=Callable[..., Any])

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXIT_STATUS = {"pass": 0, "waived": 0, "inconclusive": 0, "fail": 1, "error": 2}

base_option = click.option(
    "--base", metavar="REF", help="Compare with the merge base of this ref.  [default: the default branch]"
)
head_option = click.option("--head", metavar="REF", help="The change to judge.  [default: the working tree]")
exact_option = click.option(
    "--exact",
    is_flag=True,
    help="Compare with the base itself, not with the merge base. The head may then be a commit that the base contains.",
)
policy_option = click.option(
    "--policy", metavar="REF", help="Trust this ref's configuration and .gitattributes.  [default: the base's tip]"
)
repo_option = click.option("--repo", "name", metavar="OWNER/REPO", help="The GitHub repository.  [default: origin]")
strict_option = click.option("--strict", is_flag=True, help="Exit 2 when the result is inconclusive.")


def _duration(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    from pawlbot.config.values import parse_duration

    try:
        return None if text is None else parse_duration(f"{text}s" if text.isdecimal() else text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


time_limit_option = click.option(
    "--time-limit",
    metavar="DURATION",
    callback=_duration,
    help="Stop after this long, such as 45m, for all benchmarks and their setup together.",
)
logs_option = click.option(
    "--logs",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the commands' output here.  [default: logs/ in the cache, for a day at least]",
)


def _point_out_slips(_context: click.Context, _option: click.Parameter, labels: Sequence[str]) -> Sequence[str]:
    """A pull request may have any label, so one that is nearly a waiver is no error."""
    for label in labels:
        if label not in WAIVER_LABELS and (suggestion := did_you_mean(label, WAIVER_LABELS)):
            click.echo(f"pawl: The label {label!r} waives nothing.{suggestion}", err=True)
    return labels


label_option = click.option(
    "--label",
    "labels",
    metavar="NAME",
    multiple=True,
    callback=_point_out_slips,
    help="Act as if the pull request had this label. baseline-raise lets the change's own configuration apply, and "
    "waives the gate's failures.",
)


def format_option(kind: str, choices: Sequence[str] = ()) -> Callable[[Command], Command]:
    """`--format`, as the parameter `output_format`, offering the formats that this kind of result has."""

    def remember(ctx: click.Context, _: click.Parameter, chosen: str) -> str:
        ctx.meta["format"] = chosen  # so that an error comes in the same format
        return chosen

    return click.option(
        "--format",
        "output_format",
        type=click.Choice(choices or formats_for(kind)),
        default="text",
        show_default=True,
        callback=remember,
        help="How to print the result.",
    )


@contextmanager
def open_comparison(
    base: str | None, head: str | None, policy: str | None, *, staged: bool = False
) -> Iterator[Comparison]:
    with open_repository(Path()) as repository:
        yield from_real_base(compare(repository, base, head, staged=staged, policy=policy))


@contextmanager
def open_sides(base: str | None, head: str | None, policy: str | None, *, exact: bool) -> Iterator[Comparison]:
    """The comparison for a command that runs both sides."""
    from pawlbot.definitions.borrowing import with_own_config

    with open_comparison(base, head, policy) as comparison:
        tip, commits = comparison.base_tip, comparison.commits
        if exact and comparison.base != tip:
            comparison = replace(comparison, base=tip, commits=replace(commits, base=tip, base_tip=None, exact=True))
        elif (base or head) and tip != comparison.base == commits.head and not commits.uncommitted:
            raise PawlError(
                f"The base already contains `{head or 'HEAD'}`, so their merge base is the head, "
                "which would be compared with itself. To compare the two commits as given, add `--exact`."
            )
        yield with_own_config(comparison)


def finish(result: Result, output_format: str, *, strict: bool = False) -> NoReturn:
    """Print the result, and exit with its verdict's status."""
    click.echo(render(result, output_format), nl=False)
    verdict = "error" if strict and result.verdict == "inconclusive" else result.verdict
    raise click.exceptions.Exit(EXIT_STATUS[verdict])
