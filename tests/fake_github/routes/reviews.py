"""Reviews and their comments on lines. A review has no time of its last edit, and takes no reaction."""

from tests.fake_github import review_shapes
from tests.fake_github.routes.issues import listed_comments, react, reactions_to
from tests.fake_github.routing import REPO, found, paginate, route

_PULL = f"{REPO}/pulls/{{pull_number}}"
_COMMENT = f"{REPO}/pulls/comments/{{comment_id}}"


@route("GET", f"{_PULL}/reviews", "pull_requests:read")
def list_reviews(request, repo, pull_number):
    return paginate(request, request.github.listed(found(repo.pulls.get(pull_number)).reviews), review_shapes.review)


@route("GET", f"{_PULL}/reviews/{{review_id}}", "pull_requests:read")
def get_review(request, repo, pull_number, review_id):
    reviews = found(repo.pulls.get(pull_number)).reviews
    return review_shapes.review(found(next((each for each in reviews if each.id == review_id), None)))


@route("GET", _COMMENT, "pull_requests:read")
def get_comment(request, repo, comment_id):
    return review_shapes.comment(_find(repo, comment_id))


@route("GET", f"{_PULL}/comments", "pull_requests:read")
def list_comments(request, repo, pull_number):
    comments = found(repo.pulls.get(pull_number)).review_comments
    return paginate(request, listed_comments(request, comments), review_shapes.comment)


@route("GET", f"{_COMMENT}/reactions", "pull_requests:read")
def list_reactions(request, repo, comment_id):
    return reactions_to(request, _find(repo, comment_id))


@route("POST", f"{_COMMENT}/reactions", "pull_requests:write")
def create_reaction(request, repo, comment_id):
    return react(request, _find(repo, comment_id))


def _find(repo, comment_id):
    comments = (each for pull in repo.pulls.values() for each in pull.review_comments)
    return found(next((each for each in comments if each.id == comment_id), None))
