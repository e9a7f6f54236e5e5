"""Partial clones, which lack most blobs. Git would fetch those one at a time, so Pawl asks for them in batches."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from pawlbot.git.process import GitError, as_options, is_commit_id, run_git, split_records

Fetcher = Callable[[Sequence[str]], object]

# Media, weights, compiled code and bulk data name no code, and reading them would cost more than all the source.
BULK_DATA = re.compile(
    r"\.(png|jpe?g|gif|webp|ico|svg|pdf|mp[34]|wav|woff2?|[ot]tf|eot|zip|gz|xz|bz2|whl|so|bin|pt|pth|onnx|safetensors"
    r"|np[yz]|pkl|parquet|csv|tsv|jsonl|lock|map|min\.js|css|po|mo|gguf|ckpt|h5|hdf5|tflite|arrow|tgz|zst|cubin"
    r"|dll|dylib|pyd|exe|lib|a|o|fatbin|hsaco|co)$",
    re.IGNORECASE,
)
_WITHOUT_BLOBS = "--filter=blob:none"
FETCH = ("fetch", "--quiet", "--no-write-fetch-head", "--no-recurse-submodules")
# A server that hears of a commit would leave out its blobs, so none is named. The ids go to standard input.
_FETCH_BLOBS = (
    *as_options("fetch.negotiationAlgorithm=noop", "fetch.writeCommitGraph=false", "maintenance.auto=false"),
    *(*FETCH, "--no-tags", _WITHOUT_BLOBS, "--stdin"),
)
# A clone has this file if its readers hold no token. They list there what they lack, for its owner to fetch.
WANTED_FILE = "pawl-wanted"
_UNREAD = re.compile(r"(?:unable to read(?: blob object)?|could not fetch) \(?([0-9a-f]{64}|[0-9a-f]{40})")


class MissingBlobsError(GitError):
    """Files that Pawl has to read are not in a partial clone, and could not be fetched."""


class PartialClone:
    """Fetches what a git command needs. The first batch also holds all that the expected commits are read for."""

    def __init__(self, git: Callable[..., bytes], fetch: Fetcher) -> None:
        self._git = git
        self._fetch = fetch
        self._expected: set[str] = set()
        self._present: set[str] = set()
        self._failure: MissingBlobsError | None = None

    def expect(self, commits: Iterable[str]) -> None:
        self._expected.update(commits)

    def supply(self, blobs: Iterable[str]) -> bool:
        """Make sure that these are here. False if they were already."""
        self.raise_failure()
        if not (needed := self._missing(blobs)):
            return False
        likely = self._missing(blob for commit in self._expected for blob in self._searched(commit))
        self._expected.clear()
        try:
            self._fetch(sorted(needed | likely))
            if self._missing(needed):
                raise GitError("The remote did not send them.")
        except GitError as error:
            self._failure = MissingBlobsError(
                f"This is a partial clone, and Pawl could not fetch the files that it has to read. {error}"
            )
            raise self._failure from error
        return True

    def raise_failure(self) -> None:
        """Callers pass over some errors, such as a bad configuration's. A failed fetch must still end the command."""
        if self._failure:
            raise self._failure

    def run(self, arguments: Sequence[str], attempt: Callable[[], bytes]) -> bytes:
        """The output of the git command that `attempt` runs. It is tried again after fetching what it lacked."""
        commits = list(filter(is_commit_id, arguments))
        if arguments[0] == "grep":  # it passes over a file that it cannot read
            self.supply(blob for commit in commits for blob in self._searched(commit))
        while True:
            try:
                return attempt()
            except GitError as error:
                unread = _UNREAD.findall(str(error))
                if not (unread and self.supply([*unread, *self._differing(arguments[0], commits)])):
                    raise

    def _missing(self, blobs: Iterable[str]) -> set[str]:
        if asked := set(blobs) - self._present:
            # `--missing` keeps git from fetching them itself.
            options = ("--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin")
            self._present.update(self._git("rev-list", *options, stdin=as_lines(asked)).decode().split())
        return asked - self._present

    def _searched(self, commit: str) -> list[str]:
        rows = (record.partition("\t") for record in split_records(self._git("ls-tree", "-r", "-z", commit)))
        return [entry.split()[2] for entry, _, path in rows if entry.startswith("100") and not BULK_DATA.search(path)]

    def _differing(self, command: str, commits: list[str]) -> set[str]:
        """The blobs that a diff or a merge of two commits may read."""
        if len(commits) != 2:
            return set()
        starts = self._git("merge-base", *commits, accept=(0, 1)).decode().split() if command == "merge-tree" else []
        return {blob for start in starts or commits[:1] for end in commits for blob in self._changed(start, end)}

    def _changed(self, start: str, end: str) -> list[str]:
        records = split_records(self._git("diff-tree", "-r", "-z", "--no-renames", start, end))
        rows = (record[1:].split() for record in records[::2])
        sides = (side for row in rows for side in zip(row[:2], row[2:4], strict=True))
        return [blob for mode, blob in sides if mode.startswith(("100", "120"))]


def is_partial(objects: Path) -> bool:
    return any(objects.glob("pack/*.promisor"))


def as_lines(blobs: Collection[str]) -> bytes:
    return "".join(f"{blob}\n" for blob in blobs).encode()


def _promisor_options(url: str) -> list[str]:
    """Lets one command fetch from `url` without blobs. Git would otherwise save that, and later fetch by itself."""
    return as_options(f"remote.{url}.promisor=true", f"remote.{url}.partialclonefilter=blob:none")


def fetch_without_blobs(url: str) -> list[str]:
    """The command that gets commits and their folders from `url`."""
    return [*_promisor_options(url), *FETCH, "--no-tags", _WITHOUT_BLOBS]


def fetch_blobs(url: str) -> list[str]:
    """The command that gets from `url` the blobs on its standard input."""
    return [*_promisor_options(url), *_FETCH_BLOBS]


def fetch_from_promisors(git_dir: Path, folder: Path, objects: Path, blobs: Sequence[str]) -> None:
    """Fetch into `objects`, from the remotes that the clone came from. Their URLs may be relative to `folder`."""
    if (wanted := git_dir / WANTED_FILE).exists():
        with wanted.open("ab") as file:
            file.write(as_lines(blobs))
        raise GitError("They have been asked for.")
    env = {"GIT_DIR": str(git_dir), "GIT_OBJECT_DIRECTORY": str(objects)}
    query = ["config", "-z", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"]
    rows = (record.partition("\n") for record in split_records(run_git(query, cwd=folder, env=env, accept=(0, 1))))
    remotes = [key.partition(".")[2].rpartition(".")[0] or value for key, _, value in rows if value != "false"]
    failure = GitError("The clone names no remote to fetch them from.")
    for remote in dict.fromkeys(remotes):
        try:
            run_git([*_FETCH_BLOBS, "--", remote], cwd=folder, env=env, stdin=as_lines(blobs))
        except GitError as error:
            failure = error
        else:
            return
    raise failure
