import pytest

from pawlbot.code.change import Change
from pawlbot.gate.run import run_gate
from pawlbot.git.comparison import compare
from pawlbot.git.repository import open_repository
from tests.gate.samples import NO_DEAD_CODE, blockers, branchy, gate, rows

CC = "cyclomatic-complexity"
WAIVE = ("--label", "baseline-raise")
RUFF = NO_DEAD_CODE + '[gate]\nruff = ["F", "E711"]\n'


@pytest.mark.parametrize(
    ("before", "after", "key"),
    [
        ("", "[gate.limits]\narguments = 9", "gate.limits.arguments"),
        ("", "[gate.limits]\narguments = false", "gate.limits.arguments"),
        ("[gate.limits]\narguments = 4", None, "gate.limits.arguments"),
        ("", '[gate]\nexclude = ["new/**"]', "gate.exclude.new/**"),
        ("", '[gate]\ntests = ["src"]', "gate.tests.src"),
        ("", '[rules]\npolicy = "off"', "rules.policy"),
        ("", '[rules]\nconflict = "note"', "rules.conflict"),
        ('[gate]\nruff = ["F", "B"]', '[gate]\nruff = ["F", "B006"]', "gate.ruff.B"),
        ('[gate]\nruff = ["F"]', '[gate]\nruff = ["F"]\n[rules]\n"ruff:F401" = "off"', "rules.ruff:F401"),
        ("", '[[gate.overrides]]\npaths = ["new/"]\nlimits.arguments = 20', "gate.overrides.arguments"),
        ("", '[gate]\nruff = ["B"]\n[gate.limits]\narguments = 4', None),
    ],
)
def test_loosening_the_configuration_blocks(repo, before, after, key):
    repo.change({"pawl.toml": before}, {"pawl.toml": after})
    assert blockers(gate(repo)) == ([("policy", "pawl.toml", key)] if key else [])


def test_the_label_waives_and_lets_the_new_policy_apply(repo):
    head = {
        "pawl.toml": NO_DEAD_CODE + f"[gate.limits]\n{CC} = 25",
        "a.py": branchy("f", 22) + branchy("g", 27, word="w"),
    }
    repo.change({"pawl.toml": NO_DEAD_CODE}, head)
    assert rows(gate(repo), CC, "unit", "limit", "blocking") == [("f", 20, True), ("g", 20, True)]
    result = gate(repo, *WAIVE)
    assert (result["verdict"], rows(result, CC, "unit", "limit", "waived")) == ("waived", [("g", 25, True)])
    assert rows(result, "policy", "waived") == [(True,)]


def test_a_waiver_covers_what_was_there_wherever_it_moves(repo):
    given = repo.change({"pawl.toml": NO_DEAD_CODE}, {"a.py": branchy("f", 22) + branchy("g", 22, word="w")})
    repo.commit({"a.py": branchy("renamed", 22) + branchy("g", 23, word="w"), "b.py": branchy("h", 22, word="z")})
    result = gate(repo, *WAIVE, "--waived-at", given)
    assert sorted(rows(result, CC, "unit", "waived")) == [("g", False), ("h", False), ("renamed", True)]


def test_one_finding_is_waived_by_key_until_it_grows_and_trusted_debt_is_accepted(repo):
    given = repo.change({"pawl.toml": NO_DEAD_CODE}, {"a.py": branchy("f", 22)})
    keys = {gate(repo)["findings"][0]["key"]: given}
    shifted, grown = repo.commit({"a.py": "\n\n" + branchy("f", 22)}), repo.commit({"a.py": branchy("f", 23)})
    with open_repository(repo.path) as repository:
        changes = [Change(compare(repository, "main", head)) for head in (shifted, grown)]
        assert [run_gate(change, waived_keys=keys).verdict for change in changes] == ["waived", "fail"]
        assert [run_gate(change, accepted_at=[given]).verdict for change in changes] == ["pass", "fail"]


def test_a_stale_branch_is_judged_by_the_new_policy_and_not_blamed_for_the_old(repo):
    repo.change({"pawl.toml": NO_DEAD_CODE}, {"pawl.toml": f"{NO_DEAD_CODE}# a remark\n", "a.py": branchy("f", 8)})
    repo.switch("main")
    repo.commit({"pawl.toml": NO_DEAD_CODE + f"[gate.limits]\n{CC} = 5"})
    assert blockers(gate(repo, "--head", "change")) == [(CC, "a.py", "f")]
    assert blockers(gate(repo, "--head", "change", "--policy", "main~1")) == []


def test_the_heads_own_attributes_and_tool_settings_hide_nothing(repo):
    head = {
        "a.py": "import os\n" + branchy("f", 22),
        ".gitattributes": "*.py linguist-generated -diff\n",
        ".gitignore": "b.py\n",
        "ruff.toml": 'exclude = ["*"]\n[lint]\nignore = ["F401"]\n',
    }
    repo.change({"pawl.toml": RUFF}, head)
    assert [metric for metric, _, _ in blockers(gate(repo))] == [CC, "policy", "ruff:F401"]


@pytest.mark.parametrize(
    ("text", "verdict"),
    [(f"{CC} a.py::f 25\n", "pass"), (f"{CC} a.py::f 26\n", "fail"), (f"{CC} a.py::g 21\n", "fail"), (None, "fail")],
)
def test_a_baseline_entry_cannot_exceed_what_the_base_measures(repo, text, verdict):
    repo.change({"a.py": branchy("f", 25), "pawl-baseline.txt": f"{CC} a.py::f 21\n"}, {"pawl-baseline.txt": text})
    assert gate(repo)["verdict"] == verdict


def test_a_change_that_repairs_a_broken_configuration_is_judged(repo):
    repo.change({"pawl.toml": "[gate.limits]\nargumets = 9"}, {"a.py": branchy("f", 22)})
    assert "Did you mean `arguments`?" in gate(repo)["error"]
    repo.commit({"pawl.toml": "[gate.limits]\narguments = 9"})
    result = gate(repo)
    assert (CC, "a.py", "f") in blockers(result)
    assert rows(result, "policy", "blocking") == [(False,)]


COMPARES = "def f(a, b):\n    print(a == None)\n    print(1)\n    print(2)\n    print(b is None)\n"


@pytest.mark.parametrize(
    ("before", "after", "blocking"),
    [
        ("import os\n", "import sys\n", ["ruff:F401"]),
        (COMPARES, COMPARES.replace("a ==", "a is").replace("b is", "b =="), ["ruff:E711"]),
        (COMPARES, "\n\n" + COMPARES.replace("def f", "def g"), []),
        (COMPARES, COMPARES.replace("a == None", "a == None, b"), []),
    ],
    ids=["another name", "another place", "shifted and renamed", "edited in place"],
)
def test_lint_is_matched_finding_by_finding(repo, before, after, blocking):
    repo.change({"pawl.toml": RUFF, "build/a.py": before}, {"build/a.py": after})
    assert [metric for metric, _, _ in blockers(gate(repo))] == blocking


def test_a_new_noqa_on_lint_is_honoured_and_listed(repo):
    repo.change({"pawl.toml": RUFF}, {"a.py": "import os  # noqa: F401\n"})
    assert rows(gate(repo), "ruff:F401", "blocking", "suppressed") == [(False, True)]


def test_an_unknown_ruff_rule_is_an_error(repo):
    repo.change({"pawl.toml": '[gate]\nruff = ["QQ1"]'}, {"a.py": "print()\n"})
    assert "QQ1" in gate(repo)["error"]
