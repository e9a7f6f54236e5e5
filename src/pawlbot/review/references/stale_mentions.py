"""`stale-reference` notes: documentation, and calls on unknown objects, that name what the change removed."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname

from pawlbot.code.change import Change
from pawlbot.code.python.modules import file_of, module_of
from pawlbot.code.python.names.watched import Users, Watched
from pawlbot.code.python.source import is_python
from pawlbot.code.revision import Revision
from pawlbot.results.review import ReviewFinding
from pawlbot.review.findings import Location, Wording, finding

_HISTORY = re.compile(r"change|history|news|release|migrat|upgrad|deprecat", re.IGNORECASE)
_DISTINCTIVE = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]")


def stale_docs(change: Change, users: Users) -> Iterator[ReviewFinding]:
    """Notes for documentation that still names what the change removed."""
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
    """A module that became a package, or the reverse, is still there."""
    changed_form = entry.path not in change.head.tree and file_of(module_of(entry.path), change.head.tree)
    return entry.kind == "removed" and not changed_form


def _spellings(entry: Watched, *, is_alive: bool) -> str:
    word = re.escape(entry.words[-1])
    if not entry.name:
        package = basename(dirname(module_of(entry.path)))
        return rf"{re.escape(entry.path)}|\b{re.escape(package)}\.{word}\b" if package else rf"(?<![\w/]){word}\.py"
    qualified = rf"\b{re.escape(entry.module)}\.{re.escape(entry.name)}\b"
    if is_alive:
        return qualified
    return rf"\b{word}\b" if _DISTINCTIVE.search(word) else rf"{qualified}|`{word}[`(]"


def stale_methods(head: Revision, watched: Sequence[Watched]) -> Iterator[ReviewFinding]:
    """Notes for a lost method that is still called on an object of unknown class."""
    # A name of one word, such as `close`, is too often a library's as well.
    methods = (entry for entry in watched if entry.kind == "removed" and "." in entry.name)
    lost = {entry.words[-1]: entry.name for entry in methods if "_" in entry.words[-1].strip("_")}
    undefined = [word for word, paths in head.defining(lost).items() if not paths]
    mentions = head.mentioning(undefined)
    sources = head.sources(filter(is_python, set[str]().union(*mentions.values())))
    for word, path in ((name, user) for name in undefined for user in mentions[name]):
        if call := re.search(rf"\.{re.escape(word)}\(", sources.get(path, "")):
            wording = Wording(
                f"This file calls `.{word}()`, but `{lost[word]}` is gone and nothing else here defines that name.",
                "Unless the object is a library's, that line raises when it runs.",
                "Update the call, or keep the name.",
            )
            line = sources[path].count("\n", 0, call.start()) + 1
            yield finding("stale-reference", word, Location(path, line), wording)
