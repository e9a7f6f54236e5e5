"""`stale-binding`: Python that uses an operator or a binding which native code no longer registers."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from pawlbot.code.cpp.language import CPP
from pawlbot.git.comparison import FileChange
from pawlbot.results.review import FoundIn, ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding

if TYPE_CHECKING:
    from pawlbot.review.references.seam import Seam, StaleUse


def findings(review: Review) -> Iterator[ReviewFinding]:
    change, merge = review.change, review.merge
    if not _edits_native([*change.files, *(merge.theirs if merge else ())]):
        return
    from pawlbot.review.references.seam import Seam

    at_head = Seam(change, change)
    yield from (_finding(at_head, stale, "head") for stale in at_head.stale_uses())
    if merge and not merge.conflicts:
        merged = Seam(change, change.between(change.base.id, merge.tree))
        if found := list(merged.stale_uses()):
            on_tip = Seam(change, change.between(change.base.id, change.comparison.base_tip)).stale_uses()
            known = {(change.path_at_head(stale.path), stale.use.name) for stale in on_tip}
            yield from (
                _finding(merged, stale, "merge") for stale in found if (stale.path, stale.use.name) not in known
            )


def _edits_native(files: Iterable[FileChange]) -> bool:
    return any(file.base and CPP.owns(file.base_path) for file in files)


def _finding(seam: "Seam", stale: "StaleUse", tree: FoundIn) -> ReviewFinding:
    role, name = stale.lost.entry.role, stale.use.name
    noun = "binding" if role == "binding" else "operator"
    verb = "implements" if role == "implementation" else "registers"
    user = "This file" if tree == "head" else "Once merged with the base, this file"
    successor = seam.successor_of(stale.lost)
    wording = Wording(
        f"{user} uses the {noun} `{name}`, which `{stale.lost.path}` no longer {verb}.",
        "That line raises when it runs, and no compiler will say so."
        if stale.is_certain
        else "Unless something else provides it, that line raises when it runs.",
        (f"Did you mean `{successor}`? " if successor else "") + "Update the call, or keep the name.",
    )
    return finding(
        "stale-binding", name, Location(stale.path, stale.use.line, tree), wording, blocking=stale.is_certain
    )
