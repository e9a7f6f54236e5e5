"""Which benchmarks to run, and by whose definition: a change may add one, but not loosen one."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pawlbot.bench.metrics import ignores_its_result
from pawlbot.config.bench import Benchmark, affected_benchmarks
from pawlbot.config.loading import ConfigError, load_config
from pawlbot.errors import PawlError, nearest_or_all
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
    redefined: bool = False  # it runs by the change's definition, under the label

    @property
    def notes(self) -> tuple[str, ...]:
        unread = "Only wall time is measured. To use what it writes to `$PAWL_OUT`, set `format` or `metrics`."
        return tuple(filter(None, (self.note, unread if ignores_its_result(self.benchmark) else "")))


class Choice(NamedTuple):
    definitions: list[Definition]
    skipped: list[Skipped]
    waived: bool  # the label let the change remove a benchmark


def choose(comparison: Comparison, names: Sequence[str], labels: Collection[str]) -> Choice:
    """The named benchmarks, or with no names those that the change affects, and the ones left out."""
    trusted, proposed = (load_config(comparison.repository, at).bench for at in (comparison.policy, comparison.head))
    original = _at_merge_base(comparison, trusted)
    outcomes = [
        _define(name, trusted.get(name), original.get(name), proposed.get(name), BASELINE_RAISE in labels)
        for name in _wanted(names, list(trusted | proposed))
    ]
    definitions = [outcome for outcome in outcomes if isinstance(outcome, Definition)]
    removed = [outcome for outcome in outcomes if isinstance(outcome, Skipped)]
    spared = [] if names else _unaffected(comparison, definitions, trusted)
    skipped = [Skipped(name=name, reason="the change touches none of its `paths`") for name in spared]
    return Choice([d for d in definitions if d.name not in spared], removed + skipped, bool(removed))


def as_record(benchmark: Benchmark) -> dict[str, Any]:
    """The definition as JSON data, less any secret that was written into it."""
    record: dict[str, Any] = _redacted(json.loads(to_json(benchmark)))
    return record


def definition_hash(benchmark: Benchmark) -> str:
    return hashlib.sha256(to_json(benchmark).encode()).hexdigest()[:16]


def _wanted(names: Sequence[str], known: Sequence[str]) -> Sequence[str]:
    if not known:
        raise PawlError('No benchmark is configured. Add `[bench.NAME]` with `command = "..."` to pawl.toml.')
    for name in names:
        if name not in known:
            hint = nearest_or_all(name, known, "benchmarks")
            raise PawlError(f"There is no benchmark `{name}`.{hint}")
    return list(dict.fromkeys(names)) or known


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
    if trusted is None:
        assert proposed is not None
        return Definition(name, proposed, original is None, raised, "" if original else "This change adds it.")
    if proposed == trusted:
        return Definition(name, trusted, original is None, raised)
    if proposed == original:
        return Definition(
            name, trusted, False, raised, "The base branch's newer definition applies. If it fails, merge that branch."
        )
    if proposed and raised:
        note = f"This change's own definition applies, under `{BASELINE_RAISE}`."
        # The label excuses a base that can't run a new command, but not one that can't run its own.
        same_run = trusted == replace(proposed, margin=trusted.margin, budget=trusted.budget, paths=trusted.paths)
        return Definition(name, proposed, new=not (original and same_run), raised=True, note=note, redefined=True)
    note = f"This change alters or removes it, which needs `{BASELINE_RAISE}`. The base's definition applies."
    return Definition(name, trusted, note=note)


def _unaffected(
    comparison: Comparison, definitions: Sequence[Definition], trusted: Mapping[str, Benchmark]
) -> list[str]:
    unchanged = {d.name: d.benchmark for d in definitions if d.benchmark == trusted.get(d.name)}
    affected = affected_benchmarks(unchanged, comparison.paths)
    return [name for name in unchanged if name not in affected]


def _redacted(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _redacted(inner, name) for name, inner in value.items()}
    if isinstance(value, str):
        return "***" if key.isupper() and is_secret(key, value) else redact(value)
    return value
