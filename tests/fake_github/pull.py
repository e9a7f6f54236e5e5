"""A pull request, as its users act on it."""

from tests.fake_github import merge_box, review_shapes, shapes
from tests.fake_github.issue import Conversation
from tests.fake_github.records import MergeGroup, Review, ReviewComment, atomic
from tests.fake_github.runs import FakeRun


class FakePull(Conversation):
    page = "pull"

    def __init__(self, repo, source, branch, base_ref, user, *, title="A change", body="", draft=False):
        super().__init__(repo, user, title, body)
        self.source = source  # the fork, or the repository itself
        self.branch = branch
        self.base_ref = base_ref
        self.draft = draft
        self.reviews = []
        self.review_comments = []
        self.merged_by = self.merge_commit = None
        self._test_merges = {}
        repo.pulls[self.number] = self
        self._pin()
        self._emit("opened", user)

    @property
    def checks(self):
        """The newest check run or status of each name on the head commit."""
        return self.repo.checks_on(self.head)

    def required(self, name):
        """What the merge box says of a required name: "success", "failure", "pending" or "expected"."""
        return merge_box.required(self.repo, self.head, name)

    @property
    def broken_rules(self):
        return merge_box.broken_rules(self.repo, self.base, self.head)

    @property
    def merge_base(self):
        return self.repo.store.merge_base(self.base, self.head)

    @atomic
    def test_merge(self):
        """Update `refs/pull/N/merge` and return its commit, or None if the pull request conflicts."""
        sides = self.repo.branches.get(self.base_ref, self.base), self.head
        if sides not in self._test_merges:
            self._test_merges[sides] = self.repo.store.merge(*sides, f"Merge {sides[1]} into {sides[0]}")
            if self._test_merges[sides]:
                self.repo.store.set_ref(f"refs/pull/{self.number}/merge", self._test_merges[sides])
        return self._test_merges[sides]

    def push(self, files, message="Change", *, user=None, start=None):
        """Add a commit. With `start`, the commit goes on top of that one and is force-pushed."""
        return self.source.push(self.branch, files, message, user=user or self.user, start=start)

    @atomic
    def merge_base_branch(self):
        """What "Update branch" does."""
        merged = self.repo.store.merge(self.head, self.repo.branches[self.base_ref], f"Merge {self.base_ref}")
        assert merged, "the pull request conflicts"
        return self.source.set_branch(self.branch, merged, user=self.user)

    def follow_branch(self, user):
        if self.branch not in self.source.branches:
            self.close(user=user)
            return
        before = self.head
        self._pin()
        if self.repo.store.merge_base(before, self.head) != before:
            self._record("head_ref_force_pushed", user, commit=self.head)
        self._emit("synchronize", user, before=before, after=self.head)

    @atomic
    def label(self, name, *, user="maintainer"):
        assert user.endswith("[bot]") or self.repo.has_role(user, "triage"), f"{user} may not add labels"
        if name in self.labels:
            return None
        self.repo.labels.setdefault(name, {"color": "ededed", "description": ""})
        self.labels.append(name)
        self._record("labeled", user, label=name)
        return self._emit("labeled", user, label=shapes.label(self.repo, name))

    @atomic
    def unlabel(self, name, *, user="maintainer"):
        self.labels.remove(name)
        self._record("unlabeled", user, label=name)
        return self._emit("unlabeled", user, label=shapes.label(self.repo, name))

    @atomic
    def review(self, body="", state="COMMENTED", *, user="maintainer", commit=None):
        """Submit a review, written on the page of `commit`: by default the head."""
        review = Review(self.github.next_id(), self, user, body, self.github.now(), state, commit or self.head)
        self.reviews.append(review)
        self._notify(user, body)
        shape = review_shapes.review(review, in_webhook=True)
        self._emit_review("pull_request_review", "submitted", user, review=shape)
        return review

    @atomic
    def review_comment(self, body, *, path="README.md", user="maintainer", commit=None):
        """Comment on a line. GitHub wraps that in a review with no body."""
        review, now = self.review(user=user, commit=commit), self.github.now()
        comment = ReviewComment(self.github.next_id(), self, user, body, now, now, review=review, path=path)
        self.review_comments.append(comment)
        self._notify(user, body)
        self._emit_review("pull_request_review_comment", "created", user, comment=review_shapes.comment(comment))
        return comment

    @atomic
    def delete_review_comment(self, comment, *, user="maintainer"):
        self.review_comments.remove(comment)
        self._emit_review("pull_request_review_comment", "deleted", user, comment=review_shapes.comment(comment))

    @atomic
    def edit(self, *, user=None, **fields):
        """Change `title` or `body`."""
        changes = {name: {"from": getattr(self, name)} for name in fields}
        vars(self).update(fields)
        return self._emit("edited", user or self.user, changes=changes)

    @atomic
    def retarget(self, base_ref, *, user=None):
        changes = {"base": {"ref": {"from": self.base_ref}, "sha": {"from": self.base}}}
        self.base_ref = base_ref
        self._pin()
        self._record("base_ref_changed", user or self.user)
        return self._emit("edited", user or self.user, changes=changes)

    @atomic
    def mark_ready(self):
        self.draft = False
        self._record("ready_for_review", self.user)
        return self._emit("ready_for_review", self.user)

    @atomic
    def convert_to_draft(self):
        self.draft = True
        self._record("convert_to_draft", self.user)
        return self._emit("converted_to_draft", self.user)

    @atomic
    def close(self, *, user="maintainer"):
        self.state, self.closed = "closed", self.github.now()
        self._record("closed", user)
        return self._emit("closed", user)

    @atomic
    def reopen(self, *, user="maintainer"):
        self.state, self.closed = "open", None
        self._pin()
        self._record("reopened", user)
        return self._emit("reopened", user)

    @atomic
    def merge(self, method="merge", *, user="maintainer"):
        """Merge or squash into the base branch, and return the new commit."""
        assert not self.draft, "a draft can't be merged"
        assert not (self.repo.rules and self.broken_rules), f"a commit breaks the rules: {self.broken_rules}"
        squash = {"merge": False, "squash": True}[method]
        message = f"{self.title} (#{self.number})" if squash else f"Merge pull request #{self.number}\n\n{self.title}"
        self.base = self.repo.branches[self.base_ref]
        self.merge_commit = self.repo.store.merge(self.base, self.head, message, squash=squash)
        assert self.merge_commit, "the pull request conflicts"
        self.merged_by = user
        self._record("merged", user, commit=self.merge_commit)
        self.repo.set_branch(self.base_ref, self.merge_commit, user=user)
        self.close(user=user)
        return self.merge_commit

    @atomic
    def enqueue(self, *, after=None, user="maintainer"):
        """Put the pull request in the merge queue, behind the group `after`, and return its own group."""
        base = after.head if after else self.repo.branches[self.base_ref]
        head = self.repo.store.merge(base, self.head, f"Merge pull request #{self.number}")
        group = MergeGroup(f"gh-readonly-queue/{self.base_ref}/pr-{self.number}-{base}", head, self.base_ref, base)
        self.repo.set_branch(group.branch, head, user="github-merge-queue[bot]")
        event = self.repo.emit("merge_group", user, action="checks_requested", merge_group=shapes.merge_group(group))
        for workflow in self.repo.pull_request_workflows(event):
            self.repo.queue_run(FakeRun(self.repo, workflow, user, title=event.action, branch=group.branch), event)
        return group

    def _pin(self):
        # As on GitHub, `base` is where the base branch was at the last push or retarget, not where it is now.
        self.head, self.base = self.source.branches[self.branch], self.repo.branches[self.base_ref]
        self.repo.store.set_ref(f"refs/pull/{self.number}/head", self.head)

    def _emit(self, action, user, **details):
        self.updated = self.github.now()
        details |= {"number": self.number, "pull_request": shapes.full_pull(self, computed=False)}
        event = self.repo.emit("pull_request", user, action=action, **details)
        self._start_workflows(event, user)
        return event

    def _emit_review(self, name, action, user, **details):
        self.updated = self.github.now()
        event = self.repo.emit(name, user, action=action, pull_request=shapes.listed_pull(self), **details)
        self._start_workflows(event, user)

    def _start_workflows(self, event, user):
        title = f"{event.action} {self.number} {self.head} {event.payload.get('label', {}).get('name', '')}".strip()
        for workflow in self.repo.pull_request_workflows(event) if event.starts_workflows else ():
            if self.state == "closed" or self.test_merge():
                self.repo.queue_run(FakeRun(self.repo, workflow, user, title=title, pull=self, event=event.name), event)
