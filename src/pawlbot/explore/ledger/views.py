"""Winners, losers and rejected: views of a ledger's rows."""

from pathlib import Path

from pawlbot.explore.ledger.file import read_ledger
from pawlbot.results.explore import LedgerRow, LedgerView


def view_ledger(path: Path) -> LedgerView:
    """The latest word on each variant of each round and side."""
    rows = read_ledger(path)
    judging = (row for row in rows if row.outcome and row.stage in ("propose", "screen", "trial", "undo"))
    latest = {(row.round, row.side, row.name): row for row in judging}
    return LedgerView(
        verdict="pass",
        path=str(path),
        rows=len(rows),
        winners=tuple(row for row in latest.values() if row.outcome == "keep"),
        losers=tuple(row for row in latest.values() if row.outcome in ("revert", "inconclusive")),
        rejected=tuple(row for row in latest.values() if row.outcome in ("failed", "skipped")),
        confirmed=_confirmed(rows),
    )


def _confirmed(rows: list[LedgerRow]) -> tuple[LedgerRow, ...]:
    latest: dict[tuple[str, str], LedgerRow] = {}
    for row in rows:
        if row.cause == "pair":
            continue
        if row.stage in ("confirm", "holdout") and row.outcome != "keep":
            latest.pop((row.round, row.side), None)
        elif row.stage == "confirm":
            latest[row.round, row.side] = row
    return tuple(latest.values())
