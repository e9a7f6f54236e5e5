"""Reading a mirror in a worker. Each look asks git much the same as the last, so the answers are kept for a while."""

import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from pawlbot.git.repository import Repository

# A mirror has no branch, so these can only be asked about ids, and their answers never change.
_QUERIES = ("diff-tree", "log", "ls-tree", "merge-base", "rev-list")
_BLOB_QUERIES = (("cat-file", "--batch"), ("cat-file", "--batch-check"))
_MOST_BYTES = 16 << 20
_KEPT_SECONDS = 600  # as a commit that a force push dropped is collected in the end


class _Answers:
    """Those of all mirrors. When they are too many or too old, they all go."""

    def __init__(self) -> None:
        self._known: dict[bytes, bytes] = {}
        self._size = 0
        self._since = time.monotonic()

    def get(self, question: bytes) -> bytes | None:
        if self._size > _MOST_BYTES or time.monotonic() - self._since > _KEPT_SECONDS:
            self._known, self._size, self._since = {}, 0, time.monotonic()
        return self._known.get(question)

    def keep(self, question: bytes, answer: bytes) -> None:
        if (size := len(question) + len(answer)) < _MOST_BYTES // 4:
            self._known[question] = answer
            self._size += size


_ANSWERS = _Answers()


def is_lasting(arguments: tuple[str, ...], accept: Collection[int]) -> bool:
    """A caller that accepts git's fatal errors is asking whether something is there, which a fetch can change."""
    return (arguments[0] in _QUERIES or arguments[:2] in _BLOB_QUERIES) and max(accept) <= 1


class _MirrorRepository(Repository):
    def git(
        self, *arguments: str, stdin: bytes = b"", accept: Collection[int] = (0,), index: str = "no-index"
    ) -> bytes:
        if not is_lasting(arguments, accept):
            return super().git(*arguments, stdin=stdin, accept=accept, index=index)
        question = ascii((str(self.git_dir), arguments, accept)).encode() + stdin
        if (answer := _ANSWERS.get(question)) is None:
            answer = super().git(*arguments, stdin=stdin, accept=accept, index=index)
            if b" missing\n" not in answer:
                _ANSWERS.keep(question, answer)
        return answer


@contextmanager
def open_mirror(path: Path) -> Iterator[Repository]:
    mirror = path.resolve()
    with tempfile.TemporaryDirectory(prefix="pawl-") as scratch:
        yield _MirrorRepository(mirror, mirror / "objects", None, Path(scratch))
