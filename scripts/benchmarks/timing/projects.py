"""The repositories that commands are timed on: scratch clones of real ones, and small made-up ones."""

import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

FILES_IN_A_TYPICAL_CHANGE = 5
LINES_IN_A_TYPICAL_CHANGE = range(5_000, 12_001)  # of those files together, in a large project
HISTORY = 1000  # commits searched for typical changes


def git(folder, *arguments, stdin=b""):
    settings = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgSign=false")
    done = subprocess.run(["git", *settings, *arguments], cwd=folder, input=stdin, stdout=subprocess.PIPE, check=True)
    return done.stdout.decode(errors="replace").strip()


def commit(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", "--force", "--all")
    git(folder, "commit", "--quiet", "--message", "Change")


def new_repository(scratch, files):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    git(folder, "init", "--quiet", "--initial-branch=main")
    commit(folder, files)
    return folder


def import_commits(folder, ref, commits, *, author="benchmark <benchmark@example.com>", message=b"Change"):
    """Start a branch with a commit for each dictionary of paths and bytes, an hour apart."""
    stream = []
    for hour, files in enumerate(commits):
        header = f"commit {ref}\ncommitter {author} {1_700_000_000 + 3600 * hour} +0000\ndata {len(message)}\n"
        stream += [header.encode(), message]
        stream += [
            b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(text), text) for path, text in files.items()
        ]
    git(folder, "fast-import", "--quiet", "--force", stdin=b"".join(stream))


def clone(source, scratch):
    """A clone whose only branch is `main`, with nothing checked out."""
    folder = Path(tempfile.mkdtemp(dir=scratch)) / "clone"
    git(scratch, "clone", "--quiet", "--shared", "--no-checkout", "--single-branch", "--no-tags", source, folder)
    git(folder, "remote", "remove", "origin")
    git(folder, "branch", "--move", "--force", "main")
    return folder


@dataclass(eq=False)
class Project:
    name: str
    size: str  # "small", "large" or "tenfold"
    folder: Path

    def __post_init__(self):
        self.clean()

    def __str__(self):
        return f"{self.name}, {sum(self.lines.values()):,} lines"

    @cached_property
    def lines(self):
        """Of each Python file."""
        rows = (row.partition("\0") for row in git(self.folder, "grep", "-zc", "", "--", "*.py").splitlines())
        return {path: int(count) for path, _, count in rows}

    @property
    def warm(self):
        """The variables of a run that keeps its cache."""
        return {"PAWL_CACHE_DIR": self.folder.with_name("cache")}

    def clean(self):
        git(self.folder, "reset", "--quiet", "--hard")
        git(self.folder, "clean", "--quiet", "--force", "-dx")

    def typical_changes(self, count):
        """The latest commits that change exactly five Python files, and in a large project files of a typical size."""
        commits = git(self.folder, "rev-list", "--first-parent", "--min-parents=1", f"-{HISTORY}", "main").split()
        if found := list(islice(filter(self._is_typical, commits), count)):
            return found
        raise RuntimeError(f"None of the last {HISTORY} commits of {self.name} is a typical change.")

    def message(self, change):
        return git(self.folder, "log", "-1", "--format=%B", change)

    def _is_typical(self, change):
        changed = git(self.folder, "diff", "--name-only", f"{change}^", change, "--", "*.py")
        paths = changed.splitlines()
        is_sized = self.size == "small" or sum(self.lines.get(path, 0) for path in paths) in LINES_IN_A_TYPICAL_CHANGE
        return is_sized and len(paths) == FILES_IN_A_TYPICAL_CHANGE
