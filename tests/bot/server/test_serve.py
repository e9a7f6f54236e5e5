"""The real server against the fake GitHub, from webhook to verdict."""

import json
import signal
import threading
from contextlib import contextmanager

from pawlbot.admin.workflows import workflow_files
from tests.fake_github.webhooks import Event
from tests.support.server import Server

GATE_CHECK = "Pawl"
TANGLED = "def choose(x):\n" + "".join(f"    if x == {n}:\n        return {n}\n" for n in range(25)) + "\n\nchoose(1)\n"
POLICY = '[bench.speed]\ncommand = "true"\n\n[bot.bench]\nconcurrent-runs = 3\n'


def bench_result(request):
    return {
        "schema": 1,
        "kind": "bench",
        "verdict": "pass",
        "commits": {"base": request["base"], "head": request["head"]},
        "benchmarks": [{"name": "speed", "verdict": "pass", "runs": 6}],
    }


def create(github, name="acme/project"):
    return github.create_repository(name, {"pawl.toml": POLICY, **workflow_files("server")}, private=True)


def verdict(pull):
    return pull.github.wait_for(lambda: (check := pull.checks.get(GATE_CHECK)) and check.conclusion and check)


@contextmanager
def held_fetch(github):
    """The next fetch hangs until the block ends. Gives the event that it has begun."""
    begun, release = threading.Event(), threading.Event()

    def hang():
        begun.set()
        github.lock.release()
        release.wait()
        github.lock.acquire()

    github.faults.on("GIT", hang)
    try:
        yield begun
    finally:
        release.set()


def test_a_kill_after_the_answer_loses_nothing_and_repeats_make_nothing_twice(github, tmp_path, database_url):
    repo = create(github)
    with Server(github, tmp_path, database_url=database_url, takeover_seconds=3) as server:
        server.wait_until_idle()
        github.faults.fail("GET /app/installations$", 403, times=float("inf"))  # so that no sweep can make up for it
        with held_fetch(github) as begun:
            pull = repo.open_pull({"tangled.py": TANGLED}, fork=True)
            pull.label("run-bench")
            github.hooks.flush()
            assert begun.wait(120)
            server.kill()
        events = [delivery.event for delivery in github.hooks.deliveries if delivery.status == 202]
        assert [event.action for event in events] == ["opened", "labeled"]
        server.start()
        check = verdict(pull)
        assert (check.conclusion, check.annotations[0]["path"]) == ("failure", "tangled.py")
        [run] = github.wait_for(lambda: repo.dispatches)
        run.complete(bench_result(run.request))
        github.wait_for(lambda: all(check.conclusion for check in repo.checks) and len(pull.checks) == 2)
        looks = server.metric("pawl_jobs_total", kind="look")
        assert [github.hooks.send(event) for event in events] == [202, 202]
        github.wait_for(lambda: server.metric("pawl_jobs_total", kind="look") >= looks + 2)
    assert (len(repo.dispatches), len(pull.bot_comments), run.request["head"]) == (1, 2, pull.head)


def test_pushes_are_cheap_and_looks_that_find_nothing_write_nothing(enterprise_github, tmp_path):
    github = enterprise_github
    repo = create(github)
    with Server(github, tmp_path) as server:
        server.wait_until_idle()
        pull = repo.open_pull({"a.py": TANGLED})
        server.wait_until_idle()
        assert verdict(pull).conclusion == "failure"
        github.calls.clear()
        pull.push({"a.py": "print(1)\n"})
        server.wait_until_idle()
        assert verdict(pull).conclusion == "success"
        assert len(github.calls) <= 12 and len(pull.bot_comments) == 1
        github.calls.clear()
        github.hooks.send(next(event for event in github.hooks.events if event.action == "synchronize"))
        server.wait_until_idle()
        assert github.calls and not github.writes
    assert all(json.loads(line)["event"] for line in server.log.splitlines())
    assert not [secret for secret in (*github.tokens, github.app.webhook_secret) if secret in server.log]


def test_a_hand_made_delivery_finds_the_record_that_a_real_one_left(github, tmp_path):
    repo = create(github)
    with Server(github, tmp_path) as server:
        server.wait_until_idle()
        pull = repo.open_pull({"a.py": "print(1)\n"})
        server.wait_until_idle()
        github.calls.clear()
        payload = {"action": "synchronize", "pull_request": {"number": pull.number}}
        payload |= {"repository": {"full_name": "acme/project"}, "installation": {"id": repo.installation.id}}
        body, headers = github.hooks.signed(Event("pull_request", payload, ""))
        del headers["X-GitHub-Delivery"]
        assert server.request("/webhook", body, headers) == (202, "Stored.\n")
        server.wait_until_idle()
    assert any("/pulls/" in call.path for call in github.calls) and not github.writes


def test_what_was_missed_while_down_is_recovered(github, tmp_path):
    repo, other = create(github), create(github, "other/thing")
    silent = other.open_pull({"a.py": "print(1)\n"})  # GitHub has no record of a delivery for this one
    github.hooks.url = f"{github.url}/down"
    github.hooks.hold()
    labelled = repo.open_pull({"a.py": "print(1)\n"}, fork=True)
    labelled.label("run-bench")
    github.hooks.drop()
    github.hooks.hold()  # until the server's port is known
    with Server(github, tmp_path, sweep_seconds=2):
        github.hooks.flush()
        assert verdict(silent).conclusion == verdict(labelled).conclusion == "success"
        assert github.wait_for(lambda: repo.dispatches)[0].request["head"] == labelled.head
    mirrors = {path.parent.name: path.name for path in tmp_path.glob("data/mirrors/*/*.git")}
    assert mirrors == {str(repo.installation.id): "acme%2Fproject.git", str(other.installation.id): "other%2Fthing.git"}


def test_a_job_that_keeps_failing_is_reported_blocks_nothing_and_recovers(github, tmp_path):
    broken, healthy = create(github), create(github, "acme/healthy")
    github.faults.fail("GIT /acme/project", 403, times=float("inf"))
    with Server(github, tmp_path, retry_seconds=0.01) as server:
        stuck, fine = broken.open_pull({"a.py": "print(1)\n"}), healthy.open_pull({"a.py": "print(1)\n"})
        assert (verdict(fine).conclusion, verdict(stuck).conclusion) == ("success", "failure")
        assert any(entry["level"] == "error" for entry in server.logged("job failed"))
        github.faults.clear()
        github.wait_for(lambda: stuck.checks[GATE_CHECK].conclusion == "success")


def test_an_analysis_over_its_limit_is_a_failed_check_and_no_outage(github, tmp_path):
    repo = create(github)
    with Server(github, tmp_path, retry_seconds=0.01, analysis_seconds=0.01) as server:
        check = verdict(repo.open_pull({"a.py": "print(1)\n" * 20_000}))
        assert check.conclusion == "failure" and "PAWL_ANALYSIS_SECONDS" in check.summary.replace("\\", "")
        assert server.request("/healthz")[0] == 200


def test_the_log_says_how_to_mend_rejected_credentials(github, tmp_path):
    with Server(github, tmp_path, app_id=9) as server:
        assert "PAWL_APP_ID" in github.wait_for(lambda: server.logged("job failed"))[0]["error"]


def test_sigterm_lets_the_running_job_finish(github, tmp_path):
    repo = create(github)
    with Server(github, tmp_path, drain_seconds=200) as server:
        server.wait_until_idle()
        with held_fetch(github) as begun:
            pull = repo.open_pull({"a.py": "print(1)\n"})
            assert begun.wait(120)
            server.process.send_signal(signal.SIGTERM)
            github.wait_for(lambda: server.request("/healthz") == (503, "draining\n"))
        assert server.process.wait(200) == 0
    assert pull.checks[GATE_CHECK].conclusion == "success"
