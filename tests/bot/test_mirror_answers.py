"""A worker keeps git's answers, but only those that no fetch can change, and for each mirror apart."""

import pytest

from pawlbot.bot.analysis.repository import open_mirror
from pawlbot.git.process import GitError, run_git


def test_what_a_mirror_lacked_is_found_once_fetched_and_never_in_another(repo, tmp_path):
    commit = repo.commit({"a.py": "print(1)\n"})
    blob = repo.git("rev-parse", "HEAD:a.py").strip()
    own, other = tmp_path / "own.git", tmp_path / "other.git"

    def assert_lacks(path):
        with open_mirror(path) as mirror:
            assert mirror.find_commit(commit) is None
            for read in (lambda: mirror.tree(commit), lambda: mirror.read_blobs([blob])):
                with pytest.raises(GitError):
                    read()

    for path in (own, other):
        run_git(["init", "--bare", str(path)], cwd=tmp_path)
    assert_lacks(own)
    run_git(["fetch", str(repo.path), f"{commit}:refs/pawl/{commit}"], cwd=own)
    with open_mirror(own) as mirror:
        assert (mirror.find_commit(commit), mirror.read_file(commit, "a.py")) == (commit, b"print(1)\n")
    assert_lacks(other)
