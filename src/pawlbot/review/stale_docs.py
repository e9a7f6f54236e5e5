"""The notes of `stale-reference`: documentation that still names what the change removed."""

import re
from collections.abc import Mapping, Sequence

from pawlbot.code.change import Change
from pawlbot.code.paths import is_python
from pawlbot.results.review import Finding
from pawlbot.review.findings import Place, Wording, finding
from pawlbot.review.watching import Watched

_HISTORY = re.compile(r"change|history|news|release|migrat|upgrad|deprecat", re.IGNORECASE)
_DISTINCTIVE = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]")


def stale_docs(change: Change, users: Mapping[str, Sequence[Watched]]) -> list[Finding]:
    pages = [path for path in users if change.kind(path) == "docs" and not _HISTORY.search(path)]
    # A name that some code still spells may have a namesake, or may only have moved.
    removed = {entry.words[-1] for page in pages for entry in users[page] if entry.kind == "removed"}
    alive = (
        {word for word, paths in change.head.mentioning(removed).items() if any(map(is_python, paths))}
        if removed
        else set()
    )
    findings = []
    for page, text in change.head.sources(pages).items():
        for entry in users[page]:
            word = entry.words[-1]
            found = entry.kind == "removed" and re.search(_spellings(entry, is_alive=word in alive), text)
            if found:
                wording = Wording(
                    f"This page names `{found[0].strip('`(')}`, which the change removed or moved.",
                    "Readers will look for something that is not there.",
                    "Update the page.",
                )
                findings.append(
                    finding("stale-reference", word, Place(page, text.count("\n", 0, found.start()) + 1), wording)
                )
    return findings


def _spellings(entry: Watched, *, is_alive: bool) -> str:
    word = re.escape(entry.words[-1])
    if not entry.name:
        package = entry.path.removesuffix("/__init__.py").rpartition("/")[0].rpartition("/")[2]
        return rf"{re.escape(entry.path)}|\b{re.escape(package)}\.{word}\b" if package else rf"(?<![\w/]){word}\.py"
    qualified = rf"\b{re.escape(entry.module)}\.{re.escape(entry.name)}\b"
    if is_alive:
        return qualified
    return rf"\b{word}\b" if _DISTINCTIVE.search(word) else rf"{qualified}|`{word}[`(]"
