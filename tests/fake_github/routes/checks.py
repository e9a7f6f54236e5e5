"""Check runs and commit statuses."""

from tests.fake_github import merge_box, shapes
from tests.fake_github.records import Check, Status
from tests.fake_github.routing import REPO, ApiError, Response, found, paginate, require, route

_CHECK = f"{REPO}/check-runs/{{check_run_id}}"
_LISTED_SUITES = 1000
_STATUSES_OF_A_NAME = 1000
_BUTTON_LIMITS = {"label": 20, "identifier": 20, "description": 40}
_ANNOTATION_EXTRAS = ("start_column", "end_column", "title", "raw_details")


@route("POST", f"{REPO}/check-runs", "checks:write")
def create_check(request, repo):
    github, asked = request.github, _valid(request)
    require(asked.get("name"), "name is missing")
    require(repo.store.has_commit(asked.get("head_sha", "")), "No commit found for SHA")
    check = Check(github.next_id(), request.user, github.now(), asked["name"], asked["head_sha"])
    check.suite = merge_box.suite_for(repo, check.head_sha, request.user)
    _apply(request, check, asked)
    repo.checks.append(check)
    return Response(201, shapes.check(repo, check))


@route("PATCH", _CHECK, "checks:write")
def update_check(request, repo, check_run_id):
    check = _find(repo, check_run_id)
    if check.user != request.user:
        raise ApiError(403, "Invalid app_id: a check run can only be modified by the App that created it")
    _apply(request, check, _valid(request))
    return shapes.check(repo, check)


@route("GET", _CHECK, "checks:read")
def get_check(request, repo, check_run_id):
    return shapes.check(repo, _find(repo, check_run_id))


@route("GET", f"{_CHECK}/annotations", "checks:read")
def list_annotations(request, repo, check_run_id):
    defaults = dict.fromkeys(_ANNOTATION_EXTRAS) | {"blob_href": repo.html_url}
    return paginate(request, _find(repo, check_run_id).annotations, lambda each: defaults | each)


@route("GET", f"{REPO}/commits/{{ref+}}/check-runs", "checks:read")
def list_checks(request, repo, ref):
    github, query = request.github, request.query
    checks = [check for check in github.listed(repo.checks) if check.head_sha == repo.resolve(ref)]
    newest_suites = [run for run in repo.runs if run.head == repo.resolve(ref)][-_LISTED_SUITES:]
    checks = [check for check in checks if check.suite is None or check.suite in newest_suites]
    if query.get("filter", "latest") == "latest":
        checks = list({(check.user, check.name): check for check in checks}.values())

    def wanted(check):
        facts = {"check_name": check.name, "status": check.status, "app_id": str(shapes.app(github, check.user)["id"])}
        return all(query.get(name, value) == value for name, value in facts.items())

    newest_first = sorted(filter(wanted, checks), key=lambda check: -check.id)
    return paginate(request, newest_first, lambda check: shapes.check(repo, check), "check_runs")


@route("POST", f"{REPO}/statuses/{{sha}}", "statuses:write")
def create_status(request, repo, sha):
    github, asked = request.github, request.json
    require(repo.store.has_commit(sha), "No commit found for SHA")
    require(len(asked.get("description") or "") <= 140, "description is too long (maximum is 140 characters)")
    require(max(asked.get("description") or " ") <= "\uffff", "description doesn't accept 4-byte Unicode")
    require(asked.get("state") in ("error", "failure", "pending", "success"), "state is not included in the list")
    context = asked.get("context", "default")
    earlier = sum((status.sha, status.context) == (sha, context) for status in repo.statuses)
    require(earlier < _STATUSES_OF_A_NAME, "This SHA and context has reached the maximum number of statuses.")
    details = asked["state"], context, asked.get("description"), asked.get("target_url")
    repo.statuses.append(Status(github.next_id(), request.user, github.now(), sha, *details))
    return Response(201, shapes.status(repo, repo.statuses[-1]))


@route("GET", f"{REPO}/commits/{{ref+}}/statuses", "statuses:read")
def list_statuses(request, repo, ref):
    statuses = [status for status in request.github.listed(reversed(repo.statuses)) if status.sha == repo.resolve(ref)]
    return paginate(request, statuses, lambda status: shapes.status(repo, status))


def _find(repo, check_run_id):
    return found(next((check for check in repo.checks if check.id == check_run_id), None))


def _valid(request):
    if request.token.kind == "user":
        raise ApiError(403, "You must authenticate via a GitHub App.")
    asked = request.json
    require(asked.get("status") != "completed" or asked.get("conclusion"), "a completed check needs a conclusion")
    if "output" in asked:
        _check_output(asked["output"])
    require(len(asked.get("actions", ())) <= 3, "more than 3 actions")
    for button in asked.get("actions", ()):
        require(all(len(button[name]) <= most for name, most in _BUTTON_LIMITS.items()), "an action's text is too long")
    return asked


def _check_output(output):
    require("title" in output and "summary" in output, "output needs a title and a summary")
    require(all(len(output.get(name, "").encode()) <= 65535 for name in ("summary", "text")), "over 65535 bytes")
    require(len(output.get("annotations", ())) <= 50, "more than 50 annotations")
    for annotation in output.get("annotations", ()):
        require(len(annotation["message"].encode()) <= 65536, "an annotation's message is too long")
        require(len(annotation.get("title", "")) <= 255, "an annotation's title is too long")


def _apply(request, check, asked):
    output = asked.get("output", {})
    vars(check).update({name: asked[name] for name in ("name", "status", "external_id", "actions") if name in asked})
    vars(check).update({name: output[name] for name in ("title", "summary", "text") if name in output})
    check.annotations += output.get("annotations", ())
    if request.token.kind != "actions":
        check.details_url = asked.get("details_url", check.details_url)
    if asked.get("conclusion"):
        check.conclusion, check.completed = asked["conclusion"], request.github.now()
    if check.conclusion:  # a finished check can't be set going again: that takes a new check run
        check.status = "completed"
