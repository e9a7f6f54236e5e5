"""Equal work and accuracy: numbers that must hold, however fast the change is."""

from collections.abc import Mapping, Sequence
from math import isclose
from statistics import fmean

from pawlbot.bench.metrics import setting_for
from pawlbot.bench.sample import Reading
from pawlbot.config.bench import Benchmark, Guard, Tolerance
from pawlbot.config.values import written_percentage
from pawlbot.results.bench import GuardResult

Samples = Sequence[Mapping[str, Reading]]


def check_guards(benchmark: Benchmark, reference: Samples, candidate: Samples) -> list[GuardResult]:
    """Compare the means of the declared guards, and of whatever the format counts as work done."""
    if not reference or not candidate:
        return []
    guarded = {name: setting_for(benchmark.guards, name) for name in reference[0]}
    return [
        _check(benchmark, name, guard, reference, candidate)
        for name, guard in guarded.items()
        if guard or reference[0][name].work
    ]


def _check(benchmark: Benchmark, name: str, guard: Guard | None, reference: Samples, candidate: Samples) -> GuardResult:
    before, after = (tuple(s[name].value for s in side if name in s) for side in (reference, candidate))
    base, head = fmean(before), fmean(after) if len(after) == len(candidate) else None
    better = (guard and guard.better) or reference[0][name].better or "higher"
    reason = "is missing" if head is None else _breach(base, head, better, _tolerance(benchmark, guard, before))
    return GuardResult(
        name=name, held=not reason, base=base, head=head, reason=reason, base_samples=before, head_samples=after
    )


def _tolerance(benchmark: Benchmark, guard: Guard | None, reference: Sequence[float]) -> Tolerance:
    if guard:
        return guard.tolerance or Tolerance(0)
    # Work that never varies, such as completed requests, must match. Sampled tokens do vary, by a little.
    constant = len(reference) > 1 and len(set(reference)) == 1
    return Tolerance(0 if constant else benchmark.margin, relative=True)


def _breach(base: float, head: float, better: str, tolerance: Tolerance) -> str:
    loss = {"higher": base - head, "lower": head - base, "equal": abs(head - base)}[better]
    allowed = tolerance.amount * (abs(base) if tolerance.relative else 1)
    if loss <= allowed or isclose(loss, allowed, abs_tol=1e-12 * abs(base)):
        return ""
    limit = written_percentage(tolerance.amount) if tolerance.relative else f"{tolerance.amount:g}"
    past = f", past its tolerance of {limit}" if tolerance.amount else ""
    return f"{'rose' if head > base else 'fell'} from {base:,.10g} to {head:,.10g}{past}"
