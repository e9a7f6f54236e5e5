"""`stale-reference` and `signature`: code that relies on what the change took away, at the head or once merged.

Both rules apply only to Python, which has no compiler to report such faults.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from posixpath import basename, dirname

from pawlbot.code.change import Change
from pawlbot.code.python.language import PYTHON
from pawlbot.code.python.modules import file_of, module_of, short_name_of
from pawlbot.code.python.names.breakage import Breakage, broken_uses
from pawlbot.code.python.names.symbols import Symbols
from pawlbot.code.python.names.watched import Users, Watched, likely_users, watched_names
from pawlbot.code.python.source import is_python
from pawlbot.code.revision import Revision
from pawlbot.git.comparison import FileChange
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review, TrialMerge
from pawlbot.review.findings import Location, Wording, finding

_CONSEQUENCES = {
    "import": ("imports", "The import fails, and with it everything that needs this file."),
    "name": ("uses", "That line raises when it runs."),
    "patch": ("patches", "The patch raises when the test runs."),
    "entry point": ("has an entry point for", "The installed command or plugin fails to start."),
}
_HISTORY = re.compile(r"change|history|news|release|migrat|upgrad|deprecat", re.IGNORECASE)
_DISTINCTIVE = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]")


def findings(review: Review) -> Iterator[ReviewFinding]:
    change = review.change
    base = Symbols(change.base)
    watched = watched_names(change.base, change.head, change.files)
    users = likely_users(change.head, watched) if watched else {}
    whereabouts = _whereabouts(change)
    base.load({entry.path for entries in users.values() for entry in entries})
    at_head = broken_uses(Symbols(change.head), base, users, change.former_paths)
    yield from (_describe(whereabouts, broken, merged=False) for broken in at_head.values())
    if review.merge:
        once_merged = _broken_by_merging(change, review.merge, base, watched)
        yield from (_describe(whereabouts, once_merged[key], merged=True) for key in once_merged if key not in at_head)
    yield from _stale_docs(change, users)
    yield from _stale_methods(change.head, watched)


def _broken_by_merging(
    change: Change, merge: TrialMerge, base: Symbols, watched: Sequence[Watched]
) -> dict[tuple[str, str], Breakage]:
    """The uses that break only once merged: either side may have begun to use what the other removed."""
    watched = [*watched, *_taken_by_base(change, merge.theirs)]
    if not watched:
        return {}
    merged, tip = change.at(merge.tree), change.at(change.comparison.base_tip)
    touched = {file.head_path for file in (*merge.theirs, *change.files)}.difference(merge.conflicts)
    users = {path: found for path, found in likely_users(merged, watched).items() if path in touched}
    broken = broken_uses(Symbols(merged), base, users, {})
    already = broken_uses(Symbols(tip), base, {path: users[path] for path, _ in broken}, {})
    return {key: found for key, found in broken.items() if key not in already}


def _taken_by_base(change: Change, theirs: Sequence[FileChange]) -> list[Watched]:
    """The names that the base branch removed or narrowed. To save time, only those that the changed files mention."""
    ours = change.facts_in(PYTHON).head
    words = set[str]().union(*map(str.split, change.head.derive(PYTHON.words, ours).values()))
    near = [file for file in theirs if file.base_path in ours or short_name_of(file.base_path) in words]
    tip = change.at(change.comparison.base_tip)
    return [entry for entry in watched_names(change.base, tip, near) if entry.words[0] in words]


def _describe(whereabouts: Mapping[str, str], broken: Breakage, *, merged: bool) -> ReviewFinding:
    when = "Once merged with the base, this file" if merged else "This file"
    first = "Merge the base branch, then update" if merged else "Update"
    place = Location(broken.path, broken.use.line)
    if broken.misfit:
        wording = Wording(
            f"{when} calls `{broken.subject}{broken.signature}` in a way that does not fit: {broken.misfit}.",
            "The call raises TypeError.",
            f"{first} the call, or keep the signature compatible.",
        )
        return finding("signature", broken.subject, place, wording, blocking=True)
    verb, impact = _CONSEQUENCES[broken.use.kind]
    wording = Wording(
        f"{when} {verb} `{broken.use.reference}`, but `{broken.subject}` is no longer there.",
        impact,
        f"{first} the reference{whereabouts.get(broken.subject, ', or keep the name')}.",
    )
    return finding("stale-reference", broken.subject, place, wording, blocking=True)


def _whereabouts(change: Change) -> dict[str, str]:
    """For each name that was moved or renamed, the words that say where it went."""
    modules = {short_name_of(old): f": the module is now `{new}`" for old, new in change.renames.items()}
    return modules | {
        pair.base.unit.short_name: f": it is now `{pair.head.unit.name}` in `{pair.head.path}`"
        for pair in change.pairs
        if pair.base and pair.head and is_python(pair.base.path) and (pair.moved or pair.renamed)
    }


def _stale_docs(change: Change, users: Users) -> Iterator[ReviewFinding]:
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


def _stale_methods(head: Revision, watched: Sequence[Watched]) -> Iterator[ReviewFinding]:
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
