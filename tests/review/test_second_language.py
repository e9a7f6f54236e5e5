"""A language that gives only its facts takes part in every rule that is not for Python alone."""

import pytest

from pawlbot.code import language
from pawlbot.code.python.language import PYTHON
from pawlbot.review.request import OpenPullRequest
from tests.support.review import found, land_on_main, review


class Toy(language.Language):
    """It borrows Python's parser, and none of its conventions."""

    name, title = "toy", "Toy"
    facts, words = PYTHON.facts, PYTHON.words

    def owns(self, path):
        return path.endswith(".toy")


TOY = Toy()


def scale(factor):
    return f"def scale_rows(rows):\n    if rows:\n        return rows * {factor}\n"


@pytest.fixture(autouse=True)
def _toy_change(repo, monkeypatch):
    monkeypatch.setattr(language, "LANGUAGES", (*language.LANGUAGES, f"{__name__}:TOY"))
    language.languages.cache_clear()
    repo.change(
        {"kernel.toy": scale(1), "kept.toy": "def kept_sum(): ...\n"}, {"kernel.toy": scale(2), "notes.cfg": "a\nb\n"}
    )
    yield
    language.languages.cache_clear()


def test_its_units_are_in_the_summary(repo):
    [unit] = review(repo)["summary"]["units"]
    assert (unit["status"], unit["head"]["name"], unit["head"]["complexity"]) == ("changed", "scale_rows", 2)


@pytest.mark.parametrize(
    ("description", "rules"),
    [
        ("Updates `scale_rows`. `scale_rows` is 3 lines. Toy: +1/−1.", []),
        ("`scale_rows` is 30 lines.", ["wrong-number"]),
        ("Removes `kept_sum`.", ["absent-name"]),
    ],
)
def test_claims_about_its_units_are_checked(repo, description, rules):
    assert [rule for rule, _, _ in found(review(repo, description))] == rules


def test_its_units_are_named_in_conflicts_and_overlaps(repo, review_as_bot):
    start = repo.git("rev-parse", "main")
    other = land_on_main(repo, {"kernel.toy": scale(3)})
    conflict, overlap = review_as_bot(open_pull_requests=[OpenPullRequest(2, other, start)]).findings
    assert (conflict.rule, overlap.rule) == ("conflict", "open-overlap")
    assert "`scale_rows`" in conflict.problem and "`scale_rows`" in overlap.problem
