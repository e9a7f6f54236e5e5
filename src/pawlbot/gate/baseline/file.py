"""The text of `pawl-baseline.txt`, and merging it."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from pawlbot.code.paths import BASELINE_FILE
from pawlbot.config.rules import GATE_RULES
from pawlbot.errors import PawlError, did_you_mean, not_utf8
from pawlbot.gate.settings import best
from pawlbot.git.repository import Repository
from pawlbot.results.gate import Debt, GateFinding

FORMAT = 2  # goes up when more counts as debt. The lines are the same as in format 1
MAX_BASELINE_BYTES = 64 * 2**20

_HEADER = (
    "# pawl baseline, format {}\n# Existing debt. `pawl baseline update` keeps it, and records nothing that blocks.\n"
)
_VERSION = re.compile(r"#\W*pawl\b\D*(\d{1,9})", re.IGNORECASE)
_CONFLICT = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")


class Place(NamedTuple):
    metric: str
    path: str
    unit: str


Baseline = dict[Place, int]


def place_of(item: Debt | GateFinding) -> Place:
    return Place(item.metric, item.path, item.unit if isinstance(item, Debt) else item.entry)


def format_baseline(baseline: Mapping[Place, int], version: int = FORMAT) -> str:
    lines = (f"{metric} {_quoted(path)}::{unit} {value}\n" for (metric, path, unit), value in baseline.items())
    return _HEADER.format(version) + "".join(sorted(lines))


def parse_baseline(content: bytes, source: str = BASELINE_FILE) -> Baseline:
    if len(content) > MAX_BASELINE_BYTES:
        raise PawlError(f"{source} is over the limit of {MAX_BASELINE_BYTES >> 20} MB.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise PawlError(not_utf8(source, error)) from error
    baseline: Baseline = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        try:
            if entry := _parse_line(line):
                place, value = entry
                baseline[place] = best(place.metric, value, baseline.get(place, value))
        except ValueError as error:
            raise PawlError(f"{source}, line {number}: {error}") from error
    return baseline


def format_of(content: bytes) -> int:
    """A file without a header, such as an empty one, may be from the first release."""
    lines = content.decode("utf-8-sig", errors="replace").splitlines()
    return next((int(version[1]) for line in lines if (version := _VERSION.match(line.strip()))), 1)


def readable_baseline(repository: Repository, commit: str) -> Baseline:
    """A commit's entries. It has none if its file is missing or corrupt, since a change may be repairing it."""
    try:
        return parse_baseline(repository.read_file(commit, BASELINE_FILE) or b"")
    except PawlError:
        return {}


def merge_baselines(base: Baseline, ours: Baseline, theirs: Baseline) -> Baseline:
    """The lower value wins, an entry that one side retired stays retired, and a new entry stays."""
    merged = {place: value for place, value in (ours | theirs).items() if place not in base}
    return merged | {place: best(place.metric, ours[place], theirs[place]) for place in ours.keys() & theirs.keys()}


def _parse_line(line: str) -> tuple[Place, int] | None:
    if (version := _VERSION.match(line)) and not 1 <= int(version[1]) <= FORMAT:
        raise ValueError(f"this is format {version[1]}, and this Pawl reads format {FORMAT}. Upgrade Pawl.")
    if not line or line.startswith("#"):
        return None
    if line.startswith(_CONFLICT):
        raise ValueError("a merge conflict is unresolved. Run `pawl baseline resolve`.")
    words = line.split()
    metric, value = words[0], words[-1]
    path, _, unit = line[len(metric) : -len(value)].strip().rpartition("::")
    if not (path and unit and re.fullmatch("[0-9]{1,9}", value)):
        raise ValueError("should be `<metric> <path>::<unit> <value>`. Correct it, or restore the file from git.")
    if metric not in GATE_RULES and not metric.startswith("ruff:"):
        raise ValueError(f"`{metric[:40]}` is not a metric.{did_you_mean(metric[:40], GATE_RULES)}")
    return Place(metric, json.loads(path) if path.startswith('"') else path, unit), int(value)


def _quoted(path: str) -> str:
    """Quotes a path only if it could not be read back otherwise, such as one with a line break."""
    return path if path.isprintable() and path[0] not in ' "' else json.dumps(path)
