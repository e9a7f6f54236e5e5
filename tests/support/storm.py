"""The fault test: seeded activity on many pull requests, while GitHub misbehaves and servers are killed.

The seed fixes what users do. Which API call meets which fault also depends on how the processes interleave.
"""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.bot.model import contact
from tests.bot.model.oracle import owed_checks
from tests.fake_github.runner import Runner
from tests.support.crowd import Crowd
from tests.support.server import Server


class Storm:
    def __init__(self, github, folder, *, seed, database_url=None, replicas=1, sweep_seconds=3, workers=None):
        self.github = github
        self.random = random.Random(seed)
        self.crowd = Crowd(github, self.random)
        self.repo = self.crowd.repo
        self.kills = 0
        self.dropped = 0  # runs that the admission step dropped
        self.tally = Counter()  # of what the oracle last asked, by check and answer
        self._seen, self._nonces = set(), set()
        self._admissions = {}  # by run, the real step's answer to come
        self._admitting = ThreadPoolExecutor(4)
        settings = {"retry_seconds": 0.25, "takeover_seconds": 6, "posts_per_minute": 10_000}
        settings |= {"sweep_seconds": sweep_seconds, "workers": workers}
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
                self.crowd.open() if step < pulls else self.crowd.act()
                self._advance_runs(chance=0.1)
                time.sleep(pause)
                if step in kill_at:
                    self._kill(self.random.choice(self.servers))
            self.crowd.approve_for_good(3)
            return self._settle(patience)

    def _misbehave(self):
        faults = self.github.faults
        faults.fail_before = faults.fail_after = faults.git_failures = 0.05
        faults.rate_limited = 0.005
        faults.run_lag = faults.listing_lag = 2
        faults.dropped, faults.repeated, faults.reordered = 0.1, 0.2, 0.3

    def _kill(self, server):
        # As soon as it writes something, which is when a crash can do harm.
        calls, deadline = len(self.github.calls), time.monotonic() + 1
        while not any(call.is_write for call in self.github.calls[calls:]) and time.monotonic() < deadline:
            time.sleep(0.002)
        server.kill()
        self.kills += 1
        server.start()

    def _settle(self, patience):
        """All must stay right, with no write, for four seconds and through a sweep."""
        deadline, calm, silent, settled = time.monotonic() + patience, 0, 0, False
        swept = self._sweeps()
        while not settled and silent < 70 and time.monotonic() < deadline:
            writes, sweeps = len(self._visible_writes()), self._sweeps()
            self._advance_runs(chance=1)
            time.sleep(0.5)
            admitting = not all(answer.done() for answer in self._admissions.values())
            busy = admitting or len(self._visible_writes()) != writes
            calm, swept = (0, self._sweeps()) if busy or self.problems() else (calm + 1, swept)
            silent = 0 if busy else silent
            if not busy and not any(server.metric("pawl_jobs_running") for server in self.servers):
                settled = calm >= 8 and sweeps > swept
                self.github.advance(10)  # through the bot's waits for lagging listings
                silent += 1
        unsettled = self.problems() or ([] if settled else ["the bot never stopped writing"])
        return [*unsettled, *self._withdrawn_comments()]

    def _sweeps(self):
        return sum(call.path == "/installation/repositories" and call.status < 400 for call in self.github.calls)

    def _withdrawn_comments(self):
        """A duplicate that the bot later deletes has still notified everyone."""
        deleted = [e.payload for e in self.github.hooks.events if (e.name, e.action) == ("issue_comment", "deleted")]
        by_bot = [each for each in deleted if each["sender"]["type"] == "Bot"]
        return [f"#{each['issue']['number']}: posted twice: {each['comment']['body'].split()[1]}" for each in by_bot]

    def _visible_writes(self):
        return [call for call in self.github.writes if not call.path.startswith("/app/")]

    def _advance_runs(self, chance):
        dice = random.Random(self.crowd.actions)  # apart from the users' stream, since the runs depend on the bot
        with self.github.lock:
            for run in self.repo.dispatches:
                if run not in self._seen:
                    self._repeat_some(run)
                if run.status == "queued":
                    self._admit(run)
                elif run.status == "in_progress" and dice.random() < chance:
                    self.crowd.finish(run, dice)

    def _repeat_some(self, run):
        """The bot dispatches twice too rarely for a test, so on half of the pull requests each arrives twice."""
        self._seen.add(run)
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
            heads = {tracked.pull.head for tracked in self.crowd.tracked}
            found = [
                f"pending: {c.name} on {'the head' if c.head_sha in heads else 'the old'} {c.head_sha[:7]}: {c.title}"
                for c in self.repo.reports
                if c.status != "completed"
            ]
            found += [f"unfinished: {run}" for run in self.repo.dispatches if run.status != "completed"]
            for tracked in self.crowd.tracked:
                faults = [*self._wrong_runs(tracked), *self._wrong_comments(tracked.pull)]
                found += [f"#{tracked.pull.number}: {fault}" for fault in faults]
            return found + list(self._wrong_checks())

    def history(self):
        """Every event, for finding out how a problem came about."""
        for event in self.github.hooks.events:
            pull = event.payload.get("pull_request") or event.payload.get("issue") or {}
            check, run = event.payload.get("check_run", {}), event.payload.get("workflow_run", {})
            text = event.payload.get("comment", {}).get("body", "").split("-->")[-1]
            details = (pull.get("updated_at"), pull.get("head", {}).get("sha"), check.get("external_id"), text[:200])
            who = event.payload["sender"]["login"]
            yield f"#{pull.get('number')} {event.name} {event.action} {who} {run.get('display_title', '')} {details}"

    def _wrong_runs(self, tracked):
        runs = self.crowd.runs_of(tracked.pull)
        for commit in {run.request["head"] for run in runs} - set(tracked.approvals):
            yield f"unapproved commit {commit[:7]} was dispatched"
        for commit, count in Counter(run.request["head"] for run in runs if run.reached_gpu).items():
            if count > tracked.approvals[commit] > 0:
                yield f"{count} GPU runs of {commit[:7]}, for {tracked.approvals[commit]} approvals"
        for nonce, count in Counter(run.request["nonce"] for run in runs if run.reached_gpu).items():
            if count > 1:
                yield f"the request {nonce} reached a GPU {count} times"
        if tracked.promised and not any(self.crowd.keeps_promise(run, tracked) for run in runs):
            yield f"approved commit {tracked.promised[:7]} never ran"

    def _wrong_comments(self, pull):
        kinds = Counter(comment.body.split()[1] for comment in pull.bot_comments)
        yield from (f"{count} comments of the kind {kind}" for kind, count in kinds.items() if count > 1)
        if pull.state == "closed":
            return
        texts = {contact.comment_kind(each.body): each.body.partition("\n")[2] for each in pull.bot_comments}
        if pull.head[:7] not in texts.get("report", ""):
            yield "the comment is not about the head"
        if "run-bench" in pull.labels:
            yield "the label was never taken"
        run = self.crowd.promised_result(pull)
        if run and run.request["head"][:7] not in texts.get("bench", ""):
            yield "the benchmark's result is not shown"

    def _wrong_checks(self):
        self.tally.clear()
        for name, head, owed in owed_checks(self.crowd.stories()):
            check = self.repo.checks_on(head).get(contact.CHECKS[name])
            self.tally[contact.CHECKS[name], owed.word] += 1
            if wrong := owed.fault([check.conclusion or check.status] if check else []):
                pulls = [f"#{pull.number}" for pull in self.repo.pulls.values() if pull.head == head]
                yield f"{' '.join(pulls)}: {wrong}: `{contact.CHECKS[name]}` on {head[:7]} is {check and check.title!r}"
