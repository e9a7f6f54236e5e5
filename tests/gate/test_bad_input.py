import sys

import pytest

from pawlbot.code.store import MAX_FILE_BYTES
from tests.gate.samples import blockers, branchy, gate, rows
from tests.support.repo import Repo, invoke_pawl


def refusal(outcome):
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "Traceback" not in outcome.stderr and "Internal error" not in outcome.stderr
    return outcome.stderr


def test_each_unusable_repository_gets_its_cause_and_fix(repo, tmp_path):
    outside = tmp_path / "plain"
    outside.mkdir()
    ceiling = {"GIT_CEILING_DIRECTORIES": str(tmp_path)}
    assert "not a git repository" in refusal(invoke_pawl("gate", cwd=outside, env=ceiling))
    assert "no commits yet" in refusal(repo.pawl("gate"))
    repo.change({"a.py": ""}, {"a.py": "\n"})
    assert "Did you mean `main`?" in refusal(repo.pawl("gate", "--base", "mian"))
    assert "Unknown ref" in refusal(repo.pawl("gate", "--waived-at", "nowhere"))
    repo.git("clone", "--quiet", "--depth=1", "--no-single-branch", repo.path.as_uri(), tmp_path / "shallow")
    assert "--unshallow" in refusal(Repo(tmp_path / "shallow").pawl("gate", "--base", "origin/main"))
    repo.write({"pawl.toml": "[gate]\nexclud = []\n"})
    assert "pawl.toml: `gate.exclud` is not a known key. Did you mean `exclude`?" in refusal(repo.pawl("gate"))


@pytest.mark.parametrize("mistake", ["def (\n", "print(end=1, end=2)\n", "\0"])
def test_a_new_syntax_error_blocks_and_pays_no_debt(repo, mistake):
    base = {"a.py": branchy("_f", 30) + "import b\nb._used()\n", "b.py": "def _used(): ...\n", "old.py": "print 1\n"}
    repo.change(base, {"a.py": base["a.py"] + mistake, "old.py": "print 2\n"})
    result = gate(repo)
    assert [(found["metric"], found["path"], found["blocking"]) for found in result["findings"]] == [
        ("unparsable", "a.py", True)
    ]
    assert "old.py" in [item["name"] for item in result["skipped"]]


def test_repairing_a_file_is_not_blamed_for_its_debt(repo):
    repo.change({"a.py": branchy("f", 22) + "print 1\n"}, {"a.py": branchy("f", 22) + "print(f)\n"})
    assert rows(gate(repo), "cyclomatic-complexity", "blocking") == [(False,)]


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="this Python parses all the syntax that the test knows")
def test_newer_syntax_names_the_python_to_use(repo):
    repo.change({"a.py": branchy("f", 30)}, {"a.py": "greeting = t'hello {name}'\n"})
    for command in (["gate", "--label", "baseline-raise"], ["baseline", "update"]):
        assert "Install Pawl under Python 3.14 or newer" in refusal(repo.pawl(*command))


@pytest.mark.parametrize(
    ("source", "limit"),
    [("x = 1\n" * (MAX_FILE_BYTES // 5), "4 MB"), ("x = " + "[" * 500 + "]" * 500, "200 brackets")],
    ids=["large", "deep"],
)
def test_a_file_past_a_limit_is_refused_unless_it_already_was(repo, source, limit):
    repo.change({}, {"a.py": source})
    assert limit in refusal(repo.pawl("gate"))
    repo.git("branch", "--force", "main")
    repo.commit({"a.py": source + "\n"})
    assert limit in gate(repo)["skipped"][0]["reason"]


def test_a_new_binary_source_file_blocks(repo):
    repo.change({}, {"a.py": branchy("f", 30) + "\0"})
    assert blockers(gate(repo)) == [("unparsable", "a.py", "<module>")]


def test_links_submodules_and_old_binaries_are_skipped_by_name(repo, tmp_path):
    (tmp_path / "outside.py").write_text(branchy("f", 30))
    repo.change({"data.py": b"\x89PNG\0"}, {"data.py": b"\x89PNG\0\0"})
    (repo.path / "link.py").symlink_to(tmp_path / "outside.py")
    repo.git("add", "link.py")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendored")
    result = gate(repo, "--staged")
    assert blockers(result) == []
    assert sorted(item["name"] for item in result["skipped"]) == ["data.py", "link.py", "vendored"]
