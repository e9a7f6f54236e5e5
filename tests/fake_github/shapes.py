"""The JSON that GitHub sends for each thing, in the API and in webhooks."""

import time
import zlib
from functools import lru_cache

from tests.fake_github.auth import ACTIONS_APP_ID, ACTIONS_LOGIN

LONG_AGO = "2020-01-01T00:00:00Z"
REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket")
_USER_LINKS = "avatar events followers following gists organizations received_events repos starred subscriptions"
_REPOSITORY_LINKS = """archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys
    labels languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription
    svn tags teams trees"""
_REPOSITORY_COUNTS = "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"
_REPOSITORY_FLAGS = "archived disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki"


def timestamp(seconds):
    return seconds and time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def identity(number, url, html_url=None, links=""):
    fields = {"id": number, "node_id": f"N_{number}", "url": url} | ({"html_url": html_url} if html_url else {})
    return fields | _links(url, links)


@lru_cache(4096)
def _links(url, names):
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def number_of(name):
    return zlib.crc32(name.encode())


def user(github, login):
    fields = identity(number_of(login), f"{github.api_url}/users/{login}", f"{github.url}/{login}", _USER_LINKS)
    kind = "Bot" if login.endswith("[bot]") else "Organization" if login in github.runner_groups else "User"
    return fields | {"login": login, "type": kind, "gravatar_id": "", "site_admin": False}


def app(github, login):
    """The App behind a bot's login, or None for a person."""
    if not login.endswith("[bot]"):
        return None
    slug = login.removesuffix("[bot]")
    number = {ACTIONS_LOGIN: ACTIONS_APP_ID, github.app.login: github.app.id}.get(login, number_of(login))
    return {
        "id": number,
        "node_id": f"A_{number}",
        "slug": slug,
        "name": slug,
        "description": None,
        "external_url": github.url,
        "html_url": f"{github.url}/apps/{slug}",
        "owner": user(github, "acme"),
        "created_at": LONG_AGO,
        "updated_at": LONG_AGO,
        "permissions": dict(github.app.permissions),
        "events": list(github.app.events),
    }


def installation(github, installed):
    url = f"{github.api_url}/app/installations/{installed.id}"
    return {
        "id": installed.id,
        "app_id": github.app.id,
        "app_slug": github.app.slug,
        "html_url": github.url,
        "account": user(github, installed.account),
        "target_id": number_of(installed.account),
        "target_type": "Organization",
        "repository_selection": "selected",
        "single_file_name": None,
        "access_tokens_url": f"{url}/access_tokens",
        "repositories_url": f"{url}/repositories",
        "permissions": dict(github.app.permissions),
        "events": list(github.app.events),
        "created_at": LONG_AGO,
        "updated_at": LONG_AGO,
        "suspended_by": None,
        "suspended_at": LONG_AGO if installed.suspended else None,
    }


def repository(repo):
    return {
        **identity(repo.id, repo.url, repo.html_url, _REPOSITORY_LINKS),
        **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(_REPOSITORY_FLAGS.split(), False),
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        **dict.fromkeys(("created_at", "updated_at", "pushed_at"), LONG_AGO),
        "has_issues": repo.has_issues,
        "name": repo.name,
        "full_name": repo.full_name,
        "owner": user(repo.github, repo.owner),
        "private": repo.private,
        "visibility": "private" if repo.private else "public",
        "topics": [],
        "fork": repo.parent is not None,
        "default_branch": repo.default_branch,
        "clone_url": repo.clone_url,
    }


def label(repo, name):
    fields = {"name": name, "default": False, "archived_at": None, "archived_by": None}
    return identity(number_of(name), f"{repo.url}/labels/{name}") | fields | repo.labels[name]


def _conversation(pull):
    return {
        "number": pull.number,
        "state": pull.state,
        "title": pull.title,
        "body": pull.body or None,
        "user": user(pull.github, pull.user),
        "author_association": "CONTRIBUTOR",
        "draft": pull.draft,
        "labels": [label(pull.repo, name) for name in pull.labels],
        "assignees": [],
        "locked": False,
        **dict.fromkeys(("assignee", "milestone", "active_lock_reason")),
        "created_at": timestamp(pull.created),
        "updated_at": timestamp(pull.updated),
        "closed_at": timestamp(pull.closed),
    }


def _side(repo, ref, sha):
    owner = user(repo.github, repo.owner)
    return {"label": f"{repo.owner}:{ref}", "ref": ref, "sha": sha, "user": owner, "repo": repository(repo)}


def listed_pull(pull):
    repo, url = pull.repo, f"{pull.repo.url}/pulls/{pull.number}"
    links = "comments commits issue review_comment review_comments statuses"
    return {
        **identity(pull.id, url, f"{repo.html_url}/pull/{pull.number}", f"{links} diff patch"),
        **_conversation(pull),
        "issue_url": f"{repo.url}/issues/{pull.number}",
        "_links": {name: {"href": url} for name in f"{links} self html".split()},
        "head": _side(pull.source, pull.branch, pull.head),
        "base": _side(repo, pull.base_ref, pull.base),
        "merge_commit_sha": pull.merge_commit,
        "merged_at": timestamp(pull.merged_by and pull.closed),
        "auto_merge": None,
        "requested_reviewers": [],
        "requested_teams": [],
    }


def full_pull(pull, *, computed=True):
    """Webhooks go out before GitHub has worked out whether a pull request can merge."""
    files = pull.repo.store.changed_files(pull.merge_base, pull.head)
    mergeable = bool(pull.test_merge()) if computed and pull.state == "open" else None
    commits = pull.repo.store.of_commits("rev-list", "--count", f"{pull.base}..{pull.head}")
    return listed_pull(pull) | {
        "additions": sum(file[2] for file in files),
        "deletions": sum(file[3] for file in files),
        "changed_files": len(files),
        "commits": int(commits),
        "comments": len(pull.comments),
        "mergeable": mergeable,
        "mergeable_state": {None: "unknown", True: "clean", False: "dirty"}[mergeable],
        "merged": bool(pull.merged_by),
        "merged_by": pull.merged_by and user(pull.github, pull.merged_by),
        "maintainer_can_modify": False,
        "review_comments": len(pull.review_comments),
    }


def pull_reference(pull):
    """A pull request as checks and runs list it. They never list a fork's."""
    repo = {"id": pull.repo.id, "url": pull.repo.url, "name": pull.repo.name}
    return {
        "id": pull.id,
        "number": pull.number,
        "url": f"{pull.repo.url}/pulls/{pull.number}",
        "head": {"ref": pull.branch, "sha": pull.head, "repo": repo},
        "base": {"ref": pull.base_ref, "sha": pull.base, "repo": repo},
    }


def pulls_at(repo, sha):
    pulls = repo.pulls.values()
    return [pull_reference(pull) for pull in pulls if (pull.head, pull.source, pull.state) == (sha, repo, "open")]


def issue(pull):
    """Of an issue, or of a pull request."""
    repo, page = pull.repo, f"{pull.repo.html_url}/{pull.page}/{pull.number}"
    is_pull = pull.page == "pull"
    links = {"url": f"{repo.url}/pulls/{pull.number}", "html_url": page, "diff_url": page, "patch_url": page}
    return {
        **identity(pull.id, f"{repo.url}/issues/{pull.number}", page, "comments events labels"),
        **_conversation(pull),
        "repository_url": repo.url,
        "comments": len(pull.comments),
        **({"pull_request": links} if is_pull else {"state_reason": pull.state_reason, "locked": pull.locked}),
        "reactions": _reaction_counts(page, []),
    }


def comment(said):
    repo, number = said.pull.repo, said.pull.number
    url = f"{repo.url}/issues/comments/{said.id}"
    return {
        **identity(said.id, url, f"{repo.html_url}/{said.pull.page}/{number}#issuecomment-{said.id}"),
        "issue_url": f"{repo.url}/issues/{number}",
        "body": said.body,
        "user": user(repo.github, said.user),
        "created_at": timestamp(said.created),
        "updated_at": timestamp(said.updated),
        "author_association": "CONTRIBUTOR",
        "performed_via_github_app": app(repo.github, said.user),
        "reactions": _reaction_counts(url, [given.content for given in said.reactions]),
    }


def _reaction_counts(url, given):
    return {"url": f"{url}/reactions", "total_count": len(given)} | {name: given.count(name) for name in REACTIONS}


def reaction(github, given):
    fields = {"user": user(github, given.user), "content": given.content, "created_at": timestamp(given.created)}
    return {"id": given.id, "node_id": f"R_{given.id}"} | fields


def issue_event(repo, event):
    return {
        **identity(event.id, f"{repo.url}/issues/events/{event.id}"),
        "event": event.event,
        "actor": user(repo.github, event.actor),
        "created_at": timestamp(event.created),
        "commit_id": event.commit,
        "commit_url": None,
        "performed_via_github_app": None,
        **({"label": {"name": event.label, "color": "ededed"}} if event.label else {}),
    }


def check(repo, run):
    url, page = f"{repo.url}/check-runs/{run.id}", f"{repo.html_url}/runs/{run.id}"
    output = {"title": run.title, "summary": run.summary, "text": run.text}
    return {
        **identity(run.id, url, page),
        "name": run.name,
        "head_sha": run.head_sha,
        "status": run.status,
        "conclusion": run.conclusion,
        "external_id": run.external_id,
        "details_url": run.details_url or page,
        "app": app(repo.github, run.user),
        "started_at": timestamp(run.created),
        "completed_at": timestamp(run.completed),
        "check_suite": {"id": run.suite.id if run.suite else number_of(run.head_sha + run.user)},
        "pull_requests": pulls_at(repo, run.head_sha),
        "output": output | {"annotations_count": len(run.annotations), "annotations_url": f"{url}/annotations"},
    }


def status(repo, given):
    return {
        **identity(given.id, f"{repo.url}/statuses/{given.sha}", links="avatar"),
        "state": given.state,
        "context": given.context,
        "description": given.description,
        "target_url": given.target_url,
        "creator": user(repo.github, given.user),
        **dict.fromkeys(("created_at", "updated_at"), timestamp(given.created)),
    }


def brief_commit(sha):
    who = {"name": "developer", "email": "developer@example.com"}
    return {"id": sha, "tree_id": sha, "message": "Change", "timestamp": LONG_AGO, "author": who, "committer": who}


def push(repo, branch, before, after, pusher):
    """A push of one commit, however many there were: GitHub also cuts the list short."""
    commits = []
    if before and after:
        files = repo.store.changed_files(before, after)
        kinds = {"added": "A", "removed": "D", "modified": "M"}
        paths = {kind: [file[0] for file in files if file[1] == letter] for kind, letter in kinds.items()}
        commits = [brief_commit(after) | paths | {"distinct": True, "url": f"{repo.html_url}/commit/{after}"}]
    return {
        "ref": f"refs/heads/{branch}",
        "before": before or "0" * 40,
        "after": after or "0" * 40,
        "base_ref": None,
        "created": not before,
        "deleted": not after,
        "compare": repo.html_url,
        "pusher": {"name": pusher},
        "forced": bool(commits) and repo.store.merge_base(before, after) != before,
        "commits": commits,
        "head_commit": commits[0] if commits else None,
    }


def merge_group(group):
    return {
        "head_sha": group.head,
        "head_ref": f"refs/heads/{group.branch}",
        "head_commit": brief_commit(group.head),
        "base_sha": group.base,
        "base_ref": f"refs/heads/{group.base_ref}",
    }
