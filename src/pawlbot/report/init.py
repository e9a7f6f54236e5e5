"""The report of `pawl init`."""

from collections.abc import Iterator

from pawlbot.report.document import Block, Bullets, Code, Document, Line, Paragraph, Table, counted, prose
from pawlbot.results.init import History, InitResult
from pawlbot.results.labels import BASELINE_RAISE

_CHOOSING = (
    "No other rule blocked any. To see why one did, run `pawl gate` or `pawl review` with "
    '`--base COMMIT~ --head COMMIT`. To soften a rule, set it to `"note"` under `[rules]`. Like any loosening, '
    f"that passes the gate only with the `{BASELINE_RAISE}` label."
)


def document(result: InitResult) -> Document:
    files = [(Code(path),) for path in result.written]
    kept = [(Code(path), " was already there, and is unchanged") for path in result.kept]
    steps: list[Block] = [Paragraph("Next:"), Bullets([prose(step) for step in result.next_steps])]
    title = f"Wrote {counted(len(result.written), 'file')}" if result.written else "Nothing to write"
    return Document(title, [Bullets([*files, *kept]), *_history(result.history), *steps])


def _history(history: History) -> Iterator[Block]:
    merges = f"the last {counted(history.judged, 'merge')}"
    if history.blocked:
        yield Paragraph(f"Pawl would have blocked {history.blocked} of {merges}:")
        rows: list[list[Line]] = [
            [Code(rule), str(count), history.latest[rule][:12]] for rule, count in history.blocked_by.items()
        ]
        yield Table(["Rule", "Merges blocked", "Latest"], rows, "lrl")
        yield Paragraph(prose(_CHOOSING))
    elif history.judged:
        yield Paragraph(f"No rule would have blocked any of {merges}.")
    if history.not_judged:
        yield Paragraph(f"{counted(history.not_judged, 'merge')} could not be judged.")
