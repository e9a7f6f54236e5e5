"""What a difftest runs: the trusted definitions, and what the change adds to them."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pawlbot.config.difftest import TESTS, DifftestConfig, ProbeConfig
from pawlbot.config.matrix import with_args
from pawlbot.config.section import key_of
from pawlbot.config.values import matcher, matching_paths
from pawlbot.definitions.configs import Configs, check_names, configs_of, grant_secrets, includes_code, proposals
from pawlbot.definitions.harness import lacking_at_base, named_paths
from pawlbot.errors import PawlError
from pawlbot.git.comparison import Comparison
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


def difftest_names(configs: Configs) -> list[str]:
    config, _ = _merge(configs, labels=())
    return [TESTS, *config.probes]


def has_difftest(configs: Configs) -> bool:
    return any(config.difftest != DifftestConfig() for config in (configs.trusted, configs.head))


def affected_difftests(configs: Configs, paths: Collection[str]) -> list[str]:
    """Any code affects the suite and every probe. Documentation affects only a probe that has it among its `inputs`."""
    config, _ = _merge(configs, labels=())
    if includes_code(paths):
        return [*([TESTS] if config.tests.enabled else []), *config.probes]
    return [name for name, probe in config.probes.items() if matching_paths(probe.inputs, paths)]


def plan_difftest(comparison: Comparison, names: Sequence[str], labels: Collection[str]) -> DifftestPlan:
    configs = configs_of(comparison)
    config, overruled = _merge(configs, labels)
    check_names(names, [TESTS, *config.probes], "probe called", "names")
    runs_tests = TESTS in names or (config.tests.enabled and not names)
    scenarios: list[Scenario] = []
    for name in dict.fromkeys(names or config.probes):
        if probe := config.probes.get(name):
            is_trusted = configs.trusted.difftest.probes.get(name) == probe and BASELINE_RAISE not in labels
            scenarios += _scenarios(name, probe, _files(comparison, prefer_trusted=is_trusted), comparison)
    if not runs_tests and not scenarios:
        raise PawlError("There is nothing to run: `difftest.tests.enabled` is false, and there is no probe.")
    notes = [*_own_settings(config, configs.trusted.difftest), *_notes(overruled, scenarios)]
    return DifftestPlan(config, runs_tests, scenarios, notes)


def _merge(configs: Configs, labels: Collection[str]) -> tuple[DifftestConfig, list[str]]:
    """The definitions to run, and the keys whose proposed change is not among them."""
    trusted, inherited, head = configs.trusted.difftest, configs.inherited.difftest, configs.head.difftest
    raised, settable = BASELINE_RAISE in labels, _left_unset(trusted)
    if grant_secrets(head.pass_env, trusted.pass_env, labels).withheld:
        settable.discard("pass_env")
    edits = proposals(vars(trusted), vars(inherited), vars(head) | {"probes": trusted.probes})
    settings: dict[str, Any] = {key: value for key, value in edits.items() if raised or key in settable}
    probe_edits = proposals(trusted.probes, inherited.probes, head.probes)
    accepted = {name: probe for name, probe in probe_edits.items() if raised or name not in trusted.probes}
    probes = {name: probe for name, probe in (trusted.probes | accepted).items() if probe}
    overruled = [*map(key_of, edits.keys() - settings), *(f"probes.{name}" for name in probe_edits.keys() - accepted)]
    return replace(trusted, **settings, probes=probes), sorted(overruled)


def _left_unset(trusted: DifftestConfig) -> set[str]:
    """The keys that a change may set without the label."""
    return {key for key, value in vars(DifftestConfig()).items() if value == vars(trusted)[key]}


def _own_settings(config: DifftestConfig, trusted: DifftestConfig) -> Iterator[Skipped]:
    for key, value in vars(config).items():
        if key != "probes" and value != vars(trusted)[key]:
            yield Skipped(name=f"the trusted difftest.{key_of(key)}", reason="the change's own ran, on both sides")


def _notes(overruled: Sequence[str], scenarios: Sequence[Scenario]) -> Iterator[Skipped]:
    for key in overruled:
        reason = f"the change edits it, and without `{BASELINE_RAISE}` the trusted definition runs"
        yield Skipped(name=f"difftest.{key}", reason=reason)
    for path in sorted({path for scenario in scenarios for path in scenario.scripts.keys() - scenario.inputs.keys()}):
        yield Skipped(name=path, reason="a probe names it and the base lacks it, so both sides ran the same copy")


def _files(comparison: Comparison, *, prefer_trusted: bool) -> dict[str, Entry]:
    trusted, proposed = map(comparison.repository.tree, (comparison.policy, comparison.head))
    return {**proposed, **trusted} if prefer_trusted else {**trusted, **proposed}


def _scenarios(name: str, probe: ProbeConfig, files: Mapping[str, Entry], comparison: Comparison) -> Iterator[Scenario]:
    is_input = matcher(probe.inputs)
    inputs = {path: entry for path, entry in files.items() if is_input(path)} if probe.inputs else {}
    server = [probe.server.command] if probe.server else []
    for arguments in dict.fromkeys(probe.scenarios) or [""]:
        command = with_args(probe.command, shlex.split(arguments))
        scripts = lacking_at_base(comparison, named_paths([command, *server]), files)
        yield Scenario(f"{name}[{arguments}]" if probe.scenarios else name, command, probe, inputs, scripts)
