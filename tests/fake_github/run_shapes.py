"""The JSON that GitHub sends for workflows, runs, jobs and artifacts."""

import hashlib

from tests.fake_github.shapes import (
    LONG_AGO,
    brief_commit,
    identity,
    number_of,
    pulls_at,
    repository,
    timestamp,
    user,
)


def workflow(repo, file):
    return {
        **identity(number_of(file), f"{repo.url}/actions/workflows/{number_of(file)}", repo.html_url, "badge"),
        "name": file,
        "path": f".github/workflows/{file}",
        "state": "active",
        "created_at": LONG_AGO,
        "updated_at": LONG_AGO,
    }


def run(started):
    repo, path = started.repo, f"actions/runs/{started.id}"
    links = "artifacts cancel check_suite jobs logs rerun workflow"
    return {
        **identity(started.id, f"{repo.url}/{path}", f"{repo.html_url}/{path}", links),
        "name": started.title,
        "display_title": started.title,
        "event": started.event,
        "path": f".github/workflows/{started.workflow}",
        "workflow_id": number_of(started.workflow),
        "status": started.status,
        "conclusion": started.conclusion,
        "previous_attempt_url": None,
        "head_branch": started.branch,
        "head_sha": started.head,
        "head_commit": brief_commit(started.head),
        "run_number": started.number,
        "run_attempt": started.attempt,
        "updated_at": timestamp(started.updated),
        "check_suite_id": started.id,
        "check_suite_node_id": f"S_{started.id}",
        **dict.fromkeys(("created_at", "run_started_at"), timestamp(started.created)),
        **dict.fromkeys(("actor", "triggering_actor"), user(repo.github, started.user)),
        "repository": repository(repo),
        "head_repository": repository(started.pull.source if started.pull else repo),
        "pull_requests": pulls_at(repo, started.head) if started.pull else [],
    }


def job(started, task):
    repo, path = started.repo, f"actions/runs/{started.id}"
    runner = {"runner_id": 1, "runner_name": "gpu-1", "runner_group_id": 1, "runner_group_name": "Default"}
    return {
        **identity(task.id, f"{repo.url}/actions/jobs/{task.id}", f"{repo.html_url}/{path}/job/{task.id}", "check_run"),
        "run_id": started.id,
        "run_url": f"{repo.url}/{path}",
        "run_attempt": started.attempt,
        "name": task.name,
        "workflow_name": started.title,
        "labels": task.labels,
        "steps": [],
        "head_sha": started.head,
        "head_branch": started.branch,
        "status": task.status,
        "conclusion": task.conclusion,
        "completed_at": timestamp(task.completed),
        # GitHub gives a start time even to a job that is still queued.
        "created_at": timestamp(task.created),
        "started_at": timestamp(task.started or task.created),
        **(runner if task.started else dict.fromkeys(runner)),
    }


def artifact(stored):
    started, repo = stored.run, stored.run.repo
    url = f"{repo.url}/actions/artifacts/{stored.id}"
    origin = {"id": started.id, "repository_id": repo.id, "head_repository_id": repo.id}
    return {
        **identity(stored.id, url),
        "name": stored.name,
        "size_in_bytes": len(stored.content),
        "archive_download_url": f"{url}/zip",
        "digest": f"sha256:{hashlib.sha256(stored.content).hexdigest()}",
        "expired": stored.expired,
        **dict.fromkeys(("created_at", "updated_at"), timestamp(stored.created)),
        "expires_at": timestamp(stored.created + 90 * 86400),
        "workflow_run": origin | {"head_branch": started.branch, "head_sha": started.head},
    }
