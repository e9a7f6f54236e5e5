"""`absent-name`: the description against the files and symbols that really exist."""

import builtins
import keyword
import re
import sys
from collections.abc import Iterator, Sequence

from pawlbot.code.change import Change
from pawlbot.git.patch import FilePatch
from pawlbot.results.review import ReviewFinding
from pawlbot.review.definitions import Definitions
from pawlbot.review.findings import Location, Wording, finding
from pawlbot.review.name_claims import NameClaim
from pawlbot.review.name_faults import Fault, names_nothing, removed_not_added
from pawlbot.review.named_files import NamedFiles, is_file
from pawlbot.review.vocabulary import Vocabulary

_SYMBOL = re.compile(r"[^\W\d]\w*+(?:\.[^\W\d]\w*+)*+(?<!__)")
_FLAG = re.compile(r"--[a-z][\w-]++")
_PLACEHOLDER = re.compile(
    r"(?:^|[_./])(?:foo|bar|baz|xxx+|xyz|my|your|[A-Z])(?:$|[_./])|^(?:My|Foo|Some)[A-Z]|XX|\.\.|path/to/"
)
_DISTINCTIVE = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]|^_[a-z]")
_PYTHONS_OWN = frozenset((*dir(builtins), *keyword.kwlist, *sys.stdlib_module_names))
_IMPACT = "Reviewers, and later readers of the history, will be misled."


def name_findings(claims: Sequence[NameClaim], change: Change, patches: Sequence[FilePatch]) -> Iterator[ReviewFinding]:
    real = [claim for claim in claims if not _PLACEHOLDER.search(claim.name)]
    vocabulary = Vocabulary(change, patches)
    faults = (
        *NamedFiles(change, vocabulary).faults([claim for claim in real if is_file(claim.name)]),
        *_NamedSymbols(Definitions(change), vocabulary).faults([claim for claim in real if not is_file(claim.name)]),
        *_flag_faults(real, vocabulary),
    )
    for claim, problem, is_certain, nearest in sorted(faults, key=lambda fault: fault.claim.line):
        action = f"Did you mean `{nearest}`? " * bool(nearest) + "Correct the description, or the code."
        wording = Wording(problem, _IMPACT, action)
        yield finding(
            "absent-name", claim.name, Location(line=claim.line), wording, blocking=is_certain and not claim.hedged
        )


def _flag_faults(claims: Sequence[NameClaim], vocabulary: Vocabulary) -> Iterator[Fault]:
    """Many parsers make a flag from a field's name, so either spelling will do."""
    flags = {claim.name[2:]: claim for claim in claims if claim.stance == "adds" and _FLAG.fullmatch(claim.name)}
    fields = {flag: flag.removeprefix("no-").replace("-", "_") for flag in flags}
    absent = vocabulary.absent(fields.values())
    missing = [flag for flag in flags if fields[flag] in absent]
    spelled = vocabulary.spelled(missing)
    yield from (names_nothing(flags[flag], True, None) for flag in missing if flag not in spelled)


class _NamedSymbols:
    def __init__(self, definitions: Definitions, vocabulary: Vocabulary) -> None:
        self._definitions = definitions
        self._vocabulary = vocabulary

    def faults(self, claims: Sequence[NameClaim]) -> Iterator[Fault]:
        ours = [claim for claim in claims if _SYMBOL.fullmatch(claim.name) and self._may_be_ours(claim)]
        absent = self._vocabulary.absent(claim.name.rpartition(".")[2] for claim in ours)
        for claim in ours:
            qualifier, _, word = claim.name.rpartition(".")
            check = self._absence if word in absent else self._contradiction
            if fault := check(claim, qualifier.rpartition(".")[2], word):
                yield fault

    def _may_be_ours(self, claim: NameClaim) -> bool:
        root, dot, _ = claim.name.partition(".")
        if not claim.is_object and claim.name.rpartition(".")[2] in self._vocabulary.nearby:
            return False  # settled, at no cost
        if dot:
            return self._definitions.owns(root)
        return root not in _PYTHONS_OWN and (claim.is_object or self._looks_ours(claim))

    def _looks_ours(self, claim: NameClaim) -> bool:
        name = claim.name
        if claim.hedged or not claim.formatted or not _DISTINCTIVE.search(name):
            return False
        return claim.stance == "presents" or name.startswith(("_", "test_")) or bool(self._definitions.near_miss(name))

    def _absence(self, claim: NameClaim, owner: str, word: str) -> Fault:
        definitions = self._definitions
        if owner:
            is_ours = claim.is_object or definitions.is_closed(owner)
        else:
            is_ours = claim.stance != "mentions" or definitions.is_changed(definitions.near_miss(word))
        is_prefix = word.endswith("_") and not claim.is_object  # as in "the new `lora_` keys"
        is_code = claim.formatted or claim.stance == "adds"
        is_certain = is_ours and is_code and not is_prefix and not self._vocabulary.has_loosely(word)
        return names_nothing(claim, is_certain, definitions.nearest(word))

    def _contradiction(self, claim: NameClaim, owner: str, word: str) -> Fault | None:
        if owner and self._definitions.lacks_member(owner, word):
            return Fault(
                claim, f"The description names `{claim.name}`, but `{owner}` has no `{word}`.", claim.is_object
            )
        if claim.stance == "adds" and self._vocabulary.is_only_at_base(word):
            return removed_not_added(claim)
        if claim.stance == "removes" and (path := self._definitions.still_defining(word, owner, claim.source)):
            problem = f"The description says that the change removes `{claim.name}`, but `{path}` still defines it."
            return Fault(claim, problem, claim.formatted and not self._vocabulary.loses_other_meaning(word))
        return None
