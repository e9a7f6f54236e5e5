"""`[bot]`."""

from collections.abc import Iterable
from dataclasses import field
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from annotated_types import Ge, Le, MinLen

from pawlbot.config.section import Loosens, Section
from pawlbot.config.values import Duration
from pawlbot.results.runs import Verb

_HOUR = 3600.0
_LONGEST_JOB = 5 * 24 * _HOUR
_LONGEST_WAIT = 24 * _HOUR


def same_runner(first: Iterable[str], second: Iterable[str]) -> bool:
    """GitHub takes labels in any order and any case."""
    return set(map(str.lower, first)) == set(map(str.lower, second))


class RunPolicy(Section):
    """Where one kind of run goes, and what it may spend. By default, that is a self-hosted GPU runner."""

    runner: Annotated[list[str], MinLen(1), Loosens.RUNNER] = field(default_factory=lambda: ["self-hosted", "gpu"])
    """The labels of the runner. Kinds of run with the same labels share a queue."""
    concurrent_runs: Annotated[int, Ge(1), Le(100), Loosens.RAISED] = 1
    """How many runs may be under way on those labels at once. The rest wait in the queue."""
    timeout: Annotated[Duration, Loosens.RAISED] = 3 * _HOUR
    """The longest that a run may take: at most the 5 days that GitHub allows a job. Nothing in a pull request lifts
    it."""
    start_timeout: Annotated[Duration, Loosens.NEVER] = 2 * _HOUR
    """The longest wait for a runner: at most the 24 hours that GitHub keeps a job queued."""
    every_push: Annotated[bool, Loosens.ENABLED] = False
    """Repeat an approved run whenever a push makes it stale, until someone cancels one. It never applies to a fork."""

    def __post_init__(self) -> None:
        if self.timeout > _LONGEST_JOB:
            raise ValueError("`timeout` is over the 5 days that GitHub allows a job")
        if self.start_timeout > _LONGEST_WAIT:
            raise ValueError("`start-timeout` is over the 24 hours that GitHub keeps a job queued")


class HostedRunPolicy(RunPolicy):
    """Where one kind of run goes, and what it may spend. By default, that is one of GitHub's own runners."""

    runner: Annotated[list[str], MinLen(1), Loosens.RUNNER] = field(default_factory=lambda: ["ubuntu-latest"])
    concurrent_runs: Annotated[int, Ge(1), Le(100), Loosens.RAISED] = 4


class HistoryPolicy(Section):
    """Watching the default branch's speed. Its runs go where `[bot.bench]` says, after those of pull requests."""

    every: Annotated[Duration | None, Loosens.RAISED] = None
    """The least time from one run to the next, which starts only if the branch has changed. Without it, the branch is
    not watched."""


class BotConfig(Section):
    """The bot: which branches carry policy, when it comments, where runs go, and whether it keeps the baseline."""

    long_lived: Annotated[list[str], Loosens.BRANCHES] = field(default_factory=list)
    """Names or globs of branches, such as `"release/*"`, whose own configuration is the policy for pull requests into
    them. Protect them as you do the default branch."""
    baseline_pull_request: Annotated[bool, Loosens.DISABLED] = True
    """Keep one pull request open that brings the baseline file up to date."""
    comment: Annotated[Literal["always", "code", "findings"], Loosens.NEVER] = "code"
    """With `"code"`, a draft, a docs-only change or a bot's pull request gets only checks until it has a finding, a
    command or one of Pawl's labels. `"findings"` treats all pull requests so, and `"always"` none."""
    bench: RunPolicy = field(default_factory=RunPolicy)
    """Where benchmarks run, and for how long."""
    explore: RunPolicy = field(default_factory=RunPolicy)
    """Where explore rounds run, and for how long."""
    difftest: HostedRunPolicy = field(default_factory=HostedRunPolicy)
    """Where difftests run, and for how long."""
    history: HistoryPolicy = field(default_factory=HistoryPolicy)
    """Watching the default branch's speed. Its runs go where `bot.bench` says, after those of pull requests."""

    def is_long_lived(self, branch: str) -> bool:
        return any(fnmatchcase(branch, pattern) for pattern in self.long_lived)

    def run_policy(self, verb: Verb) -> RunPolicy:
        policy: RunPolicy = getattr(self, verb)
        return policy
