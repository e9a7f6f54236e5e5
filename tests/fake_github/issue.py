"""An issue, and the conversation that a pull request has too, as their users act on them."""

import re

from tests.fake_github import shapes
from tests.fake_github.records import Comment, IssueEvent, Notification, atomic


class Conversation:
    draft = False

    def __init__(self, repo, user, title, body):
        self.github = repo.github
        self.repo = repo
        self.id = self.github.next_id()
        self.number = len(repo.pulls) + len(repo.issues) + 1
        self.user = user
        self.title, self.body = title, body
        self.state = "open"
        self.labels = []
        self.comments = []
        self.subscribers = {user}
        self.notifications = []
        self.events = []
        self.created = self.updated = self.github.now()
        self.closed = None

    def notified(self, user):
        """The bots' texts that reached this person's inbox."""
        return [each.body for each in self.notifications if each.user == user and each.sender.endswith("[bot]")]

    @property
    def bot_comments(self):
        return [comment for comment in self.comments if comment.user.endswith("[bot]")]

    @atomic
    def comment(self, body, *, user="maintainer", late=False):
        """With `late`, or the fault `late_stamps`, its `updated_at` is a second after its `created_at`."""
        now, faults = self.github.now(), self.github.faults
        late = late or (faults.late_stamps > 0 and faults.random.random() < faults.late_stamps)
        comment = Comment(self.github.next_id(), self, user, body, now, now + late)
        self._notify(user, body)
        self.comments.append(comment)
        self.repo.comments[comment.id] = comment
        self._emit_comment("created", comment, user)
        return comment

    @atomic
    def edit_comment(self, comment, body, *, user=None):
        """Anyone with write access can edit anyone's comment, and its author stays the same."""
        changes = {"body": {"from": comment.body}}
        self._notify(user or comment.user, body, before=comment.body)
        comment.body, comment.edits = body, comment.edits + 1
        comment.updated = max(self.github.now(), comment.created + 2)  # an edit takes a person that long
        self._emit_comment("edited", comment, user or comment.user, changes=changes)

    @atomic
    def delete_comment(self, comment, *, user="maintainer"):
        self.comments.remove(comment)
        del self.repo.comments[comment.id]
        self._emit_comment("deleted", comment, user)

    def _record(self, event, user, **details):
        self.events.append(IssueEvent(self.github.next_id(), event, user, self.github.now(), **details))

    def _notify(self, sender, body, *, before=None):
        """New text reaches everyone who takes part. An edit reaches only those whom it newly mentions."""
        mentioned = _mentions(body) - _mentions(before or "")
        reached = mentioned | (self.subscribers if before is None and body else set())
        self.notifications += [Notification(user, sender, body) for user in sorted(reached - {sender})]
        self.subscribers |= mentioned | {sender}

    def _emit_comment(self, action, comment, user, **details):
        self.updated = self.github.now()
        details |= {"issue": shapes.issue(self), "comment": shapes.comment(comment)}
        return self.repo.emit("issue_comment", user, action=action, **details)


class FakeIssue(Conversation):
    """Pawl subscribes to no `issues` event, so only comments emit one."""

    page = "issues"

    def __init__(self, repo, user, title, body):
        super().__init__(repo, user, title, body)
        self.state_reason = None
        self.locked = False
        self.deleted = False
        self.moved_to = None
        repo.issues[self.number] = self
        self._notify(user, body)

    @atomic
    def close(self, reason="completed", *, user="maintainer"):
        self._change("closed", reason, user)

    @atomic
    def reopen(self, *, user="maintainer"):
        self._change("open", "reopened", user)

    @atomic
    def delete(self):
        self.deleted = True
        self._take_comments_away()

    @atomic
    def transfer(self, repo):
        """The old address then redirects to a new issue there."""
        self.moved_to = FakeIssue(repo, self.user, self.title, self.body)
        self._take_comments_away()
        return self.moved_to

    def _take_comments_away(self):
        for comment in self.comments:
            del self.repo.comments[comment.id]

    def _change(self, state, reason, user):
        self.state, self.state_reason, self.updated = state, reason, self.github.now()
        self.closed = self.updated if state == "closed" else None
        self._record("closed" if state == "closed" else "reopened", user)


def _mentions(text):
    prose = re.sub(r"(`+).*?\1|<!--.*?-->", " ", text, flags=re.DOTALL)
    return set(re.findall(r"(?<![\w/@\\])@([A-Za-z0-9][\w-]*)", prose))
