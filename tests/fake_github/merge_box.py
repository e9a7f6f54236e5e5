"""What a pull request's merge box says. Checks and statuses belong to a commit, so every one with that head agrees."""

import re

from tests.fake_github.auth import ACTIONS_LOGIN

_PASSING = ("success", "neutral", "skipped")


def required(repo, sha, name):
    """What a rule that requires `name` gets: "success", "failure", "pending", or "expected" if nothing shows.

    A check and a status of one name must both pass.
    """
    checks = {check.user: check for check in repo.checks if (check.head_sha, check.name) == (sha, name)}
    statuses = [status for status in repo.statuses if (status.sha, status.context.lower()) == (sha, name.lower())]
    suites = _shown_suites(repo, sha)
    shown = [check for check in checks.values() if check.suite is None or check.suite in suites]
    shown += statuses[-1:] + [run for run in suites if run.check_name == name]
    if not shown:
        return "expected"
    if any(each.conclusion not in (None, *_PASSING) for each in shown):
        return "failure"
    return "success" if all(each.conclusion for each in shown) else "pending"


def suite_for(repo, sha, login):
    """The workflow run whose suite a new check joins: for the Actions token, the commit's oldest."""
    return next((run for run in repo.runs if run.head == sha), None) if login == ACTIONS_LOGIN else None


def broken_rules(repo, base, head):
    """Those of the repository's `rules` that a commit in `base..head` breaks."""
    broken = set()
    for sha in repo.store.git("rev-list", f"{base}..{head}").split():
        author, _, message = repo.store.git("log", "-1", "--format=%an <%ae>%n%B", sha).partition("\n")
        if sha not in repo.signed_commits:
            broken.add("signatures")
        if not re.search(rf"^Signed-off-by: {re.escape(author)}$", message, re.MULTILINE):
            broken.add("sign-off")
    return broken & repo.rules


def _shown_suites(repo, sha):
    """Each workflow's newest run hides its earlier ones, even if it was cancelled before it made a check."""
    return list({(run.workflow, run.event): run for run in repo.runs if run.head == sha}.values())
