"""Winners, losers and rejected: views of a ledger's rows."""

from pathlib import Path

from pawlbot.explore.ledger import read_ledger
from pawlbot.results.explore import LedgerView, Row


def view_ledger(path: Path) -> LedgerView:
    """The latest word on each variant of each round and side."""
    rows = read_ledger(path)
    latest: dict[tuple[str, str, str], Row] = {}
    confirmed: dict[tuple[str, str], Row] = {}
    for row in rows:
        if row.stage in ("confirm", "holdout") and row.outcome != "keep":
            confirmed.pop((row.round, row.side), None)
        elif row.stage == "confirm":
            confirmed[row.round, row.side] = row
        elif row.outcome and row.stage in ("propose", "screen", "trial", "undo"):
            latest[row.round, row.side, row.name] = row
    return LedgerView(
        verdict="pass",
        path=str(path),
        rows=len(rows),
        winners=tuple(row for row in latest.values() if row.outcome == "keep"),
        losers=tuple(row for row in latest.values() if row.outcome in ("revert", "inconclusive")),
        rejected=tuple(row for row in latest.values() if row.outcome in ("failed", "skipped")),
        confirmed=tuple(confirmed.values()),
    )
