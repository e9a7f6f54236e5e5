"""The report of `pawl ledger show`."""

from collections.abc import Sequence

from pawlbot.report.document import Block, Code, Document, Paragraph, Strong, Table, counted, prose
from pawlbot.report.explore.parts import edit_line, gain_text, launch_listing
from pawlbot.results.explore import LedgerRow, LedgerView


def document(view: LedgerView) -> Document:
    blocks: list[Block] = [
        _table("Winner", view.winners),
        _table("Loser", view.losers),
        _table("Undecided", view.undecided),
        _table("Rejected", view.rejected),
    ]
    for row in view.confirmed:
        blocks += [
            Paragraph((Strong("Confirmed"), f" for {_place(row)}: {gain_text(row.gain)}")),
            launch_listing(row.launch),
        ]
    counts = [
        counted(len(view.winners), "winner"),
        counted(len(view.losers), "loser"),
        *([f"{len(view.undecided):,} undecided"] if view.undecided else []),
        f"{len(view.rejected):,} rejected",
    ]
    return Document(f"Ledger: {', '.join(counts)}", blocks, [counted(view.rows, "row"), Code(view.path)])


def _table(heading: str, rows: Sequence[LedgerRow]) -> Table:
    cells = [(Code(row.name), _place(row), edit_line(row.edit), gain_text(row.gain), prose(row.reason)) for row in rows]
    return Table([heading, "Round", "Launch", "Gain", "Why"], cells)


def _place(row: LedgerRow) -> str:
    place = f"{row.round} at {row.provenance.commit[:7]}"
    return f"{place} (base)" if row.side == "base" else place
