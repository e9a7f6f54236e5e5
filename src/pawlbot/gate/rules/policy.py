"""A change cannot loosen its own gate: not in the configuration, the attributes or the baseline file."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from pawlbot.code.change import Change
from pawlbot.code.paths import GeneratedFiles
from pawlbot.config.gate import GateConfig, limits_by_metric
from pawlbot.config.loading import CONFIG_FILES, ConfigError, load_config
from pawlbot.config.model import Config
from pawlbot.config.section import key_of
from pawlbot.config.values import matcher
from pawlbot.errors import PawlError
from pawlbot.gate.baseline.file import BASELINE_FILE, Baseline, parse_baseline
from pawlbot.gate.baseline.following import follow
from pawlbot.gate.baseline.measured import Measured
from pawlbot.gate.rule import GateRule, finding
from pawlbot.gate.settings import badness, level_of, limits_at, ruff_selectors, selects
from pawlbot.results.gate import Debt, GateFinding
from pawlbot.results.labels import BASELINE_RAISE

METRIC = "policy"
_ACTION = f"Undo it, or ask a maintainer for the `{BASELINE_RAISE}` label."
_STRICTNESS = {"off": 0, "note": 1, "block": 2}

Loosening = tuple[str, str]  # the key, and what happened to it


class PolicyRule(GateRule):
    judges_policy = True

    def findings(self, change: Change, /) -> Iterable[GateFinding]:
        return chain(_judge_config(change), _judge_attributes(change), _judge_baseline(change))

    def debt(self, tree: Measured) -> Iterable[Debt]:
        return ()

    def checked(self, config: Config, names: Iterable[str]) -> Iterable[str]:
        return ()


RULE = PolicyRule()


def _judge_config(change: Change) -> Iterator[GateFinding]:
    proposed = change.proposed_config
    if proposed == change.config:
        return
    try:
        started_from = load_config(change.repository, change.comparison.base)
    except ConfigError:
        started_from = change.config
    paths = change.head.source_paths
    # A branch that is merely behind the trusted one has loosened nothing.
    own_doing = dict(loosenings(started_from, proposed, paths))
    file = next((name for name in CONFIG_FILES if name in change.head.tree), CONFIG_FILES[0])
    for key, problem in dict(loosenings(change.config, proposed, paths)).items():
        if key in own_doing:
            # With the trusted configuration broken, there is no telling what it meant to allow.
            yield _finding(file, key, f"`{key}` {problem}.", blocking=change.config_error is None)


def loosenings(old: Config, new: Config, paths: Collection[str]) -> Iterator[Loosening]:
    yield from _softened_rules(old, new)
    yield from _raised_limits(old.gate, new.gate, paths)
    yield from _wider_patterns("gate.exclude", old.gate.exclude, new.gate.exclude, paths)
    yield from _wider_patterns("gate.tests", old.gate.tests, new.gate.tests, paths)
    if old.gate.judge_tests and not new.gate.judge_tests:
        yield "gate.judge-tests", "is turned off"
    if (old.gate.module_growth, new.gate.module_growth) == ("block", "note"):
        yield "gate.module-growth", "is softened from block to note"
    for root in set(old.gate.source_roots) - set(new.gate.source_roots):
        yield f"gate.source-roots.{root}", "is dropped, which can hide import cycles"
    for name in ("size_note", "size_limit"):
        if (after := getattr(new.review, name)) > (before := getattr(old.review, name)):
            yield f"review.{key_of(name)}", f"is raised from {before} to {after}"


def _softened_rules(old: Config, new: Config) -> Iterator[Loosening]:
    selected = ruff_selectors(old)
    for selector in selected:
        if not any(selects(kept, selector) for kept in ruff_selectors(new)):
            yield f"gate.ruff.{selector}", "is dropped"
    for rule in sorted(old.rules.keys() | new.rules.keys()):
        code = rule.removeprefix("ruff").removeprefix(":")
        applied = not rule.startswith("ruff") or any(not code or selects(s, code) or selects(code, s) for s in selected)
        before, after = level_of(old, rule), level_of(new, rule)
        if applied and _STRICTNESS[after] < _STRICTNESS[before]:
            yield f"rules.{rule}", f"is softened from {before} to {after}"


def _raised_limits(old: GateConfig, new: GateConfig, paths: Collection[str]) -> Iterator[Loosening]:
    general = limits_by_metric(old.limits)
    raised = dict(_looser(general, limits_by_metric(new.limits)))
    yield from ((f"gate.limits.{metric}", problem) for metric, problem in raised.items())
    if old.overrides == new.overrides:
        return
    # An override can wait for files that a later change adds, so its patterns are tried as paths too.
    patterns = [pattern for override in (*old.overrides, *new.overrides) for pattern in override.paths]
    for path in (*map(_sample_path, patterns), *paths):
        for metric, problem in _looser(limits_at(old, path), limits_at(new, path)):
            yield f"gate.overrides.{metric}", f"{problem} for `{path}`"
    for override in set(new.overrides) - set(old.overrides):
        if not any(known.paths == override.paths for known in old.overrides):
            for metric, problem in _looser(general, limits_by_metric(override.limits)):
                yield f"gate.overrides.{metric}", f"{problem} for `{', '.join(override.paths)}`"


def _sample_path(pattern: str) -> str:
    path = pattern.lstrip("/!").replace("**", "*")
    return f"{path}*.py" if path.endswith("/") else path


def _looser(old: dict[str, int], new: dict[str, int]) -> Iterator[Loosening]:
    for metric, limit in new.items():
        if old[metric] and not limit:
            yield metric, "is turned off"
        elif old[metric] and badness(metric, limit - old[metric]) > 0:
            yield metric, f"is loosened from {old[metric]} to {limit}"


def _wider_patterns(
    key: str, old: tuple[str, ...], new: tuple[str, ...], paths: Collection[str]
) -> Iterator[Loosening]:
    # A pattern widens by coming, and a negated one by going.
    added = [pattern for pattern in sorted({*old} ^ {*new}) if (pattern in old) == pattern.startswith("!")]
    if not added and old != new:  # their order matters too
        added = [path for path in paths if matcher(new)(path) and not matcher(old)(path)][:1]
    return ((f"{key}.{pattern}", "takes more files out of the gate's sight") for pattern in added)


def _judge_attributes(change: Change) -> Iterator[GateFinding]:
    changed = [file.head_path for file in change.files if file.head_path.endswith(".gitattributes")]
    if not changed:
        return
    paths = change.head.source_paths
    before, after = (GeneratedFiles(change.repository, side.id, lambda: paths) for side in (change.base, change.head))
    for path in paths:
        if path in after and path not in before and change.kind(path) != "generated":
            problem = f"`{path}` is newly marked `linguist-generated`, which takes it out of the gate's sight."
            yield _finding(changed[0], path, problem)


def _judge_baseline(change: Change) -> Iterator[GateFinding]:
    if not change.touches([BASELINE_FILE]):
        return
    content = change.repository.read_file(change.comparison.head, BASELINE_FILE)
    if content is None:
        yield _finding(BASELINE_FILE, "deleted", "The baseline file is deleted.")
        return
    recorded = _baseline_at_base(change)
    raised = {
        place: value
        for place, value in parse_baseline(content).items()
        if place not in recorded or badness(place.metric, value - recorded[place]) > 0
    }
    allowed = _measured_at_base(change, raised) if raised else {}
    for place, value in raised.items():
        if place not in allowed or badness(place.metric, value - allowed[place]) > 0:
            entry = f"{place.metric} {place.path}::{place.unit}"
            real = f"measures {allowed[place]}" if place in allowed else "has no such debt"
            yield _finding(BASELINE_FILE, entry, f"`{entry}` is recorded as {value}, and the base {real}.")


def _baseline_at_base(change: Change) -> Baseline:
    try:
        return parse_baseline(change.repository.read_file(change.comparison.base, BASELINE_FILE) or b"")
    except PawlError:  # a change may repair it
        return {}


def _measured_at_base(change: Change, entries: Baseline) -> Baseline:
    """What the base really measures, at the places that its code has in the head."""
    proposed = change.under(change.proposed_config)  # a stricter limit makes debt of what the base already had
    paths = {place.path for place in entries}
    measured = Measured(proposed, proposed.base, paths | change.facts.base.keys()).as_baseline()
    return measured | follow(measured, proposed, Measured(proposed, proposed.head, change.facts.head).debt).baseline


def _finding(path: str, subject: str, problem: str, *, blocking: bool = True) -> GateFinding:
    found = finding(METRIC, path, subject, identity=subject, blocking=blocking, problem=problem)
    return replace(found, unit=subject, action=_ACTION if blocking else "")
