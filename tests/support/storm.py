"""The fault test: seeded activity on many pull requests, while GitHub misbehaves and servers are killed.

The seed fixes what users do. Which API call meets which fault also depends on how the processes interleave.
"""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field

from pawlbot.admin.workflows import workflow_files
from tests.fake_github.runner import Runner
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


@dataclass
class Tracked:
    """A pull request, and what should become of it."""

    pull: object = None
    failing: bool = False
    approvals: Counter = field(default_factory=Counter)  # by commit
    promised: str | None = None  # a commit that was approved, with nothing since that could cancel its run


class Storm:
    def __init__(self, github, folder, *, seed, database_url=None, replicas=1):
        self.github = github
        self.random = random.Random(seed)
        self.repo = github.create_repository(files={"pawl.toml": POLICY, **workflow_files("server")})
        self.tracked = []
        self.actions = 0
        self.kills = 0
        self.dropped = 0  # runs that the admission step dropped
        self._nonces = set()
        self._admissions = {}  # by run, the real step's answer to come
        self._admitting = ThreadPoolExecutor(4)
        settings = {"sweep_seconds": 3, "retry_seconds": 0.25, "takeover_seconds": 6, "posts_per_minute": 10_000}
        self.servers = [Server(github, folder / str(n), database_url=database_url, **settings) for n in range(replicas)]
        github.faults.seed(seed)
        github.quota = 10**6  # an hour's activity is packed into a minute or two

    def run(self, *, events, pulls, kills, pause, patience):
        """Return what is still wrong once things have settled, or after `patience` seconds."""
        with ExitStack() as stack:
            stack.enter_context(self._admitting)
            for server in self.servers:
                stack.enter_context(server)
            self._misbehave()
            kill_at = set(self.random.sample(range(pulls, events), kills))
            for step in range(events):
                self._open() if step < pulls else self._act(self.random.choice(self.tracked))
                self._advance_runs(chance=0.1)
                time.sleep(pause)
                if step in kill_at:
                    self._kill(self.random.choice(self.servers))
            for tracked in self.tracked[:3]:
                self._approve_for_good(tracked)
            return self._settle(patience)

    def _misbehave(self):
        faults = self.github.faults
        faults.fail_before = faults.fail_after = faults.git_failures = 0.05
        faults.rate_limited = 0.005
        faults.run_lag = faults.listing_lag = 2
        faults.dropped, faults.repeated, faults.reordered = 0.1, 0.2, 0.3

    def _kill(self, server):
        # As soon as it writes something, which is when a crash can do harm.
        writes, deadline = len(self.github.writes), time.monotonic() + 1
        while len(self.github.writes) == writes and time.monotonic() < deadline:
            time.sleep(0.002)
        server.kill()
        self.kills += 1
        server.start()

    def _settle(self, patience):
        deadline, calm, silent = time.monotonic() + patience, 0, 0
        while calm < 8 and silent < 70 and time.monotonic() < deadline:
            writes = len(self._visible_writes())
            self._advance_runs(chance=1)
            time.sleep(0.5)
            admitting = not all(answer.done() for answer in self._admissions.values())
            busy = admitting or len(self._visible_writes()) != writes
            calm = 0 if busy or self.problems() else calm + 1
            silent *= not busy
            if not busy and not any(server.metric("pawl_jobs_running") for server in self.servers):
                self.github.advance(10)  # through the bot's waits for lagging listings
                silent += 1
        unsettled = self.problems() or ([] if calm == 8 else ["the bot never stopped writing"])
        return [*unsettled, *self._withdrawn_comments()]

    def _withdrawn_comments(self):
        """A duplicate that the bot later deletes has still notified everyone."""
        deleted = [e.payload for e in self.github.hooks.events if (e.name, e.action) == ("issue_comment", "deleted")]
        return [f"#{each['issue']['number']}: posted twice: {each['comment']['body'].split()[1]}" for each in deleted]

    def _visible_writes(self):
        return [call for call in self.github.writes if not call.path.startswith("/app/")]

    def _open(self):
        self.actions += 1
        self.tracked.append(tracked := Tracked())
        tracked.pull = self.repo.open_pull(self._files(tracked, len(self.tracked)), fork=len(self.tracked) % 2 == 0)

    def _files(self, tracked, number):
        tracked.failing, tracked.promised = self.random.random() < 0.4, None
        return {f"change_{number}.py": (TANGLED if tracked.failing else "") + f"print({self.actions})\n"}

    def _act(self, tracked):
        self.actions += 1
        pull = tracked.pull
        weights = {self._push: 8, self._approve: 4, self._approve_then_push: 1, self._intrude: 2, self._chat: 4}
        [action] = self.random.choices([*weights, self._close], [*weights.values(), 1])
        with self.github.lock:
            pull.reopen() if pull.state == "closed" else action(tracked)

    def _push(self, tracked):
        tracked.pull.push(self._files(tracked, tracked.pull.number))

    def _approve(self, tracked):
        pull = tracked.pull
        if self.random.random() < 0.5 and "run-bench" not in pull.labels:
            pull.label("run-bench")
            tracked.approvals[pull.head] += 1
        else:
            self._approve_by_comment(tracked)

    def _approve_for_good(self, tracked):
        """A push overtakes most approvals. These last ones make sure that some runs go all the way."""
        with self.github.lock:
            if tracked.pull.state == "closed":
                tracked.pull.reopen()
            self._approve_by_comment(tracked)

    def _approve_by_comment(self, tracked):
        pull = tracked.pull
        pull.comment(f"/pawl bench {pull.head}")
        tracked.promised = pull.head  # unlike a label's commit, a comment cannot be lost
        tracked.approvals[pull.head] += 1

    def _approve_then_push(self, tracked):
        self._approve(tracked)
        self._push(tracked)

    def _intrude(self, tracked):
        pull = tracked.pull
        if self.random.random() < 0.5 and "run-bench" not in pull.labels:
            pull.label("run-bench", user="triager")
        else:
            pull.comment(f"/pawl bench {pull.head}", user="contributor")

    def _chat(self, tracked):
        if self.random.random() < 0.5:
            tracked.pull.comment("Looks fine.")
        else:
            tracked.pull.edit(body=f"Draft {self.actions} of the description.")

    def _close(self, tracked):
        tracked.pull.close()
        tracked.promised = None

    def _advance_runs(self, chance):
        dice = random.Random(self.actions)  # apart from the users' stream, since the runs depend on the bot
        with self.github.lock:
            for run in self.repo.dispatches:
                self._repeat_some(run)
                if run.status == "queued":
                    self._admit(run)
                elif run.status == "in_progress" and dice.random() < chance:
                    run.complete(bench_result(run.request))

    def _repeat_some(self, run):
        """The bot dispatches twice too rarely for a test, so on half of the pull requests each arrives twice."""
        if run.request["nonce"] not in self._nonces:
            self._nonces.add(run.request["nonce"])
            if run.request["pull_request"] % 8 < 4:
                run.repeat_dispatch()

    def _admit(self, run):
        """Through the real admission step, which meets the same faults as the bot."""
        if run not in self._admissions:
            if not run.waits_for_twin:
                self._admissions[run] = self._admitting.submit(Runner(run).admit)
        elif self._admissions[run].done():
            self.dropped += not run.start(admitted=self._admissions[run].result())

    def problems(self):
        with self.github.lock:
            found = [f"pending: {c.name} on {c.head_sha[:7]}" for c in self.repo.checks if c.status != "completed"]
            found += [f"unfinished: {run}" for run in self.repo.dispatches if run.status != "completed"]
            for tracked in self.tracked:
                faults = [*self._wrong_runs(tracked), *self._wrong_comments(tracked), *self._wrong_ending(tracked)]
                found += [f"#{tracked.pull.number}: {fault}" for fault in faults]
            return found

    def history(self):
        """Every event, for finding out how a problem came about."""
        for event in self.github.hooks.events:
            pull = event.payload.get("pull_request") or event.payload.get("issue") or {}
            check, run = event.payload.get("check_run", {}), event.payload.get("workflow_run", {})
            text = event.payload.get("comment", {}).get("body", "").split("-->")[-1]
            details = (pull.get("updated_at"), pull.get("head", {}).get("sha"), check.get("external_id"), text[:200])
            who = event.payload["sender"]["login"]
            yield f"#{pull.get('number')} {event.name} {event.action} {who} {run.get('display_title', '')} {details}"

    def _runs(self, pull):
        return [run for run in self.repo.dispatches if run.request["pull_request"] == pull.number]

    def _wrong_runs(self, tracked):
        runs = self._runs(tracked.pull)
        for commit in {run.request["head"] for run in runs} - set(tracked.approvals):
            yield f"unapproved commit {commit[:7]} was dispatched"
        for commit, count in Counter(run.request["head"] for run in runs if run.reached_gpu).items():
            if count > tracked.approvals[commit] > 0:
                yield f"{count} GPU runs of {commit[:7]}, for {tracked.approvals[commit]} approvals"
        for nonce, count in Counter(run.request["nonce"] for run in runs if run.reached_gpu).items():
            if count > 1:
                yield f"the request {nonce} reached a GPU {count} times"
        if tracked.promised and not any(run.reached_gpu and run.request["head"] == tracked.promised for run in runs):
            yield f"approved commit {tracked.promised[:7]} never ran"

    def _wrong_comments(self, tracked):
        kinds = Counter(comment.body.split()[1] for comment in tracked.pull.bot_comments)
        yield from (f"{count} comments of the kind {kind}" for kind, count in kinds.items() if count > 1)

    def _wrong_ending(self, tracked):
        pull = tracked.pull
        if pull.state == "closed":
            return
        check, expected = pull.checks.get(GATE_CHECK), "failure" if tracked.failing else "success"
        if not check or check.conclusion != expected:
            yield f"the gate's check should be a {expected}, and is {check and (check.conclusion, check.title)}"
        texts = {comment.body.split()[1]: comment.body.partition("\n")[2] for comment in pull.bot_comments}
        if pull.head[:7] not in texts.get("pawl:record", ""):
            yield "the comment is not about the head"
        if "run-bench" in pull.labels:
            yield "the label was never taken"
        last = next((run for run in reversed(self._runs(pull)) if run.reached_gpu), None)
        if last and last.conclusion == "success" and last.request["head"] == tracked.promised:
            check = next((check for name, check in pull.checks.items() if "bench" in name.lower()), None)
            if not check or check.conclusion != "success" or pull.head[:7] not in texts.get("pawl:bench", ""):
                yield f"the benchmark's result is not shown: {check and (check.conclusion, check.title)}"
