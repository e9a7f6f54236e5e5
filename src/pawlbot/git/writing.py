"""What git has to be told to make a commit of Pawl's."""

import os
from collections.abc import Iterable, Mapping

from pawlbot.git.repository import Entry


def authorship(date: str) -> dict[str, str]:
    """The variables that make a commit Pawl's. With one author and a given date, the same content gets the same id."""
    return {
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in (("NAME", "Pawl"), ("EMAIL", "pawl@localhost"), ("DATE", date))
    }


# A fixed author and date give the same files the same commit id, which ledgers and caches rely on.
SCRATCH_AUTHORSHIP = authorship("@4000000000 +0000")


def index_listing(files: Mapping[str, Entry]) -> bytes:
    """The input of `git update-index -z --index-info`."""
    return os.fsencode("".join(f"{entry.mode} {entry.blob}\t{path}\0" for path, entry in files.items()))


def commit_arguments(tree: str, parents: Iterable[str], message: str) -> list[str]:
    lineage = [word for parent in parents for word in ("-p", parent)]
    return ["commit-tree", "--no-gpg-sign", *lineage, "-m", message, tree]
