"""`size` and `tests-removed`."""

import pytest

from pawlbot.results.common import GivenWaiver
from tests.support.review import found, numbered_lines, review


@pytest.mark.parametrize(
    ("lines", "expected"),
    [(400, []), (401, [("size", "large change", False)]), (1001, [("size", "over the size limit", True)])],
)
def test_only_production_lines_count(repo, lines, expected):
    bulk = dict.fromkeys(("tests/a.go", "docs/a.md", "uv.lock", "data.json"), numbered_lines(2000, "other"))
    repo.change({".gitattributes": "*.go -diff\n"}, {"a.go": numbered_lines(lines), **bulk})
    assert found(review(repo)) == expected


def test_moved_code_is_free_and_a_second_copy_is_not(repo):
    block, rest = numbered_lines(1100), numbered_lines(2000, "rest")
    repo.change({"a.go": block + rest}, {"a.go": rest, "b.go": block.replace("value", "\tvalue")})
    assert review(repo)["summary"]["size"] == 0
    repo.commit({"c.go": block})
    assert review(repo)["summary"]["size"] == 1100


def test_deleted_files_and_code_that_is_not_the_product_are_free(repo):
    aside = ("benchmarks/a.go", "examples/b.go", "lib/third_party/c.go")
    head = {path: numbered_lines(500, path[-4]) for path in aside} | {"old.go": None, "new.go": numbered_lines(9)}
    repo.change({"old.go": numbered_lines(2000, "old")}, head)
    assert review(repo)["summary"]["size"] == 9


def test_an_exact_revert_is_free(repo):
    repo.commit({"a.go": "a\n"})
    added = repo.commit({"b.go": numbered_lines(1500)})
    repo.branch()
    repo.commit({"b.go": None})
    result = review(repo)
    assert (found(result), result["summary"]["reverts"]) == ([], added)


def test_the_exception_holds_until_the_size_grows_by_a_quarter(repo, review_as_bot):
    repo.change({}, {"a.go": numbered_lines(1500)})
    assert review(repo, None, "--label", "size-exception")["verdict"] == "waived"
    assert review_as_bot(GivenWaiver(name="size-exception", size=1201)).verdict == "waived"
    assert review_as_bot(GivenWaiver(name="size-exception", size=1199)).verdict == "fail"
    assert review_as_bot(GivenWaiver(name="baseline-raise", size=1500)).verdict == "fail"


def test_a_growing_refactor_and_a_needless_exception_are_notes(repo):
    repo.change({}, {"a.go": numbered_lines(50)})
    result = review(repo, "refactor(core): tidy", "--label", "size-exception")
    assert found(result) == [("size", "needless exception", False), ("size", "growing refactor", False)]


def test_the_limits_and_levels_are_the_bases(repo):
    policy = '[review]\nsize-limit = 10\n[rules]\nabsent-name = "note"\nwrong-number = "off"\n'
    repo.change({"pawl.toml": policy}, {"pawl.toml": "", "a.go": numbered_lines(50)})
    result = review(repo, "Adds `ghost_name`. +1/-99")
    assert found(result) == [("size", "over the size limit", True), ("absent-name", "ghost_name", False)]
    assert [skip["name"] for skip in result["skipped"]] == ["wrong-number"]


CODE = "def add(a, b):\n    return a + b\n\n\ndef old(a):\n    return -a\n"


def case(name, body, decorator=""):
    return f"{decorator}def test_{name}():\n    {body}\n\n\n"


def test_lost_tests_are_one_note_a_file(repo):
    before = [case(name, f"assert add({n}, 1)") for n, name in enumerate(("deleted", "skipped", "emptied", "helped"))]
    after = [
        "import pytest\nfrom helpers import compare\n",
        case("skipped", "assert add(1, 1)", "@pytest.mark.skip\n"),
        case("emptied", "add(2, 1)"),
        case("helped", "compare(add(3, 1))"),
    ]
    whole = case("one", "assert add(7, 7)") + case("two", "assert add(8, 8)")
    base = {"app.py": CODE, "tests/test_a.py": "".join(before), "tests/test_b.py": whole}
    repo.change(base, {"tests/test_a.py": "".join(after), "tests/test_b.py": None})
    assert [(finding["problem"], finding["blocking"]) for finding in review(repo)["findings"]] == [
        (
            "The change deletes `test_deleted`; skips `test_skipped`; removes every assertion from `test_emptied`.",
            False,
        ),
        ("The change deletes this file, with 2 tests.", False),
    ]


def test_tests_may_move_be_renamed_or_go_with_their_code(repo):
    base = {
        "app.py": CODE,
        "tests/test_a.py": case("add", "assert add(1, 2)")
        + case("sum", "assert add(3, 4)")
        + case("old", "assert old(1)"),
    }
    head = {
        "app.py": CODE.partition("\n\n")[0],
        "tests/test_a.py": case("adding", "assert add(1, 2)"),
        "tests/test_b.py": case("sum", "assert add(3, 4)"),
    }
    repo.change(base, head)
    assert found(review(repo)) == []
