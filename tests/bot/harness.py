"""The bot against the fake GitHub, in this process, hosted as a server or as Actions jobs would host it."""

import asyncio
import pickle
import re
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace

from pawlbot.admin.workflows import workflow_files
from pawlbot.bot.events import concerns_of, is_pull_request_push, source_of
from pawlbot.bot.mirror import Mirrors
from pawlbot.bot.reconcile import reconcile
from pawlbot.bot.serverless import job_subjects, work_through
from pawlbot.bot.services import Services
from pawlbot.bot.subjects import Subject
from pawlbot.github.auth import App, PlainToken
from pawlbot.github.client import GitHub
from pawlbot.github.transport import connect
from tests.bot.near_mirror import NearMirror
from tests.bot.shared_answers import shared_answers
from tests.fake_github import shapes

MODES = ("server", "serverless")


class Bot:
    """Nothing happens until `settle` or `sweep`, so a test decides which events arrive, and in what order."""

    def __init__(self, github, mode, folder, files, runner, stack):
        self.github = github
        self.mode = mode
        self.repo = github.create_repository(files={**workflow_files(mode), **files})
        self.source = source_of(shapes.repository(self.repo), self.repo.installation.id if mode == "server" else 0)
        self.looks = []
        self._run = runner.run
        self.services = self._run(self._connect(folder, stack))
        self.lose_events()

    def settle(self, events=None, *, expect_problems=False):
        """Deliver the events since the last call, or these, and work until nothing is due within half a minute."""
        events = self.take_events() if events is None else events
        brief = any(is_pull_request_push(event.name, event.payload) for event in events[-1:] if self.mode != "server")
        return self.work(self._subjects(events), expect_problems=expect_problems, brief=brief)

    def settle_despite(self, crash):
        """Like `settle`, but start a look again whenever it raises `crash`. Then sweep, some minutes later."""

        async def work(subjects):
            while subjects:
                try:
                    following = await reconcile(subjects[0], self.services)
                except crash:
                    self.tick()
                    continue
                soon = [follow_up for follow_up in following if follow_up.delay <= 30]
                self.github.advance(max([0, *(follow_up.delay for follow_up in soon)]))
                subjects = list(dict.fromkeys([*subjects[1:], *(follow_up.subject for follow_up in soon)]))

        self.tick()
        self._run(work(self._subjects(self.take_events())))
        self.github.advance(200)
        self._run(work([Subject(source=self.source, kind="sweep")]))
        self.tick()

    def sweep(self):
        return self.work([Subject(source=self.source, kind="sweep")])

    def look(self, pull, **options):
        return self.work([Subject(source=self.source, kind="pull", number=pull.number)], **options)

    def look_at_once(self, pulls):
        """As a server's workers would."""

        async def together():
            subjects = [Subject(source=self.source, kind="pull", number=pull.number) for pull in pulls]
            await asyncio.gather(*(reconcile(subject, self.services) for subject in subjects))

        self._run(together())

    def work(self, subjects, *, expect_problems=False, brief=False):
        self.tick()
        services = replace(self.services, brief=brief)
        problems = self._run(work_through(subjects, services, self.looks.append, self._sleep))
        assert bool(problems) == expect_problems, problems
        self.tick()
        return problems

    def take_events(self):
        return self.github.hooks.take() if self.mode == "server" else self.repo.bot_triggers()

    def lose_events(self):
        self.take_events()

    def tick(self):
        """GitHub's timestamps have whole seconds, and within one the bot can't tell what came first."""
        self.github.advance(2)

    def hear_of_runs(self, pull):
        """What follows a run's end: a webhook, or the run's own reporting job."""
        return self.settle() if self.mode == "server" else self.look(pull)

    def open(self, files, **details):
        pull = self.repo.open_pull(files, **details)
        self.settle()
        return pull

    def say(self, pull, body, **options):
        """Comment, and return the bot's reply, if any."""
        comment = pull.comment(body, **options)
        self.settle()
        return self.text(pull, f"reply-comment-{comment.id}")

    def label(self, pull, name, **options):
        pull.label(name, **options)
        self.settle()

    def push(self, pull, files, **options):
        head = pull.push(files, **options)
        self.settle()
        return head

    def comment(self, pull, name="record"):
        """The bot's comment: "record" for gate and review, or a kind of run."""
        found = [comment for comment in pull.bot_comments if comment.body.startswith(f"<!-- pawl:{name} ")]
        assert len(found) <= 1, "duplicate comment"
        return found[0] if found else None

    def text(self, pull, name="record"):
        """Without whom it is for. Until a kind of run has news, its text is below the report."""
        comment, record = self.comment(pull, name), self.comment(pull)
        if comment:
            return re.sub(r"\AFor @.*\n\n", "", comment.body.partition("\n")[2])
        return record.body.partition(f"<!-- pawl:{name} -->\n")[2].partition("<!-- pawl:")[0] if record else ""

    def replies(self, pull):
        return [comment.body for comment in pull.bot_comments if comment.body.startswith("<!-- pawl:reply-")]

    @property
    def pending_checks(self):
        return [check for check in self.repo.reports if _is_going(check)]

    def _subjects(self, events):
        if self.mode == "serverless" and events:
            # Actions coalesces waiting jobs into the last, whose sweep has to make up for the others.
            return job_subjects(self.source, events[-1].name, events[-1].payload)
        return [each for event in events for each in concerns_of(event.name, event.payload, self.source).subjects]

    def _actions_token(self):
        """One for all the jobs of a test, however many days it spans."""
        token = self.repo.actions_token()
        self.github.tokens[token].expires = float("inf")
        return token

    async def _sleep(self, seconds):
        self.github.advance(seconds)

    async def _connect(self, folder, stack):
        transport = await stack.enter_async_context(connect(self.github.api_url))
        transport.posts_per_minute = 10_000
        if self.mode == "server":
            app = App(transport, str(self.github.app.id), self.github.app.loaded_key)
            client = app.installation(self.source.installation)
        else:
            client = GitHub(transport, PlainToken(self._actions_token()))
        mirrors = Mirrors(folder).open(self.source.installation, self.source.name, self.source.clone_url, client.token)
        return Services(
            github=client,
            mirror=NearMirror(await stack.enter_async_context(mirrors), self.repo),
            identity=await client.identity(),
            offload=_as_in_a_worker,
            record_key=b"secret" if self.mode == "server" else b"",
            serverless=self.mode == "serverless",
            clock=self.github.now,
        )


def _is_going(check):
    """A status is also pending while it waits for a person, and then its address lacks this ending."""
    return check.status != "completed" and getattr(check, "target_url", "/going").endswith("/going")


async def _as_in_a_worker(*call):
    function, *arguments = pickle.loads(pickle.dumps(call))
    with shared_answers():
        return pickle.loads(pickle.dumps(function(*arguments)))


@contextmanager
def hosted_bot(github, mode, folder, files):
    """A bot on a new repository whose default branch has `files` and the workflows."""
    stack = AsyncExitStack()
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        try:
            yield Bot(github, mode, folder, files, runner, stack)
        finally:
            runner.run(stack.aclose())
