"""A project on the fake GitHub, which listens on loopback and shares the machine with what is timed."""

import random
import tempfile
from contextlib import contextmanager
from pathlib import Path

from pawlbot.admin.workflows import ActionSource, workflow_files
from tests.fake_github.github import FakeGitHub
from timing.projects import FILES_IN_A_TYPICAL_CHANGE, git

SOURCE = ActionSource("acme/pawl", "0" * 40)


@contextmanager
def fake_github(plan):
    with tempfile.TemporaryDirectory(dir=plan.scratch) as folder, FakeGitHub(Path(folder)) as github:
        github.quota = None
        yield github


class Hosted:
    """The project with the workflows of `mode`, and pull requests to it."""

    def __init__(self, github, project, mode, files=None):
        self.project = project
        self.repo = github.create_repository(installed=mode == "server")
        self.random = random.Random(0)
        (self.repo.store.path / "objects/info").mkdir()
        (self.repo.store.path / "objects/info/alternates").write_text(f"{project.folder}/.git/objects\n")
        self.repo.set_branch("main", git(project.folder, "rev-parse", "main"))
        self.repo.push("main", workflow_files(mode, SOURCE) | (files or {}))

    def change(self):
        """A new function, and a use of it, at the end of each of five Python files."""
        name = f"added_{self.random.randrange(10**9)}"
        addition = f"\n\ndef {name}(x):\n    return x + 1\n\n\n{name}(1)\n".encode()
        paths = self.random.sample(sorted(self.project.lines), FILES_IN_A_TYPICAL_CHANGE)
        return {path: self.repo.store.read("main", path) + addition for path in paths}


def require_verdict(pull):
    """A check that errored is quick, and is no timing."""
    check = pull.checks.get("Pawl")
    if not check or not check.conclusion or "could not" in check.title.lower():
        raise RuntimeError(f"No verdict: {check and check.summary}")
