"""`pawl ledger diff` on numbers and arrays."""

import io
import json
import pickle
import random
import zipfile
from math import inf, nan

import numpy as np
import pytest

from pawlbot.errors import PawlError
from pawlbot.jsondiff.array_files import array_from_bytes, parse_arrays
from tests.support.repo import invoke_pawl


@pytest.fixture
def diff(tmp_path):
    def run(base, head, *options, output="json"):
        for name, content in (("base", base), ("head", head)):
            (tmp_path / name).write_bytes(content if type(content) is bytes else json.dumps(content).encode())
        return invoke_pawl("ledger", "diff", "base", "head", *options, "--format", output, cwd=tmp_path)

    return run


def npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def npz(values):
    np.savez_compressed(file := io.BytesIO(), w=values, steady=np.arange(3))
    return file.getvalue()


def packed(header, data=b""):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def tensor(dtype="F32", shape=(1,), offsets=(0, 4)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def safetensors(values):
    header = {"__metadata__": {"at": str(random.random())}, "w": tensor("F64", values.shape, (0, values.nbytes))}
    return packed(header, values.tobytes())


@pytest.mark.parametrize("save", [npy, npz, safetensors, lambda values: {"w": values.tolist()}])
def test_the_largest_errors_are_named_and_a_tolerance_accepts_them(diff, save):
    base = np.array([[100.0, 1.0, nan], [0.5, inf, 0.0]])
    sides = save(base), save(base + np.array([[1.2e-3, 0, 0], [1e-4, 0, 2e-6]]))
    (errors,) = diff(*sides).json["errors"]
    assert (errors["differing"], errors["not_finite"]) == (3, 0)
    assert errors["absolute"] == {"size": pytest.approx(1.2e-3), "at": "[0, 0]"}
    assert errors["relative"] == {"size": pytest.approx(2e-4), "at": "[1, 0]"}
    assert "largest absolute error 0.0012 at [0, 0]; largest relative" in diff(*sides, output="text").stdout
    assert diff(*sides, "--rtol", "1e-3").json["errors"][0]["differing"] == 1
    assert diff(*sides, "--rtol", "1e-3", "--atol", "1e-5").status == 0
    assert diff(save(base), save(base * [1, nan, 1]), "--rtol", "1e9").json["errors"][0]["not_finite"] == 2


@pytest.mark.parametrize(
    ("base", "head", "status"),
    [
        ([0.5, 1.5, 2.5], [2.5001, 0.5001, 1.5001], 0),
        ([0.5, 1.5], [0.5001, 1.6], 1),
        (
            [{"x": n + 0.5, "y": [n / 3]} for n in range(50)],
            [{"x": n + 0.5001, "y": [n / 3.0001]} for n in range(50)],
            0,
        ),
        ({"a": 1}, {"a": 1.0001}, 0),
        ({"id": 100_000}, {"id": 100_001}, 1),
        ({"a": 1.0}, {"a": True}, 1),
        ({"a": inf}, {"a": 1e308}, 1),
        ({"a": 10**400}, {"a": 1.5}, 1),
        ({"a": 1e308}, {"a": -1e308}, 1),
        ({"a": [1.0]}, {"a": [1.0, 1.0]}, 1),
        (npy([2**60]), npy([2**60 + 1]), 1),
        (npy(np.ones(2, "f4")), npy(np.ones(2, "f8")), 1),
        (npy(np.ones((2, 1))), npy(np.ones((1, 2))), 1),
        (npy(np.eye(3, 2, -1, ">f4")), npy(np.eye(3, 2, -1, "<f4", order="F")), 0),
        (npy(1j), npy(1.0001j), 0),
        (npy(1.0), npy(2.0), 1),
        (npy([]), npy([]), 0),
        (npy([True]), npy([False]), 1),
        (npy(["a", "b"]), npy(["a", "c"]), 1),
        (npy(np.array([(nan, 1)], "f4,i4")), npy(np.array([(nan, 1)], "f4,i4")), 0),
        (npy([1.0]), [1.0], 2),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_a_tolerance_covers(diff, base, head, status):
    assert diff(base, head, "--rtol", "1e-3").status == status


def test_an_error_in_rows_is_placed_by_its_row(diff):
    base, head = ({"runs": [{"name": "a", "loss": 1.0}, {"name": "b", "loss": loss}]} for loss in (2.0, 2.5))
    (errors,) = diff(base, head).json["errors"]
    assert (errors["field"], errors["relative"]) == ("runs[].loss", {"size": 0.25, "at": "name=b"})


def test_an_array_can_be_ignored(diff):
    assert diff(npz([1.0]), npz([2.0]), "--ignore", "w").status == 0


@pytest.mark.parametrize("value", ["-1", "nan", "inf"])
def test_a_tolerance_must_be_finite(diff, value):
    assert "from 0 up" in diff([], [], "--atol", value).stderr


@pytest.mark.parametrize(
    ("dtype", "data", "values"),
    [
        ("bfloat16", "803f49c0807f", [1, -3.140625, inf]),
        ("float8_e4m3fn", "38fe017f", [1, -448, 2**-9, nan]),
        ("float8_e4m3fnuz", "40ff0180", [1, -240, 2**-10, nan]),
        ("float8_e5m2", "3c7b01fc7d", [1, 57344, 2**-16, -inf, nan]),
        ("float8_e5m2fnuz", "407f0180", [1, 57344, 2**-17, nan]),
        ("float8_e8m0fnu", "7ffe00ff", [1, 2.0**127, 2**-127, nan]),
    ],
)
def test_types_that_numpy_lacks(dtype, data, values):
    np.testing.assert_array_equal(array_from_bytes(dtype, [len(values)], bytes.fromhex(data)).values, values)


def test_nothing_is_unpickled(diff, monkeypatch):
    objects = np.array([{}], dtype=object)
    files = npy(objects), npz(objects)
    for name in ("load", "loads"):
        monkeypatch.setattr(pickle, name, lambda *_, **__: pytest.fail("unpickled"))
    for file in files:
        assert "pickled Python objects" in diff(file, file).json["error"]


def claiming_4_gb():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("w.npy", b"")
        archive.infolist()[0].file_size = 2**32 - 2
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (npy([1.0, 2.0])[:-1], "promises 16 bytes of data, and there are 15"),
        (npy([1.0]).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }"), "promises 8,000,000,000,000 bytes"),
        (npz([1.0])[:-30], "cannot be read as npz"),
        (claiming_4_gb(), "over the limit of 1 GB"),
        (packed({"w": tensor()})[:-1], "ends within its header"),
        (packed({"w": tensor()}, bytes(3)), "cut short"),
        (packed({"v": tensor(), "w": tensor()}, bytes(4)), "not where the tensor before it ends"),
        (packed({"w": tensor(shape=[-1])}, bytes(4)), "is not a shape"),
        (packed({"w": tensor("F4")}, bytes(4)), "has the type F4"),
        (packed({"w": []}), "lacks a valid"),
    ],
    ids=lambda value: value if type(value) is str else "",
)
def test_a_bad_file_is_refused_clearly(diff, content, words):
    outcome = diff(content, content)
    assert outcome.status == 2
    assert words in outcome.json["error"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("save", [npy, npz, safetensors])
def test_damage_anywhere_is_read_or_refused(save):
    rng, whole, refused = random.Random(1), save(np.eye(2)), 0
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(256)
        try:
            parse_arrays(bytes(damaged), save.__name__, "file")
        except PawlError:
            refused += 1
    assert refused > 100
