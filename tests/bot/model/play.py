"""The moves of a history. One that can't be made does nothing, so that any move can be left out of a history."""

from collections import Counter
from typing import NamedTuple

from tests.bot.model import contact, shapes
from tests.bot.model.host import Host
from tests.bot.model.oracle import EVERY_FINDING, owed_checks
from tests.bot.model.world import BASES, BOT, COMMITS, PART1, WRITER, World, commit_of

_BEYOND_ALL_WAITS = 700  # seconds


class Problem(NamedTuple):
    kind: str
    detail: str


class WrongError(Exception):
    """Holds a `Problem`."""


class Play:
    def __init__(self, setting):
        self.world = World(setting)
        self.host = Host(self.world)
        self.tally = Counter()  # of what the oracle was asked, by check and answer
        self._delivered = []
        self._mid_look = []  # labels that were given anew in the middle of a look
        self._hindered = False  # something since the last sweep that can keep a check from turning green until the next
        self._missed = False  # something since the last sweep that only a sweep makes up for
        self._lost_track = False  # of a check that may be pending, since neither a record nor a push log names it

    # Branches and pull requests.

    def push(self, branch, part, value):
        parent = self.world.branches.get(branch, PART1)
        self.world.set_branch(branch, commit_of(COMMITS[parent].code._replace(**{part: value}), parent))

    def force_push_back(self, branch, pushes):
        if len(log := self.world.pushes[branch]) > pushes:
            self.world.set_branch(branch, log[-1 - pushes].data["after"])

    def copy_branch(self, branch, to):
        if branch in self.world.branches:
            self.world.set_branch(to, self.world.branches[branch])

    def open(self, branch, base):
        if branch in self.world.branches and not self.world.has_open(branch, base):
            self.world.open(branch, base)

    def retarget(self, number):
        if (pull := self.world.pulls.get(number)) and pull.open:
            [other] = BASES.keys() - {pull.base}
            if not self.world.has_open(pull.branch, other):
                self.world.retarget(pull, other)

    def close(self, number):
        if (pull := self.world.pulls.get(number)) and pull.open:
            self.world.set_open(pull, False)

    def reopen(self, number):
        if (pull := self.world.pulls.get(number)) and not self.world.has_open(pull.branch, pull.base):
            self.world.set_open(pull, True)

    # Waivers.

    def label(self, number, user):
        """Add `baseline-raise`, after taking it off if it is on."""
        if pull := self.world.pulls.get(number):
            self._missed |= not pull.open  # the bot passes over a closed pull request's events
            self.unlabel(number)
            event = self.world.set_label(pull, EVERY_FINDING, user, on=True)
            self._note_waiver(pull, event, EVERY_FINDING, user)
            self._mid_look += [event] if self.host.busy else []

    def unlabel(self, number):
        if (pull := self.world.pulls.get(number)) and EVERY_FINDING in pull.labels:
            self.world.set_label(pull, EVERY_FINDING, "triager", on=False)
            for given, waiver in pull.waivers.items():
                waiver.withdrawn |= "label" in given.data

    def waive(self, number, key, user):
        if pull := self.world.pulls.get(number):
            comment = self.world.comment(pull, f"/pawl waive {contact.waiver_key(key)} as agreed", user)
            self._note_waiver(pull, comment, key, user)

    def waive_on_line(self, number, key, user):
        if pull := self.world.pulls.get(number):
            # Nothing counts a pull request's reviews, so the bot can't tell that their listing lags.
            self._missed |= not pull.open or self.world.setting.comment_lag > 0
            line = self.world.comment_on_line(pull, f"/pawl waive {contact.waiver_key(key)} as agreed", user)
            self._note_waiver(pull, line, key, user)
            pull.waivers[line].on_line = True

    def delete_waiver(self, number, newest):
        pull = self.world.pulls.get(number)
        if pull and (comments := [each for each in pull.waivers if each in (*pull.comments, *pull.lines)]):
            comment = comments[-1 if newest else 0]
            self._missed |= comment in pull.lines and not pull.open
            (self.world.delete_line if comment in pull.lines else self.world.delete_comment)(pull, comment, WRITER)
            pull.waivers[comment].withdrawn = True

    def delete_bot_comment(self, number, kind):
        pull = self.world.pulls.get(number)
        if not pull or not (doomed := self._bot_comments(pull, kind)):
            return
        for comment in doomed:
            self.world.delete_comment(pull, comment, WRITER)
        if kind == "report":
            pull.story.lose_record()
            self._lost_track |= len(self.world.push_log(pull.branch) or ()) < len(self.world.pushes[pull.branch])
            self._hindered = True
        if not self._bot_comments(pull, "report") and not self._bot_comments(pull, "bench"):
            pull.story.forget_runs(self.world.now)

    # Benchmarks.

    def command(self, number, text, user):
        """`bench`, `retry` or `cancel`. On a fork it names the head."""
        if pull := self.world.pulls.get(number):
            named = f" {pull.head}" if self.world.setting.source != "own" and text != "cancel" else ""
            self.world.comment(pull, f"/pawl {text}{named}", user)

    def label_to_run(self, number, user):
        if (pull := self.world.pulls.get(number)) and "run-bench" not in pull.labels:
            self.world.set_label(pull, "run-bench", user, on=True)

    def finish_run(self, decode, prefill):
        """End the oldest run that is going. With no outcome for `decode`, its runner dies."""
        run = next((run for run in self.world.runs if not run.ended), None)
        if run and decode:
            outcomes, story = (
                {"decode": decode, "prefill": prefill},
                self.world.pulls[run.request["pull_request"]].story,
            )
            run.measurements = [story.measure(name, run.view, outcomes[name]) for name in run.names]
            run.result = shapes.bench_result(run.request, run.measurements)
            # No admission step is played, so a request that was dispatched twice runs twice.
            twice = any(not each.ended and each is not run and each.request == run.request for each in self.world.runs)
            story.unanswered.difference_update(() if twice else run.names)
        if run:
            self.world.end_run(run, "success" if decode else "failure")

    # Time, events and the bot.

    def wait(self, seconds):
        self.world.now += seconds

    def deliver(self, order="in order"):
        events, self.world.events = self.world.events, []
        self._delivered += events
        for event in reversed(events) if order == "reversed" else events:
            self.host.hear(event)

    def lose_event(self):
        if self.world.events:
            self.world.events.pop()
            self._missed = True

    def repeat_event(self, back):
        if len(self._delivered) >= back:
            self.host.hear(self._delivered[-back])

    def bot_calls(self, calls):
        self._hindered = True
        self.deliver()
        self.host.step(calls)

    def bot_works(self):
        self.deliver()
        self.host.work(waits=False)

    def bot_crashes(self):
        self._lost_track |= not all(self._bot_comments(pull, "report") for pull in self.world.pulls.values())
        self.host.crash()

    def bot_sweeps(self):
        self.host.sweep()

    def settle(self):
        """A server that has heard every event is right without a sweep. Then a sweep must leave it right."""
        self._rest()
        if not self._missed and not self.world.setting.serverless:
            # A twin can leave before it knows of the other, which therefore looks again in a minute.
            if (due := self.host.next_look) and len(self.world.pulls) > 1:
                self._check(may_wait=True)  # only a green that is owed may wait for that look
                self.wait(due - self.world.now)
                self._rest()
            self._check(may_wait=self._hindered)
        self.wait(_BEYOND_ALL_WAITS)
        self.host.sweep()
        self._rest()
        self._check(may_wait=False)
        self._check_nothing_pends()
        self._hindered = False
        self._missed = not all(pull.open for pull in self.world.pulls.values())
        for pull in self.world.pulls.values():
            pull.story.settle()

    def _note_waiver(self, pull, given, key, user):
        logged = bool(self.world.push_log(pull.branch))
        pull.waivers[given] = pull.story.waive(key, self.world.now, by_writer=user == WRITER, logged=logged)
        if self.world.setting.event_lag:
            pull.waivers[given].on_report = "".join(each.data["body"] for each in self._bot_comments(pull, "report"))

    def _rest(self):
        self.deliver()
        self.host.work(waits=True)
        if self.world.events:
            self._rest()

    def _bot_comments(self, pull, kind):
        own = [comment for comment in pull.comments if comment.data["user"]["login"] == BOT]
        return [comment for comment in own if contact.comment_kind(comment.data["body"]) == kind]

    def _check(self, *, may_wait):
        for pull in self.world.pulls.values():
            answered = {contact.replied_to(reply.data["body"]) for reply in self._bot_comments(pull, "reply")}
            for given, waiver in pull.waivers.items():
                waiver.refused = given.id in answered
                # GitHub can't remove a label only if it is still the one that the bot has refused.
                waiver.withdrawn |= given in self._mid_look and EVERY_FINDING not in pull.labels
        for kind, head, owed in owed_checks(self.world.stories):
            self._compare(contact.CHECKS[kind], head, owed._replace(must=False) if may_wait else owed)

    def _check_nothing_pends(self):
        """On former heads too."""
        ended = all(run.ended for run in self.world.runs)
        newest = {(each.data["name"], each.data["head_sha"]): each.data for each in self.world.checks}
        for check in () if self._lost_track else newest.values():
            if check["status"] != "completed" and (ended or check["name"] == contact.CHECKS["gate"]):
                detail = f"`{check['name']}` on {check['head_sha'][:7]} says {check['output']['title']!r}"
                raise WrongError(Problem(f"left pending: {check['name']}", detail))

    def _compare(self, name, head, owed):
        self.tally[name, owed.word] += 1
        shown = self._shown(name, head)
        if fault := owed.fault([state for state, _ in shown]):
            raise WrongError(Problem(f"{fault}: {name}", f"`{name}` on {head[:7]} is {shown or 'missing'}"))

    def _shown(self, name, head):
        checks = [each.data for each in self.world.checks if (each.data["name"], each.data["head_sha"]) == (name, head)]
        statuses = [
            each.data for each in self.world.statuses if (each.data["context"], each.data["sha"]) == (name, head)
        ]
        return [
            *((check.get("conclusion") or check["status"], check["output"]["title"]) for check in checks[-1:]),
            *((status["state"], status.get("description")) for status in statuses[-1:]),
        ]
