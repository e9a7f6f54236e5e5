"""Debt over time, from the commits that changed the baseline file. Nothing is measured, so it needs no records."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from pawlbot.code.paths import BASELINE_FILE
from pawlbot.errors import PawlError
from pawlbot.gate.baseline.file import MAX_BASELINE_BYTES, Place, format_of, parse_baseline
from pawlbot.gate.baseline.ranking import by_folder
from pawlbot.git.repository import Repository
from pawlbot.results.debt import BaselineVersion, DebtHistory, DebtTrend
from pawlbot.results.gate import Debt

MOST_VERSIONS = 150  # a plot has no room for more, so the cost does not grow with the history
_BLOBS_AT_ONCE = 8


class _Edit(NamedTuple):
    commit: str
    time: int
    blob: str


class _Turnover(NamedTuple):
    added: set[Place]
    removed: set[Place]


def debt_history(repository: Repository, head: str) -> DebtHistory | None:
    """Along the first parents of a commit id. None if they have no baseline that can be read."""
    edits = _edits(repository, head)
    chosen = _spread(edits)
    versions, turnovers = [], []
    before: set[Place] = set()
    for edit, content, places in _readable(repository, chosen):
        versions.append(
            BaselineVersion(commit=edit.commit, time=edit.time, entries=len(places), format=format_of(content))
        )
        turnovers.append(_Turnover(places - before, before - places))
        before = places
    if not versions:
        return None
    folder_of = _folders({place for turnover in turnovers for place in turnover.added})
    return DebtHistory(
        versions=tuple(versions),
        metrics=_trends(turnovers, lambda place: place.metric),
        folders=_trends(turnovers, lambda place: folder_of[place.path]),
        edits=len(edits),
        unreadable=len(chosen) - len(versions),
        shallow=repository.is_shallow(),
    )


def _edits(repository: Repository, head: str) -> list[_Edit]:
    """Oldest first. A commit that deletes the file says nothing of the debt."""
    listing = repository.git("rev-list", "--first-parent", "--reverse", "--timestamp", head, "--", BASELINE_FILE)
    commits = [line.split() for line in listing.decode().splitlines()]
    request = "".join(f"{commit}:{BASELINE_FILE}\n" for _, commit in commits)
    answers = repository.git("cat-file", "--batch-check", "--buffer", stdin=request.encode()).decode().splitlines()
    return [
        _Edit(commit, int(time), answer[0])
        for (time, commit), answer in zip(commits, map(str.split, answers), strict=True)
        if answer[1] == "blob" and int(answer[2]) <= MAX_BASELINE_BYTES
    ]


def _spread(edits: list[_Edit]) -> list[_Edit]:
    if len(edits) <= MOST_VERSIONS:
        return edits
    return [edits[index * (len(edits) - 1) // (MOST_VERSIONS - 1)] for index in range(MOST_VERSIONS)]


def _readable(repository: Repository, edits: Sequence[_Edit]) -> Iterator[tuple[_Edit, bytes, set[Place]]]:
    # Versions share nearly all their lines, so each line is parsed once.
    known: dict[bytes, Place | None] = {}
    for start in range(0, len(edits), _BLOBS_AT_ONCE):
        batch = edits[start : start + _BLOBS_AT_ONCE]
        contents = repository.read_blobs(edit.blob for edit in batch)
        for edit in batch:
            lines = contents[edit.blob].splitlines()
            try:
                known.update({line: next(iter(parse_baseline(line)), None) for line in lines if line not in known})
            except PawlError:
                continue
            yield edit, contents[edit.blob], set(filter(None, map(known.get, lines)))


def _folders(places: set[Place]) -> dict[str, str]:
    """Each path's folder, as `pawl baseline show` would group all the debt that there ever was."""
    debt = [Debt(metric=place.metric, path=place.path, unit=place.unit, value=1, limit=None) for place in places]
    shown = {folder.path for folder in by_folder(debt)}
    return {
        path: next((folder for folder in map(str, PurePosixPath(path).parents) if folder in shown), ".")
        for path in {place.path for place in places}
    }


def _trends(turnovers: Sequence[_Turnover], name_of: Callable[[Place], str]) -> tuple[DebtTrend, ...]:
    counts: Counter[str] = Counter()
    snapshots = []
    for added, removed in turnovers:
        counts.update(map(name_of, added))
        counts.subtract(map(name_of, removed))
        snapshots.append(counts.copy())
    trends = (DebtTrend(name=name, entries=tuple(each[name] for each in snapshots)) for name in sorted(counts))
    return tuple(sorted(trends, key=lambda trend: (-trend.entries[-1], -max(trend.entries))))
