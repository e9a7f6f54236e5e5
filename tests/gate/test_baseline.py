import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.gate.baseline.file import Place, format_baseline, merge_baselines, parse_baseline
from pawlbot.gate.baseline.survey import survey
from pawlbot.git.repository import open_repository
from tests.gate.samples import NO_DEAD_CODE, blockers, branchy, gate, steps
from tests.support.repo import PAWL, Repo

FILE = "pawl-baseline.txt"
CC = "cyclomatic-complexity"


def entries(repo):
    return [line for line in (repo.path / FILE).read_text().splitlines() if not line.startswith("#")]


def test_update_creates_then_only_lowers_and_raise_records(repo):
    repo.commit({"pawl.toml": NO_DEAD_CODE, "a.py": branchy("f", 25) + branchy("g", 25, word="w")})
    repo.pawl("baseline", "update")
    assert entries(repo) == [f"{CC} a.py::f 25", f"{CC} a.py::g 25"]
    repo.commit()
    repo.write({"a.py": branchy("f", 22) + branchy("g", 29, word="w"), "b.py": branchy("h", 21, word="z")})
    repo.pawl("baseline", "update")
    assert entries(repo) == [f"{CC} a.py::f 22", f"{CC} a.py::g 25"]
    assert repo.pawl("baseline", "check").status == 1
    repo.pawl("baseline", "update", "--raise")
    assert entries(repo) == [f"{CC} a.py::f 22", f"{CC} a.py::g 29", f"{CC} b.py::h 21"]
    assert repo.pawl("baseline", "check").status == 0
    assert [item["unit"] for item in repo.pawl("baseline", "show", "--format", "json").json["debt"]] == ["g", "f", "h"]


def test_a_first_baseline_with_every_kind_of_debt_passes_the_gate_and_the_check(repo):
    code = {"a.py": "import b, os\n" + steps("_one", 12), "b.py": "import a\n" + steps("_two", 12) + branchy("f", 25)}
    repo.change(code, {"pawl.toml": '[gate]\nruff = ["F"]\n[gate.limits]\nfunction-lines = 20\n'})
    repo.pawl("baseline", "update")
    metrics = {line.split()[0] for line in entries(repo)}
    assert metrics == {CC, "function-lines", "dead-code", "duplicate-code", "import-cycle", "ruff:F401"}
    assert (gate(repo)["verdict"], repo.pawl("baseline", "check").status) == ("pass", 0)


def test_unrecorded_debt_is_told_in_words(repo):
    code = {"a.py": "import b, os\n" + steps("_one", 12), "b.py": "import a\n" + steps("_two", 12)}
    repo.commit(code | {"pawl.toml": 'gate.ruff = ["F"]', FILE: ""})
    report = repo.pawl("baseline", "check").stdout
    assert all(words in report for words in ("os is unused", "lines with other code", "on an import cycle", "of these"))
    assert "new →" not in report


def test_a_split_is_followed_and_an_unrelated_function_is_not(repo):
    repo.commit({"pawl.toml": NO_DEAD_CODE, "a.py": branchy("f", 76)})
    repo.pawl("baseline", "update")
    repo.commit()
    repo.commit({"a.py": branchy("one", 40) + branchy("two", 25, first=39) + branchy("other", 21, word="w")})
    repo.pawl("baseline", "update")
    assert [line for line in entries(repo) if CC in line] == [f"{CC} a.py::one 40", f"{CC} a.py::two 25"]


def test_a_move_is_followed_past_a_late_update_and_without_history(repo, tmp_path):
    repo.commit({"pawl.toml": NO_DEAD_CODE, "a.py": branchy("f", 25), FILE: f"{CC} a.py::f 26\n"})
    repo.commit({"a.py": None, "b.py": branchy("f", 25)})
    repo.commit({FILE: f"{CC} a.py::f 25\n"})
    repo.commit()
    repo.git("clone", "--quiet", "--depth=1", repo.path.as_uri(), tmp_path / "shallow")
    for clone in (repo, Repo(tmp_path / "shallow")):
        assert clone.pawl("baseline", "check").status == 0
        clone.pawl("baseline", "update")
        assert entries(clone) == [f"{CC} b.py::f 25"]


def test_check_lets_through_what_the_gate_did_and_nothing_else(repo):
    code = {"a.py": steps("f", 90) + "f(1)\n", "b.py": "def offered(): ...\n", "README.md": "offered", FILE: ""}
    repo.commit(code)
    repo.commit({"a.py": code["a.py"].replace("len(", "len(\n"), "README.md": ""})
    result = repo.pawl("baseline", "check", "--format", "json").json
    assert (result["verdict"], len(result["findings"])) == ("pass", 2)
    repo.commit({"a.py": steps("f", 91).replace("len(", "len(\n") + "f(1)\n", "c.py": "import os\n"})
    assert blockers(repo.pawl("baseline", "check", "--format", "json").json) == [
        ("dead-code", "c.py", "os"),
        ("function-lines", "a.py", "f"),
    ]


def test_check_does_not_excuse_debt_that_was_never_recorded(repo):
    repo.commit({"a.py": "import os\n" + steps("f", 110) + "f(1)\n", FILE: ""})
    repo.commit({"a.py": "import os\n" + steps("f", 110).replace("len(", "len(\n") + "f(1)\n"})
    assert len(blockers(repo.pawl("baseline", "check", "--format", "json").json)) == 2


def test_breaking_a_file_does_not_pay_its_debt(repo):
    repo.commit({"a.py": "def (\n", FILE: f"{CC} a.py::f 25\n"})
    assert repo.pawl("baseline", "check").status == 1
    repo.pawl("baseline", "update")
    assert entries(repo) == [f"{CC} a.py::f 25"]


def test_only_accepted_growth_is_recorded_with_the_files_it_involves(repo):
    files = {"a.py": branchy("f", 25) + branchy("g", 25, word="w") + steps("one", 12), "b.py": steps("two", 12)}
    commit = repo.commit({"pawl.toml": NO_DEAD_CODE} | files)
    with open_repository(repo.path) as repository:
        tree = survey(repository, commit)
        recorded = tree.record({}, [(CC, "a.py", "f"), ("duplicate-code", "b.py", "two")])
        assert [(found.metric, found.unit) for found in tree.unrecorded(recorded)] == [(CC, "g")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "pawl baseline update"),
        (b"nonsense\n", "line 1"),
        (b"arguments a.py::f nine\n", "line 1"),
        (b"argument a.py::f 9\n", "Did you mean `arguments`?"),
        (b"# pawl baseline, format 3\n", "Upgrade Pawl"),
        (b"<<<<<<< HEAD\n", "pawl baseline resolve"),
        (b"\xff\xfe", "not UTF-8"),
    ],
)
def test_a_missing_or_corrupt_file_is_never_a_pass(repo, content, cause):
    repo.commit({"a.py": ""} | ({FILE: content} if content else {}))
    outcome = repo.pawl("baseline", "check")
    assert outcome.status == 2 and cause in outcome.stderr
    if content:
        assert repo.pawl("baseline", "update").status == 2
        assert (repo.path / FILE).read_bytes() == content


def test_the_file_is_read_as_people_save_it():
    assert parse_baseline(b"") == {}
    saved = "\ufeff# pawl baseline, format 1\r\n\r\n  arguments\tdossier é/a b.py::C.f   9  \r\n"
    assert parse_baseline(saved.encode()) == {Place("arguments", "dossier é/a b.py", "C.f"): 9}


places = st.builds(Place, st.sampled_from([CC, "ruff:F401"]), st.text(min_size=1), st.sampled_from(["f", "C.v@setter"]))


@given(st.dictionaries(places, st.integers(0, 999), max_size=4))
def test_any_path_survives_the_format(baseline):
    assert parse_baseline(format_baseline(baseline).encode()) == baseline


small = st.dictionaries(st.sampled_from([Place(CC, "a.py", unit) for unit in "fgh"]), st.integers(21, 24))


@given(small, small, small)
def test_merging_is_symmetric_and_never_loosens(base, ours, theirs):
    merged = merge_baselines(base, ours, theirs)
    assert merged == merge_baselines(base, theirs, ours)
    for place in base | ours | theirs:
        retired = place in base and not (place in ours and place in theirs)
        assert merged.get(place) == (None if retired else min(side[place] for side in (ours, theirs) if place in side))


@pytest.mark.parametrize("as_driver", [False, True])
def test_resolve_merges_a_real_conflict(repo, as_driver):
    def text(**values):
        return {FILE: "".join(f"{CC} a.py::{unit} {value}\n" for unit, value in values.items())}

    repo.change(text(f=30, g=30) | {".gitattributes": f"{FILE} merge=pawl\n"}, text(f=25, g=28, h=21))
    repo.switch("main")
    repo.commit(text(f=27))
    if as_driver:
        repo.git("config", "merge.pawl.driver", f"{shlex.join(PAWL)} baseline resolve %O %A %B")
    repo.git("merge", "--no-edit", "change", check=as_driver)
    if not as_driver:
        assert repo.pawl("baseline", "resolve").status == 0
    assert entries(repo) == [f"{CC} a.py::f 25", f"{CC} a.py::h 21"]
