"""`absent-name`: the description against the files and symbols that really exist."""

import builtins
import keyword
import re
import sys
from collections.abc import Iterator, Sequence
from posixpath import dirname, splitext
from typing import NamedTuple

from pawlbot.results.review import Finding
from pawlbot.review.findings import Place, Wording, finding
from pawlbot.review.inventory import Inventory
from pawlbot.review.name_claims import NameClaim

MAX_NAMES = 300

_FILE = re.compile(
    r"\.(?:py[ix]?|[cm]?[jt]sx?|c|cc|cpp|cuh?|h|hpp|rs|go|java|kt|rb|sh|sql|proto|mdx?|rst|txt|toml|ya?ml|cfg|ini|jsonl?|html|css|ipynb)$"
)
_SOURCE_FILE = re.compile(r"\.(?:py[ix]?|cc|cpp|cuh?|hpp|rs|go|java|kt|rb|sh|md|rst)$")
_SYMBOL = re.compile(r"(?:--)?[^\W\d][\w-]*+(?:\.[^\W\d]\w*+)*+")
_PLACEHOLDER = re.compile(
    r"(?:^|[_./])(?:foo|bar|baz|xxx+|xyz|my|some|your|[A-Z])(?:$|[_./])|^(?:My|Foo|Some)[A-Z]|XX|\.\."
)
_DISTINCTIVE = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]|^_[a-z]")
_PYTHONS_OWN = frozenset((*dir(builtins), *keyword.kwlist, *sys.stdlib_module_names))
_OBJECTS = ("adds", "removes", "edits")
_IMPACT = "Reviewers, and later readers of the history, will be misled."


class _Fault(NamedTuple):
    problem: str
    is_certain: bool
    nearest: str | None = None


def name_findings(claims: Sequence[NameClaim], inventory: Inventory) -> Iterator[Finding]:
    real = [claim for claim in claims if not _PLACEHOLDER.search(claim.name)]
    files = [claim for claim in real if _is_file(claim.name)]
    symbols = [claim for claim in real if not _is_file(claim.name) and _is_checkable(claim, inventory)]
    absent = inventory.absent_words({_word(claim) for claim in symbols})
    faults = [(claim, _file_fault(claim, inventory)) for claim in files]
    faults += [(claim, _symbol_fault(claim, inventory, _word(claim) in absent)) for claim in symbols]
    for claim, fault in faults:
        if fault:
            action = f"Did you mean `{fault.nearest}`? " * bool(fault.nearest) + "Correct the description, or the code."
            wording = Wording(fault.problem, _IMPACT, action)
            blocking = fault.is_certain and not claim.hedged
            yield finding("absent-name", claim.name, Place(line=claim.line), wording, blocking=blocking)


def _is_file(name: str) -> bool:
    return "/" in name or bool(_FILE.search(name))


def _word(claim: NameClaim) -> str:
    return claim.name.rpartition(".")[2].lstrip("-").replace("-", "_")


def _is_checkable(claim: NameClaim, inventory: Inventory) -> bool:
    """Whether the name can only be this repository's, if it is anybody's."""
    if not _SYMBOL.fullmatch(claim.name) or (
        claim.name.endswith("__") or ("-" in claim.name[:1] and claim.stance != "adds")
    ):
        return False
    root, dot, _ = claim.name.partition(".")
    if dot:
        return root in ("self", "cls") or inventory.owns(root)
    if root in _PYTHONS_OWN or ("-" in root and not root.startswith("--")):
        return False
    if claim.stance in _OBJECTS:
        return True
    if claim.hedged or not claim.formatted or not _DISTINCTIVE.search(root):
        return False
    return claim.stance == "presents" or bool(inventory.near_miss(root))


def _symbol_fault(claim: NameClaim, inventory: Inventory, is_absent: bool) -> _Fault | None:
    name, word = claim.name, _word(claim)
    owner = name.rpartition(".")[0].rpartition(".")[2]
    if is_absent:
        is_ours = claim.stance != "mentions" or inventory.is_closed(owner)
        is_certain = is_ours and claim.formatted and not inventory.is_spelled_loosely(word)
        return _Fault(_names_nothing(claim), is_certain, inventory.nearest_word(word))
    if owner and inventory.lacks_member(owner, word):
        return _Fault(f"The description names `{name}`, but `{owner}` has no `{word}`.", claim.stance in _OBJECTS)
    if claim.stance == "adds" and inventory.is_only_at_base(word):
        return _Fault(
            f"The description says that the change adds `{name}`, but the change removes it.", claim.formatted
        )
    if claim.stance == "removes" and (path := inventory.still_defining(word, owner, claim.source)):
        problem = f"The description says that the change removes `{name}`, but `{path}` still defines it."
        return _Fault(problem, claim.formatted and not inventory.loses_other_meaning(word))
    return None


def _names_nothing(claim: NameClaim) -> str:
    if claim.stance == "adds":
        return f"The description says that the change adds `{claim.name}`, but there is no such thing at the head."
    return f"The description names `{claim.name}`, which exists neither at the base nor at the head."


def _file_fault(claim: NameClaim, inventory: Inventory) -> _Fault | None:
    name = claim.name.removeprefix("./").rstrip("/")
    at_base, at_head = inventory.files_named(name)
    if claim.stance == "removes" and not claim.source and at_base and at_base <= at_head:
        problem = f"The description says that the change removes `{name}`, but it is still there."
        return _Fault(problem, not inventory.is_in_removed_lines(name))
    if claim.stance == "adds" and at_base and not at_head and not inventory.is_spelled(name):
        return _Fault(f"The description says that the change adds `{name}`, but the change removes it.", True)
    return None if at_base or at_head else _missing_file(claim, name, inventory)


def _missing_file(claim: NameClaim, name: str, inventory: Inventory) -> _Fault | None:
    """A path is ours when its folder is. Data files may be made at run time, so only a source file is certain."""
    if not _FILE.search(name) or (name.startswith(("/", ".")) and not name.startswith(".github/")):
        return None
    suffix, folder = splitext(name)[1], dirname(name)
    is_among_ours = bool(folder) and inventory.has_folder(folder, suffix)
    is_source = bool(_SOURCE_FILE.search(name)) and inventory.has_folder("", suffix)
    is_called_ours = claim.stance in _OBJECTS or (is_source and claim.stance == "presents" and not claim.hedged)
    if not (is_among_ours or is_called_ours) or inventory.is_spelled(name):
        return None
    if not (is_source or is_among_ours or claim.formatted):  # "Add Node.js"
        return None
    is_certain = is_source or (is_among_ours and claim.stance in _OBJECTS)
    return _Fault(_names_nothing(claim), is_certain, inventory.nearest_file(name))
