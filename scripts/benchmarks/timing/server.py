"""The real `pawl serve`. Its CPU and memory include its workers; the memory is that at the end of each case."""

import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from multiprocessing import get_context

import psutil

from tests.support.postgres import running_cluster
from tests.support.server import Server
from timing.hosting import Hosted, fake_github, require_verdict
from timing.load import as_request, send_load
from timing.measuring import Cost, middle, tree_megabytes
from timing.table import Row, Target

PAYLOAD_BYTES = 25_000  # about what GitHub sends for a pull request
RATE, SECONDS = 500, 10
IDLE_REPOSITORIES = 20


def rows(plan):
    for project in plan.projects():
        with fake_github(plan) as github:
            hosted = Hosted(github, project, "server")
            with _serving(plan, github) as server:
                yield from _verdicts(plan, server, hosted)
                if project.size == "large":
                    yield from _intake(server, hosted)
    if plan.full:
        yield _sweep(plan)


@contextmanager
def _serving(plan, github, **settings):
    with running_cluster() if plan.postgres else nullcontext() as cluster:
        settings |= {"database_url": cluster and cluster.new_database(), "posts_per_minute": 10_000}
        with Server(github, github.folder / "server", **settings) as server:
            yield server


def _cost_of(server, action):
    """Of the server, its workers and the git processes that they have waited for."""
    process = psutil.Process(server.process.pid)

    def cpu():
        return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children()))

    spent, started = cpu(), time.perf_counter()
    action()
    wall = time.perf_counter() - started
    server.wait_until_idle()
    return Cost(wall, cpu() - spent, tree_megabytes([process, *process.children()]))


def _verdicts(plan, server, hosted):
    """From the delivery of a held event until the check has its conclusion."""
    github = server.github

    def deliver():
        github.hooks.flush()
        github.wait_for(lambda: (check := pull.checks.get("Pawl")) and check.conclusion, 900)
        require_verdict(pull)

    yield Row("The first sweep", hosted.project, _cost_of(server, server.wait_until_idle))
    github.hooks.hold()
    pull = hosted.repo.open_pull(hosted.change())
    yield Row("The first pull request", hosted.project, _cost_of(server, deliver))
    costs = []
    for _ in range(plan.runs):
        time.sleep(1)  # or the pushes would count as one burst
        github.hooks.hold()
        pull.push(hosted.change(), start="main")
        costs.append(_cost_of(server, deliver))
    cost, slowest = middle(costs), f"slowest of {len(costs)}: {max(costs).wall:.2f} s"
    targets = (Target(cost.wall, "<", 2, " s"),) if hosted.project.size == "large" else ()
    yield Row("Push to verdict, warm", hosted.project, cost, slowest, targets)


def _intake(server, hosted):
    github, total = server.github, RATE * SECONDS
    pulls = [hosted.repo.open_pull(hosted.change()) for _ in range(10)]
    server.wait_until_idle()
    events = [event for event in github.hooks.events if event.action == "opened"][-len(pulls) :]
    numbered = (events[0].payload["pull_request"] | {"number": 1000 + number} for number in range(total))
    usual = [as_request(github, event, PAYLOAD_BYTES) for event in events]
    distinct = [as_request(github, events[0], PAYLOAD_BYTES, pull_request=pull) for pull in numbered]
    loads = {
        f"{RATE} deliveries a second, on 10 pull requests": (usual, RATE, total),
        "Deliveries of 25 MB, one every two seconds": ([as_request(github, events[0], 25 << 20)], 0.5, 3),
        f"{RATE} deliveries a second, each on another": (distinct, RATE, total),
    }
    with ProcessPoolExecutor(1, get_context("spawn")) as sender:
        sender.submit(int).result()
        for case, load in loads.items():
            checks = len(hosted.repo.checks)
            sending = sender.submit(send_load, server.logged("listening")[0]["port"], *load)
            while not sending.done():
                hosted.random.choice(pulls).push(hosted.change(), start="main")
                time.sleep(0.25)
            yield _intake_row(case, hosted, sending.result(), len(hosted.repo.checks) - checks, load[1] == RATE)


def _intake_row(case, hosted, answers, gates, has_target):
    waits = sorted(1000 * wait for _, wait in answers)
    accepted = Target(100 * sum(status == 202 for status, _ in answers) / len(answers), "≥", 100, "% accepted")
    p99 = Target(waits[int(0.99 * (len(waits) - 1))], "<", 100, " ms at p99")
    note = f"median {waits[len(waits) // 2]:.0f} ms, slowest {waits[-1]:.0f} ms, {gates} checks posted meanwhile"
    return Row(case, hosted.project, None, note, (accepted, p99) if has_target else (accepted,))


def _sweep(plan):
    with fake_github(plan) as github:
        for number in range(IDLE_REPOSITORIES):
            repo = github.create_repository(f"acme/project-{number}", {"a.py": "print(0)\n"})
            repo.open_pull({"b.py": "print(1)\n"})
        with _serving(plan, github, sweep_seconds=10) as server:
            github.wait_for(lambda: all(repo.checks for repo in github.repositories.values()))
            time.sleep(10)
            looks = server.metric("pawl_jobs_total", kind="look")
            cost = _cost_of(server, lambda: time.sleep(20))
            looks = server.metric("pawl_jobs_total", kind="look") - looks
    return Row(
        "Idle sweeps", f"{IDLE_REPOSITORIES} repositories", cost, f"{1000 * cost.cpu / looks:.0f} ms of CPU each"
    )
