"""Issues, and their and pull requests' conversations: comments, reactions, labels and events."""

from tests.fake_github import shapes
from tests.fake_github.auth import authorize
from tests.fake_github.records import Reaction
from tests.fake_github.routing import REPO, ApiError, Response, found, paginate, require, route

_ISSUE = f"{REPO}/issues/{{issue_number}}"
_COMMENT = f"{REPO}/issues/comments/{{comment_id}}"
_READ = "issues:read|pull_requests:read"
_WRITE = "issues:write|pull_requests:write"


@route("GET", _COMMENT, _READ)
def get_comment(request, repo, comment_id):
    return shapes.comment(found(repo.comments.get(comment_id)))


@route("GET", f"{REPO}/issues/comments", _READ)
def list_repository_comments(request, repo):
    comments = listed_comments(request, repo.comments.values())
    comments.sort(key=lambda each: getattr(each, request.query.get("sort", "created")))
    return paginate(request, comments[:: -1 if request.query.get("direction") == "desc" else 1], shapes.comment)


@route("GET", _ISSUE, _READ)
def get_issue(request, repo, issue_number):
    return shapes.issue(_conversation(request, repo, issue_number))


@route("GET", f"{REPO}/issues", "issues:read")
def list_issues(request, repo):
    """Pull requests are among them."""
    state, creator, since = request.query.get("state", "open"), request.query.get("creator"), request.query.get("since")
    issues = [each for each in repo.issues.values() if repo.has_issues and not (each.deleted or each.moved_to)]
    wanted = [
        each
        for each in request.github.listed([*issues, *repo.pulls.values()])
        if state in ("all", each.state) and creator in (None, each.user)
        if shapes.timestamp(each.updated) >= (since or "")
    ]
    return paginate(request, sorted(wanted, key=lambda each: -each.number), shapes.issue)


@route("POST", f"{REPO}/issues", "issues:write")
def create_issue(request, repo):
    if not repo.has_issues:
        raise ApiError(410, "Issues has been disabled in this repository.")
    return Response(201, shapes.issue(repo.open_issue(_title(request), _body(request), user=request.user)))


@route("PATCH", _ISSUE, "issues:write")
def update_issue(request, repo, issue_number):
    issue, asked = _conversation(request, repo, issue_number), request.json
    issue.title = _title(request) if "title" in asked else issue.title
    issue.body = _body(request) if "body" in asked else issue.body
    issue.updated = request.github.now()
    if (asked.get("state"), issue.state) == ("closed", "open"):
        issue.close(asked.get("state_reason") or "completed", user=request.user)
    elif (asked.get("state"), issue.state) == ("open", "closed"):
        issue.reopen(user=request.user)
    return shapes.issue(issue)


def _conversation(request, repo, number):
    """A pull request, or an issue that is still here. Only the permission for issues can write on one."""
    if number in repo.pulls:
        return repo.pulls[number]
    issue = found(repo.issues.get(number))
    if moved := issue.moved_to:
        rest = request.path.partition(f"/issues/{number}")[2]
        raise ApiError(301, "Moved Permanently", {"Location": f"{moved.repo.url}/issues/{moved.number}{rest}"})
    if issue.deleted or not repo.has_issues:
        raise ApiError(410, "This issue was deleted" if issue.deleted else "Issues are disabled for this repo")
    authorize(request.token, "issues:read" if request.method == "GET" else "issues:write", repo)
    return issue


@route("GET", f"{_ISSUE}/comments", _READ)
def list_comments(request, repo, issue_number):
    comments = _conversation(request, repo, issue_number).comments
    return paginate(request, listed_comments(request, comments), shapes.comment)


@route("POST", f"{_ISSUE}/comments", _WRITE)
def create_comment(request, repo, issue_number):
    conversation = _conversation(request, repo, issue_number)
    if getattr(conversation, "locked", False):
        raise ApiError(403, "Unable to create comment because issue is locked.")
    comment = conversation.comment(_body(request), user=request.user)
    return Response(201, shapes.comment(comment))


@route("PATCH", _COMMENT, _WRITE)
def update_comment(request, repo, comment_id):
    comment = found(repo.comments.get(comment_id))
    comment.pull.edit_comment(comment, _body(request), user=request.user)
    return shapes.comment(comment)


@route("DELETE", _COMMENT, _WRITE)
def delete_comment(request, repo, comment_id):
    comment = found(repo.comments.get(comment_id))
    comment.pull.delete_comment(comment, user=request.user)


@route("GET", f"{_COMMENT}/reactions", _READ)
def list_reactions(request, repo, comment_id):
    return reactions_to(request, found(repo.comments.get(comment_id)))


def reactions_to(request, comment):
    wanted = [each for each in comment.reactions if request.query.get("content", each.content) == each.content]
    return paginate(request, wanted, lambda each: shapes.reaction(request.github, each))


@route("POST", f"{_COMMENT}/reactions", _WRITE)
def create_reaction(request, repo, comment_id):
    return react(request, found(repo.comments.get(comment_id)))


def react(request, comment):
    github, content = request.github, request.json.get("content")
    require(content in shapes.REACTIONS, "content is not a reaction")
    reactions = comment.reactions
    if same := [each for each in reactions if (each.user, each.content) == (request.user, content)]:
        return shapes.reaction(github, same[0])
    reactions.append(Reaction(github.next_id(), request.user, content, github.now()))
    return Response(201, shapes.reaction(github, reactions[-1]))


@route("GET", f"{_ISSUE}/labels", _READ)
def list_labels(request, repo, issue_number):
    return paginate(request, found(repo.pulls.get(issue_number)).labels, lambda name: shapes.label(repo, name))


@route("POST", f"{_ISSUE}/labels", _WRITE)
def add_labels(request, repo, issue_number):
    pull, asked = found(repo.pulls.get(issue_number)), request.json
    for name in asked["labels"] if isinstance(asked, dict) else asked:
        pull.label(name, user=request.user)
    return [shapes.label(repo, name) for name in pull.labels]


@route("DELETE", f"{_ISSUE}/labels/{{name}}", _WRITE)
def remove_label(request, repo, issue_number, name):
    pull = found(repo.pulls.get(issue_number))
    pull.unlabel(found(name if name in pull.labels else None), user=request.user)
    return [shapes.label(repo, name) for name in pull.labels]


@route("GET", f"{_ISSUE}/events", _READ)
def list_events(request, repo, issue_number):
    events = request.github.listed(found(repo.pulls.get(issue_number)).events)
    return paginate(request, events, lambda each: shapes.issue_event(repo, each))


@route("GET", f"{_ISSUE}/timeline", _READ)
def list_timeline(request, repo, issue_number):
    pull = found(repo.pulls.get(issue_number))

    def shape(entry):
        if entry not in pull.comments:
            return shapes.issue_event(repo, entry)
        return shapes.comment(entry) | {"event": "commented", "actor": shapes.user(request.github, entry.user)}

    return paginate(request, sorted(request.github.listed(pull.events + pull.comments), key=lambda e: e.id), shape)


def listed_comments(request, comments):
    since = request.query.get("since", "")
    return [each for each in request.github.listed(comments) if shapes.timestamp(each.updated) >= since]


def _title(request):
    title = request.json.get("title")
    require(title and len(title) <= 256, "Title is blank, or too long (maximum is 256 characters)")
    return title


def _body(request):
    body = request.json.get("body")
    require(body, "Body cannot be blank")
    require(len(body) <= 65536, "Body is too long (maximum is 65536 characters)")
    return body
