"""GitHub's REST API, over a `World`. An answer of None is a 404."""

import io
import json
import zipfile

from tests.bot.model import shapes
from tests.bot.model.world import BOT, WRITER

ROUTES = {}


def _route(name):
    """A handler gets the world, the query or the body, and what stands for each `*`."""
    return lambda handler: ROUTES.setdefault(name, handler)


def _by_id(things, number):
    return next((thing for thing in things if thing.id == number), None)


def _find_comment(world, number):
    found = ((pull, comment) for pull in world.pulls.values() for comment in pull.comments if comment.id == number)
    return next(found, (None, None))


@_route("GET /")
def _repository(_world, _):
    return shapes.REPOSITORY


@_route("GET /branches/*")
def _branch(_world, _, _name):
    return {"protection": {"required_status_checks": {"contexts": ["Pawl", "Pawl bench"]}}}


@_route("GET /pulls/*")
def _pull(world, _, number):
    return shapes.pull(world, world.pulls[number]) if number in world.pulls else None


@_route("GET /pulls")
def _pulls(world, query):
    states = {"open": (True,), "closed": (False,), "all": (True, False)}[query.get("state", "open")]
    branch = query.get("head", "").partition(":")[2]
    return [
        shapes.pull(world, pull) | {"comments": 0}
        for pull in sorted(world.pulls.values(), key=lambda pull: -pull.updated)
        if pull.open in states and query.get("base", pull.base) == pull.base and branch in ("", pull.branch)
    ]


@_route("GET /pulls/*/reviews")
def _reviews(world, _, number):
    return [
        {"id": line["id"], "user": line["user"], "commit_id": line["original_commit_id"]}
        | {"submitted_at": line["created_at"]}
        for line in _lines(world, _, number)
    ]


@_route("GET /pulls/*/comments")
def _lines(world, _, number):
    return world.listed(world.pulls[number].lines, world.setting.comment_lag)


@_route("POST /pulls/comments/*/reactions")
def _react_on_line(world, body, number):
    line = _by_id([line for pull in world.pulls.values() for line in pull.lines], number)
    if line:
        line.data = line.data | {"reactions": {body["content"]: 1}}
    return line and {"user": shapes.user(BOT)}


@_route("GET /commits/*/pulls")
def _pulls_with(world, _, commit):
    return [pull for pull in _pulls(world, {}) if pull["head"]["sha"] == commit]


@_route("GET /collaborators/*/permission")
def _permission(_world, _, user):
    return {"permission": "write" if user == WRITER else "read"}


@_route("GET /activity")
def _activity(world, query):
    log = world.push_log(query["ref"].removeprefix("refs/heads/"))
    return log and log[::-1]


@_route("GET /issues/*/events")
def _events(world, _, number):
    return world.listed(world.pulls[number].events, world.setting.event_lag)


@_route("DELETE /issues/*/labels/*")
def _unlabel(world, _, number, label):
    if label in world.pulls[number].labels:
        world.set_label(world.pulls[number], label, BOT, on=False)


@_route("GET /issues/*/comments")
def _comments(world, _, number):
    return world.listed(world.pulls[number].comments, world.setting.comment_lag)


@_route("GET /issues/comments")
def _all_comments(world, _):
    return [
        comment for pull in world.pulls.values() for comment in world.listed(pull.comments, world.setting.comment_lag)
    ]


@_route("GET /issues/comments/*")
def _one_comment(world, _, number):
    _, comment = _find_comment(world, number)
    return comment and comment.data


@_route("POST /issues/*/comments")
def _comment(world, body, number):
    return world.comment(world.pulls[number], body["body"], BOT).data


@_route("PATCH /issues/comments/*")
def _edit_comment(world, body, number):
    pull, comment = _find_comment(world, number)
    if comment:
        pull.updated = world.now
        comment.data = comment.data | {"body": body["body"], "updated_at": shapes.moment(world.now)}
    return comment and comment.data


@_route("DELETE /issues/comments/*")
def _delete_comment(world, _, number):
    pull, comment = _find_comment(world, number)
    if comment:
        world.delete_comment(pull, comment, BOT)


@_route("POST /issues/comments/*/reactions")
def _react(world, body, number):
    _, comment = _find_comment(world, number)
    if comment:
        comment.data = comment.data | {"reactions": comment.data["reactions"] | {body["content"]: 1}}
    return comment and {"user": shapes.user(BOT)}


@_route("GET /issues/comments/*/reactions")
def _reactions(world, query, number):
    _, comment = _find_comment(world, number)
    given = [name for name, count in comment.data["reactions"].items() if count] if comment else []
    return [{"user": shapes.user(BOT), "content": name} for name in given if query.get("content", name) == name]


@_route("GET /commits/*/check-runs")
def _checks(world, query, commit):
    found = [check for check in world.listed(world.checks, world.setting.check_lag) if check["head_sha"] == commit]
    return {"check_runs": [check for check in found if query.get("check_name", check["name"]) == check["name"]]}


@_route("GET /check-runs/*")
def _check(world, _, number):
    return _by_id(world.checks, number).data


@_route("POST /check-runs")
def _create_check(world, body):
    world.checks.append(world.thing(**body, app={"slug": BOT.removesuffix("[bot]")}))
    return world.checks[-1].data


@_route("PATCH /check-runs/*")
def _edit_check(world, body, number):
    check = _by_id(world.checks, number)
    check.data = check.data | {"conclusion": None} | body
    return check.data


@_route("POST /statuses/*")
def _create_status(world, body, commit):
    world.statuses.append(world.thing(**body, sha=commit, creator=shapes.user(BOT)))
    return world.statuses[-1].data


@_route("GET /commits/*/statuses")
def _statuses(world, _, commit):
    return [
        status for status in reversed(world.listed(world.statuses, world.setting.check_lag)) if status["sha"] == commit
    ]


@_route("POST /actions/workflows/*/dispatches")
def _dispatch(world, body, _file):
    return {"workflow_run_id": world.dispatch(body["inputs"], json.loads(body["inputs"]["request"])).id}


@_route("GET /actions/workflows/*/runs")
def _runs(world, query, _file):
    if query["event"] == "workflow_dispatch":
        return {"workflow_runs": world.listed(world.runs, world.setting.check_lag)}
    wanted = (
        run
        for run in world.listed(world.wake_runs, world.setting.check_lag)
        if (run["actor"]["login"], run["event"]) == (query.get("actor"), query["event"])
    )
    return {"workflow_runs": [run for run in wanted if run["head_branch"] == query.get("branch")]}


@_route("GET /actions/runs/*")
def _run(world, _, number):
    return _by_id(world.runs, number).data


@_route("GET /actions/runs/*/jobs")
def _jobs(world, _, number):
    run = _by_id(world.runs, number)
    times = {"started_at": shapes.moment(run.at), "completed_at": shapes.moment(run.ended) if run.ended else None}
    return {"jobs": [run.data | times | {"name": "measure", "runner_name": "gpu"}]}


@_route("POST /actions/runs/*/cancel")
def _cancel(world, _, number):
    """The manual says that the result of a run which the bot has replaced or cancelled is ignored."""
    run = _by_id(world.runs, number)
    story = world.pulls[run.request["pull_request"]].story
    if not run.ended:
        world.end_run(run, "cancelled")
    elif not any(each.fetched for each in run.measurements):
        story.measurements = [each for each in story.measurements if each not in run.measurements]
        story.unanswered.update(run.names)
    return {}


@_route("GET /actions/runs/*/artifacts")
def _artifacts(world, _, number):
    uploaded = _by_id(world.runs, number).result is not None
    return {"artifacts": [{"id": number, "name": "pawl-result", "size_in_bytes": 1000}] if uploaded else []}


@_route("GET /actions/artifacts/*/zip")
def _download(world, _, number):
    run, archive = _by_id(world.runs, number), io.BytesIO()
    for measurement in run.measurements:
        measurement.fetched, measurement.fetched_at = True, world.now
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("request.json", run.inputs["request"])
        files.writestr("result.json", json.dumps(run.result))
    return archive.getvalue()
