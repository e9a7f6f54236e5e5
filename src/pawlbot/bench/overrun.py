"""Whether the head is to blame when time runs out before a verdict."""

from collections.abc import Sequence

from pawlbot.results.bench import SampleRecord
from pawlbot.results.failure import Failure

# A run that the time limit ends has hung if it took this many times as long as the others.
HUNG_FACTOR = 5
# Several runs need not be as slow as that, if every one of them is.
_SLOW_FACTOR = 3
_LEAST_SECONDS_LOST = 0.5  # any machine can stall for less


def overrun(records: Sequence[SampleRecord], unfinished: float) -> Failure | None:
    """The head's failure, if its runs used up the time. `unfinished` is how long the one that was cut short took."""
    base = [record for record in records if record.side == "base"]
    evidence = base and (_hung(base, unfinished) or _slow(base, [each for each in records if each.side == "head"]))
    if not evidence:
        return None
    message = f"The head used up the time. {evidence}."
    return Failure(side="head", stage="run", error="timeout", cause="change", message=message)


def _hung(base: Sequence[SampleRecord], unfinished: float) -> str | None:
    # A warm-up may compile or download, so it sets the standard only while there is no other run.
    slowest = max(record.seconds for record in [each for each in base if each.role != "warmup"] or base)
    if unfinished > max(HUNG_FACTOR * slowest, slowest + _LEAST_SECONDS_LOST):
        return f"A run was still going after {unfinished:,.1f} s, and the base's took {slowest:,.1f} s at most"
    return None


def _slow(base: Sequence[SampleRecord], head: Sequence[SampleRecord]) -> str | None:
    by_seed = {record.seed: record.seconds for record in base}
    pairs = [(by_seed[record.seed], record.seconds) for record in head if record.seed in by_seed]
    factor = _SLOW_FACTOR if len(pairs) > 1 else HUNG_FACTOR
    on_base, on_head = sum(before for before, _ in pairs), sum(after for _, after in pairs)
    if on_head - on_base > _LEAST_SECONDS_LOST and all(after > factor * before for before, after in pairs):
        return f"Its runs took {on_head:,.1f} s, and the same on the base took {on_base:,.1f} s"
    return None
