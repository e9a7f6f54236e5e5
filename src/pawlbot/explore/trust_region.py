"""The trust region: how many settings a proposal may change, given how the proposer's earlier ones fared."""

from collections import deque
from collections.abc import Iterable
from math import floor
from typing import Literal

from pawlbot.config.explore import TrustRegion
from pawlbot.results.explore import LedgerRow

Evidence = Literal["kept", "too-large", "not-kept", "reversal"]


def region_size(config: TrustRegion, evidence: Iterable[Evidence]) -> int:
    """Each move empties the window, so no outcome counts twice."""
    size = config.start
    window: deque[bool] = deque(maxlen=config.window)
    for outcome in evidence:
        window.append(outcome in ("kept", "too-large"))
        if outcome == "reversal":
            size = max(min(floor(size * config.tighten + 0.5), size - 1), config.least)
            window.clear()
        elif len(window) == config.window and sum(window) / config.window >= config.keep_rate:
            size = min(max(floor(size * config.widen + 0.5), size + 1), config.most)
            window.clear()
    return size


def evidence_in(rows: Iterable[LedgerRow]) -> list[Evidence]:
    """What a round's rows say of its proposer. A proposal that was never judged says nothing."""
    evidence: list[Evidence] = []
    for row in rows:
        if row.source != "proposer" or row.cause == "budget":
            continue
        if row.stage == "undo" or row.cause == "guard":
            evidence.append("reversal")
        elif row.cause == "too-large":
            evidence.append("too-large")
        elif row.stage == "trial" and row.outcome != "skipped":
            evidence.append("kept" if row.outcome == "keep" else "not-kept")
    return evidence
