"""`undeclared-effect`, from parsing and from a difftest."""

import sys

import pytest

from pawlbot.results.common import Commits, to_json
from pawlbot.results.difftest import DifftestResult, Probe, RecordChange
from pawlbot.results.ledger_diff import Fields, RowList
from tests.support.review import found, review

CLAIM = "No observable change."
APP = """
import os
from settings import TIMEOUT, parser

def fetch(url, timeout=10):
    return url

def _private(a=1):
    return 1

parser.add_argument("--batch", default=8)
os.environ.get("APP_MODE")
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("timeout=10", "timeout=30", [("fetch(timeout)", True)]),
        ("url, timeout=10", "url", [("fetch", True)]),
        ("default=8", "default=16", [("--batch", True)]),
        ("--batch", "--size", [("--batch", True), ("--size", True)]),
        ('os.environ.get("APP_MODE")', "", [("APP_MODE", True)]),
        ("timeout=10", "timeout=TIMEOUT", [("fetch(timeout)", False)]),
        ("timeout=10", "timeout=10, retries=0", [("fetch", False)]),
        ("url, timeout=10", "url: str, timeout: int = 10", []),
        ('os.environ.get("APP_MODE")', 'os.getenv("APP_MODE")', []),
        ("a=1", "b=2", []),
    ],
)
def test_an_interface_change_contradicts_the_claim(repo, old, new, expected):
    repo.change({"app.py": APP}, {"app.py": APP.replace(old, new)})
    assert found(review(repo, CLAIM)) == [("undeclared-effect", *entry) for entry in expected]


def test_a_change_that_is_declared_or_not_denied_does_not_block(repo):
    repo.change({"app.py": APP}, {"app.py": APP.replace("timeout=10", "timeout=30")})
    assert found(review(repo, "Wait longer.")) == []
    assert review(repo, f"Raises `timeout` to 30. {CLAIM}")["verdict"] == "pass"


def test_an_admitted_rename_of_parameters_is_a_note(repo):
    repo.change({"app.py": APP}, {"app.py": APP.replace("url", "address")})
    assert found(review(repo, CLAIM)) == [("undeclared-effect", "fetch", True)]
    assert found(review(repo, f"Rename only. {CLAIM}")) == [("undeclared-effect", "fetch", False)]


@pytest.fixture
def with_difftest(repo, tmp_path):
    head = repo.change({"app.py": "X = 1\n"}, {"app.py": "X = 2\nnotes = {'reason': 1}\n"})
    lists = (RowList(path="state.kept"), RowList(path="state.rejected", fields=Fields(added={"reason": 3})))

    def run(description, outcome="different", head=head):
        probe = Probe(
            name="tune",
            identical=outcome == "identical",
            outcome=outcome,
            records=(RecordChange(name="state.json", lists=lists),),
        )
        result = DifftestResult(verdict="pass", commits=Commits(base=head, head=head), probes=(probe,))
        (tmp_path / "difftest.json").write_text(to_json(result))
        return review(repo, description, "--difftest", tmp_path / "difftest.json")

    return run


def test_a_probe_that_differs_contradicts_the_claim(with_difftest):
    blocker, note = with_difftest(CLAIM)["findings"]
    assert (blocker["subject"], blocker["blocking"], note["blocking"]) == ("probe tune", True, False)
    assert "Rows of `state.rejected` in `state.json` gained `reason`" in note["problem"]


def test_a_field_must_be_put_on_the_right_list(with_difftest):
    assert found(with_difftest("Rejected rows gain `reason`.")) == []
    assert found(with_difftest("Kept rows gain `reason`.")) == [("undeclared-effect", "reason on kept", False)]


@pytest.mark.parametrize(
    ("options", "skipped"), [({"head": "0" * 40}, "difftest"), ({"outcome": "unstable"}, "probe tune")]
)
def test_evidence_that_proves_nothing_is_listed_as_skipped(with_difftest, options, skipped):
    result = with_difftest(CLAIM, **options)
    assert (found(result), [skip["name"] for skip in result["skipped"]]) == ([], [skipped])


def test_another_kind_of_result_is_refused(repo):
    repo.change({}, {"a.txt": "a\n"})
    saved = repo.pawl("review", "--format", "json").stdout
    outcome = repo.pawl("review", "--difftest", "-", stdin=saved)
    assert (outcome.status, "pawl difftest --format json" in outcome.stderr) == (2, True)


@pytest.mark.parametrize(
    ("new", "description", "blocks"),
    [
        ("", CLAIM, True),
        ("def get(url):\n    return url\n", CLAIM, True),
        ("def get(url):\n    return url\n\nfetch = get\n", CLAIM, False),
        ("from other import fetch\n", CLAIM, False),
        ("", f"Removes `fetch`. {CLAIM}", False),
        ("", f"Removes dead code. {CLAIM}", False),
    ],
)
def test_a_public_function_that_is_gone_contradicts_the_claim(repo, new, description, blocks):
    repo.change({"app.py": "def fetch(url):\n    return url\n"}, {"app.py": new})
    assert found(review(repo, description)) == [("undeclared-effect", "fetch", blocks)]


def test_the_result_of_a_real_difftest_is_used(repo, tmp_path):
    script = "import json\njson.dump({{'kept': [{{'id': 1}}], 'rejected': [{{'id': 2{}}}]}}, open('state.json', 'w'))\n"
    config = f'[difftest.probes.tune]\ncommand = "{sys.executable} tune.py"\nfiles = ["state.json"]\n'
    repo.change({"pawl.toml": config, "tune.py": script.format("")}, {"tune.py": script.format(", 'reason': 'slow'")})
    saved = tmp_path / "difftest.json"
    saved.write_text(repo.pawl("difftest", "tune", "--base", "main", "--format", "json").stdout)
    assert found(review(repo, f"{CLAIM} Kept rows gain `reason`.", "--difftest", saved)) == [
        ("undeclared-effect", "probe tune", True),
        ("undeclared-effect", "reason on kept", False),
    ]


def test_a_plain_value_of_a_recorded_call_is_shown_before_and_after(repo, tmp_path):
    source = "def check(n):\n    raise ValueError({!r})\n"
    test = "import pytest, lib\ndef test_it():\n    with pytest.raises(ValueError):\n        lib.check(1)\n"
    repo.change({"lib.py": source.format("bad"), "test_lib.py": test}, {"lib.py": source.format("bad `n`")})
    saved = tmp_path / "difftest.json"
    saved.write_text(repo.pawl("difftest", "--format", "json").stdout)
    (blocker,) = review(repo, CLAIM, "--difftest", saved)["findings"]
    assert """`raises.args[0]` went from `"bad"` to `"bad 'n'"`""" in blocker["problem"]


def test_a_difftest_that_compared_nothing_is_not_asked_for_again(repo, tmp_path):
    head = repo.change({"app.py": "X = 1\n"}, {"app.py": "X = 2\n"})
    (tmp_path / "empty.json").write_text(to_json(DifftestResult(verdict="pass", commits=Commits(base=head, head=head))))
    [before], [after] = (
        review(repo, CLAIM, *given)["skipped"] for given in ((), ("--difftest", tmp_path / "empty.json"))
    )
    assert ("needs `pawl difftest`" in before["reason"], "compared no call" in after["reason"]) == (True, True)
