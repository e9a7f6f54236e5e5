"""The words for an edited harness, in benchmarks and explore rounds alike."""

from collections.abc import Sequence

from pawlbot.results.labels import BASELINE_RAISE

_MOST_NAMED = 3


def listed_files(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
    return ", ".join(f"`{path}`" for path in paths[:_MOST_NAMED]) + more


def edit_warning(paths: Sequence[str], key: str, *, waived: bool) -> str:
    """`key` is what `/pawl waive` takes, such as `bench:decode`."""
    fact = f"This change edits the harness ({listed_files(paths)}), so the two sides may not do the same work."
    if waived:
        return f"{fact} `{BASELINE_RAISE}` accepts that."
    advice = f"If the edit is right, comment `/pawl waive {key} REASON`, or run with `--label {BASELINE_RAISE}`."
    return f"{fact} More runs can't settle that. {advice}"
