"""Recorded calls, on real pytest suites."""

import json
import re

import pytest

from tests.difftest.test_suite import QUICK, difftest
from tests.support.repo import Repo


def calls(outcome):
    return {call["unit"]: call for call in outcome.json["calls"]}


def differing(outcome, path=""):
    return {unit for unit, call in calls(outcome).items() if call["differing"] and call["path"].endswith(path)}


def edited(source, *edits):
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    return source


def review(repo, tmp_path, outcome, description):
    (tmp_path / "result.json").write_text(outcome.stdout)
    (tmp_path / "description.md").write_text(description)
    files = ("--description", tmp_path / "description.md", "--difftest", tmp_path / "result.json")
    findings = repo.pawl("review", "--format", "json", *map(str, files)).json["findings"]
    return [finding for finding in findings if finding["rule"] == "undeclared-effect"]


LEDGER = """
    import json, time, uuid

    def _reject(name):
        return {"name": name, "at": time.time()}

    def total(rows):
        return sum([len(row) for row in rows])

    def unused():
        return 1

    class Round:
        def __init__(self, folder):
            self.folder, self.id, self._runs = folder, uuid.uuid4().hex, 0

        def run(self, names):
            self._runs += 1
            ledger = {"id": self.id, "losers": [{"name": "z"}], "rejected": [_reject(name) for name in names]}
            (self.folder / "ledger.json").write_text(json.dumps(ledger))
            return ledger
    """
LEDGER_TESTS = """
    from app import Round, total
    def test_total(): assert total(["ab"]) == 2
    def test_round(tmp_path): assert len(Round(tmp_path).run(["a", "b", "c"])["rejected"]) == 3
    """


def test_new_fields_are_reported_where_they_start_and_reach_the_review(repo, tmp_path):
    edits = [
        ('"at"', '"stage": "warmup", "at"'),
        ("_runs", "_count"),
        ("return 1", "return 2"),
        ("[len(row) for row in rows]", "map(len, rows)"),
    ]
    repo.change(QUICK | {"app.py": LEDGER, "test_app.py": LEDGER_TESTS}, {"app.py": edited(LEDGER, *edits)})
    outcome = difftest(repo)
    assert (outcome.status, differing(outcome)) == (0, {"_reject"})
    start = calls(outcome)["_reject"]
    assert (start["path"], start["compared"], start["differing"]) == ("app.py", 3, 3)
    assert start["fields"] == {"added": {"stage": 3}, "removed": {}}
    assert "It reaches `Round.run` and `ledger.json`" in outcome.report
    assert "`rejected` rows gain `stage`: 3 rows" in outcome.report
    assert "2 other changed functions behave the same over 2 calls." in outcome.report
    assert "No call was recorded of 1 changed function: `unused`." in outcome.report

    blocker, note = review(repo, tmp_path, outcome, "No behaviour change.")
    assert (blocker["blocking"], note["blocking"]) == (True, False)
    (misplaced,) = review(repo, tmp_path, outcome, "Rows of `losers` gain `stage`.")
    assert not misplaced["blocking"] and "puts `stage` on `losers`" in json.dumps(misplaced)


def test_every_kind_of_effect_is_seen_and_nothing_is_disturbed(repo):
    app = """
        import asyncio, random, time, warnings
        toss = random.SystemRandom().random
        class Touchy:
            def __init__(self): self.size = ONE
            def _fail(self, *_): raise SystemExit("touched")
            __repr__ = __eq__ = __len__ = __iter__ = __getattr__ = _fail
            __class__ = value = property(_fail)
        def passes(thing, items):
            '''Its docstring.'''
            warnings.warn("old", stacklevel=2 + ONE * 0)
            return sorted(locals())
        def counts():
            sent = yield ONE
            return (yield from _echo(sent))
        def _echo(sent):
            return (yield sent)
        async def waits(n):
            await asyncio.sleep(0)
            return n + ONE
        async def streams():
            yield ONE
        def raises(): raise KeyError(ONE)
        def appends(items): items.append(ONE)
        def in_thread(n): return n * ONE
        def warns(): warnings.warn("goes in ONE", FutureWarning)
        def in_child(): return ONE
        def noisy(): return {"at": time.time() % 1000 + ONE * 0, "coin": [toss() < 0.5 for _ in range(20)]}
        """
    tests = """
        import asyncio, subprocess, sys, weakref, pytest, app
        from concurrent.futures import ThreadPoolExecutor
        def test_untouched():
            thing, items = app.Touchy(), iter([1])
            with pytest.warns(UserWarning) as caught:
                assert app.passes(thing, items) == ["items", "thing"]
            assert (caught[0].filename, list(items), app.passes.__doc__) == (__file__, [1], "Its docstring.")
            alive = weakref.ref(thing)
            del thing
            assert alive() is None
        def test_generator():
            it = app.counts()
            next(it)
            assert it.send("a") == "a"
            with pytest.raises(StopIteration, match="b"): it.send("b")
        def test_async():
            async def main(): return await asyncio.gather(app.waits(1), app.waits(2)), [n async for n in app.streams()]
            asyncio.run(main())
        def test_others():
            with pytest.raises(KeyError): app.raises()
            app.appends([]), app.warns(), app.noisy()
            with ThreadPoolExecutor(4) as pool: list(pool.map(app.in_thread, range(8)))
            subprocess.run([sys.executable, "-c", "import app; app.in_child()"], check=True)
        """
    config = '[difftest.tests]\ncommand = "PYTHONPATH=code python -m pytest -p xdist.plugin -n 1"'
    base = {"code/app.py": app.replace("ONE", "1"), "test_app.py": tests, "pawl.toml": config}
    repo.change(base, {"code/app.py": app.replace("ONE", "2")})
    outcome = difftest(repo)
    assert (outcome.status, outcome.json["tests"]["failing_on_both"], outcome.json["skipped"]) == (0, [], [])
    assert (outcome.json["tests"]["head_ran"], outcome.json["coverage"]["unexecuted"]) == (4, [])
    expected = {"Touchy.__init__", "counts", "waits", "streams", "raises", "appends", "in_thread", "in_child"}
    assert differing(outcome) == {*expected, "warns"}
    assert (calls(outcome)["in_thread"]["differing"], calls(outcome)["in_thread"]["compared"]) == (7, 8)
    assert "result.at" in calls(outcome)["noisy"]["ignored"]


def test_tensors_are_recorded_and_still_compile(repo):
    pytest.importorskip("torch")
    app = "def adds(x): return x + x\ndef detaches(x): return x * 2\ndef scales(x): return x * 3"
    tests = """
        import torch, app
        def test_traced():
            torch.compile(app.adds, backend="eager", fullgraph=True)(torch.ones(2))
            assert "detach" not in str(torch.fx.experimental.proxy_tensor.make_fx(app.adds)(torch.ones(2)).graph)
        def test_values(): [f(torch.randn(500, requires_grad=True)) for f in (app.adds, app.detaches, app.scales)]
        """
    head = edited(app, ("x + x", "2 * x"), ("x * 2", "x.detach() * 2"), ("* 3", "* 3.01"))
    repo.change(QUICK | {"app.py": app, "test_app.py": tests}, {"app.py": head})
    outcome = difftest(repo)
    assert (differing(outcome), outcome.json["tests"]["failing_on_both"]) == ({"detaches", "scales"}, [])
    assert "made a test fail" not in outcome.report


def test_no_value_leaves_with_pass_env_and_a_cut_is_told(repo):
    app = 'def key(n): return {"text": "first-" + str(n)}\ndef many(): return [0] * 5000'
    tests = "import app\ndef test_it(): [app.key(n) for n in range(600)], app.many()"
    base = {"app.py": app, "test_app.py": tests, "pawl.toml": '[difftest]\ncoverage = false\npass-env = ["MY_TOKEN"]'}
    repo.change(base, {"app.py": edited(app, ("first", "second"), ("[0] * 5000", "5000 * [0]"))})
    outcome = difftest(repo)
    key = calls(outcome)["key"]
    assert (key["called"], key["compared"], key["differing"], calls(outcome)["many"]["cut"]) == (600, 500, 500, 1)
    assert "first-" not in outcome.stdout and "second-" not in outcome.stdout


def test_a_suite_that_recording_breaks_is_judged_without_it(repo):
    tests = """
        import app
        def test_reads_bytecode(): assert app.f.__code__.co_names == () and app.f() == 1
        def test_other(): pass
        """
    repo.change(QUICK | {"app.py": "def f(): return 1", "test_app.py": tests}, {"app.py": "def f(): return 2"})
    outcome = difftest(repo)
    assert (outcome.status, outcome.json["tests"]["newly_failing"]) == (1, ["test_app.py::test_reads_bytecode"])


BEFORE = """
    def scale(x):
        y = x * 2
        return y + 1
    def _part(a, b): return a - b
    def whole(n): return _part(n, 1)
    def greet(name): return "hi " + name
    def _half(n): return n
    def shared(n): return _half(n) + 1
    def fed(n): return n * 2
    def padded(text, width=2): return text.rjust(width)
    def fixed(n, by=2): return n * by
    LIMIT = 5
    def limited(n): return min(n, LIMIT)
    class Note:
        def __init__(self, tabs=8): self.tabs = tabs
    def note(): return Note()
    def lazy(items): return map(abs, items)
    class Meter:
        def __init__(self): self._next = 1
        def read(self): return self._next - 1
    """
AFTER = """
    from other import resize
    def _part(pair): return pair[0] + pair[1]
    def whole(n): return _part((n, 1))
    def greet(name, mark=""): return "Hi " + name + mark
    def _half(n): return n + 1
    def shared(n): return _half(n)
    def fed(n): return n * 3
    def padded(text, width=3): return text.rjust(width)
    def fixed(n): return n * 3
    LIMIT = 6
    def limited(n): return min(n, LIMIT)
    class Note:
        def __init__(self, tabs=4): self.tabs = tabs
    def note(): return Note()
    def lazy(items): return map(str, items)
    class Meter:
        def __init__(self): self._next = 0
        def read(self): return self._next + 1
    """
MOVED = "def resize(x):\n    y = x * 2\n    return y + 1\n"
REFACTORED_TESTS = """
    import pytest, app
    @pytest.fixture
    def number(): return 1
    def test_scale(): app.scale(1)
    def test_rest(): app.whole(3), app.greet("a"), app.shared(1)
    def test_more(): app.padded("a"), app.padded("a", 2), app.fixed(1), app.limited(9), app.lazy([])
    def test_past_the_bound(): [app.Note() for _ in range(500)], app.note()
    def test_meter(): app.Meter().read()
    def test_fed(number): app.fed(2)
    """
ARRAYS = """
    import numpy as np
    def rounds(x): return (x * 3).astype("float32")
    def drifts(x): return x * 5
    def narrows(x): return x.astype("float64")
    class Tensor: pass
    def wraps(x):
        own = Tensor()
        own.size = 7
        return own
    def flattens(x): return x.reshape(-1)
    def pokes(x): return np.where(np.arange(x.size) == -1, 0, x.ravel())
    def swaps(x): return x.ravel()[[0, 1, 2, *range(3, x.size)]]
    def doubles(x): return x * 2
    def halves(x): return x / 2
    def cancels(x): return (x + 0.1) + 0.2 - x
    def garbles(x): return np.random.default_rng().random(3) + 0
    """
ARRAY_TESTS = """
    import numpy as np, arrays as app
    def test_all():
        for function in (app.rounds, app.drifts, app.narrows, app.wraps, app.flattens, app.pokes, app.swaps):
            function(np.linspace(1, 2, 1000).reshape(10, 100))
        app.garbles(0), app.cancels(6.4e6)
    def test_without_a_seed():
        app.doubles(np.random.rand(2, 3)), app.halves(np.random.rand(2, 3))
    """
ARRAY_EDITS = [
    *[("* 3", "* 3.000001"), ("* 5", "* 5.000001"), ("64", "32"), ("(-1)", "(1, -1)"), ("== -1", "== 1")],
    *[("= 7", "= 8"), ("1, 2, *", "2, 1, *"), ("x * 2", "x * [2, 2, 3]"), ("/ 2", "* 0.5"), ("+ 0\n", "+ 0.0\n")],
    ("(x + 0.1) + 0.2 - x", "x - x + 0.1 + 0.2"),
]
SAVING = """
    import json, time, uuid
    ROW, NAME, COUNT = {"id": 7, "a": 1}, "old", 3
    def save(folder):
        (folder / "deep.json").write_text("[" * 600 + json.dumps(NAME) + "]" * 600)
        (folder / "GROWN.JSON").write_text(json.dumps([{"id": n, "at": time.time()} for n in range(COUNT)]))
        for name in ("rows.jsonl", f"{NAME}.json", f"{uuid.uuid4()}.json"):
            (folder / name).write_text(json.dumps(ROW if name == "rows.jsonl" else {}))
    """


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """One run for three changes: a refactor, one to arrays, and one to saved files."""
    repo = Repo.create(tmp_path_factory.mktemp("mixed"))
    base = {
        "pawl.toml": "difftest = { coverage = false, tests.command = 'pytest tests' }",
        "tests/pytest.ini": "",  # so that pytest names the cases from this folder
        "app.py": BEFORE,
        "tests/test_app.py": REFACTORED_TESTS,
        "arrays.py": ARRAYS,
        "tests/test_arrays.py": ARRAY_TESTS,
        "saving.py": SAVING,
        "tests/test_saving.py": "import saving\ndef test_save(tmp_path): saving.save(tmp_path)",
    }
    head = {
        "app.py": AFTER,
        "other.py": MOVED,
        "tests/test_app.py": edited(REFACTORED_TESTS, ("app.scale", "app.resize"), ("return 1", "return 2")),
        "arrays.py": edited(ARRAYS, *ARRAY_EDITS),
        "saving.py": edited(SAVING, ('"a"', '"b"'), ('"old"', '"new"'), (", 3", ", 4")),
    }
    repo.change(base, head)
    return difftest(repo)


def test_renames_moves_new_signatures_and_constants_are_followed(mixed):
    found = calls(mixed)
    assert differing(mixed, "app.py") == {
        "whole",
        "greet",
        "padded",
        "fixed",
        "limited",
        "Meter.__init__",
        "Meter.read",
        "Note.__init__",
    }
    assert found["note"]["starts_in"] == ["Note.__init__"]
    assert (found["padded"]["differing"], found["padded"]["compared"], found["lazy"]["cut"]) == (1, 2, 1)
    assert (found["Meter.__init__"]["observable"], found["Meter.read"]["observable"]) == (False, True)
    assert '| `result` | `"hi a"` | `"Hi a"` |' in mixed.report
    assert "row changed" not in mixed.report
    assert (found["resize"]["path"], found["resize"]["compared"]) == ("other.py", 1)
    assert (found["_part"]["recorded"], found["shared"]["compared"], found["fed"]["compared"]) == (False, 1, 0)


def test_arrays_have_their_shape_type_and_tolerance(mixed):
    assert differing(mixed, "arrays.py") == {"drifts", "narrows", "wraps", "flattens", "pokes", "swaps", "doubles"}
    assert (calls(mixed)["halves"]["compared"], calls(mixed)["garbles"]["compared"]) == (1, 0)
    assert "largest relative error 2e-07" in mixed.report
    assert "| `result` | `numpy.ndarray float64 [1000]` | `numpy.ndarray float64 [1, 1000]` |" in mixed.report
    assert re.search(r"`result`: 2 of 6 elements differ; largest absolute error \S+ at `\[\d, 2\]`", mixed.report)


def test_files_differ_though_no_function_changed(mixed):
    files = {file["record"]["name"]: file["record"] for file in mixed.json["files"]}
    assert files.keys() == {"rows.jsonl", "deep.json", "old.json", "new.json", "GROWN.JSON"}
    assert files["rows.jsonl"]["fields"] == {"added": {"b": 1}, "removed": {"a": 1}}
    assert [(rows["added"], rows["changed"]) for rows in files["GROWN.JSON"]["lists"]] == [(1, 0)]
