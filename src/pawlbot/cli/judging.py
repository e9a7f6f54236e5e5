"""The options that `pawl gate` and `pawl review` share, and the judge that they describe."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypedDict

import click

from pawlbot.cli.common import Command, base_option, head_option, label_option, open_comparison, policy_option
from pawlbot.code.change import Change
from pawlbot.git.repository import Repository
from pawlbot.judge.trust import TrustedTips, tips_in_clone
from pawlbot.judge.verdict import Judge
from pawlbot.results.common import GivenWaiver
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION, WAIVER_LABELS

_OPTIONS = (
    base_option,
    head_option,
    click.option("--staged", is_flag=True, help="Judge the staged content, as a pre-commit hook should."),
    policy_option,
    label_option,
    click.option(
        "--waived-at",
        metavar="[BASE..]REF",
        help="Let the labels cover only what was there at REF, and with BASE only what blocked against that.",
    ),
    click.option(
        "--waive",
        "keys",
        metavar="KEY[@REF]",
        multiple=True,
        help="Dismiss one finding, as `/pawl waive` does: a gate's finding only as it stood at REF.",
    ),
    click.option(
        "--default-branch",
        metavar="REF",
        help="Do not charge a backport or merge for debt that this ref has.  [default: the clone's default branch, "
        "or none if --base is a commit]",
    ),
    click.option(
        "--long-lived",
        metavar="REF",
        multiple=True,
        help="With --default-branch, another trusted branch.  [default: the clone's, by bot.long-lived]",
    ),
)


class JudgeOptions(TypedDict):
    base: str | None
    head: str | None
    staged: bool
    policy: str | None
    labels: tuple[str, ...]
    waived_at: str | None
    keys: tuple[str, ...]
    default_branch: str | None
    long_lived: tuple[str, ...]


def judge_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@contextmanager
def open_judge(options: JudgeOptions, waived_size: int | None = None) -> Iterator[Judge]:
    if options["staged"] and options["head"]:
        raise click.UsageError("Give --head or --staged, not both.")
    if options["long_lived"] and not options["default_branch"]:
        raise click.UsageError("--long-lived needs --default-branch.")
    if waived_size is not None and SIZE_EXCEPTION not in options["labels"]:
        raise click.UsageError(f"--waived-size needs --label {SIZE_EXCEPTION}.")
    with open_comparison(options["base"], options["head"], options["policy"], staged=options["staged"]) as comparison:
        repository, change = comparison.repository, Change(comparison)
        waivers = [*_labels(repository, options, waived_size), *map(partial(_key, repository), options["keys"])]
        named = _named_tips(repository, options)
        yield Judge(change, waivers, lambda: named or tips_in_clone(repository, change.config, options["base"]))


def _labels(repository: Repository, options: JudgeOptions, size: int | None) -> list[GivenWaiver]:
    base, _, ref = (options["waived_at"] or "").rpartition("..")
    commit = repository.resolve(ref) if options["waived_at"] else None
    given = {
        BASELINE_RAISE: GivenWaiver(name=BASELINE_RAISE, commit=commit, base=base and repository.resolve(base)),
        SIZE_EXCEPTION: GivenWaiver(name=SIZE_EXCEPTION, commit=commit, size=size),
    }
    return [given[label] for label in WAIVER_LABELS if label in options["labels"]]


def _key(repository: Repository, text: str) -> GivenWaiver:
    key, at, ref = text.partition("@")
    if not re.fullmatch(r"\S+:\w+", key):
        raise click.UsageError(f"--waive takes the key that ends a finding, not {key!r}. A label takes --label.")
    return GivenWaiver(name=key, commit=repository.resolve(ref) if at else None)


def _named_tips(repository: Repository, options: JudgeOptions) -> TrustedTips | None:
    default, long_lived = options["default_branch"], options["long_lived"]
    return TrustedTips(repository.resolve(default), tuple(map(repository.resolve, long_lived))) if default else None
