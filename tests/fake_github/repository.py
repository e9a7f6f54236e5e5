"""A repository on the fake, as its users act on it."""

import json
from contextlib import contextmanager

from tests.fake_github import shapes, workflow_text
from tests.fake_github.auth import ACTIONS_APP_ID, ACTIONS_LOGIN, ROLES, WORKFLOW_PERMISSIONS
from tests.fake_github.gitstore import GitStore
from tests.fake_github.issue import FakeIssue
from tests.fake_github.pull import FakePull
from tests.fake_github.records import Push, atomic

# Test users are named after their roles. Anyone else, such as "contributor", has no role.
_USERS = {"admin": "admin", "maintainer": "maintain", "developer": "write", "triager": "triage", "reader": "read"}


class FakeRepository:
    def __init__(self, github, full_name, *, default_branch="main", private=False, parent=None):
        self.github = github
        self.id = github.next_id()
        self.full_name = full_name
        self.owner, self.name = full_name.split("/")
        self.default_branch = default_branch
        self.private = private
        self.parent = parent
        self.url = f"{github.api_url}/repos/{full_name}"
        self.html_url = f"{github.url}/{full_name}"
        self.clone_url = f"{self.html_url}.git"
        self.store = GitStore(github.folder / f"{full_name}.git", default_branch, parent and parent.store)
        self.installation = None
        self.roles = {self.owner: "admin"} if parent else dict(_USERS)
        self.branches = {}
        self.labels = {}
        self.pulls = {}
        self.issues = {}
        self.has_issues = True
        self.comments = {}
        self.checks = []
        self.statuses = []
        self.rules = set()  # "signatures" and "sign-off": see `require`
        self.required_checks = {"protection": [], "ruleset": []}  # on every branch, by where they are required
        self.signed_commits = set()
        self.workflow_permissions = WORKFLOW_PERMISSIONS
        self.runs = []
        self._starting_together = None
        self.pushes = []
        self._events_seen = 0
        self.artifacts = {}
        self.actions_may_open_pulls = True
        self.actions_enabled = True
        self.forks_need_approval = False
        self.disabled_workflows = set()
        self.allowed_actions = None  # or the allow-list, as GitHub's API gives it
        self.actions_access = "none"  # who may use a private repository's Actions
        self.variables = {}
        self.secrets = {}
        self.organization_secrets = {}
        self.runners = []  # of routes.settings.Runner
        github.repositories[full_name.lower()] = self

    @property
    def head(self):
        return self.branches[self.default_branch]

    @property
    def dispatches(self):
        return [run for run in self.runs if "request" in run.inputs]

    def role(self, login):
        return self.roles.get(login, "none" if self.private else "read")

    def has_role(self, login, least):
        return ROLES.index(self.role(login)) >= ROLES.index(least)

    def resolve(self, ref):
        return self.branches.get(ref.removeprefix("refs/").removeprefix("heads/"), ref)

    def read(self, path, ref=None):
        content = self.store.read(self.resolve(ref or self.default_branch), path)
        return None if content is None else content.decode()

    def checks_on(self, sha):
        """The newest check run or status of each name on a commit."""
        return {each.name: each for each in self.reports if each.head_sha == sha}

    @property
    def reports(self):
        """Every check run, and the newest status of each name on each commit, oldest first."""
        statuses = {(status.sha, status.context): status for status in self.statuses}
        return sorted([*self.checks, *statuses.values()], key=lambda each: each.id)

    def require(self, *rules):
        """Require "signatures", on every branch, or a "sign-off" by each commit's author, to merge."""
        self.rules |= set(rules)
        if "signatures" in rules:  # nothing that the tests push with git is signed
            hook = self.store.path / "hooks/pre-receive"
            hook.parent.mkdir(exist_ok=True)
            hook.write_text("#!/bin/sh\necho 'GH013: Commits must have verified signatures.' >&2\nexit 1\n")
            hook.chmod(0o755)

    @contextmanager
    def at_once(self, order=reversed):
        """The workflow runs that start inside reach their concurrency groups together, in the given order."""
        self._starting_together = []
        yield
        started, self._starting_together = self._starting_together, None
        with self.github.lock:
            self._run_in_groups(order(started))

    def queue_run(self, run, event):
        if self._starting_together is None:
            self._run_in_groups([(run, event)])
        else:
            self._starting_together.append((run, event))

    @atomic
    def push(self, branch, files, message="Change", *, user="developer", start=None):
        """Commit `files` on top of `start`: by default the branch, or for a new branch the default one."""
        parent = self.resolve(start) if start else self.branches.get(branch, self.branches.get(self.default_branch))
        return self.set_branch(branch, self.store.commit([parent] if parent else [], files, message, user), user=user)

    @atomic
    def push_from(self, folder, revision, branch, *, user="developer"):
        """Push a commit of a local repository, with its history."""
        self.store.git("fetch", "--quiet", "--no-tags", "--update-shallow", folder, f"+{revision}:refs/imported")
        return self.set_branch(branch, self.store.git("rev-parse", "refs/imported"), user=user)

    @atomic
    def set_branch(self, branch, sha, *, user="developer"):
        """Create, move or (with None) delete a branch."""
        self.store.set_ref(f"refs/heads/{branch}", sha)
        self._moved(branch, sha, user)
        return sha

    def notice_pushes(self, user):
        """Catch up with what a real `git push` did."""
        now = self.store.branches()
        for branch in now.keys() | self.branches.keys():
            if now.get(branch) != self.branches.get(branch):
                self._moved(branch, now.get(branch), user)

    @atomic
    def fork(self, user="contributor"):
        name = f"{user}/{self.name}"
        options = {"default_branch": self.default_branch, "private": self.private, "parent": self}
        return self.github.repositories.get(name.lower()) or FakeRepository(self.github, name, **options)

    @atomic
    def open_pull(self, files=None, *, branch=None, base=None, fork=False, user=None, **details):
        """Push `files` (if any) to a branch off `base`, and open a pull request. `details`: title, body, draft."""
        user = user or ("contributor" if fork else "developer")
        source = self.fork(user) if fork else self
        base = base or self.default_branch
        branch = branch or f"change-{len(self.pulls) + 1}"
        if files is not None:
            source.push(branch, files, user=user, start=source.branches.get(branch, self.branches[base]))
        return FakePull(self, source, branch, base, user, **details)

    @atomic
    def open_issue(self, title, body="", *, user="contributor"):
        return FakeIssue(self, user, title, body)

    @atomic
    def press(self, check, identifier=None, *, user="maintainer"):
        """Press one of a check's buttons, or with no identifier "Re-run"."""
        assert identifier is None or identifier in [action["identifier"] for action in check.actions]
        details = {"requested_action": {"identifier": identifier}} if identifier else {}
        action = "requested_action" if identifier else "rerequested"
        return self.emit("check_run", user, action=action, check_run=shapes.check(self, check), **details)

    def emit(self, name, user, **payload):
        payload = {"repository": shapes.repository(self), "sender": shapes.user(self.github, user)} | payload
        if self.installation:
            payload["installation"] = {"id": self.installation.id, "node_id": "I_1"}
        return self.github.hooks.emit(name, payload, starts_workflows=user != ACTIONS_LOGIN)

    def actions_token(self, permissions=None):
        """A workflow's GITHUB_TOKEN."""
        granted = (self.workflow_permissions if permissions is None else permissions) | {"metadata": "read"}
        details = {"permissions": granted, "repositories": [self], "app_id": ACTIONS_APP_ID}
        return self.github.issue_token("actions", ACTIONS_LOGIN, expires=self.github.now() + 86400, **details).text

    def actions_environment(self, event_name="schedule", payload=None, *, permissions=None, run_id=1):
        """The variables that a job on the default branch has."""
        workflow = next((run.workflow for run in self.runs if run.id == run_id), "pawl-bot.yml")
        event_file = self.github.folder / f"event-{self.github.next_id()}.json"
        payload = {"repository": shapes.repository(self)} | (payload or {})
        event_file.write_text(json.dumps({key: value for key, value in payload.items() if key != "installation"}))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_REPOSITORY": self.full_name,
            "GITHUB_REPOSITORY_ID": str(self.id),
            "GITHUB_TOKEN": self.actions_token(permissions),
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": str(event_file),
            "GITHUB_REF": f"refs/heads/{self.default_branch}",
            "GITHUB_REF_NAME": self.default_branch,
            "GITHUB_WORKFLOW_REF": f"{self.full_name}/.github/workflows/{workflow}@refs/heads/{self.default_branch}",
            "GITHUB_SHA": self.head,
            "GITHUB_RUN_ID": str(run_id),
            "GITHUB_RUN_ATTEMPT": "1",
            "PAWL_GITHUB_API_URL": self.github.api_url,
        }

    def pull_request_workflows(self, event):
        """Those of Pawl's installed workflows that this event on a pull request starts. Their runs end at once."""
        names = ("pawl-wake.yml", "pawl-gate.yml")
        return [name for name in names if workflow_text.starts(self._workflow(name), event)]

    @atomic
    def bot_triggers(self):
        """The events since the last call that would start the serverless bot's workflow."""
        events = self.github.hooks.events
        start, self._events_seen = self._events_seen, len(events)
        ours = [event for event in events[start:] if event.payload.get("repository", {}).get("id") == self.id]
        return [event for event in ours if event.starts_workflows and self._starts_bot(event)]

    def _starts_bot(self, event):
        if event.name == "push":
            return event.payload["ref"] == f"refs/heads/{self.default_branch}"
        if event.name == "workflow_run" and not event.payload["workflow_run"]["path"].endswith("/pawl-wake.yml"):
            return False
        text = self._workflow("pawl-bot.yml")
        return workflow_text.starts(text, event) and workflow_text.passes(text, event)

    def _workflow(self, name):
        """A workflow's text on the default branch, or "" if it is not there."""
        return self.store.of_commits("show", f"{self.head}:.github/workflows/{name}", accept=(0, 128)) + "\n"

    def _run_in_groups(self, started):
        """A group has one run going and one pending, which a newcomer replaces whatever `cancel-in-progress` says."""
        groups = {}
        for run, event in started:
            context = {"event": event.payload, "event_name": event.name, "ref": run.branch, "run_id": run.id}
            name, cancels = workflow_text.concurrency(self._workflow(run.workflow), context)
            group = groups.setdefault(name or run.id, [])
            while len(group) > (0 if cancels else 1):
                replaced, _ = group.pop()
                replaced.finish("cancelled")
            group.append((run, event))
        for run, event in (each for group in groups.values() for each in group):
            text = self._workflow(run.workflow)
            run.check_name = workflow_text.job_name(text)
            run.finish("success" if workflow_text.passes(text, event) else "skipped")

    def _moved(self, branch, sha, user):
        before = self.branches.pop(branch, None)
        self.pushes.append(Push(self.github.next_id(), user, self.github.now(), branch, before, sha))
        if sha:
            self.branches[branch] = sha
        if self.parent is None:
            self.emit("push", user, **shapes.push(self, branch, before, sha, user))
        for pull in list((self.parent or self).pulls.values()):
            if pull.state == "open" and (pull.source, pull.branch) == (self, branch):
                pull.follow_branch(user)
