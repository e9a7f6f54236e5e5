"""The people of the fault test. They act on the fake GitHub, and tell the oracle what they did."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

from pawlbot.admin.workflows import workflow_files
from tests.bot.model import contact, shapes
from tests.bot.model.oracle import BENCHMARKS, EVERY_FINDING, LIMIT, OUTCOMES, Code, Story, View
from tests.bot.samples import function

POLICY = f'[gate.limits]\ncyclomatic-complexity = {LIMIT}\n[rules]\ndead-code = "off"\n{contact.POLICY}'
_PART1 = Code(lib=5, prefill=1)


@dataclass(eq=False)
class Tracked:
    """A pull request, and what should become of it."""

    pull: object
    files: int  # the number in its files' names, which a twin shares
    stacked: bool  # its commits come after those of `part1`, so that it can have either base
    story: Story
    waivers: dict = field(default_factory=dict)  # by the id of the comment or label event
    approvals: Counter = field(default_factory=Counter)  # by commit
    approved_at: float = 0
    promised: str | None = None  # a commit that was approved, with nothing since that could cancel its run


class Crowd:
    def __init__(self, github, random):
        self.github = github
        self.random = random
        self.repo = github.create_repository(files={"pawl.toml": POLICY, **workflow_files("server")})
        self.repo.required_checks["protection"] = ["Pawl", "Pawl bench"]
        self.tracked = []
        self.actions = 0
        part1 = self.repo.push("part1", {"lib.py": function("lib", _PART1.lib), "kernels/prefill.cu": "1\n"})
        self._code = {self.repo.head: Code(), part1: _PART1}
        self._stories = []
        self._measured = {}  # by run

    def open(self):
        self.actions += 1
        number = len(self.tracked) + 1
        stacked = number % 3 == 0
        base = "part1" if stacked else "main"
        values = {"app": self.random.choice([1, 1, 5]), "decode": self.actions, "docs": 1}
        with self.github.lock:
            pull = self.repo.open_pull(_files(number, values), base=base, fork=number % 2 == 0)
            self._code[pull.head] = self._code[self.repo.branches[base]]._replace(**values)
            self.tracked.append(Tracked(pull, number, stacked, self._story()))
            self._observe()

    def act(self):
        self.actions += 1
        weights = {
            self._push: 12,
            self._push_back: 2,
            self._retarget: 3,
            self._close: 2,
            self._twin: 1,
            self._chat: 4,
            self._approve: 7,
            self._approve_then_push: 2,
            self._intrude: 3,
            self._delete_bot_comment: 1,
            self._waive: 5,
            self._waive_then_push: 2,
            self._withdraw: 1,
        }
        tracked = self.random.choice(self.tracked)
        if tracked.pull.state == "closed":
            weights = {self._reopen: 4, self._push: 1, self._waive: 1, self._push_waive_and_reopen: 2}
        [action] = self.random.choices(list(weights), weights.values())
        with self.github.lock:
            action(tracked)
            self._observe()

    def approve_for_good(self, count):
        """A push overtakes most approvals. These last ones make sure that some runs go all the way."""
        with self.github.lock:
            for tracked in self.tracked[:count]:
                self._reopen(tracked)
                if tracked.pull.state == "open":
                    self._approve_by_comment(tracked)

    def finish(self, run, dice):
        request = run.request
        tracked = self.tracked[request["pull_request"] - 1]
        base_branch = "main" if request["base"] == self.repo.head else "part1"
        view = View(
            run.created, True, request["head"], self._code[request["head"]], base_branch, self._code[request["base"]]
        )
        outcomes = [*OUTCOMES, *["pass"] * 10]
        names = request["names"] or filter(view.affects, BENCHMARKS)
        self._measured[run] = [tracked.story.measure(name, view, dice.choice(outcomes)) for name in names]
        for measurement in self._measured[run]:
            measurement.fetched = True  # or soon will be
        run.complete(shapes.bench_result(request, self._measured[run]))

    def stories(self):
        """With what the bot has done: it may refuse a waiver, and it ignores the result of a run that it cancels."""
        ignored = [each for run in self._cancelled() for each in self._measured[run]]
        for tracked in self.tracked:
            story, answered = tracked.story, {contact.replied_to(each.body) for each in tracked.pull.bot_comments}
            story.measurements = [each for each in story.measurements if each not in ignored]
            run = self.promised_result(tracked.pull)
            story.unanswered = set(BENCHMARKS) if tracked.approved_at and not run else set()
            for given, waiver in tracked.waivers.items():
                waiver.refused = given in answered
        return self._stories

    def runs_of(self, pull):
        return [run for run in self.repo.dispatches if _pull_request_in(run.inputs["request"]) == pull.number]

    def promised_result(self, pull):
        """The run that answered a pull request's last approval, if nothing has overtaken that."""
        tracked = self.tracked[pull.number - 1]
        runs = [run for run in self.runs_of(pull) if run.reached_gpu]
        last = runs[-1] if runs else None
        return last if last in self._measured and self.keeps_promise(last, tracked) else None

    def keeps_promise(self, run, tracked):
        """A label's late event can replace the promised run by that of another approved commit with the same kernel."""
        head = run.request["head"]
        same = tracked.promised and self._code[head].decode == self._code[tracked.promised].decode
        return run.reached_gpu and (head == tracked.promised or (same and run.created >= tracked.approved_at))

    def _story(self):
        """Times are noted just after GitHub's, and so may be in the next second."""
        return Story(self._stories, doubt=1)

    def _cancelled(self):
        paths = [call.path.split("/") for call in self.github.writes if call.path.endswith("/cancel")]
        ids = {int(path[-2]) for path in paths}
        return [run for run in self._measured if run.id in ids]

    def _observe(self):
        for tracked in self.tracked:
            pull, story = tracked.pull, tracked.story
            base = self._code[self.repo.branches[pull.base_ref]]
            view = View(self.github.now(), pull.state == "open", pull.head, self._code[pull.head], pull.base_ref, base)
            if not story.views or story.view[1:] != view[1:]:
                story.show(view)
                tracked.promised = None

    def _push(self, tracked):
        fresh = {"decode": self.actions, "docs": self.actions}
        values = self.random.choice(
            [{"app": self.random.choice([1, 1, 5, 7, 9])}] * 2 + [{part: fresh[part]} for part in fresh]
        )
        before = tracked.pull.source.branches[tracked.pull.branch]
        self._code[tracked.pull.push(_files(tracked.files, values))] = self._code[before]._replace(**values)
        self._observe()

    def _push_back(self, tracked):
        pull = tracked.pull
        if earlier := [push.after for push in pull.source.pushes if push.branch == pull.branch][-3:-1]:
            pull.source.set_branch(pull.branch, self.random.choice(earlier), user=pull.user)

    def _is_free(self, pull, base):
        """GitHub refuses a second open pull request between two branches."""
        others = [each for each in self.repo.pulls.values() if each.state == "open"]
        return all((each.source, each.branch, each.base_ref) != (pull.source, pull.branch, base) for each in others)

    def _retarget(self, tracked):
        if tracked.stacked and self._is_free(tracked.pull, _other_base(tracked.pull)):
            tracked.pull.retarget(_other_base(tracked.pull))
        else:
            self._chat(tracked)

    def _close(self, tracked):
        tracked.pull.close()

    def _reopen(self, tracked):
        if self._is_free(tracked.pull, tracked.pull.base_ref):
            tracked.pull.reopen()
            self._observe()

    def _twin(self, tracked):
        pull = tracked.pull
        branch, base = pull.branch, _other_base(pull)
        if not tracked.stacked or not self._is_free(pull, base):
            branch, base = f"copy-{self.actions}", pull.base_ref
            pull.source.set_branch(branch, pull.head, user=pull.user)
        twin = self.repo.open_pull(branch=branch, base=base, fork=pull.source is not self.repo)
        self.tracked.append(Tracked(twin, tracked.files, tracked.stacked, self._story()))

    def _chat(self, tracked):
        if self.random.random() < 0.5:
            tracked.pull.comment("Looks fine.")
        else:
            tracked.pull.edit(body=f"Draft {self.actions} of the description.")

    def _approve(self, tracked):
        if self.random.random() < 0.5 and "run-bench" not in tracked.pull.labels:
            tracked.pull.label("run-bench")
            self._approved(tracked, [view.commit for view in tracked.story.views_at(self.github.now())])
        else:
            self._approve_by_comment(tracked)

    def _approve_by_comment(self, tracked):
        pull = tracked.pull
        pull.comment(f"/pawl bench {pull.head}")
        self._approved(tracked, [pull.head])
        tracked.promised = pull.head  # unlike a label's commit, a comment's cannot be lost

    def _approved(self, tracked, commits):
        tracked.approvals.update(set(commits))
        tracked.approved_at = self.github.now()

    def _approve_then_push(self, tracked):
        self._approve(tracked)
        self._push(tracked)

    def _intrude(self, tracked):
        pull, chance = tracked.pull, self.random.random()
        if chance < 0.3:
            self._waive(tracked, user="triager")
        elif chance < 0.6 and "run-bench" not in pull.labels:
            pull.label("run-bench", user="triager")
        else:
            pull.comment(f"/pawl bench {pull.head}", user="contributor")

    def _waive(self, tracked, user="maintainer"):
        pull, how = tracked.pull, self.random.choice(["label", "label", EVERY_FINDING, "app", "decode"])
        key, spelling = (EVERY_FINDING, None) if how == "label" else (how, contact.waiver_key(how))
        if how == "app":
            reports = "\n".join(comment.body for comment in pull.bot_comments)
            found = re.search(rf"app_{tracked.files}\b.*?(cyclomatic-complexity:[0-9a-f]+)", reports)
            key, spelling = (key, found[1]) if found else (EVERY_FINDING, EVERY_FINDING)
        if spelling:
            given = pull.comment(f"/pawl waive {spelling} as agreed", user=user)
        else:
            self._unlabel(tracked)
            pull.label(EVERY_FINDING, user=user)
            given = pull.events[-1]
        tracked.waivers[given.id] = tracked.story.waive(key, self.github.now(), by_writer=user == "maintainer")

    def _waive_then_push(self, tracked):
        self._waive(tracked)
        self._push(tracked)

    def _push_waive_and_reopen(self, tracked):
        self._push(tracked)
        self._waive(tracked)
        self._reopen(tracked)

    def _unlabel(self, tracked):
        if EVERY_FINDING in tracked.pull.labels:
            tracked.pull.unlabel(EVERY_FINDING)
            for event in tracked.pull.events:
                if event.id in tracked.waivers:
                    tracked.waivers[event.id].withdrawn = True

    def _withdraw(self, tracked):
        if comments := [comment for comment in tracked.pull.comments if comment.id in tracked.waivers]:
            tracked.pull.delete_comment(comments[-1])
            tracked.waivers[comments[-1].id].withdrawn = True
        else:
            self._unlabel(tracked)

    def _delete_bot_comment(self, tracked):
        pull, kinds = tracked.pull, self.random.choice([{"report"}, {"bench"}, {"report", "bench"}])
        for comment in pull.bot_comments:
            if contact.comment_kind(comment.body) in kinds:
                pull.delete_comment(comment)
        if "report" in kinds:
            tracked.story.lose_record()
        if not {"report", "bench"} & {contact.comment_kind(comment.body) for comment in pull.bot_comments}:
            tracked.story.forget_runs(self.github.now())
            tracked.promised = None


@cache
def _pull_request_in(request):
    return json.loads(request)["pull_request"]


def _other_base(pull):
    return "main" if pull.base_ref == "part1" else "part1"


def _files(number, values):
    """Each pull request has files of its own."""
    paths = {"app": f"app_{number}.py", "decode": f"kernels/decode_{number}.cu", "docs": f"docs/{number}.md"}
    return {paths[part]: function(f"app_{number}", n) if part == "app" else f"{n}\n" for part, n in values.items()}
