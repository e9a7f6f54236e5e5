"""Old debt may grow a little past its entry in the baseline, and no further."""

import random

import pytest

from pawlbot.bot.analysis.baseline import propose
from tests.gate.samples import branchy, gate, rows

CC, FILE = "cyclomatic-complexity", "pawl-baseline.txt"
HEADER = "# pawl baseline, format 2\n"
RULES = '[rules]\ndead-code = "off"\nduplicate-code = "off"\ncognitive-complexity = "off"\n'


def recorded(value, place="a.py::f"):
    return {FILE: f"{HEADER}{CC} {place} {value}\n"}


def code(complexity):
    return {"a.py": branchy("f", complexity)}


def passes_check(repo):
    return repo.pawl("baseline", "check").status == 0


@pytest.mark.parametrize(
    ("entry", "base", "head", "blocks", "remark"),
    [
        (30, 30, 33, False, "allowed up to 33"),
        (30, 30, 34, True, "allowed up to 33"),
        (21, 21, 24, False, "allowed up to 24"),
        (30, 33, 34, True, "allowed up to 33"),
        (40, 30, 34, True, "allowed up to 33"),
        (25, 20, 21, True, ""),
        (30, 50, 49, False, ""),
        (None, 30, 31, True, "no entry in the baseline, so no allowance"),
    ],
)
def test_growth_is_measured_from_the_lower_of_entry_and_base(repo, entry, base, head, blocks, remark):
    repo.change({"pawl.toml": RULES} | code(base) | (recorded(entry) if entry else {}), code(head))
    assert rows(gate(repo), CC, "blocking", "remark") == [(blocks, remark)]
    assert remark in " ".join(repo.pawl("gate", "--base", "main").stdout.split())


def test_zero_allows_nothing_and_a_change_cannot_raise_it(repo):
    repo.change({"pawl.toml": RULES + '[gate]\ngrowth = "0%"\n'} | code(30) | recorded(30), code(31))
    assert (gate(repo)["verdict"], passes_check(repo)) == ("fail", False)
    repo.commit({"pawl.toml": RULES} | code(30))
    assert rows(gate(repo), "policy", "unit", "blocking") == [("gate.growth", True)]


def test_nothing_raises_an_entry_for_allowed_growth(repo):
    repo.commit({"pawl.toml": RULES} | code(30) | recorded(30))
    tip = repo.commit(code(33))
    assert passes_check(repo)
    proposal = propose(repo.path / ".git", tip, {})
    assert (proposal.text, proposal.unrecorded) == (None, [])
    for options in ([], ["--raise"]):
        repo.pawl("baseline", "update", *options)
        assert (repo.path / FILE).read_text().endswith("a.py::f 30\n")
    repo.commit(code(34))
    assert not passes_check(repo)


@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        (recorded(33), "fail"),
        (recorded(21), "fail"),
        ({FILE: HEADER}, "fail"),
        ({"a.py": None, "b.py": branchy("f", 33)} | recorded(33, "b.py::f"), "fail"),
        ({"a.py": None, "b.py": branchy("f", 33)} | recorded(30, "b.py::f"), "pass"),
        ({FILE: f"{CC} a.py::f 30\n"}, "fail"),
    ],
    ids=["raised", "lowered", "removed", "moved and raised", "moved", "older format"],
)
def test_an_edit_to_the_file_cannot_renew_the_allowance(repo, head, verdict):
    repo.commit({"pawl.toml": RULES} | code(30) | recorded(30))
    repo.change(code(33), head)
    assert gate(repo)["verdict"] == verdict


def test_recording_a_reformatting_gives_no_new_allowance(repo):
    def long(lines, wrapped=0):
        return {"a.py": "def f():\n" + "".join(f"    g({chr(10) * (n < wrapped)}{n})\n" for n in range(lines - 1))}

    repo.commit({"pawl.toml": RULES, FILE: f"{HEADER}function-lines a.py::f 120\n"} | long(120))
    repo.commit(long(132))
    proposal = propose(repo.path / ".git", repo.commit(long(132, wrapped=11)), {})
    assert (list(proposal.after.values()), proposal.unrecorded) == ([130], [])


def test_an_update_does_not_turn_a_note_into_a_failure(repo):
    repo.commit({"pawl.toml": RULES + "[gate.limits]\nmodule-lines = 35\n"} | code(30) | recorded(30))
    options = ", ".join(f"a{n}=0" for n in range(12))
    repo.commit({"a.py": "# Licence\n" * 9 + branchy("f", 29), "b.py": f"def g({options}): ...\n"})
    repo.pawl("baseline", "update")
    repo.commit()
    assert (repo.path / FILE).read_text().endswith("a.py::f 29\nmodule-lines a.py::<module> 39\n")
    assert passes_check(repo)


@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_of_passing_changes_creeps_past_the_allowance(repo, seed):
    chance = random.Random(seed)
    value, name, seen = 30, "f", [30]
    repo.commit({"pawl.toml": RULES} | code(value) | recorded(value))
    for number in range(14):
        repo.branch(f"step{number}", "main")
        step = chance.choice(["grow", "grow", "grow", "shrink", "rename", "edit", "bot"])
        new_value = value + {"grow": chance.randint(1, 3), "shrink": -1}.get(step, 0)
        new_name = f"f{number}" if step == "rename" else name
        files = {"a.py": branchy(new_name, new_value)}
        if step == "edit":
            files |= recorded(value, f"a.py::{name}")
        elif step == "bot" and (text := propose(repo.path / ".git", repo.git("rev-parse", "main"), {}).text):
            files[FILE] = text
        repo.commit(files)
        if gate(repo)["verdict"] == "pass":
            assert passes_check(repo)
            repo.git("branch", "--force", "main")
            value, name = new_value, new_name
            seen.append(value)
        else:
            assert step != "bot"
    assert 30 < max(seen) <= 33


def test_a_format_1_file_adopts_only_what_did_not_count_then(repo):
    hidden = "def g(key=lambda x: " + " or ".join(f"x == {n}" for n in range(40)) + "): ...\n"
    repo.commit({"pawl.toml": RULES, FILE: f"# pawl baseline, format 1\n{CC} a.py::f 30\n"} | code(30))
    repo.commit({"b.py": hidden})
    assert "to record what newly counts" in repo.pawl("baseline", "check").stdout
    assert passes_check(repo)
    repo.commit(code(40))
    assert not passes_check(repo)
    repo.commit(code(30))
    repo.pawl("baseline", "update")
    text = (repo.path / FILE).read_text()
    assert text.startswith(HEADER) and text.endswith(f"{CC} a.py::f 30\n{CC} b.py::<module> 40\n")
    repo.commit({"c.py": hidden})
    assert not passes_check(repo)
