"""Dispatches, runs, jobs and artifacts."""

import json
import secrets

from tests.fake_github import run_shapes, shapes
from tests.fake_github.routing import REPO, ApiError, Response, found, paginate, require, route
from tests.fake_github.runs import FakeRun, declared_inputs, run_title

_WORKFLOW = f"{REPO}/actions/workflows/{{workflow_id}}"
_RUN = f"{REPO}/actions/runs/{{run_id}}"
_ARTIFACT = f"{REPO}/actions/artifacts/{{artifact_id}}"


@route("POST", f"{_WORKFLOW}/dispatches", "actions:write")
def dispatch(request, repo, workflow_id):
    asked, inputs = request.json, request.json.get("inputs", {})
    text = found(repo.read(f".github/workflows/{workflow_id}"))
    branch = asked.get("ref", "").removeprefix("refs/heads/")
    require(branch in repo.branches, f"No ref found for: {branch}")
    declared = declared_inputs(text)
    require(declared is not None, "Workflow does not have 'workflow_dispatch' trigger")
    require(set(inputs) <= set(declared), f"Unexpected inputs provided: {sorted(set(inputs) - set(declared))}")
    require(all(isinstance(value, str) for value in inputs.values()), "Invalid value for an input: send strings")
    require(len(json.dumps(inputs)) <= 65535, "inputs are too large")
    support = request.github.run_details
    require(support != "refused" or "return_run_details" not in asked, '"return_run_details" is not a permitted key.')
    title = run_title(text, inputs, workflow_id)
    run = run_shapes.run(FakeRun(repo, workflow_id, request.user, title=title, inputs=inputs, branch=branch))
    if support == "supported" and (asked.get("return_run_details") or request.api_version >= "2026-03-10"):
        return {"workflow_run_id": run["id"], "run_url": run["url"], "html_url": run["html_url"]}
    return None


@route("GET", f"{REPO}/actions/runs", "actions:read")
@route("GET", f"{_WORKFLOW}/runs", "actions:read")
def list_runs(request, repo, workflow_id=None):
    github = request.github
    runs = github.listed(reversed(repo.runs), github.faults.run_lag)
    if workflow_id is not None:
        runs = [run for run in runs if workflow_id in (run.workflow, shapes.number_of(run.workflow))]
    return paginate(request, [run for run in runs if _matches(run, request.query)], run_shapes.run, "workflow_runs")


@route("GET", _RUN, "actions:read")
def get_run(request, repo, run_id):
    return run_shapes.run(_find(repo, run_id))


@route("GET", f"{_RUN}/jobs", "actions:read")
def list_jobs(request, repo, run_id):
    run = _find(repo, run_id)
    return paginate(request, run.jobs, lambda job: run_shapes.job(run, job), "jobs")


@route("POST", f"{_RUN}/cancel", "actions:write")
@route("POST", f"{_RUN}/force-cancel", "actions:write")
def cancel_run(request, repo, run_id):
    run = _find(repo, run_id)
    if run.status == "completed":
        raise ApiError(409, "Cannot cancel a workflow run that is completed.")
    if request.github.now() < run.created + request.github.faults.queue_lag:
        raise ApiError(409, "Cannot cancel a workflow run that has not been queued yet.")
    run.slow_to_cancel &= not request.path.endswith("force-cancel")
    run.cancel()
    return Response(202, {})


@route("GET", f"{_RUN}/artifacts", "actions:read")
def list_artifacts(request, repo, run_id):
    listed = _find(repo, run_id).listed_artifacts
    artifacts = [each for each in listed if request.query.get("name", each.name) == each.name]
    return paginate(request, artifacts, run_shapes.artifact, "artifacts")


@route("GET", _ARTIFACT, "actions:read")
def get_artifact(request, repo, artifact_id):
    return run_shapes.artifact(found(repo.artifacts.get(artifact_id)))


@route("GET", f"{_ARTIFACT}/{{archive_format}}", "actions:read")
def download_artifact(request, repo, artifact_id, archive_format):
    github, artifact = request.github, found(repo.artifacts.get(artifact_id))
    if artifact.expired:
        raise ApiError(410, "Artifact has expired")
    signature = secrets.token_hex()
    github.downloads[signature] = artifact, github.now() + 60
    # Another origin for the same socket, since GitHub's storage is another host, which must not get the token.
    return Response(302, None, {"Location": f"{github.url.replace('127.0.0.1', 'localhost')}/storage/{signature}"})


@route("GET", "/storage/{signature}", "nothing", api=False)
def read_storage(request, signature):
    github = request.github
    if "Authorization" in request.headers:
        github.violations.append("A token was sent to artifact storage")
    artifact, expires = found(github.downloads.get(signature))
    if expires < github.now():
        raise ApiError(403, "The signature has expired")
    return Response(200, artifact.content, {"Content-Type": "application/zip"})


def _find(repo, run_id):
    return found(next((run for run in repo.runs if run.id == run_id), None))


def _matches(run, query):
    facts = {"event": run.event, "branch": run.branch, "head_sha": run.head, "actor": run.user}
    since, _, until = query.get("created", "").lstrip(">=").partition("..")
    return (
        all(query.get(name, value) == value for name, value in facts.items())
        and query.get("status", run.status) in (run.status, run.conclusion)
        and since <= shapes.timestamp(run.created) <= (until or "9")
    )
