"""One repository on GitHub, in memory: `main`, a branch `part1` with debt, and pull requests on top of that."""

from collections import defaultdict
from dataclasses import dataclass, field
from hashlib import sha1
from itertools import count
from typing import NamedTuple

from tests.bot.model import shapes
from tests.bot.model.oracle import BENCHMARKS, Code, Story, View

START = 1_800_000_000
WRITER = "maintainer"
AUTHOR = "author"
BOT = "pawl[bot]"


class Commit(NamedTuple):
    code: Code
    line: tuple[str, ...]  # its ancestors, oldest first, and then itself


COMMITS = {}  # an id is a hash of the content and the parent, so all histories can share these


def commit_of(code, parent=None):
    sha = sha1(f"{code} {parent}".encode()).hexdigest()
    if sha not in COMMITS:
        COMMITS[sha] = Commit(code, (*(COMMITS[parent].line if parent else ()), sha))
    return sha


MAIN = commit_of(Code())
PART1 = commit_of(Code(lib=5, prefill=1), MAIN)
BASES = {"main": MAIN, "part1": PART1}


class Setting(NamedTuple):
    """What stays the same throughout a history."""

    serverless: bool = False
    source: str = "own"  # of the pull requests: "own", "fork" or "private fork"
    draft: bool = False  # and so without a comment, until there is something to say
    # Seconds for which something new is missing from its listing.
    comment_lag: int = 0
    event_lag: int = 0
    check_lag: int = 0  # and statuses, and workflow runs
    push_lag: int = 0


class Event(NamedTuple):
    name: str
    payload: dict


@dataclass(eq=False)
class Thing:
    """A comment, an issue event, a push, a check, a status or a workflow run. `data` is as the API gives it."""

    id: int
    at: float
    data: dict


@dataclass(eq=False)
class Run(Thing):
    request: dict = field(default_factory=dict)
    inputs: dict = field(default_factory=dict)
    view: View | None = None
    names: tuple[str, ...] = ()
    ended: float = 0
    result: dict | None = None
    measurements: list = field(default_factory=list)


@dataclass(eq=False)
class Pull:
    number: int
    branch: str
    base: str
    created: float
    story: Story
    head: str = ""
    open: bool = True
    updated: float = 0
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    lines: list = field(default_factory=list)  # comments on lines, each in a review of its own with the same id
    events: list = field(default_factory=list)
    waivers: dict = field(default_factory=dict)  # by the comment or label event that gave each


class World:
    """Its methods are what people and the bot do to GitHub. Each one sends the event that GitHub would."""

    def __init__(self, setting):
        self.setting = setting
        self.now = START
        self.ids = count(101)
        self.branches = dict(BASES)
        self.pushes = defaultdict(list)
        self.pulls = {}
        self.stories = []
        self.checks = []
        self.statuses = []
        self.runs = []
        self.wake_runs = []
        self.events = []  # that are yet to be delivered

    def thing(self, **data):
        number = next(self.ids)
        return Thing(number, self.now, {"id": number, "created_at": shapes.moment(self.now), **data})

    def listed(self, things, lag):
        return [thing.data for thing in things if thing.at <= self.now - lag]

    def push_log(self, branch):
        return (
            None if self.setting.source == "private fork" else self.listed(self.pushes[branch], self.setting.push_lag)
        )

    def set_branch(self, branch, sha):
        before = self.branches.get(branch)
        if before == sha:
            return
        self.branches[branch] = sha
        self.pushes[branch].append(self.thing(before=before, after=sha, timestamp=shapes.moment(self.now)))
        for pull in self.pulls.values():
            if pull.open and pull.branch == branch:
                if before not in COMMITS[sha].line:
                    self._record(pull, "head_ref_force_pushed", AUTHOR, commit_id=sha)
                self._changed(pull, "synchronize", before=before, after=sha)

    def has_open(self, branch, base):
        """GitHub refuses a second open pull request between two branches."""
        return any(pull.open and (pull.branch, pull.base) == (branch, base) for pull in self.pulls.values())

    def open(self, branch, base):
        pull = self.pulls[len(self.pulls) + 1] = Pull(len(self.pulls) + 1, branch, base, self.now, Story(self.stories))
        self._changed(pull, "opened")

    def retarget(self, pull, base):
        changes = {"base": {"ref": {"from": pull.base}, "sha": {"from": BASES[pull.base]}}}
        pull.base = base
        self._record(pull, "base_ref_changed", AUTHOR)
        self._changed(pull, "edited", changes=changes)

    def set_open(self, pull, is_open):
        pull.open, action = is_open, "reopened" if is_open else "closed"
        self._record(pull, action, AUTHOR)
        self._changed(pull, action)

    def set_label(self, pull, name, user, *, on):
        action = "labeled" if on else "unlabeled"
        pull.labels = [*pull.labels, name] if on else [label for label in pull.labels if label != name]
        event = self._record(pull, action, user, label={"name": name})
        self._announce(pull, action, user, label={"name": name})
        return event

    def comment(self, pull, body, user):
        comment = self.thing(body=body, user=shapes.user(user), issue_url=f"issues/{pull.number}")
        comment.data |= {"updated_at": comment.data["created_at"], "reactions": {"eyes": 0}}
        pull.comments.append(comment)
        self._announce_comment(pull, "created", comment, user)
        return comment

    def delete_comment(self, pull, comment, user):
        pull.comments.remove(comment)
        self._announce_comment(pull, "deleted", comment, user)

    def comment_on_line(self, pull, body, user):
        line = self.thing(body=body, user=shapes.user(user), original_commit_id=pull.head, reactions={"eyes": 0})
        line.data |= {"updated_at": line.data["created_at"], "pull_request_review_id": line.id}
        pull.lines.append(line)
        self._announce(pull, "created", user, "pull_request_review_comment", comment=dict(line.data))
        return line

    def delete_line(self, pull, line, user):
        pull.lines.remove(line)
        self._announce(pull, "deleted", user, "pull_request_review_comment", comment=dict(line.data))

    def dispatch(self, inputs, request):
        pull = self.pulls[request["pull_request"]]
        base_branch = next(name for name, tip in BASES.items() if tip == request["base"])
        head, base = COMMITS[request["head"]].code, COMMITS[request["base"]].code
        view = View(self.now, True, request["head"], head, base_branch, base)
        names = tuple(request["names"] or filter(view.affects, BENCHMARKS))
        title = f"{request['verb']} for pull request {pull.number} ({request['nonce']})"
        thing = self.thing(head_sha=MAIN, display_title=title, status="in_progress", actor=shapes.user(BOT))
        thing.data |= {"path": ".github/workflows/pawl-run.yml", "event": "workflow_dispatch"}
        self.runs.append(Run(thing.id, thing.at, thing.data, request, inputs, view, names))
        pull.story.unanswered.update(names)
        return self.runs[-1]

    def end_run(self, run, conclusion):
        run.ended = self.now
        run.data |= {"status": "completed", "conclusion": conclusion}
        # Without a server, the run's last job does what this event does.
        self.events.append(Event("workflow_run", {"action": "completed", "workflow_run": dict(run.data)}))

    def _record(self, pull, event, user, **details):
        pull.events.append(self.thing(event=event, actor=shapes.user(user), **details))
        return pull.events[-1]

    def _changed(self, pull, action, **details):
        pull.head = self.branches[pull.branch]
        head, base = COMMITS[pull.head].code, COMMITS[BASES[pull.base]].code
        pull.story.show(View(self.now, pull.open, pull.head, head, pull.base, base))
        self._announce(pull, action, AUTHOR, **details)

    def _announce(self, pull, action, user, event="pull_request", **details):
        pull.updated = self.now
        if not self.setting.serverless:
            about = {"number": pull.number, "pull_request": shapes.pull(self, pull)}
            self.events.append(Event(event, {"action": action, "sender": {"login": user}, **about, **details}))
        elif user != BOT:
            title = f"{action} {pull.number} {pull.head} {details.get('label', {}).get('name', '')}".strip()
            run = self.thing(head_sha=pull.head, head_branch=pull.branch, display_title=title, event=event)
            run.data |= {"path": ".github/workflows/pawl-wake.yml", "actor": shapes.user(user)}
            self.wake_runs.append(run)
            self.events.append(Event("workflow_run", {"action": "completed", "workflow_run": run.data}))

    def _announce_comment(self, pull, action, comment, user):
        pull.updated = self.now
        if user != BOT:
            about = {"issue": {"number": pull.number, "pull_request": {"url": "."}}, "comment": dict(comment.data)}
            self.events.append(Event("issue_comment", {"action": action, "sender": shapes.user(user), **about}))
