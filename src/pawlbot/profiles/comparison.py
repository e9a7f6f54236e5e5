"""Compares profiled pairs, and says where the added time is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from pawlbot.errors import PawlError
from pawlbot.profiles.blame import ERROR_RATE
from pawlbot.profiles.edits import EditedFunctions
from pawlbot.profiles.model import Profile, ProfiledPair, Timings
from pawlbot.profiles.reading import read_runs
from pawlbot.profiles.sides import Runs, for_equal_work
from pawlbot.profiles.table import SourceComparison
from pawlbot.results.profile import MAX_NOTES, ProfileDiff, ProfileResult, ProfileTable, Source

_MOST_BELIEVABLE = 1e17  # so that every interval fits the result's bounds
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


def compare(pairs: Sequence[ProfiledPair], edits: EditedFunctions | None = None, *, looks: int = 1) -> ProfileDiff:
    """A caller that may stop as soon as a row is blamed says how many `looks` it takes at most."""
    comparisons, notes = _by_source(pairs, edits or EditedFunctions())
    if not comparisons:
        raise PawlError(" ".join(["The two sides have no kind of trace in common.", *notes]))
    level = ERROR_RATE / looks / max(1, sum(comparison.tests for comparison in comparisons))
    tables = [comparison.table(level) for comparison in comparisons]
    lead = max(tables, key=lambda table: any(row.blamed for row in table.rows))
    notes += dict.fromkeys(note for pair in pairs for profile in pair for note in profile.notes)
    others = tuple(_beside(table, lead) for table in tables if table is not lead)
    return ProfileDiff(**vars(lead), pairs=len(pairs), others=others, notes=tuple(notes[:MAX_NOTES]))


def _by_source(pairs: Sequence[ProfiledPair], edits: EditedFunctions) -> tuple[list[SourceComparison], list[str]]:
    comparisons: list[SourceComparison] = []
    notes = []
    for source in get_args(Source):
        runs = Runs(_runs_of(source, [pair.base for pair in pairs]), _runs_of(source, [pair.head for pair in pairs]))
        if not runs.all:
            continue
        if obstacle := _obstacle(runs, len(pairs)):
            notes.append(f"Not compared: {_TITLES[source]} ({obstacle}).")
            continue
        runs, more_work = for_equal_work(runs, infer=source in ("gpu", "operators"))
        if more_work and not comparisons:
            notes.append(_inferred_work(more_work))
        comparisons.append(SourceComparison(source, runs, edits))
    return comparisons, notes


def _beside(table: ProfileTable, lead: ProfileTable) -> ProfileTable:
    """When the GPU's own work is the cause, the host is slower only because it waits."""
    if lead.source != "gpu" or any(row.blamed and row.kind == "idle" for row in lead.rows):
        return table
    return replace(table, rows=tuple(replace(row, blamed=False) for row in table.rows))


def _runs_of(source: Source, profiles: Sequence[Profile]) -> list[Timings]:
    return [profile.sources[source] for profile in profiles if source in profile.sources]


def _obstacle(runs: Runs, pairs: int) -> str | None:
    if len(runs.all) < 2 * pairs:
        return f"found in {len(runs.base)} of the base's runs and {len(runs.head)} of the head's, out of {pairs}"
    if len({run.unit for run in runs.all}) > 1:
        return "their units differ"
    if any(sum([*run.own.values(), *run.calls.values()]) > _MOST_BELIEVABLE * min(run.count, 1) for run in runs.all):
        return "their numbers are too large to be times"
    return None


def _inferred_work(more: float) -> str:
    return (
        f"The traces mark no steps, and the head made {more:.3g} times as many of most calls. "
        "Its times are scaled to the base's amount of work."
    )
