"""Equal work, accuracy and limits: numbers that must hold, however fast the change is."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf, sqrt
from statistics import fmean
from typing import NamedTuple

from pawlbot.bench.decision import Rule
from pawlbot.bench.metrics import setting_for
from pawlbot.bench.sample import Reading
from pawlbot.config.bench import Benchmark, Guard, Tolerance
from pawlbot.config.values import written_percentage
from pawlbot.estimates import (
    Estimate,
    Spread,
    differences_of,
    mean_estimate,
    remembered_estimate,
    squares,
    steady_estimate,
)
from pawlbot.results.bench import GuardResult

Samples = Sequence[Mapping[str, Reading]]

# The most often that one pair of a noisy, two-valued score shows the same loss as the others.
_LUCK_OF_A_PAIR = 1 / 4
_FLOAT_ERROR = 1e-9


class _Evidence(NamedTuple):
    """What is known of one number: the head's mean, or its distance from the base's."""

    centre: float
    constant: bool  # every run gave the same
    estimates: Sequence[Estimate]  # none from a single run. Only the first can show a breach


class _Bound(NamedTuple):
    evidence: _Evidence
    lowest: float
    highest: float
    breach: str  # the words for having left the bounds
    doubt: str  # and for not knowing


def is_guarded(benchmark: Benchmark, name: str, reading: Reading) -> bool:
    if reading.usage:
        return name in benchmark.guards
    return reading.work or setting_for(benchmark.guards, name) is not None


def decides(benchmark: Benchmark, name: str, reading: Reading) -> bool:
    return reading.primary or is_guarded(benchmark, name, reading)


def check_guards(
    benchmark: Benchmark, reference: Samples, candidate: Samples, rule: Rule, noise: Mapping[str, Spread] | None = None
) -> list[GuardResult]:
    """Judge the declared guards, and whatever the format counts as work done. With no reference, only limits apply."""
    if not candidate:
        return []
    known = reference[0] if reference and reference[0] else candidate[0]
    guarded = {name: reading for name, reading in known.items() if is_guarded(benchmark, name, reading)}
    rule = rule._replace(metrics=rule.metrics * len(guarded), pairs=len(candidate))
    results = []
    for name, reading in guarded.items():
        found = _observed(name, reading, reference, candidate)
        if found.head is None:
            results.append(found)
        elif other := _other_unit(name, reference, candidate):
            results.append(replace(found, undecided=True, reason=other))
        elif bounds := list(_bounds(benchmark, found, (noise or {}).get(name))):
            results.append(_judged(found, bounds, rule))
    return results


def _observed(name: str, kind: Reading, reference: Samples, candidate: Samples) -> GuardResult:
    before, after = (tuple(run[name].value for run in side if name in run) for side in (reference, candidate))
    return GuardResult(
        name=name,
        held=False,
        base=fmean(before) if before else None,
        head=fmean(after) if len(after) == len(candidate) else None,
        reason="is missing",
        better=kind.better,
        work=kind.work,
        base_samples=before,
        head_samples=after,
    )


def _other_unit(name: str, reference: Samples, candidate: Samples) -> str | None:
    """Runs restored from a result have no unit."""
    units = list(dict.fromkeys(filter(None, (run[name].unit for run in (*reference, *candidate) if name in run))))
    return f"was in `{units[0]}` and is in `{units[1]}`, which does not convert" if len(units) > 1 else None


def _judged(found: GuardResult, bounds: Sequence[_Bound], rule: Rule) -> GuardResult:
    slack = _FLOAT_ERROR * max(map(abs, found.head_samples))
    bounds = [bound._replace(lowest=bound.lowest - slack, highest=bound.highest + slack) for bound in bounds]
    if broken := next((bound for bound in bounds if _is_broken(bound, rule)), None):
        return replace(found, reason=broken.breach)
    if unsure := next((bound for bound in bounds if not _is_held(bound, rule)), None):
        return replace(found, undecided=True, reason=unsure.doubt)
    return replace(found, held=True, reason="")


def _is_broken(bound: _Bound, rule: Rule) -> bool:
    centre, constant, estimates = bound.evidence
    if not estimates:
        return False
    excess = max(bound.lowest - centre, centre - bound.highest)
    if constant:
        return excess > 0 and (_LUCK_OF_A_PAIR**rule.pairs <= rule.error_rate or rule.pairs >= rule.most_pairs)
    return excess > estimates[0].half_width(rule.level)


def _is_held(bound: _Bound, rule: Rule) -> bool:
    centre, constant, estimates = bound.evidence
    room = min(centre - bound.lowest, bound.highest - centre)
    return any(room >= (0 if constant else estimate.half_width(rule.same_level)) for estimate in estimates)


def _bounds(benchmark: Benchmark, found: GuardResult, noise: Spread | None) -> Iterator[_Bound]:
    guard = setting_for(benchmark.guards, found.name)
    if guard and guard.max is not None:
        yield _limit(found, -inf, guard.max, f"over its `max` of {guard.max:,.10g}")
    if guard and guard.min is not None:
        yield _limit(found, guard.min, inf, f"under its `min` of {guard.min:,.10g}")
    if guard and guard.is_only_a_limit:
        if not found.work:
            return
        guard = None  # a limit on work adds to the format's own check
    if found.base_samples:
        yield _against_base(found, guard, _tolerance(benchmark, guard, found.base_samples), noise)


def _limit(found: GuardResult, lowest: float, highest: float, words: str) -> _Bound:
    values, runs = found.head_samples, len(found.head_samples)
    mean = fmean(values)
    estimates = [Estimate(mean, sqrt(squares(values) / (runs - 1) / runs), runs - 1)] if runs > 1 else []
    too = ", as is the base's" if found.base is not None and not lowest <= found.base <= highest else ""
    evidence = _Evidence(mean, len(set(values)) == 1, estimates)
    return _Bound(evidence, lowest, highest, f"is {mean:,.6g}, {words}{too}", f"is {mean:,.6g}, and may be {words}")


def _against_base(found: GuardResult, guard: Guard | None, tolerance: Tolerance, noise: Spread | None) -> _Bound:
    base, head = fmean(found.base_samples), fmean(found.head_samples)
    direction = (guard and guard.direction) or found.better
    allowed = tolerance.amount * (abs(base) if tolerance.relative else 1)
    limit = written_percentage(tolerance.amount) if tolerance.relative else f"{tolerance.amount:g}"
    move = f"from {base:,.10g} to {head:,.10g}"
    breach = f"{'rose' if head > base else 'fell'} {move}"
    doubt = f"went from {base:,.6g} to {head:,.6g}, and "
    if tolerance.amount:
        breach += f", past its tolerance of {limit}"
        doubt += f"may be past its tolerance of {limit}"
    else:
        doubt += "may have got worse. A number that varies between runs needs a `tolerance`"
    if direction is None:
        breach += f'. If that way is good, declare `better = "{"higher" if head > base else "lower"}"` for this guard'
    # Remembered noise is relative to the base.
    evidence = _difference(
        found.base_samples, found.head_samples, noise and Spread(noise.variance * base**2, noise.freedom)
    )
    return _Bound(
        evidence, -inf if direction == "lower" else -allowed, inf if direction == "higher" else allowed, breach, doubt
    )


def _difference(base: Sequence[float], head: Sequence[float], noise: Spread | None) -> _Evidence:
    centre = fmean(head) - fmean(base)
    if len(head) < 2:
        return _Evidence(centre, False, [])
    steady = steady_estimate(base, head)
    if len(base) != len(head):  # explore compares accuracy with every run of the starting launch
        return _Evidence(centre, len(set(base)) == len(set(head)) == 1, [steady])
    estimates = [mean_estimate(base, head), steady, remembered_estimate(base, head, noise)]
    return _Evidence(centre, len(set(differences_of(base, head))) == 1, [each for each in estimates if each])


def _tolerance(benchmark: Benchmark, guard: Guard | None, reference: Sequence[float]) -> Tolerance:
    if guard:
        return guard.tolerance or Tolerance(0)
    # Work that never varies, such as completed requests, must match. Sampled tokens do vary, by a little.
    constant = len(reference) > 1 and len(set(reference)) == 1
    return Tolerance(0 if constant else benchmark.margin, relative=True)
