"""A change may say what its round tries, but not raise what the trusted branch lets a round spend."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pawlbot.config.explore import Round


def within_policy(name: str, proposed: Round, trusted: Mapping[str, Round]) -> Round:
    """A round that the trusted branch lacks gets the most that any of its rounds has, so a new name gains nothing."""
    rounds = [trusted[name]] if name in trusted else list(trusted.values())
    if not rounds:
        return proposed
    held: dict[str, Any] = {}
    for key in ("runs", "time", "cost"):
        ceilings, asked = [getattr(each.budget, key) for each in rounds], getattr(proposed.budget, key)
        if None not in ceilings:
            held[key] = min(max(ceilings), asked or max(ceilings))
    for key in ("cost_per_hour", "cost_per_run"):
        held[key] = max(getattr(proposed.budget, key), min(getattr(each.budget, key) for each in rounds))
    max_pairs = min(proposed.max_pairs, max(each.max_pairs for each in rounds))
    return replace(proposed, budget=replace(proposed.budget, **held), max_pairs=max_pairs)
