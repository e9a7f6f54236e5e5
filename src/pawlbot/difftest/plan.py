"""What a difftest runs: the trusted definitions, and the probes that the change adds."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from pawlbot.code.change import Change
from pawlbot.config.difftest import TESTS, DifftestConfig, ProbeConfig
from pawlbot.config.loading import load_config
from pawlbot.config.section import key_of
from pawlbot.config.values import matcher
from pawlbot.errors import PawlError, nearest_or_all
from pawlbot.git.repository import Entry
from pawlbot.results.common import Skipped
from pawlbot.results.labels import BASELINE_RAISE


@dataclass(frozen=True)
class Scenario:
    name: str
    command: str
    probe: ProbeConfig
    inputs: Mapping[str, Entry]  # files that both sides take from the commit that defines the probe
    scripts: Mapping[str, Entry]  # new files that the command names, for a side that lacks them


@dataclass(frozen=True)
class DifftestPlan:
    config: DifftestConfig
    runs_tests: bool
    scenarios: Sequence[Scenario]
    skipped: Sequence[Skipped]


def make_plan(change: Change, names: Sequence[str], labels: Collection[str]) -> DifftestPlan:
    comparison = change.comparison
    trusted = change.config.difftest
    proposed = load_config(change.repository, comparison.head).difftest
    # What the branch merely inherited, from before the policy last moved, is no proposal.
    before = _config_at(change, change.repository.merge_base(comparison.policy, comparison.head))
    config, kept = _merge(trusted, before, proposed, waived=BASELINE_RAISE in labels)
    _check_names(names, [TESTS, *config.probes])
    runs_tests = TESTS in names or (config.tests.enabled and not names)
    scenarios: list[Scenario] = []
    for name in dict.fromkeys(names or config.probes):
        if probe := config.probes.get(name):
            is_trusted = trusted.probes.get(name) == probe and BASELINE_RAISE not in labels
            scenarios += _scenarios(name, probe, _files(change, prefer_trusted=is_trusted), change)
    if not runs_tests and not scenarios:
        raise PawlError("There is nothing to run: `difftest.tests.enabled` is false, and there is no probe.")
    return DifftestPlan(config, runs_tests, scenarios, list(_notes(kept, scenarios)))


def _notes(kept: Sequence[str], scenarios: Sequence[Scenario]) -> Iterator[Skipped]:
    for key in kept:
        reason = f"the change edits it, and without `{BASELINE_RAISE}` the trusted definition runs"
        yield Skipped(name=f"difftest.{key}", reason=reason)
    for path in sorted({path for scenario in scenarios for path in scenario.scripts.keys() - scenario.inputs.keys()}):
        yield Skipped(name=path, reason="a probe names it and the base lacks it, so both sides ran the same copy")


def _check_names(names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            hint = nearest_or_all(name, known, "names")
            raise PawlError(f"There is no probe called `{name}`.{hint}")


def _files(change: Change, *, prefer_trusted: bool) -> dict[str, Entry]:
    trusted, proposed = change.repository.tree(change.comparison.policy), change.head.tree
    return {**proposed, **trusted} if prefer_trusted else {**trusted, **proposed}


def _config_at(change: Change, commit: str) -> DifftestConfig:
    try:
        return load_config(change.repository, commit).difftest
    except PawlError:
        return DifftestConfig()


def _merge(
    trusted: DifftestConfig, before: DifftestConfig, proposed: DifftestConfig, *, waived: bool
) -> tuple[DifftestConfig, list[str]]:
    """The definitions to run, and the keys whose proposed change is not among them."""
    # A change may say what the policy leaves unsaid, but it may not ask for secrets.
    unsaid = {key for key, value in vars(DifftestConfig()).items() if value == vars(trusted)[key]} - {"pass_env"}
    edits = _edits(vars(trusted), vars(before), vars(proposed) | {"probes": trusted.probes})
    settings = {key: value for key, value in edits.items() if waived or key in unsaid}
    probe_edits = _edits(trusted.probes, before.probes, proposed.probes)
    accepted = {name: probe for name, probe in probe_edits.items() if waived or name not in trusted.probes}
    probes = {name: probe for name, probe in (trusted.probes | accepted).items() if probe}
    kept = [*map(key_of, edits.keys() - settings), *(f"probes.{name}" for name in probe_edits.keys() - accepted)]
    return replace(trusted, **settings, probes=probes), sorted(kept)


def _edits(trusted: Mapping[str, Any], before: Mapping[str, Any], proposed: Mapping[str, Any]) -> dict[str, Any]:
    """What the change itself sets, where that is not already the policy. None is for what it removes."""
    values = {key: proposed.get(key) for key in (*before, *proposed)}
    return {key: value for key, value in values.items() if value not in (before.get(key), trusted.get(key))}


def _scenarios(name: str, probe: ProbeConfig, files: Mapping[str, Entry], change: Change) -> Iterator[Scenario]:
    is_input = matcher(probe.inputs)
    inputs = {path: entry for path, entry in files.items() if is_input(path)} if probe.inputs else {}
    for arguments in dict.fromkeys(probe.scenarios) or [""]:
        command = probe.command.replace("{args}", shlex.join(shlex.split(arguments)))
        words = {str(PurePosixPath(word)) for word in re.findall(r"""[^\s"'=<>|;&()]+""", command)}
        # A file that the change deletes or renames is the change's own code, which no side may borrow.
        new = words - change.base.tree.keys() - set(change.renames.values())
        scripts = {path: files[path] for path in new if path in files}
        yield Scenario(f"{name}[{arguments}]" if probe.scenarios else name, command, probe, inputs, scripts)
