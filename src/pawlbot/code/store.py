"""Values that depend only on a blob's content. They come from memory or the cache, or are computed in parallel."""

import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Generic, NamedTuple, TypeVar

from pawlbot.code.cache import Cache
from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.code.shelf import Shelf, encode
from pawlbot.code.text import WordIndex
from pawlbot.code.workers import map_on_cores
from pawlbot.git.repository import Repository

T = TypeVar("T")

MAX_FILE_BYTES = 4 * 2**20
_BATCH_BYTES = 8 * 2**20  # read from git, or written to the cache, at a time. As much is kept of what was last read
_TASK_BYTES = 2**19  # the most that a worker gets at a time, unless one file has more
_FEWEST_TASKS = 16  # so that workers end together
_BATCH_KEYS = 200  # read from the cache at a time


class Derivation(NamedTuple, Generic[T]):
    function: str  # `module:name`, from bytes to what `shelf.encode` takes. A warm run never imports it
    revive: Callable[[Any], T]
    too_large: T
    parallel_from: int  # bytes of input that repay starting processes
    libraries: tuple[str, ...] = ()  # whose versions the value depends on
    limit: int = MAX_FILE_BYTES


_Task = dict[str, tuple[bytes, list[str]]]  # for each blob, its content and the functions to apply


class Store:
    def __init__(self, repository: Repository, cache_folder: Path) -> None:
        self.repository = repository
        self.word_index = WordIndex()
        self._cache = Cache(cache_folder)
        self._shelf = Shelf()
        self._known: dict[str, dict[str, Any]] = defaultdict(dict)
        self._sizes: dict[str, int] = {}
        self._last_read: dict[str, bytes] = {}

    @property
    def may_be_forked(self) -> bool:
        return self._shelf.is_in_memory

    def derive(self, derivation: Derivation[T], blobs: Iterable[str]) -> dict[str, T]:
        wanted, known = list(blobs), self._known[derivation.function]
        if not all(blob in known for blob in wanted):
            self.prepare([(derivation, wanted)])
        return {blob: known.get(blob, derivation.too_large) for blob in wanted}

    @without_cycle_collection()
    def prepare(self, requests: Iterable[tuple[Derivation[Any], Iterable[str]]]) -> None:
        """Derives several values ahead of their use, from one reading of each blob and with one set of workers."""
        missing = [(derivation, self._recall(derivation, blobs)) for derivation, blobs in requests]
        self._learn_sizes(blob for _, blobs in missing for blob in blobs)
        jobs = defaultdict(list)
        for derivation, blobs in missing:
            for blob in self._within(derivation.limit, blobs):
                jobs[blob].append(derivation)
        if jobs:
            self._compute(jobs)

    def contents(self, blobs: Iterable[str], limit: int = MAX_FILE_BYTES) -> dict[str, bytes]:
        """Those of the blobs that are within the size limit."""
        self._learn_sizes(wanted := list(blobs))
        return self._read(self._within(limit, wanted))

    def _recall(self, derivation: Derivation[Any], blobs: Iterable[str]) -> list[str]:
        """Takes what the cache has. Gives the blobs that it lacks."""
        known = self._known[derivation.function]
        unknown = [blob for blob in dict.fromkeys(blobs) if blob not in known]
        for start in range(0, len(unknown), _BATCH_KEYS):
            keys = {_key(derivation, blob): blob for blob in unknown[start : start + _BATCH_KEYS]}
            for key, value in self._cache.read(list(keys)).items():
                self._keep(derivation, keys[key], value)
        return [blob for blob in unknown if blob not in known]

    def _compute(self, jobs: Mapping[str, Sequence[Derivation[Any]]]) -> None:
        for function in {derivation.function for derivations in jobs.values() for derivation in derivations}:
            resolve_name(function)  # imported once, before any fork
        effort = sum(self._sizes[blob] / one.parallel_from for blob in jobs for one in jobs[blob])
        unwritten: dict[str, bytes] = {}
        for values in (map_on_cores if effort >= 1 else map)(_apply, self._tasks(jobs)):
            for blob, encoded in values.items():
                for derivation, value in zip(jobs[blob], encoded, strict=True):
                    self._keep(derivation, blob, value)
                    unwritten[_key(derivation, blob)] = value
            if sum(map(len, unwritten.values())) > _BATCH_BYTES:
                self._cache.write(unwritten)
                unwritten = {}
        self._cache.write(unwritten)

    def _tasks(self, jobs: Mapping[str, Sequence[Derivation[Any]]]) -> Iterator[_Task]:
        task_bytes = min(_TASK_BYTES, sum(self._sizes[blob] for blob in jobs) // _FEWEST_TASKS)
        for batch in self._groups(sorted(jobs, key=self._sizes.__getitem__, reverse=True), _BATCH_BYTES):
            contents = self._read(batch)
            for group in self._groups(batch, task_bytes):
                yield {blob: (contents[blob], [one.function for one in jobs[blob]]) for blob in group}

    def _keep(self, derivation: Derivation[Any], blob: str, value: bytes) -> None:
        self._known[derivation.function][blob] = derivation.revive(self._shelf.decode(value))

    def _read(self, blobs: Sequence[str]) -> dict[str, bytes]:
        """Each reading costs a process, and rules often come back to the same few files."""
        contents = {blob: self._last_read[blob] for blob in blobs if blob in self._last_read}
        if missing := [blob for blob in blobs if blob not in contents]:
            contents |= self.repository.read_blobs(missing)
            self._last_read |= contents
            kept = next(self._groups(reversed(self._last_read), _BATCH_BYTES))
            self._last_read = {blob: self._last_read[blob] for blob in reversed(kept)}
        return contents

    def _learn_sizes(self, blobs: Iterable[str]) -> None:
        if unknown := [blob for blob in blobs if blob not in self._sizes]:
            self._sizes |= self.repository.blob_sizes(unknown)

    def _within(self, limit: int, blobs: Iterable[str]) -> list[str]:
        return [blob for blob in blobs if self._sizes[blob] <= limit]

    def _groups(self, blobs: Iterable[str], size: int) -> Iterator[list[str]]:
        """Each ends with the blob that takes it past the size."""
        group: list[str] = []
        filled = 0
        for blob in blobs:
            group.append(blob)
            filled += self._sizes[blob]
            if filled > size:
                yield group
                group, filled = [], 0
        if group:
            yield group


def _apply(task: _Task) -> dict[str, list[bytes]]:
    return {blob: [encode(resolve_name(name)(content)) for name in names] for blob, (content, names) in task.items()}


def _key(derivation: Derivation[Any], blob: str) -> str:
    return f"{_tools_version(derivation.libraries)} {derivation.function} {blob}"


@cache
def _tools_version(libraries: tuple[str, ...]) -> str:
    """Changes with the interpreter, this package and these libraries. `importlib.metadata` would take 30 ms."""
    parts = [sys.version]
    for name in libraries:
        spec = find_spec(name)
        site = Path(spec.origin).parents[1] if spec and spec.origin else Path()
        parts += [folder.name for folder in sorted(site.glob(f"{name}-*-info"))]
    return f"{zlib.crc32(' '.join(parts).encode(), _source_checksum(Path(__file__).parent)):08x}"


@cache
def _source_checksum(package: Path) -> int:
    return zlib.crc32(b" ".join(file.read_bytes() for file in sorted(package.rglob("*.py"))))
