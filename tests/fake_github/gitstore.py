"""A bare repository, and the few git operations that GitHub's side of things needs."""

import os
import subprocess
import time
from functools import lru_cache
from itertools import count
from textwrap import dedent

_CONFIG = """\
[core]
bare = true
[gc]
auto = 0
[receive]
hideRefs = refs/pull
autogc = false
[uploadpack]
allowAnySHA1InWant = true
allowFilter = true
[http]
receivepack = true
"""
# Two commits with the same content must still differ, as they would if made a second apart.
_commit_times = count(int(time.time()) - 86400)


def environment():
    names = {f"GIT_{role}_NAME": "GitHub" for role in ("AUTHOR", "COMMITTER")}
    emails = {f"GIT_{role}_EMAIL": "noreply@example.com" for role in ("AUTHOR", "COMMITTER")}
    return {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull} | names | emails


class GitStore:
    def __init__(self, path, default_branch, shares_with=None):
        self.path = path
        (path / "refs").mkdir(parents=True)
        (path / "HEAD").write_text(f"ref: refs/heads/{default_branch}\n")
        (path / "config").write_text(_CONFIG)
        if shares_with:  # a fork and its parent share their objects, on GitHub too
            (path / "objects").symlink_to(shares_with.path / "objects")
        else:
            (path / "objects").mkdir()
        self.of_commits = lru_cache(None)(self.git)  # for questions whose answer can't change

    def run(self, *arguments, stdin=b"", accept=(0,), env=None):
        done = subprocess.run(
            ["git", f"--git-dir={self.path}", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            env=environment() | (env or {}),
        )
        assert done.returncode in accept, done.stderr.decode()
        return done

    def git(self, *arguments, **options):
        return self.run(*arguments, **options).stdout.decode(errors="replace").strip()

    def branches(self):
        listing = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listing.splitlines())

    def set_ref(self, ref, sha):
        if sha is None:
            self.git("update-ref", "-d", ref)
            return
        # A loose ref is only a file, and writing it spares a process.
        (self.path / ref).parent.mkdir(parents=True, exist_ok=True)
        (self.path / "new-ref").write_text(f"{sha}\n")
        (self.path / "new-ref").replace(self.path / ref)

    def has_commit(self, sha):
        return len(sha) == 40 and self.of_commits("cat-file", "-t", sha, accept=(0, 128)) == "commit"

    def commit(self, parents, files, message, author):
        """A commit on no branch. Text is dedented, bytes are stored as they are, and None deletes."""
        who = f"{author} <{author}@example.com> {next(_commit_times)} +0000"
        stream = [f"commit refs/scratch\nmark :1\ncommitter {who}\n".encode(), _data(message.encode())]
        stream += [f"{'merge' if n else 'from'} {parent}\n".encode() for n, parent in enumerate(parents)]
        for name, content in files.items():
            quoted = '"' + "".join(f"\\{byte:03o}" for byte in name.encode()) + '"'
            if content is None:
                stream.append(f"D {quoted}\n".encode())
                continue
            stored = content if isinstance(content, bytes) else dedent(content).removeprefix("\n").encode()
            mode = "100755" if stored.startswith(b"#!") else "100644"
            stream += [f"M {mode} inline {quoted}\n".encode(), _data(stored)]
        stream.append(f"\nget-mark :1\nreset refs/scratch\nfrom {'0' * 40}\n\n".encode())
        return self.git("fast-import", "--quiet", "--force", stdin=b"".join(stream))

    def merge(self, ours, theirs, message, *, squash=False):
        """A merge commit on no branch, or None if the two conflict."""
        done = self.run("merge-tree", "--write-tree", ours, theirs, accept=(0, 1))
        if done.returncode:
            return None
        parents = ["-p", ours] if squash else ["-p", ours, "-p", theirs]
        return self.git("commit-tree", *parents, "-m", message, done.stdout.decode().strip())

    def merge_base(self, first, second):
        return self.of_commits("merge-base", first, second, accept=(0, 1))

    def changed_files(self, base, head):
        """(path, status letter, additions, deletions) for each file that differs."""
        records = self.of_commits("diff", "--raw", "--numstat", "--no-renames", "-z", base, head).split("\0")[:-1]
        total = len(records) // 3
        counts = [record.replace("-", "0").split("\t")[:2] for record in records[2 * total :]]
        return [(records[2 * n + 1], records[2 * n][-1], *map(int, counts[n])) for n in range(total)]

    def read(self, commit, path):
        done = self.run("cat-file", "blob", f"{commit}:{path}", accept=(0, 128))
        return None if done.returncode else done.stdout


def _data(content):
    return b"data %d\n%s\n" % (len(content), content)
