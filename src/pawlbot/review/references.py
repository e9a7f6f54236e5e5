"""`stale-reference` and `signature`: code that relies on what the change took away, at the head or once merged."""

import re
from collections.abc import Iterator, Mapping, Sequence
from posixpath import basename, dirname

from pawlbot.code.change import Change
from pawlbot.code.python.names.bindings import ModuleInterface, Reference
from pawlbot.code.python.names.symbols import Symbols, module_of
from pawlbot.code.python.names.uses import Use, uses_in
from pawlbot.code.store import PYTHON_WORDS
from pawlbot.code.text import parse_python
from pawlbot.git.comparison import FileChange
from pawlbot.results.review import ReviewFinding
from pawlbot.review.breakage import Breakage, breakage
from pawlbot.review.findings import Location, Wording, finding
from pawlbot.review.merge import TrialMerge
from pawlbot.review.stale_docs import stale_docs
from pawlbot.review.stale_methods import stale_methods
from pawlbot.review.watched_names import Watched, likely_users, watched_names

_ENTRY_POINT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_ENTRY_POINT = r"=[ \"']*+([\w.]++):([\w.]++)"
_PLUGIN_TABLE = r"(?m)^\[(?:project\.entry-points|tool\.poetry\.plugins)\b.*+(?:\n(?!\[).*+)*+"
_PLUGIN_MODULE = r"= *+[\"']([\w.]++)[\"']()"
_CONSEQUENCES = {
    "import": ("imports", "The import fails, and with it everything that needs this file."),
    "name": ("uses", "That line raises when it runs."),
    "patch": ("patches", "The patch raises when the test runs."),
    "entry point": ("has an entry point for", "The installed command or plugin fails to start."),
}

Users = Mapping[str, Sequence[Watched]]


def reference_findings(change: Change, merge: TrialMerge | None) -> list[ReviewFinding]:
    base = Symbols(change.base)
    watched = watched_names(change.base, change.head, change.files)
    users = likely_users(change.head, watched) if watched else {}
    former_paths = {file.head_path: file.base_path for file in change.files}
    whereabouts = _whereabouts(change)
    base.load({entry.path for entries in users.values() for entry in entries})
    at_head = _broken(Symbols(change.head), base, users, former_paths)
    findings = [_describe(whereabouts, broken, merged=False) for broken in at_head.values()]
    if merge:
        once_merged = _broken_by_merging(change, merge, base, watched)
        findings += (
            _describe(whereabouts, broken, merged=True) for key, broken in once_merged.items() if key not in at_head
        )
    return [*findings, *stale_docs(change, users), *stale_methods(change.head, watched)]


def _broken_by_merging(
    change: Change, merge: TrialMerge, base: Symbols, watched: Sequence[Watched]
) -> dict[tuple[str, str], Breakage]:
    """Either side may have begun to use what the other took away."""
    watched = [*watched, *_taken_by_base(change, merge.theirs)]
    if not watched:
        return {}
    merged, tip = change.at(merge.tree), change.at(change.comparison.base_tip)
    touched = {file.head_path for file in (*merge.theirs, *change.files)}.difference(merge.conflicts)
    users = {path: found for path, found in likely_users(merged, watched).items() if path in touched}
    broken = _broken(Symbols(merged), base, users, {})
    already = _broken(Symbols(tip), base, {path: users[path] for path, _ in broken}, {})
    return {key: found for key, found in broken.items() if key not in already}


def _taken_by_base(change: Change, theirs: Sequence[FileChange]) -> list[Watched]:
    """Only what the change's own files spell, so that a busy base branch costs little."""
    ours = change.facts[1]
    words = set[str]().union(*map(str.split, change.head.derive(PYTHON_WORDS, ours).values()))
    near = [file for file in theirs if file.base_path in ours or _could_be_imported(file.base_path, words)]
    tip = change.at(change.comparison.base_tip)
    return [entry for entry in watched_names(change.base, tip, near) if entry.words[0] in words]


def _could_be_imported(path: str, words: set[str]) -> bool:
    return basename(module_of(path)) in words


def _broken(
    tree: Symbols, base: Symbols, users: Users, former_paths: Mapping[str, str]
) -> dict[tuple[str, str], Breakage]:
    """The first broken use of each name in each file."""
    # A file's relative imports may break when it moves to another folder.
    moved = {path: () for path, former in former_paths.items() if dirname(path) != dirname(former)}
    tree.load([*moved, *users])
    broken: dict[tuple[str, str], Breakage] = {}
    for path, entries in {**moved, **users}.items():
        words = {word for entry in entries for word in entry.words} | ({"import"} if path in moved else set())
        for use in _uses(tree, path, words):
            if found := breakage(use, Location(path, use.line), former_paths.get(path, path), tree, base):
                broken.setdefault((path, found.subject), found)
    return broken


def _uses(tree: Symbols, path: str, words: set[str]) -> Iterator[Use]:
    if basename(path) in _ENTRY_POINT_FILES:
        yield from _entry_points(tree.revision.sources([path]).get(path, ""))
    if outline := tree.outline(path):
        for use in uses_in(parse_python(outline.source), outline, _lines_spelling(words, outline)):
            if use.kind in words or not words.isdisjoint(use.reference.parts):
                yield use


def _entry_points(source: str) -> Iterator[Use]:
    """`module:function` anywhere, or a module alone in a table of plugins."""
    source = re.sub(r"#.*+", "", source)
    entries = list(re.finditer(_ENTRY_POINT, source))
    for table in re.finditer(_PLUGIN_TABLE, source):
        entries += re.compile(_PLUGIN_MODULE).finditer(source, *table.span())
    for found in entries:
        module, line = tuple(found[1].split(".")), source.count("\n", 0, found.end()) + 1
        yield Use("entry point", Reference("", module, len(module)).then(*filter(None, found[2].split("."))), line)


def _lines_spelling(words: set[str], outline: ModuleInterface) -> list[int]:
    """Under their own names, or those that they are imported as."""
    imports = ((name, binding.targets[0]) for name, binding in outline.names.items() if binding.kind == "import")
    wanted = words | {name for name, target in imports if words.intersection(target.parts)}
    lines = enumerate(outline.source.split("\n"), 1)
    return [number for number, text in lines if not wanted.isdisjoint(re.findall(r"\w+", text))]


def _describe(whereabouts: Mapping[str, str], broken: Breakage, *, merged: bool) -> ReviewFinding:
    when = "Once merged with the base, this file" if merged else "This file"
    first = "Merge the base branch, then update" if merged else "Update"
    if broken.misfit:
        wording = Wording(
            f"{when} calls `{broken.subject}{broken.signature}` in a way that does not fit: {broken.misfit}.",
            "The call raises TypeError.",
            f"{first} the call, or keep the signature compatible.",
        )
        return finding("signature", broken.subject, broken.place, wording, blocking=True)
    verb, impact = _CONSEQUENCES[broken.use.kind]
    wording = Wording(
        f"{when} {verb} `{broken.use.reference}`, but `{broken.subject}` is no longer there.",
        impact,
        f"{first} the reference{whereabouts.get(broken.subject, ', or keep the name')}.",
    )
    return finding("stale-reference", broken.subject, broken.place, wording, blocking=True)


def _whereabouts(change: Change) -> dict[str, str]:
    """For each name that was moved or renamed, the words that say where it went."""
    modules = {
        basename(file.base_path).removesuffix(".py"): f": the module is now `{file.head_path}`"
        for file in change.files
        if file.base_path != file.head_path
    }
    return modules | {
        pair.base.unit.short_name: f": it is now `{pair.head.unit.name}` in `{pair.head.path}`"
        for pair in change.pairs
        if pair.base and pair.head and (pair.moved or pair.renamed)
    }
