"""The report of an explore round. It ends with the winning launch."""

import shlex
from collections import Counter
from collections.abc import Sequence

from pawlbot.report.document import (
    Block,
    Code,
    Document,
    Folded,
    Line,
    Paragraph,
    Strong,
    Table,
    commits_line,
    counted,
    prose,
    reproduce_command,
    skipped_block,
)
from pawlbot.report.explore.parts import (
    edit_line,
    failure_block,
    gain_text,
    interval_text,
    launch_listing,
    names_line,
)
from pawlbot.report.measurements import number, percent
from pawlbot.results.durations import rough_duration
from pawlbot.results.explore import ExploreResult, LedgerChange, LeverGain, MetricMeans, RoundResult, VariantResult
from pawlbot.results.harness import edit_warning
from pawlbot.results.labels import BASELINE_RAISE

_MOST_FAILURES_SHOWN = 10
_STATUS = {
    "broken": "now breaks",
    "flipped": "verdict flipped",
    "moved": "gain moved",
    "fixed": "now works",
    "new": "new",
    "gone": "gone",
}
_BEST = {
    "better": "the best stack got better",
    "worse": "the best stack got worse",
    "same": "the best stack is as good as before",
    "inconclusive": "too soon to tell how the best stack changed",
}


def document(result: ExploreResult) -> Document:
    kept = [variant for variant in result.variants if variant.name in result.kept]
    notable = [each for each in result.variants if each.name not in result.kept and _is_notable(each, result)]
    shown = {variant.name for variant in (*kept, *notable)}
    others = [variant for variant in result.variants if variant.name not in shown]
    blocks: list[Block] = [
        *_harness_warning(result),
        *(_change_blocks(result, result.diff) if result.diff else []),
        *_cut_short(result, "This round"),
        _variants_table([*kept, *notable]),
        _levers_table(result.levers),
        Folded(_tally(others), [_variants_table(others)]),
        *_combinations(result),
        *_failures(result)[:_MOST_FAILURES_SHOWN],
        skipped_block(result.skipped),
        *_winner(result),
    ]
    return Document(_title(result), blocks, _footer(result))


def _title(result: ExploreResult) -> Line:
    edited = "harness edited, " if result.harness_edits else ""
    return "Explore ", Code(result.name), f": {edited}{_headline(result)}"


def _harness_warning(result: ExploreResult) -> list[Block]:
    warning = edit_warning(result.harness_edits, f"explore:{result.name}", waived=BASELINE_RAISE in result.labels)
    return [Paragraph(prose(warning))] if result.harness_edits else []


def _failures(result: RoundResult) -> list[Block]:
    return [failure_block(variant.name, variant.failure) for variant in result.variants if variant.failure]


def _is_notable(variant: VariantResult, result: ExploreResult) -> bool:
    """Whether it crashed, or has a gain that was not kept."""
    unproven = variant.cause == "noise" and variant.gain is not None and variant.gain.value > result.min_gain
    return unproven or variant.judged.cause in ("crash", "guard", "trade-off", "small-gain")


def _combinations(result: RoundResult) -> list[Block]:
    ran = f"Ran {counted(result.combinations, 'combination')} of the grid’s values once each."
    left = " The rest need a larger `budget` or `max-combinations`." if result.combinations_left else ""
    return [Paragraph(prose(ran + left))] if result.combinations or left else []


def _headline(result: ExploreResult) -> str:
    parts = _change_headline(result.diff) if result.diff else []
    if result.kept:
        parts.append(f"kept {len(result.kept)} of {len(result.variants) + len(result.not_reached)}{_effect(result)}")
    elif result.variants or result.not_reached:
        parts.append("nothing kept")
    return "; ".join([*parts, *_caveats(result)])


def _effect(result: ExploreResult) -> str:
    """A plus sign beside a latency would read as a slowdown."""
    if not result.gain:
        return ""
    if result.better == "lower":
        direction = "up" if result.gain.value < 0 else "down"
        return f", {result.objective} {direction} {percent(abs(result.gain.value)).removeprefix('+')}"
    return f", {percent(result.gain.value)} on {result.objective}"


def _caveats(result: ExploreResult) -> list[str]:
    parts: list[str] = []
    if failed := sum(variant.outcome == "failed" for variant in result.variants):
        parts += [] if result.verdict == "fail" else [f"{failed} failed"]
    if undecided := sum(variant.cause == "noise" for variant in result.variants):
        parts.append(f"{undecided} too noisy to tell")
    if result.cut_short or (result.diff and result.diff.base.cut_short):
        parts.append("cut short")
    return parts


def _change_headline(change: LedgerChange) -> list[str]:
    statuses = Counter(difference.status for difference in change.differences)
    parts = [f"the change breaks {counted(statuses['broken'], 'variant')}"] if statuses["broken"] else []
    if change.failure:
        return [*parts, "the change breaks the launch"]
    if parts and change.best != "worse":
        return parts
    if change.best not in ("better", "worse") or not change.best_gain:
        return [*parts, _BEST[change.best]]
    parts.append(f"{_BEST[change.best]} ({percent(change.best_gain.value)})")
    return [*parts, f"{counted(statuses['flipped'], 'verdict')} flipped"] if statuses["flipped"] else parts


def _change_blocks(result: ExploreResult, change: LedgerChange) -> list[Block]:
    rows = [
        (Code(each.name), Strong(_STATUS[each.status]), _in_short(each.base), _in_short(each.head))
        for each in change.differences
    ]
    best = [(side, _stack_line(each), gain_text(each.gain)) for side, each in (("Base", change.base), ("Head", result))]
    measured = gain_text(change.best_gain) if change.best != "inconclusive" or change.best_gain else ""
    explained = change.best_reason if not measured or change.best == "inconclusive" else ""
    against = ("The head’s best against the base’s: ", Strong(measured) if measured else "")
    return [
        Table(["Variant", "Change", "Base", "Head"], rows),
        Paragraph((*against, "; " if measured and explained else "", *prose(explained), ".")),
        *([failure_block("head", change.failure)] if change.failure else []),
        Table(["Side", "Best stack", "Gain over its start"], best if result.variants else []),
        *_cut_short(change.base, "The base’s round"),
    ]


def _in_short(variant: VariantResult | None) -> Line:
    if variant is None:
        return ""
    outcome, cause = variant.judged
    return (
        prose(variant.reason)
        if cause in ("crash", "guard", "trade-off")
        else f"{outcome} {gain_text(variant.gain)}".strip()
    )


def _stack_line(side: RoundResult) -> Line:
    return names_line(side.kept) if side.kept else "the starting launch"


def _cut_short(side: RoundResult, subject: str) -> list[Block]:
    if not side.cut_short:
        return []
    unreached = (" Not reached: ", *names_line(side.not_reached), ".") if side.not_reached else ()
    said = (Strong(f"{subject} was cut short."), " ", *prose(side.cut_short))
    return [Paragraph((*said, *unreached, " Run it again to resume."))]


def _variants_table(variants: Sequence[VariantResult]) -> Table:
    rows = [
        (
            Code(variant.name),
            edit_line(variant.edit),
            percent(variant.gain.value) if variant.gain else "",
            interval_text(variant.gain),
            (Strong(variant.outcome), ": ", *prose(variant.reason)),
        )
        for variant in variants
    ]
    return Table(["Variant", "Launch", "Gain", "Interval", "Outcome"], rows, "llr")


def _levers_table(levers: Sequence[LeverGain]) -> Table:
    rows = [
        (names_line(lever.levers), lever.method.replace("-", " "), gain_text(lever.gain) or prose(lever.reason))
        for lever in levers
    ]
    return Table(["Levers", "Measured", "Worth, at the starting launch"], rows)


def _tally(variants: Sequence[VariantResult]) -> str:
    words = {"revert": "reverted"}
    counts = Counter(variant.outcome for variant in variants)
    return ", ".join(f"{count:,} {words.get(outcome, outcome)}" for outcome, count in counts.most_common())


def _winner(result: ExploreResult) -> list[Block]:
    if not result.kept:
        stands = result.variants and not result.cut_short
        return (
            [Paragraph("The starting launch stands:"), launch_listing(result.launch, result.command)] if stands else []
        )
    gain = (
        f" a gain of {gain_text(result.gain)} over the starting launch on fresh runs" if result.gain else " confirmed"
    )
    holdout = f", and {gain_text(result.holdout_gain)} on the hold-out" if result.holdout_gain else ""
    return [
        _metrics_table(result.metrics if len(result.metrics) > 1 else ()),
        Paragraph((Strong("Winning launch:"), f"{gain}{holdout}")),
        launch_listing(result.launch, result.command),
    ]


def _metrics_table(metrics: Sequence[MetricMeans]) -> Table:
    rows = [(Code(each.name), number(each.start), number(each.winner), percent(_change(each))) for each in metrics]
    return Table(["Mean on fresh runs", "Start", "Winner", "Change"], rows, "lrrr")


def _change(metric: MetricMeans) -> float | None:
    return metric.winner / metric.start - 1 if metric.start else None


def _footer(result: ExploreResult) -> list[Line]:
    commits = result.commits
    spent = f"{counted(result.runs, 'run')}, {rough_duration(result.seconds)}"
    if result.cost:
        spent += f", cost {result.cost:.4g}"
    if result.diff:
        scope = "leaders and failures judged at the base" if result.diff.scope == "leaders" else "two full rounds"
        full = ["--full"] if result.diff.scope == "full" else []
        labels = [word for label in result.labels for word in ("--label", label)]
        command = shlex.join(["explore", result.name, *full, *labels])
        return [commits_line(commits), result.device, spent, scope, reproduce_command(command, commits)]
    head = f"{commits.head[:7]} + uncommitted changes" if commits.uncommitted else commits.head[:7]
    return [head, result.device, spent, Code(f"pawl ledger show {shlex.quote(result.ledger)}")]
