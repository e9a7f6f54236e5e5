import pytest

from pawlbot.errors import PawlError
from pawlbot.git import uncommitted
from pawlbot.git.comparison import compare
from pawlbot.git.repository import open_repository
from tests.support.repo import Repo


def changed(repo, *refs, **options):
    with open_repository(repo.path) as repository:
        return {file.head_path for file in compare(repository, *refs, **options).files}


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_comparison_is_with_the_merge_base(repo):
    repo.change({"a.py": "a"}, {"b.py": "b"})
    repo.switch("main")
    repo.commit({"later.py": "c"})
    assert changed(repo, None, "change") == {"b.py"}


def test_the_working_tree_is_the_default_head_and_the_repository_is_untouched(repo):
    repo.commit({"edited.py": "1", "deleted.py": "2", ".gitignore": "*.log"})
    repo.write({"edited.py": "3", "deleted.py": None, "né w/file.py": "4", "ignored.log": "5"})
    Repo.create(repo.path / "nested").commit({"x.py": "6"})
    before = files_under(repo.path)
    assert changed(repo) == {"edited.py", "deleted.py", "né w/file.py"}
    assert files_under(repo.path) == before


def test_staged_means_the_index_alone(repo):
    repo.commit({"a.py": "1"})
    repo.write({"staged.py": "2"})
    repo.git("add", "staged.py")
    repo.write({"a.py": "3", "untracked.py": "4"})
    assert changed(repo, staged=True) == {"staged.py"}


def test_a_merge_in_progress_is_not_charged_for_what_it_brings(repo):
    repo.change({"a.py": "1"}, {"mine.py": "2"})
    repo.switch("main")
    repo.commit({"theirs.py": "3"})
    repo.switch("change")
    repo.git("merge", "--no-commit", "main")
    assert changed(repo, staged=True) == {"mine.py"}


def test_a_huge_untracked_file_is_skipped_by_name(repo, monkeypatch):
    monkeypatch.setattr(uncommitted, "MAX_UNTRACKED_BYTES", 10)
    repo.commit({"a.py": "1"})
    repo.write({"weights.bin": "0" * 11})
    with open_repository(repo.path) as repository:
        comparison = compare(repository)
        assert (comparison.files, [skipped.name for skipped in comparison.skipped]) == ([], ["weights.bin"])


def test_a_tag_cannot_shadow_the_base_branch(repo):
    repo.change({"a.py": "1"}, {"b.py": "2"})
    repo.git("tag", "main")
    assert changed(repo, "main") == changed(repo) == {"b.py"}


def test_attributes_hide_no_line(repo):
    head = repo.change({"a.py": "1\n"}, {"a.py": "2\n", ".gitattributes": "*.py -diff"})
    with open_repository(repo.path) as repository:
        assert b"1\t1\ta.py" in repository.git("diff-tree", "-r", "--numstat", f"{head}^", head)


def test_a_hooks_variables_do_not_redirect_git(repo, tmp_path, monkeypatch):
    repo.change({"a.py": "1"}, {"b.py": "2"})
    monkeypatch.setenv("GIT_DIR", str(Repo.create(tmp_path / "other").path / ".git"))
    assert changed(repo) == {"b.py"}


def test_linked_work_trees_subfolders_and_bare_clones(repo, tmp_path):
    repo.change({"src/a.py": "1"}, {"b.py": "2"})
    repo.git("worktree", "add", "--detach", tmp_path / "linked")
    repo.git("clone", "--bare", ".", tmp_path / "bare")
    assert changed(Repo(tmp_path / "linked/src")) == changed(Repo(tmp_path / "bare"), None, "change") == {"b.py"}


def test_bad_input_names_the_cause_and_the_fix(repo, tmp_path):
    def refusal(repo, *refs):
        with pytest.raises(PawlError) as raised:
            changed(repo, *refs)
        return str(raised.value)

    assert "not a git repository" in refusal(Repo(tmp_path))
    assert "no commits yet" in refusal(repo)
    repo.change({"a.py": "1"}, {"b.py": "2"})
    assert "Did you mean `main`?" in refusal(repo, "mian")
    assert "Unknown ref `--output=x`" in refusal(repo, "--output=x")
    repo.git("clone", "--depth=1", "--no-single-branch", repo.path.as_uri(), tmp_path / "shallow")
    assert "git fetch --unshallow" in refusal(Repo(tmp_path / "shallow"), "origin/main")


def test_a_single_branch_clone_never_passes_a_change_against_itself(repo, tmp_path):
    repo.change({"a.py": "1"}, {"b.py": "2"})
    repo.switch("main")
    repo.git("clone", "--depth=1", "--branch=change", repo.path.as_uri(), tmp_path / "clone")
    with pytest.raises(PawlError, match="--base"):
        changed(Repo(tmp_path / "clone"))
