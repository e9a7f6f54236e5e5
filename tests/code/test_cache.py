import json
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from pathlib import Path

import pytest

from pawlbot.code import shelf, store
from pawlbot.code.cache import Cache
from pawlbot.code.cpp.measuring import measure as measure_native
from pawlbot.code.facts import Facts, facts_from_json
from pawlbot.code.python.language import PYTHON
from pawlbot.code.python.measuring import measure
from pawlbot.git.repository import open_repository

VALUES = {f"key {number}": b"value %6d" % number * 50 for number in range(200)}


@pytest.mark.parametrize("seed", range(8))
def test_a_damaged_cache_never_gives_a_wrong_value(tmp_path, seed):
    cache, chance = Cache(tmp_path), random.Random(seed)
    cache.write(VALUES)
    content = bytearray(cache.file.read_bytes())
    for _ in range(4**seed):
        content[chance.randrange(len(content))] = chance.randrange(256)
    cache.file.write_bytes(content)
    for _ in range(3):
        assert cache.read(list(VALUES)).items() <= VALUES.items()
        cache.write(VALUES)
    assert cache.read(list(VALUES)) == VALUES


def test_writers_at_once_leave_it_sound(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Cache(tmp_path).write(VALUES), range(8)))
    assert Cache(tmp_path).read(list(VALUES)) == VALUES


def test_the_oldest_entries_make_room(tmp_path):
    cache = Cache(tmp_path, limit=100_000)
    for key, value in VALUES.items():
        cache.write({key: value * 3})
    assert list(cache.read(["key 0", "key 199"])) == ["key 199"]
    assert cache.file.stat().st_size < 120_000


def test_an_unwritable_folder_is_no_cache(tmp_path):
    (tmp_path / "file").touch()
    Cache(tmp_path / "file").write(VALUES)
    assert Cache(tmp_path / "file").read(["key 0"]) == {}


@pytest.fixture
def small_shelf(monkeypatch):
    for bound in ("_BYTES_IN_MEMORY", "_BYTES_ON_LOAN", "_FEWEST_LOANS"):
        monkeypatch.setattr(shelf, bound, 1)
    return shelf.Shelf()


def read_every_field(facts):
    return json.dumps([getattr(facts, field.name) for field in fields(Facts)], default=list)


def test_facts_are_the_same_after_they_were_forgotten(small_shelf):
    native = b"struct A : B { int f(int x = 1) { return x ? g(x) : 0; } };\nvoid broken( { }\n"
    originals = [measure(Path(store.__file__).read_bytes()), measure("def é(:\r\n".encode()), measure_native(native)]
    stored = [facts_from_json(small_shelf.decode(shelf.encode(facts))) for facts in originals]
    for _ in range(2):
        assert list(map(read_every_field, stored)) == list(map(read_every_field, originals))
    assert stored[0].units[-1].parameters[0].kind == "positional"


def test_memory_does_not_follow_the_facts_that_were_read(small_shelf):
    encoded = shelf.encode(measure(Path(__file__).read_bytes()))
    tracemalloc.start()
    try:
        stored = [facts_from_json(small_shelf.decode(encoded)) for _ in range(50)]
        assert all(facts.definitions and facts.uses and facts.identifiers for facts in stored)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 50 * len(encoded) / 2


def test_workers_agree_and_other_tool_versions_share_nothing(repo, tmp_path, monkeypatch):
    files = {f"{name}.py": f"def {name}(a): return a or 1\n".encode() for name in "abc"}
    commit = repo.commit(files)
    with open_repository(repo.path) as repository:
        blobs = [entry.blob for entry in repository.tree(commit).values()]

        def derive():
            return store.Store(repository, tmp_path).derive(PYTHON.facts._replace(parallel_from=1), blobs)

        assert [facts.units for facts in derive().values()] == [measure(one).units for one in files.values()]
        monkeypatch.setattr(repository, "read_blobs", lambda blobs: dict.fromkeys(blobs, b"\0"))
        assert {facts.problem for facts in derive().values()} == {None}
        monkeypatch.setattr(store, "_tools_version", lambda _: "upgraded")
        monkeypatch.setattr("pawlbot.code.workers._MOST_WORKERS", 1)
        assert {facts.problem for facts in derive().values()} == {"binary"}
