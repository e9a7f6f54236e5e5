"""Reading a repository without obeying its attributes. Only a partial clone gains anything: the blobs it lacked."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from pawlbot.errors import PawlError, did_you_mean
from pawlbot.git.partial import Fetcher, PartialClone, as_lines, fetch_from_promisors, is_partial
from pawlbot.git.process import GitError, as_options, run_git, split_records

_NEUTRAL_OPTIONS = as_options(
    f"core.attributesFile={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "color.ui=never",
    "color.grep=never",
    "diff.algorithm=myers",
    "grep.column=false",
    "grep.lineNumber=false",
    "log.showSignature=false",
    "maintenance.auto=false",
    "merge.conflictStyle=merge",
    "merge.default=text",
    "merge.directoryRenames=conflict",
    "merge.renames=true",
    "submodule.recurse=false",
)
HOW_TO_DEEPEN = "Run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout."
HISTORY_BRANCH = "pawl/history"
_USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
_NEVER_A_BRANCH = re.compile(r"(HEAD|[0-9a-f]{40}|[0-9a-f]{64})([~^@].*)?")


class Entry(NamedTuple):
    """One path in a commit."""

    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        """False for symbolic links and submodules, which Pawl never follows."""
        return self.mode.startswith("100")

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


class Repository:
    """A repository plus a scratch folder that takes every object Pawl writes. Get one from `open_repository`."""

    def __init__(
        self, git_dir: Path, objects: Path, work_tree: Path | None, scratch: Path, fetch: Fetcher | None = None
    ) -> None:
        """`fetch` gets blobs into a partial clone. By default it asks the clone's own remotes."""
        self.git_dir = git_dir
        self.work_tree = work_tree
        self.scratch = scratch
        self.object_folders = (objects, scratch / "objects")
        self.object_environment = {"GIT_DIR": str(git_dir), "GIT_OBJECT_DIRECTORY": str(scratch / "objects")}
        self._trees: dict[str, dict[str, Entry]] = {}
        kept_in = objects if os.access(objects / "pack", os.W_OK) else scratch / "objects"
        fetch = fetch or partial(fetch_from_promisors, git_dir, work_tree or git_dir, kept_in)
        self._partial = PartialClone(self._run, fetch) if is_partial(objects) else None
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        (scratch / "empty").mkdir()

    def git(
        self, *arguments: str, stdin: bytes = b"", accept: Collection[int] = (0,), index: str = "no-index"
    ) -> bytes:
        """Run git on commits and objects. An empty work tree and index keep `.gitattributes` from applying.

        `index` names a file in the scratch folder, for a caller that fills an index of its own.
        """
        attempt = partial(self._run, *arguments, stdin=stdin, accept=accept, index=index)
        return self._partial.run(arguments, attempt) if self._partial else attempt()

    def _run(
        self, *arguments: str, stdin: bytes = b"", accept: Collection[int] = (0,), index: str = "no-index"
    ) -> bytes:
        empty = self.scratch / "empty"
        env = self.object_environment | {
            "GIT_WORK_TREE": str(empty),
            "GIT_INDEX_FILE": str(self.scratch / index),
            "GIT_ATTR_NOSYSTEM": "1",
        }
        return run_git([*_NEUTRAL_OPTIONS, *arguments], cwd=empty, env=env, stdin=stdin, accept=accept)

    def expect(self, *commits: str) -> None:
        """Say whose files will be read, so that a partial clone can fetch them together once it lacks one."""
        if self._partial:
            self._partial.expect(commits)

    def fetch_files(self, commit: str) -> None:
        """Complete a commit in a partial clone, data included, as a checkout needs it."""
        if self._partial:
            self._partial.supply(entry.blob for entry in self.tree(commit).values() if not entry.is_submodule)

    def require_complete(self) -> None:
        """Raise if a partial clone failed to get something that was asked for."""
        if self._partial:
            self._partial.raise_failure()

    def find_commit(self, ref: str) -> str | None:
        """The commit that `ref` names, if any. A branch wins over a tag of the same name, unlike in git."""
        if "\n" in ref:
            return None
        spellings = [ref] if _NEVER_A_BRANCH.fullmatch(ref) else [f"refs/heads/{ref}", f"refs/remotes/{ref}", ref]
        request = "".join(f"{spelling}^{{commit}}\n" for spelling in spellings)
        answers = self.git("cat-file", "--batch-check=%(objectname)", stdin=os.fsencode(request), accept=(0, 128))
        return next((answer.decode() for answer in answers.splitlines() if b" " not in answer), None)

    def resolve(self, ref: str) -> str:
        """The commit that `ref` names, or an error that says how to get it."""
        if commit := self.find_commit(ref):
            return commit
        branches = self.branches()
        if not branches and not self.find_commit("HEAD"):
            raise PawlError("This repository has no commits yet. Commit something, then run Pawl again.")
        if ref == "HEAD":
            raise PawlError("The current branch has no commits yet. Commit something, or name a commit with --head.")
        if f"origin/{ref}" in branches:
            raise PawlError(f"Unknown ref `{ref}`. Did you mean `origin/{ref}`?")
        fix = " This clone is shallow: run `git fetch --unshallow`." if self.is_shallow() else " Check it, or fetch it."
        raise PawlError(f"Unknown ref `{ref}`.{did_you_mean(ref, branches) or fix}")

    def branches(self) -> dict[str, str]:
        """Local and remote-tracking branches, as `main` and `origin/main`, each with its tip when first listed."""
        return {name: tip for name, tip, _ in self._branch_rows}

    @cached_property
    def _branch_rows(self) -> list[list[str]]:
        """Each branch's name, its tip and, for `origin/HEAD`, the branch that it points to."""
        row = "%(refname:lstrip=2) %(objectname) %(symref:lstrip=2)"
        listing = self.git("for-each-ref", f"--format={row}", "refs/heads", "refs/remotes")
        return [line.split(" ") for line in os.fsdecode(listing).split("\n") if line]

    def default_branch(self) -> str:
        """The branch that pull requests usually target, preferring the remote's copy of it."""
        branches = self.branches()
        candidates = [target for name, _, target in self._branch_rows if name == "origin/HEAD"]
        candidates += [prefix + name for name in _USUAL_DEFAULT_BRANCHES for prefix in ("origin/", "")]
        if found := next((name for name in candidates if name in branches), None):
            return found
        # In a single-branch clone the only branch may be the change itself, which would pass against itself.
        if len(of_code := branches.keys() - {HISTORY_BRANCH}) == 1 and not self.git("remote"):
            return of_code.pop()
        self.resolve("HEAD")
        raise PawlError("Cannot tell which branch is the default. Fetch it if need be, and name it with --base.")

    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository").strip() == b"true"

    def find_merge_base(self, first: str, second: str) -> str:
        """Empty if the two share no history, as far as this clone goes."""
        return self.git("merge-base", first, second, accept=(0, 1)).strip().decode()

    def merge_base(self, first: str, second: str) -> str:
        """The merge base, or an error that says how to get it."""
        if found := self.find_merge_base(first, second):
            return found
        if self.is_shallow():
            raise PawlError(f"This clone is shallow and lacks the merge base. {HOW_TO_DEEPEN}")
        raise PawlError(f"{first[:7]} and {second[:7]} share no history. Name the right branch with --base.")

    def tree(self, commit: str) -> Mapping[str, Entry]:
        """Every path in a commit, which must be given by id."""
        if commit not in self._trees:
            self._trees[commit] = self._list(commit)
        return self._trees[commit]

    def read_file(self, commit: str, path: str) -> bytes | None:
        """A regular file's content, or None where the commit has no such path."""
        entry = (self._trees.get(commit) or self._list(commit, f":(literal){path}")).get(path)
        if entry is None:
            return None
        if not entry.is_file:
            raise PawlError(f"`{path}` is a link, and Pawl follows none. Make it a regular file.")
        return self.read_blobs([entry.blob])[entry.blob]

    def read_blobs(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """The content of many blobs, from one git process."""
        output = self._batch("--batch", blobs)
        contents = {}
        position = 0
        while position < len(output):
            start = output.index(b"\n", position) + 1
            blob, size = _parse_header(output[position:start])
            contents[blob] = output[start : start + size]
            position = start + size + 1
        return contents

    def blob_sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        return dict(map(_parse_header, self._batch("--batch-check", blobs).splitlines()))

    def _batch(self, mode: str, blobs: Iterable[str]) -> bytes:
        wanted = dict.fromkeys(blobs)
        if self._partial:
            self._partial.supply(wanted)
        return self.git("cat-file", mode, "--buffer", stdin=as_lines(wanted)) if wanted else b""

    def _list(self, commit: str, *pathspecs: str) -> dict[str, Entry]:
        entries = {}
        for record in split_records(self.git("ls-tree", "-r", "-z", "--full-tree", commit, "--", *pathspecs)):
            details, _, path = record.partition("\t")
            mode, _, blob = details.split()
            entries[path] = Entry(mode, blob)
        return entries


def _parse_header(header: bytes) -> tuple[str, int]:
    blob, *details = header.decode().split()
    if details == ["missing"]:
        raise GitError(f"Git object {blob} is missing. Fetch again, or run `git fsck`.")
    return blob, int(details[1])


@contextmanager
def open_repository(folder: Path, fetch: Fetcher | None = None) -> Iterator[Repository]:
    """Open the repository, bare or not, that holds `folder`."""
    query = ["--absolute-git-dir", "--git-path", "objects", "--is-inside-work-tree", "--show-cdup"]
    try:
        answers = os.fsdecode(run_git(["rev-parse", *query], cwd=folder)).split("\n")
    except GitError as error:
        if "not a git repository" not in str(error):
            raise
        raise PawlError(f"{folder.resolve()} is not a git repository. Run Pawl inside one, or pass -C DIR.") from error
    git_dir, objects, in_work_tree, way_up = answers[:4]
    work_tree = (folder / way_up).resolve() if in_work_tree == "true" else None
    with tempfile.TemporaryDirectory(prefix="pawl-") as scratch:
        repository = Repository(Path(git_dir), (folder / objects).resolve(), work_tree, Path(scratch), fetch)
        try:
            yield repository
        finally:
            repository.require_complete()
