"""The report of `pawl init`."""

from collections.abc import Iterator

from pawlbot.report.document import Block, Bullets, Code, Document, Line, Listing, Paragraph, Table, counted, prose
from pawlbot.results.init import ONE_IN, History, InitResult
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
    limits = [*_fitted(result), *_history(result.history), *_kernels(result)]
    return Document(title, [Bullets([*files, *kept]), *_languages(result), *limits, *steps])


def _languages(result: InitResult) -> Iterator[Block]:
    if result.to_add:
        yield Paragraph("Some source is in a language whose findings are only notes. To make them block, set:")
        yield Listing(result.to_add)
        yield Paragraph(prose("The next `pawl baseline update`, or the bot, then records its existing debt."))
    elif "cpp" in result.languages:
        yield Paragraph(f"Findings block in these languages: {', '.join(result.languages)}.")


def _fitted(result: InitResult) -> Iterator[Block]:
    if result.spared_kernels:
        yield Paragraph(
            prose(
                "Recent merges added large kernels, so length, complexity and nesting are only notes in functions with "
                f"{' or '.join(f'`@{name}`' for name in result.spared_kernels)}."
            )
        )
    if result.fitted:
        yield from _loosened(result)
    if result.fitted or result.spared_kernels:
        yield Paragraph(prose(f"Until this is merged, the gate needs `--label {BASELINE_RAISE}` to accept it."))


def _loosened(result: InitResult) -> Iterator[Block]:
    history = result.history
    if history.blocked * ONE_IN <= history.judged:
        yield Paragraph(f"These limits are loosened, so that at most 1 in {ONE_IN} recent merges would have failed:")
    else:
        yield Paragraph(
            f"These limits are loosened as far as helps, up to three times their defaults. That does not reach 1 in "
            f"{ONE_IN}: {history.blocked / history.judged:.0%} of recent merges would still have failed."
        )
    yield Table(
        ["Rule", "Limit", "Default"], [[Code(f.rule), str(f.limit), str(f.default)] for f in result.fitted], "lrr"
    )


def _kernels(result: InitResult) -> Iterator[Block]:
    if not result.kernel_override:
        return
    yield Paragraph(prose("Kernels caused some of those. If yours are large on purpose, add this to `pawl.toml`:"))
    yield Listing(result.kernel_override.rstrip())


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
