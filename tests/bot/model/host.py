"""Hosting the bot as a server or as Actions would, one call to GitHub at a time."""

from dataclasses import dataclass

from tests.bot.model.contact import RETRIED, SWEEP, Bot

_SOON = 30  # seconds. What is further off, such as the next poll of a run, need not be waited for
_MOST_CALLS = 5000


@dataclass(eq=False)
class _Task:
    about: object  # a server's subject, or the event of an Actions job
    due: float
    coroutine: object = None  # once it has started


class Host:
    """A server runs looks side by side, but for those at one subject. Actions runs one job, and keeps one waiting."""

    def __init__(self, world):
        self._world = world
        self._bot = Bot(world)
        self._serverless = world.setting.serverless
        self._tasks = []

    @property
    def busy(self):
        return any(task.coroutine for task in self._tasks)

    @property
    def next_look(self):
        """When the bot has itself arranged to look again, if it has."""
        return min((task.due for task in self._tasks), default=None)

    def hear(self, event):
        if self._serverless:
            self._tasks = [*(task for task in self._tasks if task.coroutine), _Task(event, self._world.now)]
        else:
            for subject in self._bot.subjects(event):
                self._queue(subject, 0)

    def sweep(self):
        self.hear(None) if self._serverless else self._queue(SWEEP, 0)

    def step(self, calls):
        """Make some calls, in no time. Looks take turns."""
        for _ in range(calls):
            if task := next((task for task in self._ready() if task.due <= self._world.now), None):
                self._advance(task)

    def work(self, *, waits):
        """Until nothing is due, or with `waits` until nothing is due soon."""
        for _ in range(_MOST_CALLS):
            task = min(self._ready(), key=lambda task: task.due, default=None)
            if task is None or task.due > self._world.now + (_SOON if waits else 0):
                return
            self._world.now = max(self._world.now, task.due)
            self._advance(task)
        raise AssertionError("The bot never comes to rest")

    def crash(self):
        """A server's inbox keeps what it was working on. A job is lost."""
        for task in [task for task in self._tasks if task.coroutine]:
            task.coroutine.close()
            task.coroutine = None
            if self._serverless:
                self._tasks.remove(task)

    def _ready(self):
        if len(self._tasks) < 2:
            return self._tasks
        started = [task for task in self._tasks if task.coroutine]
        if self._serverless:
            return started or self._tasks
        taken = {task.about.key for task in started}
        return [task for task in self._tasks if task.coroutine or task.about.key not in taken]

    def _queue(self, subject, delay):
        due = self._world.now + delay
        if waiting := next((task for task in self._tasks if not task.coroutine and task.about == subject), None):
            waiting.due = min(waiting.due, due)
        else:
            self._tasks.append(_Task(subject, due))

    def _advance(self, task):
        self._tasks.remove(task)
        task.coroutine = task.coroutine or (self._bot.job if self._serverless else self._bot.look)(task.about)
        try:
            task.due = self._world.now + task.coroutine.send(None)
            self._tasks.append(task)
        except StopIteration as end:
            for subject, delay in end.value:
                self._queue(subject, delay)
        except RETRIED:
            self._queue(task.about, 2)
