"""Which benchmarks to run, and by whose definition: a change may add one, but not loosen one."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from pawlbot.config.bench import Benchmark, affected_benchmarks
from pawlbot.config.loading import ConfigError, load_config
from pawlbot.errors import PawlError, did_you_mean
from pawlbot.git.comparison import Comparison
from pawlbot.results.common import Skipped, to_json
from pawlbot.results.labels import BASELINE_RAISE
from pawlbot.runner.redaction import is_secret, redact


class Definition(NamedTuple):
    name: str
    benchmark: Benchmark
    new: bool = False  # the merge base never had to run this, so failing there is no error
    raised: bool = False  # the change may redefine it, and rename or drop its metrics
    note: str = ""


def choose(
    comparison: Comparison, names: Sequence[str], labels: Collection[str]
) -> tuple[list[Definition], list[Skipped]]:
    """The named benchmarks, or with no names those that the change affects, and the ones left out."""
    trusted, proposed = (load_config(comparison.repository, at).bench for at in (comparison.policy, comparison.head))
    known = list(trusted | proposed)
    if not known:
        raise PawlError('No benchmark is configured. Add `[bench.NAME]` with `command = "..."` to pawl.toml.')
    if unknown := next((name for name in names if name not in known), None):
        hint = did_you_mean(unknown, known) or f" The benchmarks are: {', '.join(known)}."
        raise PawlError(f"There is no benchmark `{unknown}`.{hint}")
    original = _at_merge_base(comparison, trusted)
    outcomes = [
        _define(name, trusted.get(name), original.get(name), proposed.get(name), BASELINE_RAISE in labels)
        for name in dict.fromkeys(names or known)
    ]
    if not names:
        outcomes = _only_affected(comparison, outcomes, trusted)
    return [o for o in outcomes if isinstance(o, Definition)], [o for o in outcomes if isinstance(o, Skipped)]


def as_record(benchmark: Benchmark) -> dict[str, Any]:
    """The definition as JSON data, less any secret that was written into it."""
    record: dict[str, Any] = _redacted(json.loads(to_json(benchmark)))
    return record


def definition_hash(benchmark: Benchmark) -> str:
    return hashlib.sha256(to_json(benchmark).encode()).hexdigest()[:16]


def _at_merge_base(comparison: Comparison, trusted: Mapping[str, Benchmark]) -> Mapping[str, Benchmark]:
    try:
        same = comparison.base == comparison.policy
        return trusted if same else load_config(comparison.repository, comparison.base).bench
    except ConfigError:
        return trusted  # broken then, and mended since


def _define(
    name: str, trusted: Benchmark | None, original: Benchmark | None, proposed: Benchmark | None, raised: bool
) -> Definition | Skipped:
    if proposed is None and original and raised:
        return Skipped(name=name, reason=f"removed by this change, under `{BASELINE_RAISE}`")
    if proposed and trusted is None:
        return Definition(name, proposed, original is None, raised, "" if original else "This change adds it.")
    assert trusted is not None
    if proposed in (trusted, original):
        return Definition(name, trusted, original is None and proposed is not None, raised)
    if proposed and raised:
        return Definition(name, proposed, True, True, f"It ran by this change's definition, under `{BASELINE_RAISE}`.")
    verb = "redefines" if proposed else "removes"
    note = f"This change {verb} it, which needs `{BASELINE_RAISE}`. It ran as the base defines it."
    return Definition(name, trusted, note=note)


def _only_affected(
    comparison: Comparison, outcomes: Sequence[Definition | Skipped], trusted: Mapping[str, Benchmark]
) -> list[Definition | Skipped]:
    paths = {path for change in comparison.files for path in (change.base_path, change.head_path)}
    defined = {outcome.name: outcome.benchmark for outcome in outcomes if isinstance(outcome, Definition)}
    unchanged = {name: benchmark for name, benchmark in defined.items() if benchmark == trusted.get(name)}
    spared = unchanged.keys() - affected_benchmarks(unchanged, paths)
    reason = "the change touches none of its `paths`"
    return [Skipped(name=outcome.name, reason=reason) if outcome.name in spared else outcome for outcome in outcomes]


def _redacted(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _redacted(inner, name) for name, inner in value.items()}
    if isinstance(value, str):
        return "***" if key.isupper() and is_secret(key, value) else redact(value)
    return value
