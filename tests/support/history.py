"""A default branch whose benchmark reports a committed file, and its history."""

import json

from tests.support.benchmarks import config

TIME = 'metrics.time = { better = "lower" }'


class Watched:
    def __init__(self, repo, *settings, **numbers):
        self.repo = repo
        self.numbers = numbers or {"time": 100}
        self.first = self.merge({"pawl.toml": config("warmup = 0", *(settings or [TIME]))})

    def merge(self, files=None, **numbers):
        self.numbers = {name: value for name, value in (self.numbers | numbers).items() if value is not None}
        return self.repo.commit({"result.json": json.dumps(self.numbers), **(files or {})})

    def record(self, *arguments):
        """The exit status and the result."""
        outcome = self.repo.pawl("history", "record", "--format", "json", *arguments)
        return outcome.status, outcome.json

    def show(self):
        return self.repo.pawl("history", "show", "--format", "json").json

    @property
    def mark(self):
        (view,) = self.show()["series"]
        return view["series"]["mark"]


def events(result):
    return [(record["event"], record["outcome"]) for record in result["records"] if record["event"] != "bisected"]
