import pytest

from pawlbot.code.change import Change
from pawlbot.git.comparison import compare
from pawlbot.git.repository import open_repository
from pawlbot.review.request import ReviewRequest
from pawlbot.review.run import run_review


@pytest.fixture
def review_as_bot(repo):
    """Review the current branch through `run_review`, for what only the bot passes."""

    def review(*waivers, **request):
        with open_repository(repo.path) as repository:
            change = Change(compare(repository, "main", "HEAD"))
            return run_review(change, ReviewRequest(**request), waivers)

    return review
