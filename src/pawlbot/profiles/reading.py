"""Finds the traces in a file or folder, tells their formats by content, and reads them as runs."""

import gzip
import re
import sqlite3
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from pawlbot.errors import PawlError
from pawlbot.profiles.events import Trace
from pawlbot.profiles.formats import folded, kineto, nsight, rocpd, rocprof
from pawlbot.profiles.formats.json_arrays import JsonArrays
from pawlbot.profiles.merging import merged, profile_of
from pawlbot.profiles.model import NotATrace, Profile

MAX_FILE_BYTES = 16 * 2**30
MAX_LINE_CHARACTERS = 2**20
_MOST_BEFORE_EVENTS = 2**25
_FORMATS = "Pawl reads PyTorch's traces, Nsight Systems' SQLite, rocprofv3's own output, and folded stacks"
_FOLDED_SUFFIXES = {".folded", ".collapsed"}


class _Saved(NamedTuple):
    """A file or folder. Two with a role in common, such as being rank 0's trace, are from different runs."""

    profile: Profile
    roles: set[Hashable]


def read_profile(path: Path, work: float | None = None) -> Profile:
    """All under `path` as one run, which did so many units of `work`. Those count where a trace marks no steps."""
    profile = _require([_read_part(path, alone=True)], path)[0]
    for timings in profile.sources.values():
        if work and timings.per == "run":
            timings.per, timings.count = "unit of work", work
    return profile


def read_runs(path: Path) -> list[Profile]:
    """A file is a run. So is each folder or file in a folder, except that ranks and processes join in one."""
    if not path.is_dir():
        return [read_profile(path)]
    runs: list[_Saved] = []
    for entry in _entries(path):
        part = _read_part(entry, alone=False)
        free = next((index for index, run in enumerate(runs) if not run.roles & part.roles), None)
        if free is None:
            runs.append(part)
        else:
            runs[free] = _joined([runs[free], part])
    return _require(runs, path)


def _require(runs: Sequence[_Saved], path: Path) -> list[Profile]:
    if profiles := [run.profile for run in runs if run.profile.sources]:
        return profiles
    reasons = [note for run in runs for note in run.profile.notes]
    raise PawlError(" ".join([f"{path} holds no trace with any time in it.", *reasons[:3]]))


def _entries(folder: Path) -> list[Path]:
    """In the order that people count: run 2 before run 10. Links to folders could lead anywhere, or in a circle."""
    entries = [entry for entry in folder.iterdir() if entry.is_file() or (entry.is_dir() and not entry.is_symlink())]
    visible = (entry for entry in entries if not entry.name.startswith(".") and not _is_a_second_name(entry))
    return sorted(visible, key=lambda entry: re.sub(r"\d+", lambda digits: digits[0].zfill(20), entry.name))


def _is_a_second_name(entry: Path) -> bool:
    """A link such as `latest.json` would count its trace twice."""
    return entry.is_symlink() and entry.resolve().is_relative_to(entry.parent.resolve())


def _joined(parts: Sequence[_Saved]) -> _Saved:
    return _Saved(merged([part.profile for part in parts]), set().union(*(part.roles for part in parts)))


def _read_part(path: Path, *, alone: bool) -> _Saved:
    if path.is_dir():
        part = _joined([_read_part(entry, alone=False) for entry in _entries(path)])
        return _Saved(part.profile, {"folder", *part.roles} if part.profile.sources else set())
    if not alone and _is_read_with_another(path):
        return _Saved(Profile(), set())
    try:
        return _read_file(path, alone=alone)
    except (PawlError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        reason = str(error) if isinstance(error, PawlError) else "its compressed data is damaged or cut short"
        if isinstance(error, NotATrace) and not alone:
            name = path.name.encode(errors="replace").decode()
            return _Saved(Profile(notes=[f"`{name}` was passed over: {reason}."]), set())
        raise PawlError(f"Can't read {path}: {reason}.") from error


def _is_read_with_another(file: Path) -> bool:
    exported = file.suffix == ".nsys-rep" and file.with_suffix(".sqlite").is_file()
    return exported or file.name.removesuffix(".gz").endswith(rocprof.COMPANION_FILES)


def _read_file(file: Path, *, alone: bool) -> _Saved:
    read = _reader_of(file, alone=alone)
    if file.stat().st_size > MAX_FILE_BYTES:
        raise PawlError(f"it is over the limit of {MAX_FILE_BYTES >> 30} GB")
    return read()


def _reader_of(file: Path, *, alone: bool) -> Callable[[], _Saved]:
    opening = _opening_of(file)
    if opening.startswith("SQLite format 3"):
        return lambda: _reduced(_read_database(file))
    if re.match(r'\{\s*("|$)|\[\s*(\{|\]|$)', opening):
        return lambda: _reduced(_read_json(file, opening))
    if rocprof.is_kernel_csv(opening):
        return lambda: _reduced([_read_csv(file)])
    # A log's lines may end in numbers too.
    if _FOLDED_SUFFIXES & set(file.suffixes) or (folded.looks_folded(opening) and (alone or ";" in opening)):
        return lambda: _read_folded(file)
    raise NotATrace(f"it is in no known format. {_FORMATS}")


def _opening_of(file: Path) -> str:
    if not file.is_file():
        raise NotATrace("it is not a regular file")
    if file.suffix in (".nsys-rep", ".qdrep"):
        raise NotATrace("it must be exported first, with `nsys export --type sqlite`")
    with _opened(file) as stream:
        if opening := stream.read(2**16).lstrip():
            return opening
    raise NotATrace("it is empty")


def _read_folded(file: Path) -> _Saved:
    with _opened(file) as stream:
        profile = folded.read_stacks(_lines(stream))
    return _Saved(profile, {source for source in profile.sources if source != "python"})


def _read_database(file: Path) -> list[Trace]:
    try:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro&immutable=1", uri=True)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            if any(name.startswith("rocpd_") for name in tables):
                return rocpd.read_views(database)
            return nsight.read_export(database, tables)
    except (sqlite3.Error, TypeError) as error:
        raise PawlError(f"it is damaged or cut short ({error})") from error


def _read_json(file: Path, opening: str) -> list[Trace]:
    with _opened(file) as stream:
        if f'"{rocprof.KEY}"' in opening[:100]:
            return rocprof.read_json(JsonArrays(stream, list[rocprof.RocprofRecord]))
        arrays = JsonArrays(stream, list[kineto.KinetoEvent])
        if opening.startswith("[") and '"ph"' in opening:
            arrays.pending = arrays.pending.partition("[")[2]
        elif not arrays.seek([kineto.KEY], within=_MOST_BEFORE_EVENTS):
            raise NotATrace(f"it has no `{kineto.KEY}`. {_FORMATS}")
        trace = kineto.read_events(arrays.items())
        trace.rank = kineto.rank_in(opening + arrays.pending)
        return [trace]


def _read_csv(kernels: Path) -> Trace:
    trace = Trace(seconds=1e-9)
    companions = {kernels.with_name(kernels.name.replace(rocprof.KERNEL_FILE, n)) for n in rocprof.COMPANION_FILES}
    for file in [kernels, *sorted(filter(Path.is_file, companions - {kernels}))]:
        with _opened(file) as stream:
            try:
                rocprof.read_csv(trace, _lines(stream))
            except PawlError as error:
                raise PawlError(f"in {file.name}, {error}" if file != kernels else str(error)) from error
    return trace


def _reduced(traces: Sequence[Trace]) -> _Saved:
    return _Saved(merged(list(map(profile_of, traces))), {("rank", trace.rank) for trace in traces})


def is_gzipped(file: Path) -> bool:
    with file.open("rb") as raw:
        return raw.read(2) == b"\x1f\x8b"


@contextmanager
def _opened(file: Path) -> Iterator[TextIO]:
    with (gzip.open if is_gzipped(file) else open)(file, "rt", encoding="utf-8-sig", errors="replace") as stream:
        yield stream


def _lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise PawlError(f"it has a line of over {MAX_LINE_CHARACTERS >> 20} MB")
        yield line
