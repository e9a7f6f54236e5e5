import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.jsondiff.compare import diff_records
from tests.support.repo import invoke_pawl


@pytest.fixture
def diff(tmp_path):
    """Runs in a folder that is no git repository."""

    def run(base, head, *options, suffix=".json", output="json"):
        for name, content in (("base", base), ("head", head)):
            (tmp_path / (name + suffix)).write_bytes(
                content if type(content) is bytes else json.dumps(content).encode()
            )
        files = ["base" + suffix, "head" + suffix]
        return invoke_pawl("ledger", "diff", *files, *options, "--format", output, cwd=tmp_path)

    return run


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def keys(outcome, group):
    return [row["key"] for row in outcome.json["rows"][group]]


def test_shape_is_summarised_apart_from_values(diff):
    rejected = [{"name": f"v{n}", "reason": "slow"} for n in range(71)]
    losers = [{"name": "a", "gain": -1}]
    after = [row | {"stage": "boot", "workspace": None} for row in reversed(rejected)]
    sides = {"state": {"rejected": rejected, "losers": losers}}, {"state": {"losers": losers, "rejected": after}}
    outcome = diff(*sides)
    assert outcome.status == 1
    assert outcome.json["fields"] == {"added": {"stage": 71, "workspace": 71}, "removed": {}}
    assert outcome.json["rows"] == {"added": [], "removed": [], "changed": []}
    report = diff(*sides, output="markdown").stdout
    assert "`state.rejected` rows gain `stage` and `workspace`: 71 rows" in report
    assert "`state.losers` unchanged" in report


@pytest.mark.parametrize("identity", ["id", "name", "jobId", "sku"])
def test_rows_are_matched_by_an_evident_identity(diff, identity):
    base = [{"score": n % 2, identity: f"r{n}"} for n in range(6)]
    head = [*base[:2], {"score": 9, identity: "r2"}, *base[3:5], {"score": 1, identity: "new"}][::-1]
    outcome = diff(base, head)
    assert keys(outcome, "added") == [f"{identity}=new"]
    assert keys(outcome, "removed") == [f"{identity}=r5"]
    assert outcome.json["rows"]["changed"] == [
        {"list": "", "key": f"{identity}=r2", "values": [{"field": "score", "base": "0", "head": "9"}]}
    ]


@pytest.mark.parametrize(
    "identity",
    [
        lambda n: {"model": "abcdef"[n // 5], "batch": n % 5},
        lambda n: {"rate": n / 8},
        lambda n: {"meta": {"name": f"r{n}"}},
    ],
    ids=["two fields", "a fraction", "nested"],
)
def test_less_evident_identities_below_a_header(diff, identity):
    def record(speed):
        return [{"format": 1}, *({"speed": speed + n / 64, "ok": True, **identity(n)} for n in range(30))]

    result = diff(record(0), record(1)[::-1]).json
    assert (result["lists"][0]["values"], result["rows"]["added"]) == ({"speed": 30}, [])


@pytest.mark.parametrize(
    "entries",
    [{"f81d": {"gain": 1}}, {"": {"root": True}, "a": {"version": 1, "url": "x"}, "b": {"version": 2, "url": "y"}}],
    ids=["one entry", "one odd entry"],
)
def test_the_entries_of_a_table_are_rows(diff, entries):
    after = {name: entry | {"stage": "boot"} for name, entry in entries.items()}
    assert diff({"tested": entries}, {"tested": after}).json["fields"]["added"] == {"stage": len(entries)}


def test_ids_that_are_new_on_each_side_give_way_to_names(diff):
    outcome = diff([{"id": "x1", "name": "a"}, {"id": "x2", "name": "b"}], [{"id": "y", "name": "b"}])
    assert (keys(outcome, "removed"), keys(outcome, "changed")) == (["name=a"], ["name=b"])


def test_rows_with_other_ids_are_other_rows(diff):
    outcome = diff([{"id": 1, "size": 5}], [{"id": 2, "size": 5}])
    assert (keys(outcome, "removed"), keys(outcome, "added")) == (["id=1"], ["id=2"])


def test_several_keys_make_one_and_apply_only_where_rows_have_them(diff):
    def record(time):
        return {
            "runs": [{"on": {"gpu": g}, "n": n, "t": time * g * n} for g in (0, 1) for n in (0, 1)],
            "x": [{"id": 1}],
        }

    outcome = diff(record(1), record(2), "--key", "on.gpu", "--key", "n")
    assert keys(outcome, "changed") == ["on.gpu=1, n=1"]


@pytest.mark.parametrize("count", [3, 40])
def test_repeated_keys_lose_no_row(diff, count):
    base = [{"id": "a", "try": n, "ok": False, "note": "same"} for n in range(count)]
    head = [row | {"ok": row["try"] > 0} for row in reversed(base)] + [base[0]]
    outcome = diff(base, head, "--key", "id")
    assert len(keys(outcome, "added")) == 1
    assert outcome.json["lists"][0]["values"] == {"ok": count - 1}


def test_rows_without_an_identity_still_gain_fields(diff):
    base = [{"x": n % 2 / 2, "y": n % 3 / 2} for n in range(60)]
    outcome = diff(base, [row | {"z": 0} for row in reversed(base)])
    assert outcome.json["fields"]["added"] == {"z": 60}
    assert not any(outcome.json["rows"].values())


def test_absent_is_not_null(diff):
    outcome = diff(
        [{"id": 1}, {"id": 2, "e": None}, {"id": 3, "e": 0}], [{"id": 1, "e": None}, {"id": 2}, {"id": 3, "e": None}]
    )
    assert outcome.json["fields"] == {"added": {"e": 1}, "removed": {"e": 1}}
    assert keys(outcome, "changed") == ["id=3"]


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [("1", "true", 1), ("[0]", "[false]", 1), ("1", '"1"', 1), ("[1,2]", "[2,1]", 1), ("{}", "[]", 1), ("1", "NaN", 1),
     ('"\\ud800"', '"a"', 1), ("1", "1.0", 0), ("NaN", "NaN", 0), ("[NaN]", "[NaN]", 0)],
)  # fmt: skip
def test_values_are_compared_as_json(diff, before, after, status, tmp_path):
    outcome = diff(*(f'[{{"id": 1, "v": {value}}}]'.encode() for value in (before, after)))
    assert outcome.status == status
    (tmp_path / "saved").write_text(outcome.stdout)
    assert invoke_pawl("report", "saved", cwd=tmp_path).status == status


def test_lists_inside_rows_and_tables_of_rows(diff):
    def record(status):
        steps = [{"name": "build", "status": "ok"}, {"name": "test", "status": status}]
        return {"jobs": {"j1": {"steps": steps}, "j2": {"steps": []}}}

    (row,) = diff(record("ok"), record("failed")).json["rows"]["changed"]
    assert (row["list"], row["key"]) == ("jobs[].steps", "j1 / name=test")


def test_ignored_fields_are_dropped_at_any_depth(diff):
    def record(n):
        return {"at": n, "rows": [{"id": 1, "meta": {"at": n, "host": n}, "took_ms": n}], "other": {"host": 0}}

    assert diff(record(1), record(2), "--ignore", "at", "--ignore", "meta.host", "--ignore", "*_ms").status == 0
    assert diff(record(1), record(2), "--ignore", "at", "--ignore", "other.host", "--ignore", "*_ms").status == 1


def test_json_lines_of_any_length_and_as_people_save_them(diff):
    rows = [{"id": 1, "name": "größe\u2028"}, {"id": 2, "name": "速"}]
    saved = "\ufeff" + "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    assert diff(lines(rows), saved.encode(), suffix=".jsonl").status == 0
    assert diff(rows, lines(rows), suffix="").status == diff(rows, lines(rows), suffix=".jsonl").status == 0
    assert keys(diff(lines(rows[:1]), lines(rows), suffix=".log"), "added") == ["id=2"]
    assert len(keys(diff(b"", lines(rows), suffix=".jsonl"), "added")) == 2


@pytest.mark.parametrize(
    ("head", "options", "message"),
    [
        (b'{"id": 1}\n{"id": oops}\n{"id": 3}\n', [], "head.json is not JSON or JSON Lines: Expecting value at line 2"),
        (b'{"id": 1}\n{"id": 2', [], "at line 2"),
        (b'{"id": 1}, {"id": 2}', [], "at line 1"),
        (b"", [], "head.json is empty"),
        (b'{"id": "\xff"}', [], "not UTF-8"),
        (b"[" * 100_000, [], "nested too deeply"),
        (b'[{"name": 1}]', ["--key", "nmae"], "Did you mean `name`?"),
        (b"[]", ["--key", "id", "--ignore", "id"], "both --key and --ignore"),
    ],
    ids=range(8),
)
def test_bad_input_is_refused_with_its_cause(diff, head, options, message):
    outcome = diff([{"id": 1}], head, *options)
    assert (outcome.status, outcome.json["verdict"]) == (2, "error")
    assert message in outcome.stderr


def test_a_large_difference_fits_a_comment(diff):
    sides = [[{"id": n + shift, f"f{n}": shift, "v": "@x" * 300 + str(shift)} for n in range(1500)] for shift in (0, 9)]
    assert len(diff(*sides, output="markdown").stdout.encode()) < 65_536


NAMES = st.sampled_from(["id", "name", "a", "b"])
SCALARS = st.none() | st.booleans() | st.integers(0, 3) | st.sampled_from(["x", "y", 0.5])
VALUES = st.recursive(
    SCALARS, lambda inner: st.dictionaries(NAMES, inner) | st.lists(st.dictionaries(NAMES, inner), max_size=5)
)


def shuffled(value, rng):
    if isinstance(value, list):
        return rng.sample([shuffled(item, rng) for item in value], len(value))
    if isinstance(value, dict):
        return {name: shuffled(value[name], rng) for name in rng.sample(list(value), len(value))}
    return value


def ordered(value):
    if isinstance(value, list):
        return sorted(map(ordered, value))
    return json.dumps({n: ordered(v) for n, v in value.items()} if isinstance(value, dict) else value, sort_keys=True)


@given(VALUES, st.integers())
def test_order_never_matters(record, seed):
    assert diff_records(record, shuffled(record, random.Random(seed))).identical


@given(VALUES, VALUES)
def test_no_difference_is_missed(base, head):
    assert diff_records(base, head).identical == (ordered(base) == ordered(head))


def test_explore_ledgers_are_matched_by_variant_and_may_be_torn(repo, tmp_path):
    def explore(name, *variants):
        listed = ", ".join(f"{{ name = '{name}', env = {{ SPEED = '{speed}' }} }}" for name, speed in variants)
        config = f"""
            [bench.b]
            command = 'echo "{{\\"speed\\": ${{SPEED:-100}}}}" >$PAWL_OUT # {{args}}'
            metrics.speed = {{ better = "higher" }}
            [explore.e]
            bench = "b"
            objective = "speed"
            variants = [{listed}]
            """
        repo.commit({"pawl.toml": config})
        assert repo.pawl("explore", "e", "--ledger", tmp_path / name).status == 0

    explore("base.jsonl", ("slow", 50), ("fast", 200), ("broken", "oops"))
    explore("head.jsonl", ("new", 60), ("slow", 50), ("fast", 70), ("broken", "oops"))
    with (tmp_path / "head.jsonl").open("a") as ledger:
        ledger.write('{"version": 1, "id"')
    result = invoke_pawl("ledger", "diff", "base.jsonl", "head.jsonl", "--format", "json", cwd=tmp_path).json
    flips = {
        row["key"].rpartition("=")[2]: (value["base"], value["head"])
        for row in result["rows"]["changed"]
        for value in row["values"]
        if value["field"] == "outcome"
    }
    assert flips == {"fast": ('"keep"', '"revert"')}
    assert not [name for name in result["lists"][0]["values"] if name.startswith("failure")]
    assert any(row["key"].endswith("name=new") for row in result["rows"]["added"])
    assert [skipped["name"] for skipped in result["skipped"]] == ["head.jsonl"]
