"""A bare repository, and the few git operations that GitHub's side of things needs."""

import os
import re
import subprocess
import time
import zlib
from collections import defaultdict
from functools import partial
from hashlib import sha256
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
# Each fake counts from the same time, so that tests which start alike have the same commits, and can share answers.
_commit_times = defaultdict(partial(count, int(time.time()) - 86400))  # by the fake's folder
_answers = {}
_made = {}  # a commit's id and files, by how it was made
_TREE_ENTRY = re.compile(rb"(\d+) [^\0]+\0(.{20})", re.DOTALL)
_LINK = re.compile(rb"^(tree|parent) (\w+)$", re.MULTILINE)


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

    def of_commits(self, *arguments, accept=(0,)):
        """For questions about commits that are here, whose answer is the same in any repository."""
        if (arguments, accept) not in _answers:
            _answers[arguments, accept] = self.git(*arguments, accept=accept)
        return _answers[arguments, accept]

    def loose_objects(self, commits, *, known=lambda name: False, history=True):
        """The files that hold these commits, by name, but for the `known`. None if one is packed, or gone."""
        found, pending = {}, list(commits)
        while pending:
            name = _file_of(pending.pop())
            if name not in found and not known(name):
                if not (self.path / name).is_file():
                    return None
                found[name] = (self.path / name).read_bytes()
                pending += _links(zlib.decompress(found[name]), history)
        return found

    def _made_once(self, recipe, make):
        """The commit that `make` gives. If another test has made the same one, its files are copied."""
        if recipe in _made:
            sha, files = _made[recipe]
            write_missing(self.path, files)
            return sha
        sha = make()
        if sha and (files := self.loose_objects([sha], history=False)):
            _made[recipe] = sha, files
        return sha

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
        if len(sha) == 40 and (self.path / _file_of(sha)).is_file():
            return zlib.decompressobj().decompress((self.path / _file_of(sha)).read_bytes(), 7) == b"commit "
        return len(sha) == 40 and self.git("cat-file", "-t", sha, accept=(0, 128)) == "commit"

    def commit(self, parents, files, message, author):
        """A commit on no branch. Text is dedented, bytes are stored as they are, and None deletes."""
        who = f"{author} <{author}@example.com> {next(_commit_times[self.path.parents[1]])} +0000"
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
        text = b"".join(stream)
        return self._made_once(sha256(text).digest(), lambda: self.git("fast-import", "--quiet", "--force", stdin=text))

    def merge(self, ours, theirs, message, *, squash=False):
        """A merge commit on no branch, or None if the two conflict."""
        return self._made_once((ours, theirs, message, squash), lambda: self._merge(ours, theirs, message, squash))

    def _merge(self, ours, theirs, message, squash):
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


def write_missing(folder, files):
    for name, content in files.items():
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / f"{name}.new").write_bytes(content)
            (folder / f"{name}.new").replace(folder / name)


def _file_of(sha):
    return f"objects/{sha[:2]}/{sha[2:]}"


def _links(content, history):
    header, _, body = content.partition(b"\0")
    if header.startswith(b"commit"):
        return [sha.decode() for kind, sha in _LINK.findall(body.partition(b"\n\n")[0]) if history or kind == b"tree"]
    entries = _TREE_ENTRY.findall(body) if header.startswith(b"tree") else []
    return [sha.hex() for mode, sha in entries if mode != b"160000"]


def _data(content):
    return b"data %d\n%s\n" % (len(content), content)
