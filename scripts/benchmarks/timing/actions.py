"""The steps that run in Actions, each with its fetch from the fake GitHub, and the commands that set them up."""

from tests.job.projects import MEASURED, dispatch
from timing.hosting import Hosted, fake_github, require_verdict
from timing.measuring import PAWL, measure, measure_cold
from timing.table import Row


def rows(plan):
    for project in plan.projects():
        with fake_github(plan) as github:
            hosted = Hosted(github, project, "serverless", MEASURED)
            pull = hosted.repo.open_pull(hosted.change(), body="Adds a function to five modules.")
            yield from _check(hosted)
            if project.size != "tenfold" or plan.full:
                yield from _run(hosted, pull)
            yield from _administer(hosted)
            yield from _reconcile(hosted, pull)


def _check(hosted):
    github = hosted.repo.github
    event = next(event for event in github.hooks.events if event.name == "pull_request")
    env = hosted.repo.actions_environment(event.name, event.payload) | {"PAWL_CACHE_DIR": github.folder / "cache"}
    env |= {name: github.folder / name for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
    for state in ("empty", "warm"):
        cost = measure([PAWL, "job", "check"], github.folder, env=env)
        yield Row(f"`job check`, {state} cache", hosted.project, cost)


def _reconcile(hosted, pull):
    github, event = hosted.repo.github, hosted.repo.bot_triggers()[-1]
    env = hosted.repo.actions_environment(event.name, event.payload)
    cost = measure_cold([PAWL, "reconcile"], github.folder, env=env, statuses=(0,))
    require_verdict(pull)
    yield Row("`reconcile`, a new pull request, empty cache", hosted.project, cost)


def _run(hosted, pull):
    run, folder = dispatch(pull), hosted.repo.github.folder
    env = hosted.repo.actions_environment("workflow_dispatch", run_id=run.id)
    fetching = env | {"PAWL_REQUEST": run.inputs["request"]}
    yield Row("`job fetch`", hosted.project, measure([PAWL, "job", "fetch", "job"], folder, env=fetching))
    del env["GITHUB_TOKEN"]
    cost = measure([PAWL, "job", "measure", "job"], folder, env=env)
    yield Row("`job measure`, an instant benchmark", hosted.project, cost)
    hosted.repo.runs.remove(run)


def _administer(hosted):
    github = hosted.repo.github
    env = {"PAWL_GITHUB_API_URL": github.api_url, "GH_TOKEN": github.user_token()}
    for command in ("setup", "doctor"):
        cost = measure([PAWL, command, "--repo", hosted.repo.full_name], hosted.project.folder, env=env)
        yield Row(f"`{command}`", hosted.project, cost)
