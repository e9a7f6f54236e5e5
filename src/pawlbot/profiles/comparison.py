"""Compares profiled pairs, and says where the added time is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from pawlbot.errors import PawlError
from pawlbot.profiles.blame import ERROR_RATE
from pawlbot.profiles.edits import Edits
from pawlbot.profiles.model import ProfiledPair
from pawlbot.profiles.reading import read_runs
from pawlbot.profiles.sides import Runs, for_equal_work
from pawlbot.profiles.table import SourceComparison
from pawlbot.results.profile import MAX_NOTES, ProfileDiff, ProfileResult, Source

_TITLES: dict[Source, str] = {
    "gpu": "GPU activity",
    "operators": "traced operators",
    "stacks": "folded stacks",
    "python": "Python samples",
}


def run_profile_diff(base: Path, head: Path) -> ProfileResult:
    before, after = read_runs(base), read_runs(head)
    pairs = list(map(ProfiledPair, before, after))
    diff = compare(pairs)
    if len(before) != len(after):
        note = f"The base has {len(before)} runs and the head {len(after)}, so the first {len(pairs)} of each count."
        diff = replace(diff, notes=(note, *diff.notes)[:MAX_NOTES])
    return ProfileResult(**vars(diff))


def compare(pairs: Sequence[ProfiledPair], edits: Edits | None = None, *, looks: int = 1) -> ProfileDiff:
    """A caller that may stop as soon as a row is blamed says how many `looks` it takes at most."""
    notes, comparisons = [], []
    for source in get_args(Source):
        found = [
            [profile.sources[source] for profile in side if source in profile.sources]
            for side in zip(*pairs, strict=True)
        ]
        runs = Runs(*found)
        if len(runs.all) == 2 * len(pairs) and len({run.unit for run in runs.all}) == 1:
            runs, more_work = for_equal_work(runs, infer=source in ("gpu", "operators"))
            comparisons.append(SourceComparison(source, runs, edits or Edits()))
            notes += [_inferred_work(more_work)] if more_work and len(comparisons) == 1 else []
        elif runs.all:
            counts = f"{len(runs.base)} of the base's {len(pairs)} runs, and {len(runs.head)} of the head's"
            reason = "their units differ" if len(runs.all) == 2 * len(pairs) else f"found in {counts}"
            notes.append(f"Not compared: {_TITLES[source]} ({reason}).")
    if not comparisons:
        raise PawlError(" ".join(["The two sides have no kind of trace in common.", *notes]))
    level = ERROR_RATE / looks / max(1, sum(comparison.tests for comparison in comparisons))
    tables = [comparison.table(level) for comparison in comparisons]
    lead = next((table for table in tables if any(row.blamed for row in table.rows)), tables[0])
    notes += dict.fromkeys(note[:1000] for pair in pairs for profile in pair for note in profile.notes)
    others = tuple(table for table in tables if table is not lead)
    return ProfileDiff(**vars(lead), pairs=len(pairs), others=others, notes=tuple(notes[:MAX_NOTES]))


def _inferred_work(more: float) -> str:
    return (
        f"The traces mark no steps, and the head made {more:.3g} times as many of most calls. "
        "Its times are scaled to the base's amount of work."
    )
