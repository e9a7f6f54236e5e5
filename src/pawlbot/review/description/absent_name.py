"""`absent-name`: the description against the files and symbols that really exist."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from posixpath import basename, dirname, splitext
from typing import NamedTuple

from pawlbot.code.change import Change
from pawlbot.code.python.modules import folders_of
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.description.name_claims import NameClaim, name_claims
from pawlbot.review.description.vocabulary import Definitions, Vocabulary, closest, parts_of
from pawlbot.review.findings import Location, Wording, finding

MAX_NAMES = 500
_RULE = "absent-name"
_SYMBOL = re.compile(r"[^\W\d]\w*+(?:\.[^\W\d]\w*+)*+(?<!__)")
_FLAG = re.compile(r"--[a-z][\w-]++")
_PLACEHOLDER = re.compile(
    r"(?:^|[_./])(?:foo|bar|baz|xxx+|xyz|my|your|[A-Z])(?:$|[_./])|^(?:My|Foo|Some)[A-Z]|XX|\.\.|path/to/"
)
_DISTINCTIVE = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]|^_[a-z]")
_IMPACT = "Reviewers, and later readers of the history, will be misled."
_SOURCE = r"py[ix]?|cc|cpp|cxx|cuh?|hpp|hip|inl|rs|go|java|kt|rb|sh|md|rst|tsx?"
_SOURCE_FILE = re.compile(rf"\.(?:{_SOURCE})$")
_FILE = re.compile(rf"\.(?:{_SOURCE}|[cm]?jsx?|c|h|sql|proto|mdx|txt|toml|ya?ml|cfg|ini|jsonl?|html|css|ipynb)$")
_USUAL_FOLDERS = ("src", "lib", "scripts", "test", "tests")  # unlike a package's name, these point to no other project
_LIBRARY_NAMESPACES = (
    "std",
    "at",
    "aten",
    "c10",
    "torch",
    "cuda",
    "cub",
    "thrust",
    "cute",
    "cutlass",
    "ck",
    "py",
    "nb",
)
_OUTSIDE = re.compile(r"/|\.(?!github/)")


class _Fault(NamedTuple):
    claim: NameClaim
    problem: str
    is_certain: bool
    nearest: str | None = None
    is_absence: bool = False


def _names_nothing(claim: NameClaim, is_certain: bool, nearest: str | None) -> _Fault:
    problem = f"The description names `{claim.name}`, which exists neither at the base nor at the head."
    if claim.stance == "adds":
        problem = f"The description says that the change adds `{claim.name}`, but the head has no such thing."
    return _Fault(claim, problem, is_certain, nearest, is_absence=True)


def _removed_not_added(claim: NameClaim) -> _Fault:
    problem = f"The description says that the change adds `{claim.name}`, but the change removes it."
    return _Fault(claim, problem, claim.formatted)


def findings(review: Review) -> Iterator[ReviewFinding]:
    reason = f"only the description's first {MAX_NAMES} names were checked"
    claims = review.at_most(MAX_NAMES, name_claims(review.sentences), _RULE, reason)
    if not (real := [claim for claim in claims if not _PLACEHOLDER.search(claim.name)]):
        return
    change, vocabulary = review.change, Vocabulary(review.change, review.patches)
    faults = (
        *_NamedFiles(change, vocabulary).faults([claim for claim in real if _is_file(claim.name)]),
        *_NamedSymbols(Definitions(change, review.conventions), vocabulary).faults(
            [claim for claim in real if not _is_file(claim.name)]
        ),
        *_flag_faults(real, vocabulary),
    )
    yield from (_finding(fault, vocabulary) for fault in sorted(faults, key=lambda fault: fault.claim.line))


def _finding(fault: _Fault, vocabulary: Vocabulary) -> ReviewFinding:
    claim, problem = fault.claim, fault.problem
    blocking = fault.is_certain and not claim.hedged
    last_part = basename(_path(claim)) if _is_file(claim.name) else claim.dotted.rpartition(".")[2]
    if blocking and fault.is_absence and vocabulary.was_on_the_branch(last_part):
        blocking, problem = False, f"{problem} It may be left over from an earlier commit of the branch."
    hint = f"Did you mean `{fault.nearest}`? " if fault.nearest else ""
    wording = Wording(problem, _IMPACT, f"{hint}Correct the description, or the code.")
    return finding(_RULE, claim.name, Location(line=claim.line), wording, blocking=blocking)


def _flag_faults(claims: Sequence[NameClaim], vocabulary: Vocabulary) -> Iterator[_Fault]:
    """Flags said to be added that no file spells. `--dry-run` may also be declared as a field, `dry_run`."""
    flags = {claim.name[2:]: claim for claim in claims if claim.stance == "adds" and _FLAG.fullmatch(claim.name)}
    fields = {flag: flag.removeprefix("no-").replace("-", "_") for flag in flags}
    absent = vocabulary.absent(fields.values())
    missing = [flag for flag in flags if fields[flag] in absent]
    spelled = vocabulary.spelled(missing)
    yield from (_names_nothing(flags[flag], True, None) for flag in missing if flag not in spelled)


class _NamedSymbols:
    def __init__(self, definitions: Definitions, vocabulary: Vocabulary) -> None:
        self._definitions = definitions
        self._vocabulary = vocabulary

    def faults(self, claims: Sequence[NameClaim]) -> Iterator[_Fault]:
        ours = [claim for claim in claims if _SYMBOL.fullmatch(claim.dotted) and self._may_be_ours(claim)]
        absent = self._vocabulary.absent(claim.dotted.rpartition(".")[2] for claim in ours)
        for claim in ours:
            qualifier, _, word = claim.dotted.rpartition(".")
            check = self._absence if word in absent else self._contradiction
            if fault := check(claim, qualifier.rpartition(".")[2], word):
                yield fault

    def _may_be_ours(self, claim: NameClaim) -> bool:
        root, dot, _ = claim.dotted.partition(".")
        if not claim.is_object and claim.dotted.rpartition(".")[2] in self._vocabulary.nearby:
            return False  # the changed files have the word, so it exists
        if "::" in claim.name and claim.is_object and root not in _LIBRARY_NAMESPACES:
            return True  # any file may open a namespace, so nothing says whose it is
        if dot:
            return self._definitions.owns(root)
        return not self._definitions.is_builtin(root) and (claim.is_object or self._looks_ours(claim))

    def _looks_ours(self, claim: NameClaim) -> bool:
        name = claim.name
        if claim.hedged or not claim.formatted or not _DISTINCTIVE.search(name):
            return False
        return claim.stance == "presents" or name.startswith(("_", "test_")) or bool(self._definitions.near_miss(name))

    def _absence(self, claim: NameClaim, owner: str, word: str) -> _Fault:
        definitions = self._definitions
        is_ours = claim.is_object or definitions.is_closed(owner) if owner else claim.stance != "mentions"
        is_prefix = word.endswith("_") and not claim.is_object  # as in "the new `lora_` keys"
        is_code = claim.formatted or claim.stance == "adds"
        is_certain = is_ours and is_code and not is_prefix and not self._vocabulary.has_loosely(word)
        return _names_nothing(claim, is_certain, definitions.nearest(word, is_new=claim.stance == "adds"))

    def _contradiction(self, claim: NameClaim, owner: str, word: str) -> _Fault | None:
        if owner and self._definitions.lacks_member(owner, word):
            problem = f"The description names `{claim.name}`, but `{owner}` has no `{word}`."
            return _Fault(claim, problem, claim.is_object and owner[0].isupper())  # modules are often left out
        if claim.stance == "adds" and self._vocabulary.is_only_at_base(word):
            return _removed_not_added(claim)
        if claim.stance == "removes" and (path := self._definitions.still_defining(word, owner, claim.source)):
            problem = f"The description says that the change removes `{claim.name}`, but `{path}` still defines it."
            return _Fault(claim, problem, claim.formatted and not self._vocabulary.loses_other_meaning(word))
        return None


def _is_file(name: str) -> bool:
    return "/" in name or bool(_FILE.search(name))


class _NamedFiles:
    def __init__(self, change: Change, vocabulary: Vocabulary) -> None:
        self._change = change
        self._vocabulary = vocabulary

    def faults(self, claims: Sequence[NameClaim]) -> Iterator[_Fault]:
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
            meant = self._counterpart(_path(claim))
            yield _names_nothing(claim, is_certain and not meant, meant or self._nearest(_path(claim)))

    def _counterpart(self, written: str) -> str | None:
        """A changed file of the same kind whose path has all the words of this one's name, or a new one with half."""
        stem, suffix = splitext(basename(written))
        words = parts_of(stem) - {"test"}
        shares = {
            file.head_path: shared
            for file in self._change.files
            if words and file.head_path.endswith(suffix)
            if (shared := len(words & parts_of(file.head_path))) >= len(words) / (1 if file.base else 2)
        }
        return max(shares, key=shares.__getitem__, default=None)

    def _contradictions(self, claim: NameClaim, matches: set[str]) -> Iterator[_Fault]:
        at_base, at_head, _ = (matches & paths for paths in self._paths)
        if claim.stance == "removes" and not claim.source and at_base and at_base <= at_head:
            problem = f"The description says that the change removes `{claim.name}`, but it is still there."
            # It may have been dropped from a list, and not from the tree.
            yield _Fault(claim, problem, basename(_path(claim)) not in self._vocabulary.removed_text)
        if claim.stance == "adds" and at_base and not at_head and not self._is_in_added_lines(claim):
            yield _removed_not_added(claim)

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
        """Whether it is a kind of source file that this repository has. A missing data file may be made at run time."""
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
    """Whether `written` is the path with some folders left out, or with the repository's name in front."""
    folders = iter(path.lower().split("/"))
    return written.partition("/")[2] == path or all(part in folders for part in written.lower().split("/"))
