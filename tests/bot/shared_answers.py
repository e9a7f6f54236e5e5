"""Most tests start from the same commits, so git's answers about them are shared between the tests' mirrors."""

import re
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from pawlbot.bot.analysis.repository import is_lasting
from pawlbot.git.repository import Repository

_ANSWERS = {}
_ask_git = Repository.git


def _git(repository, *arguments, stdin=b"", accept=(0,), index="no-index"):
    """A mirror gets an answer only if it has fetched every object that the question names."""
    ids = re.findall(r"\b[0-9a-f]{40}\b", f"{arguments} {stdin.decode(errors='replace')}")
    fetched = ids and all(Path(repository.git_dir, "objects", sha[:2], sha[2:]).exists() for sha in ids)
    if not (fetched and is_lasting(arguments, accept)):
        return _ask_git(repository, *arguments, stdin=stdin, accept=accept, index=index)
    question = (arguments, stdin, tuple(accept))
    if question not in _ANSWERS:
        _ANSWERS[question] = _ask_git(repository, *arguments, stdin=stdin, accept=accept, index=index)
    return _ANSWERS[question]


@contextmanager
def shared_answers():
    with patch.object(Repository, "git", _git):
        yield
