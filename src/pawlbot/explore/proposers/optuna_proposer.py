"""The built-in proposer: Optuna's TPE over the declared ranges.

Like any other, it reads a question and prints an answer. It keeps no state: the ledger rebuilds the study.
"""

import json
import sys
from collections.abc import Mapping
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from pawlbot.config.explore import Range, Value
from pawlbot.explore.launch import parse_flags
from pawlbot.explore.variants import setting_edit, setting_name

PROPOSALS_AN_ANSWER = 2
RANDOM_TRIALS = 5
TRIES_FOR_SOMETHING_NEW = 40
SIGNIFICANT_DIGITS = 3

Point = dict[str, Value]


def propose(question: Mapping[str, Any]) -> dict[str, Any]:
    space = {name: Range(**values) for name, values in question["space"].items()}
    distributions = {name: _distribution(values) for name, values in space.items()}
    sampler = optuna.samplers.TPESampler(seed=question["seed"], n_startup_trials=RANDOM_TRIALS)
    study = optuna.create_study(direction="maximize" if question["better"] == "higher" else "minimize", sampler=sampler)
    seen = [_point_of(row["launch"], space) for row in question["ledger"]]
    for point, value in _results(question, space):
        known = {name: distributions[name] for name in point}
        study.add_trial(optuna.trial.create_trial(params=point, distributions=known, value=value))
    stack = _point_of(question["stack"], space)
    variants = []
    for _ in range(TRIES_FOR_SOMETHING_NEW):
        suggested = {name: _rounded(value, space[name]) for name, value in study.ask(distributions).params.items()}
        changes = _nearest_changes(suggested, stack, question["max_changes"], turn=len(seen))
        if changes and stack | changes not in seen:
            seen.append(stack | changes)
            variants.append(_variant(changes))
        if len(variants) == min(PROPOSALS_AN_ANSWER, question["budget"]["proposals"]):
            break
    return {"variants": variants, "cost": 0}


def _distribution(values: Range) -> BaseDistribution:
    if values.low is None or values.high is None:
        return CategoricalDistribution(values.choices or [])
    if isinstance(values.low, int) and isinstance(values.high, int):
        return IntDistribution(values.low, values.high, log=values.log)
    return FloatDistribution(values.low, values.high, log=values.log)


def _results(question: Mapping[str, Any], space: Mapping[str, Range]) -> list[tuple[Point, float]]:
    """Each measured launch's mean. One that crashed or broke a guard counts as the worst seen."""
    rows = [row for row in question["ledger"] if row["values"] or row["cause"] == "crash"]
    values = [value for row in rows for value in (*row["values"], *row["stack_values"])]
    worst = (min if question["better"] == "higher" else max)(values, default=0.0)
    return [
        (
            _point_of(row["launch"], space),
            worst if row["cause"] in ("crash", "guard", "trade-off") else sum(row["values"]) / len(row["values"]),
        )
        for row in rows
    ]


def _point_of(launch: Mapping[str, Any], space: Mapping[str, Range]) -> Point:
    """The values that a launch gives the settings, where they are within the space."""
    given = {flag.name: flag.values for flag in parse_flags(launch["args"])}
    given |= {name: (value,) for name, value in launch["env"].items() if value is not None}
    values = {name: allowed.value_of(name, given.get(name)) for name, allowed in space.items()}
    return {name: value for name, value in values.items() if value is not None}


def _rounded(value: Value, allowed: Range) -> Value:
    if not isinstance(value, float) or allowed.low is None or allowed.high is None:
        return value
    return min(max(float(f"{value:.{SIGNIFICANT_DIGITS}g}"), allowed.low), allowed.high)


def _nearest_changes(suggested: Point, stack: Point, most: int, turn: int) -> Point:
    """As many of the suggestion's changes as the trust region allows, starting from another one each turn."""
    changes = [(name, value) for name, value in suggested.items() if stack.get(name) != value]
    first = turn % max(len(changes), 1)
    return dict(sorted((changes[first:] + changes[:first])[:most]))


def _variant(changes: Point) -> dict[str, Any]:
    edits = [setting_edit(name, value) for name, value in changes.items()]
    return {
        "name": ",".join(setting_name(name, value) for name, value in changes.items())[:200],
        "args": [word for edit in edits for word in edit.args],
        "remove": [word for edit in edits for word in edit.remove],
        "env": {name: value for edit in edits for name, value in edit.env.items()},
        "unset": [name for edit in edits for name in edit.unset],
    }


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    json.dump(propose(json.load(sys.stdin)), sys.stdout)
