"""The diff parser, against real git."""

import os
import random
import subprocess

import pytest

from pawlbot.git.comparison import compare
from pawlbot.git.patch import count_without_renames, read_patches
from pawlbot.git.repository import open_repository
from tests.support.review import numbered_lines, review

NAMES = ["a.py", "two words", "é.py", 'quo"te', "tab\there", "new\nline", "back\\slash", "a b/c", "@@ x", "*", ":(top)"]
LINES = [
    *(b"", b" ", b"+", b"-", b"++ b/a.py", b"-- a/a.py", b"@@ -1,2 +3,4 @@", b"diff --git a/x b/x", b"index 1a..2b"),
    *(b"\\ No newline at end of file", b"Binary files a and b differ", b"lone\rreturn", b"\xff\xfe", b"\x0cpage"),
]


def random_lines(chance, most):
    return [chance.choice([*LINES, *[b"line %d" % chance.randrange(999)] * 9]) for _ in range(chance.randrange(most))]


def random_change(chance):
    """The files at the base, and what the head does to them."""
    base, head = {}, {}
    for number in range(60):
        name, ending = f"{number}/{chance.choice(NAMES)}", chance.choice([b"\n", b"\n", b"\r\n"])
        old = random_lines(chance, 30) + ([b"\0"] if chance.random() < 0.15 else [])
        new = list(old)
        for _ in range(chance.randrange(4)):
            start = chance.randrange(len(new) + 1)
            new[start : start + chance.randrange(3)] = random_lines(chance, 4)
        before, after = (ending.join(lines) + chance.choice([ending, b""]) for lines in (old, new))
        fate = chance.choice(["edited", "edited", "added", "deleted", "renamed"])
        if fate != "added":
            base[name] = before
        head[name] = None if fate in ("deleted", "renamed") else after
        if fate == "renamed":
            head[f"moved/{name}"] = after
    return base, head


def patches_of(repo, **options):
    with open_repository(repo.path) as repository:
        return read_patches(compare(repository, "main", "HEAD"), **options)


def counted_by_git(repo, renames="--find-renames"):
    command = ["git", "diff", "--numstat", "-z", renames, "main", "HEAD"]
    records = iter(os.fsdecode(subprocess.check_output(command, cwd=repo.path)).split("\0")[:-1])
    for record in records:
        added, removed, path = record.split("\t", 2)
        *_, path = [path] if path else [next(records), next(records)]
        yield path, int(added.replace("-", "0")), int(removed.replace("-", "0"))


def divided(content, numbers):
    """A file's lines with these numbers, and the others."""
    lines = content.removesuffix(b"\n").split(b"\n") if content else []
    chosen = set(numbers)
    return [lines[n - 1] for n in sorted(chosen)], [line for n, line in enumerate(lines, 1) if n not in chosen]


@pytest.mark.parametrize("seed", range(4))
def test_patches_have_gits_counts_and_account_for_every_difference(repo, seed):
    base, head = random_change(random.Random(seed))
    repo.change(base, head)
    repo.git("config", "diff.suppressBlankEmpty", seed % 2)
    assert [(patch.path, patch.added, patch.removed) for patch in patches_of(repo)] == list(counted_by_git(repo))
    for patch in patches_of(repo, is_text=lambda path: True):
        removed, kept_at_base = divided(patch.file.base and base[patch.file.base_path], patch.line_numbers(b"-"))
        added, kept_at_head = divided(patch.file.head and head[patch.path], patch.line_numbers(b"+"))
        assert kept_at_base == kept_at_head
        assert (patch.text(b"-"), patch.text(b"+")) == (b"\n".join(removed), b"\n".join(added))


def test_counts_without_renames_are_gits(repo):
    repo.change(*random_change(random.Random(9)))
    paths, added, removed = zip(*counted_by_git(repo, "--no-renames"), strict=True)
    with open_repository(repo.path) as repository:
        lines = count_without_renames(compare(repository, "main", "HEAD"))
    assert (lines.files, lines.added, lines.removed) == (len(paths), sum(added), sum(removed))
    assert len(paths) > len(patches_of(repo))


def test_a_file_that_becomes_a_link_loses_its_lines(repo):
    repo.change({"a": "one\ntwo\n"}, {"a": None})
    (repo.path / "a").symlink_to("elsewhere")
    repo.commit()
    [patch] = patches_of(repo)
    assert (list(patch.line_numbers(b"-")), patch.text(b"+")) == ([1, 2], b"elsewhere")


def test_calling_source_binary_does_not_hide_its_size(repo):
    repo.change({"a.py": ""}, {".gitattributes": "*.py -diff\n", "a.py": numbered_lines(50)})
    assert review(repo)["summary"]["size"] == 51
