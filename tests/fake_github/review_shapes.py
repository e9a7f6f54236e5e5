"""The JSON that GitHub sends for reviews and their comments."""

from tests.fake_github import shapes


def review(given, *, in_webhook=False):
    repo, number = given.pull.repo, given.pull.number
    page, pull_url = f"{repo.html_url}/pull/{number}#pullrequestreview-{given.id}", f"{repo.url}/pulls/{number}"
    return {
        "id": given.id,
        "node_id": f"N_{given.id}",
        "html_url": page,
        "pull_request_url": pull_url,
        "user": shapes.user(repo.github, given.user),
        "body": (given.body or None) if in_webhook else given.body,
        "state": given.state.lower() if in_webhook else given.state,
        "commit_id": given.commit,
        "submitted_at": shapes.timestamp(given.created),
        "author_association": "CONTRIBUTOR",
        "_links": {"html": {"href": page}, "pull_request": {"href": pull_url}},
    }


def comment(said):
    repo, number = said.pull.repo, said.pull.number
    url, page = f"{repo.url}/pulls/comments/{said.id}", f"{repo.html_url}/pull/{number}#discussion_r{said.id}"
    pull_url = f"{repo.url}/pulls/{number}"
    shared = ("body", "user", "created_at", "updated_at", "author_association", "reactions")
    return {
        **shapes.identity(said.id, url, page),
        **{name: value for name, value in shapes.comment(said).items() if name in shared},
        "pull_request_url": pull_url,
        "pull_request_review_id": said.review.id,
        "path": said.path,
        "diff_hunk": "@@ -1 +1 @@",
        "commit_id": said.pull.head,  # GitHub moves it along with the pull request
        "original_commit_id": said.review.commit,
        "side": "RIGHT",
        **dict.fromkeys(("line", "original_line", "position", "original_position"), 1),
        **dict.fromkeys(("start_line", "original_start_line", "start_side")),
        "_links": {"self": {"href": url}, "html": {"href": page}, "pull_request": {"href": pull_url}},
    }
