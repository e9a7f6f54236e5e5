"""The files that a description names, against those that exist."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from posixpath import basename, dirname, splitext

from pawlbot.code.change import Change
from pawlbot.code.python.names.symbols import folders_of
from pawlbot.review.name_claims import NameClaim
from pawlbot.review.name_faults import Fault, names_nothing, removed_not_added
from pawlbot.review.vocabulary import Vocabulary, closest

_SOURCE = r"py[ix]?|cc|cpp|cuh?|hpp|rs|go|java|kt|rb|sh|md|rst|tsx?"
_SOURCE_FILE = re.compile(rf"\.(?:{_SOURCE})$")
_FILE = re.compile(rf"\.(?:{_SOURCE}|[cm]?jsx?|c|h|sql|proto|mdx|txt|toml|ya?ml|cfg|ini|jsonl?|html|css|ipynb)$")
_USUAL_FOLDERS = ("src", "lib", "scripts", "test", "tests")  # unlike a package's name, these point to no other project
_OUTSIDE = re.compile(r"/|\.(?!github/)")


def is_file(name: str) -> bool:
    return "/" in name or bool(_FILE.search(name))


class NamedFiles:
    def __init__(self, change: Change, vocabulary: Vocabulary) -> None:
        self._change = change
        self._vocabulary = vocabulary

    def faults(self, claims: Sequence[NameClaim]) -> Iterator[Fault]:
        missing = []
        for claim in claims:
            matches = self._matching(_path(claim))
            if matches:
                yield from self._contradictions(claim, matches)
            elif self._is_presented_as_ours(claim):
                missing.append(claim)
        # An output or an ignored file is in no tree, but some file's text names it.
        spelled = self._vocabulary.spelled([_path(claim) for claim in missing])
        for claim in (claim for claim in missing if _path(claim) not in spelled):
            is_certain = self._is_source(claim.name) or (claim.is_object and self._is_among_ours(claim.name))
            yield names_nothing(claim, is_certain, self._nearest(_path(claim)))

    def _contradictions(self, claim: NameClaim, matches: set[str]) -> Iterator[Fault]:
        at_base, at_head, _ = (matches & paths for paths in self._paths)
        if claim.stance == "removes" and not claim.source and at_base and at_base <= at_head:
            problem = f"The description says that the change removes `{claim.name}`, but it is still there."
            # It may have been dropped from a list, and not from the tree.
            yield Fault(claim, problem, basename(_path(claim)) not in self._vocabulary.removed_text)
        if claim.stance == "adds" and at_base and not at_head and not self._is_in_added_lines(claim):
            yield removed_not_added(claim)

    def _is_in_added_lines(self, claim: NameClaim) -> bool:
        sources = self._change.head.sources(file.head_path for file in self._change.files)
        return any(basename(_path(claim)) in source for source in sources.values())

    def _is_presented_as_ours(self, claim: NameClaim) -> bool:
        path = _path(claim)
        if not _FILE.search(path) or _OUTSIDE.match(path):
            return False
        if self._is_among_ours(path) or (dirname(path) in _USUAL_FOLDERS and claim.formatted and self._is_source(path)):
            return True
        if claim.is_object:
            return claim.formatted or self._is_source(path)  # not "Add Node.js"
        return claim.stance == "presents" and not claim.hedged and self._is_source(path)

    def _is_source(self, path: str) -> bool:
        """Unlike data, source is not made at run time."""
        return bool(_SOURCE_FILE.search(path)) and splitext(path)[1] in self._folders_by_suffix

    def _is_among_ours(self, path: str) -> bool:
        """Whether the path's folder, or its first one, holds files of its kind."""
        folder = dirname(path.removeprefix("./"))
        homes = self._folders_by_suffix.get(splitext(path)[1], ()) if folder else ()
        top = folder.partition("/")[0]
        return any(f"/{home}".endswith(f"/{folder}") or f"{home}/".startswith(f"{top}/") for home in homes)

    def _matching(self, written: str) -> set[str]:
        return {path for path in self._by_name.get(basename(written).lower(), ()) if _may_mean(written, path)}

    def _nearest(self, written: str) -> str | None:
        name = closest(basename(written).lower(), self._by_name)
        return closest(written, self._by_name[name], 0) or min(self._by_name[name]) if name else None

    @cached_property
    def _paths(self) -> list[set[str]]:
        """Files and folders at the base, the head and the base's tip."""
        comparison = self._change.comparison
        trees = (self._change.at(commit).tree for commit in (comparison.base, comparison.head, comparison.base_tip))
        return [folders_of(tree).union(tree) for tree in trees]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in set[str]().union(*self._paths):
            index.setdefault(path.rpartition("/")[2].lower(), []).append(path)
        return index

    @cached_property
    def _folders_by_suffix(self) -> dict[str, set[str]]:
        folders: dict[str, set[str]] = {}
        for path in self._change.head.tree:
            folders.setdefault(splitext(path)[1], set()).add(dirname(path))
        return folders


def _path(claim: NameClaim) -> str:
    return claim.name.removeprefix("./").rstrip("/")


def _may_mean(written: str, path: str) -> bool:
    """People shorten a path by leaving out folders, or start it with the repository's name."""
    folders = iter(path.lower().split("/"))
    return written.partition("/")[2] == path or all(part in folders for part in written.lower().split("/"))
