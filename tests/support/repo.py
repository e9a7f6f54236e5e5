"""A real git repository to build changes in, and the real command to run on it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from click.testing import CliRunner

from pawlbot.cli.main import pawl

PAWL = [sys.executable, "-m", "pawlbot"]


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)


def run_pawl(*arguments, cwd, env=None, stdin=None):
    """Run `pawl` as its own process."""
    done = subprocess.run(
        [*PAWL, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        input=stdin,
        capture_output=True,
        text=True,
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


def invoke_pawl(*arguments, cwd, env=None, stdin=None):
    """Run `pawl` through its command line in this process, which saves the start-up time."""
    started_in = Path.cwd()
    try:
        done = CliRunner().invoke(pawl, ["-C", str(cwd), *map(str, arguments)], env=env, input=stdin)
    finally:
        os.chdir(started_in)
    return Outcome(done.exit_code, done.stdout, done.stderr)


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path):
        Path(path).mkdir(parents=True, exist_ok=True)
        repo = cls(path)
        repo.git("init", "--quiet", "--template=", "--initial-branch=main")
        return repo

    def git(self, *arguments, check=True):
        done = subprocess.run(["git", *map(str, arguments)], cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).removeprefix("\n").encode())

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "--all")
        self.git("-c", "maintenance.auto=false", "commit", "--quiet", "--allow-empty", "--message", message)
        return self._new_head()

    def _new_head(self):
        """Git has just written the branch as a file, and reading that spares a process."""
        try:
            ref = (self.path / ".git/HEAD").read_text().split()[-1]
            return (self.path / ".git" / ref).read_text().strip()
        except OSError:  # detached, or a linked work tree
            return self.git("rev-parse", "HEAD")

    def branch(self, name="change", start="HEAD"):
        self.git("switch", "--quiet", "--create", name, start)

    def switch(self, name):
        self.git("switch", "--quiet", name)

    def change(self, base, head):
        """Commit `base` on main, then `head` on a new branch."""
        self.commit(base)
        self.branch()
        return self.commit(head)

    def pawl(self, *arguments, **options):
        return invoke_pawl(*arguments, cwd=self.path, **options)

    def pawl_process(self, *arguments, **options):
        return run_pawl(*arguments, cwd=self.path, **options)
