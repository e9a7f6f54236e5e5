"""The notes of `stale-reference`: documentation that still names what the change removed."""

import re
from collections.abc import Iterator, Mapping, Sequence

from pawlbot.code.change import Change
from pawlbot.code.paths import is_python
from pawlbot.code.python.names.symbols import module_of
from pawlbot.results.review import ReviewFinding
from pawlbot.review.findings import Location, Wording, finding
from pawlbot.review.watched_names import Watched

_HISTORY = re.compile(r"change|history|news|release|migrat|upgrad|deprecat", re.IGNORECASE)
_DISTINCTIVE = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]")


def stale_docs(change: Change, users: Mapping[str, Sequence[Watched]]) -> Iterator[ReviewFinding]:
    pages = {
        path: [entry for entry in entries if _is_gone(change, entry)]
        for path, entries in users.items()
        if change.kind(path) == "docs" and not _HISTORY.search(path)
    }
    # A name that some code still spells may have a namesake, or may only have moved.
    mentions = change.head.mentioning({entry.words[-1] for entries in pages.values() for entry in entries})
    for page, text in change.head.sources(filter(pages.get, pages)).items():
        for entry in pages[page]:
            word = entry.words[-1]
            if found := re.search(_spellings(entry, is_alive=any(map(is_python, mentions[word]))), text):
                wording = Wording(
                    f"This page names `{found[0].strip('`(')}`, which the change removed or moved.",
                    "Readers will look for something that is not there.",
                    "Update the page.",
                )
                yield finding("stale-reference", word, Location(page, text.count("\n", 0, found.start()) + 1), wording)


def _is_gone(change: Change, entry: Watched) -> bool:
    module = module_of(entry.path)
    changed_form = (
        entry.path not in change.head.tree and {f"{module}.py", f"{module}/__init__.py"} & change.head.tree.keys()
    )
    return entry.kind == "removed" and not changed_form


def _spellings(entry: Watched, *, is_alive: bool) -> str:
    word = re.escape(entry.words[-1])
    if not entry.name:
        package = entry.path.removesuffix("/__init__.py").rpartition("/")[0].rpartition("/")[2]
        return rf"{re.escape(entry.path)}|\b{re.escape(package)}\.{word}\b" if package else rf"(?<![\w/]){word}\.py"
    qualified = rf"\b{re.escape(entry.module)}\.{re.escape(entry.name)}\b"
    if is_alive:
        return qualified
    return rf"\b{word}\b" if _DISTINCTIVE.search(word) else rf"{qualified}|`{word}[`(]"
