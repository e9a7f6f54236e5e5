"""Values that depend only on a blob's content. They come from memory or the cache, or are computed in parallel."""

import gc
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Generic, NamedTuple, TypeVar

from pawlbot.code.cache import Cache
from pawlbot.code.gc_pause import without_cycle_collection
from pawlbot.code.shelf import Shelf, encode
from pawlbot.code.text import WordIndex
from pawlbot.git.repository import Repository

T = TypeVar("T")
V = TypeVar("V")

MAX_FILE_BYTES = 4 * 2**20
_MOST_WORKERS = 4
_BATCH_BYTES = 16 * 2**20  # read, measured and stored at a time, which bounds memory
_BATCH_KEYS = 200  # read from the cache at a time


class Derivation(NamedTuple, Generic[T]):
    function: str  # `module:name`, from bytes to what `shelf.encode` takes. A warm run never imports it
    revive: Callable[[Any], T]
    too_large: T
    parallel_from: int  # bytes of input that repay starting processes
    libraries: tuple[str, ...] = ()  # whose versions the value depends on
    limit: int = MAX_FILE_BYTES


class Store:
    def __init__(self, repository: Repository, cache_folder: Path) -> None:
        self.repository = repository
        self.word_index = WordIndex()
        self._cache = Cache(cache_folder)
        self._shelf = Shelf()
        self._known: dict[str, dict[str, Any]] = {}
        self._sizes: dict[str, int] = {}

    def derive(self, derivation: Derivation[T], blobs: Iterable[str]) -> dict[str, T]:
        wanted = list(blobs)
        known = self._known.setdefault(derivation.function, {})
        if missing := [blob for blob in dict.fromkeys(wanted) if blob not in known]:
            with without_cycle_collection():
                self._recall(derivation, missing)
                self._compute(derivation, [blob for blob in missing if blob not in known])
        return {blob: known.get(blob, derivation.too_large) for blob in wanted}

    def _recall(self, derivation: Derivation[Any], blobs: list[str]) -> None:
        for start in range(0, len(blobs), _BATCH_KEYS):
            keys = {_key(derivation, blob): blob for blob in blobs[start : start + _BATCH_KEYS]}
            self._keep(derivation, {keys[key]: value for key, value in self._cache.read(list(keys)).items()})

    def _compute(self, derivation: Derivation[Any], blobs: list[str]) -> None:
        for batch in self._batches(blobs, derivation.limit):
            values = _apply(derivation, self.repository.read_blobs(batch))
            self._cache.write({_key(derivation, blob): value for blob, value in values.items()})
            self._keep(derivation, values)

    def _keep(self, derivation: Derivation[Any], values: Mapping[str, bytes]) -> None:
        for blob, value in values.items():
            self._known[derivation.function][blob] = derivation.revive(self._shelf.decode(value))

    def contents(self, blobs: Iterable[str], limit: int = MAX_FILE_BYTES) -> dict[str, bytes]:
        """Those of the blobs that are within the size limit."""
        return self.repository.read_blobs(blob for batch in self._batches(list(blobs), limit) for blob in batch)

    def _batches(self, blobs: list[str], limit: int) -> Iterator[list[str]]:
        self._sizes |= self.repository.blob_sizes(blob for blob in blobs if blob not in self._sizes)
        batch: list[str] = []
        size = 0
        for blob in blobs:
            if self._sizes[blob] <= limit:
                batch.append(blob)
                size += self._sizes[blob]
            if size > _BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch


def _apply(derivation: Derivation[Any], contents: dict[str, bytes]) -> dict[str, bytes]:
    function = partial(_encoded, resolve_name(derivation.function))
    if sum(map(len, contents.values())) >= derivation.parallel_from:
        blobs = sorted(contents)  # as good as shuffled, so that chunks are of like size
        values = map_on_cores(function, [contents[blob] for blob in blobs], chunk=len(blobs) // 32 + 1)
        return dict(zip(blobs, values, strict=True))
    return {blob: function(content) for blob, content in contents.items()}


def _encoded(function: Callable[[bytes], Any], content: bytes) -> bytes:
    return encode(function(content))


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


def map_on_cores(function: Callable[[T], V], items: Sequence[T], chunk: int = 1) -> Iterator[V]:
    """`map`, in worker processes where that is possible. Workers collect no cycles, and start no workers themselves."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(items), _MOST_WORKERS)
    if workers < 2 or multiprocessing.parent_process():
        yield from map(function, items)
        return
    # Forking is quickest, and safe only with one thread. Only Linux also lists those of native libraries.
    can_fork = len(list(Path("/proc/self/task").glob("*"))) == 1
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    with ProcessPoolExecutor(workers, context, initializer=gc.disable) as pool:
        yield from pool.map(function, items, chunksize=chunk)
