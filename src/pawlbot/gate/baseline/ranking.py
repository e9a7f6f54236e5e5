"""The recorded debt in order: by entry, by folder, and by where paying it would help most."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import PurePosixPath
from posixpath import dirname

from pawlbot.config.gate import GateConfig, limits_by_metric
from pawlbot.gate.baseline.file import Baseline
from pawlbot.gate.settings import badness, limits_at
from pawlbot.git.process import split_records
from pawlbot.git.repository import Repository
from pawlbot.results.baseline import FolderDebt, Hotspot
from pawlbot.results.gate import Debt

_RECENT_COMMITS = 200
_WORST_PLACES = 20


def ranked(baseline: Baseline, gate: GateConfig) -> list[Debt]:
    """The worst first, by how many times its limit a value is."""
    limits = {path: limits_by_metric(limits_at(gate, path)) for _, path, _ in baseline}
    debt = [
        Debt(metric=metric, path=path, unit=unit, value=value, limit=limits[path].get(metric) or None)
        for (metric, path, unit), value in sorted(baseline.items())
    ]
    return sorted(debt, key=_times_the_limit, reverse=True)


def by_folder(debt: list[Debt]) -> list[FolderDebt]:
    """Totals, the most first. A folder that holds over half of the entries is shown as its subfolders."""
    above = {item.path: [str(folder) for folder in PurePosixPath(item.path).parents][::-1] for item in debt}
    totals = Counter(folder for item in debt for folder in above[item.path])
    metrics: dict[str, Counter[str]] = defaultdict(Counter)
    for item in debt:
        small_enough = (folder for folder in above[item.path] if 2 * totals[folder] <= len(debt))
        metrics[next(small_enough, dirname(item.path) or ".")][item.metric] += 1
    folders = [FolderDebt(path=path, entries=dict(counts.most_common())) for path, counts in sorted(metrics.items())]
    return sorted(folders, key=lambda folder: -sum(folder.entries.values()))


def hotspots(debt: list[Debt], edits: Mapping[str, int]) -> list[Hotspot]:
    """Debt costs something each time that its file is edited, so the two are multiplied."""
    places = defaultdict(list)
    for item in debt:
        places[item.path, item.unit].append(item)
    spots = [Hotspot(path=path, unit=unit, edits=edits.get(path, 0), debt=own) for (path, unit), own in places.items()]
    return sorted(spots, key=lambda spot: -sum(map(_times_the_limit, spot.debt)) * (1 + spot.edits))[:_WORST_PLACES]


def recent_edits(repository: Repository) -> Counter[str]:
    """For each file, how many of the latest commits edited it."""
    if (head := repository.find_commit("HEAD")) is None:
        return Counter()
    options = ("--first-parent", "--format=", "--name-only", "-z", "--no-renames", "--diff-filter=M")
    commits = repository.git("rev-list", "--first-parent", f"--max-count={_RECENT_COMMITS}", head)
    return Counter(split_records(repository.git("log", *options, "--no-walk", "--stdin", stdin=commits)))


def _times_the_limit(debt: Debt) -> float:
    if not debt.limit:
        return 1 - 1 / (debt.value + 1)
    return float(((debt.value + 0.001) / debt.limit) ** badness(debt.metric, 1))
