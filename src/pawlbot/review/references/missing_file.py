"""`missing-file`: a script, workflow, Dockerfile or packaging rule still names a file that was moved or deleted."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from posixpath import basename, dirname, join

from pawlbot.code.change import Change
from pawlbot.code.python.modules import folders_of
from pawlbot.code.revision import Revision
from pawlbot.git.comparison import FileChange
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding
from pawlbot.review.references.named_paths import NamedPath, is_tested_or_written, may_name_paths, named_paths


def findings(review: Review) -> Iterator[ReviewFinding]:
    change = review.change
    if ours := _removed(change.files):
        for path, named, gone in _stale(change, change.head, ours, change.head.tree):
            yield _finding(change, Location(path, named.line), named, gone)
    if not review.merge:
        return
    # Either side may have begun to name what the other removed.
    for removed, namers in ((ours, review.merge.theirs), (_removed(review.merge.theirs), change.files)):
        paths = [file.head_path for file in namers if may_name_paths(file.head_path)]
        if removed and paths:
            merged, tip = change.at(review.merge.tree), change.at(change.comparison.base_tip)
            already = {(path, gone) for path, _, gone in _stale(change, tip, removed, paths)}
            for path, named, gone in _stale(change, merged, removed, set(paths) - set(review.merge.conflicts)):
                if (path, gone) not in already:
                    yield _finding(change, Location(path, named.line, "merge"), named, gone)


def _removed(files: Sequence[FileChange]) -> set[str]:
    return {file.base_path for file in files if file.base and (not file.head or file.head_path != file.base_path)}


def _stale(
    change: Change, now: Revision, removed: Collection[str], paths: Iterable[str]
) -> Iterator[tuple[str, NamedPath, str]]:
    """Each file, the words in it, and the file or folder that they meant at the base."""
    lost = _LostPaths(now, removed)
    for path, source in now.sources(filter(may_name_paths, paths)).items():
        for named in named_paths(path, source):
            meant = lost.meant_by(named, path)
            if meant and not is_tested_or_written(named, source) and not _may_be_built(change, meant, now):
                yield path, named, meant


class _LostPaths:
    """The files and folders that a tree no longer has."""

    def __init__(self, now: Revision, removed: Collection[str]) -> None:
        self._present = {*now.tree, *folders_of(now.tree)}
        self._gone = {*removed, *folders_of(removed)} - self._present
        self._present_endings = {ending for path in self._present for ending in _endings(path)}
        self._by_ending = {ending: path for path in sorted(self._gone) for ending in _endings(path)}

    def meant_by(self, named: NamedPath, namer: str) -> str | None:
        if named.is_module:
            return self._module(named.text.replace(".", "/"))
        direct = (named.text, join(dirname(namer), named.text))
        return self._pattern(named.text, direct) if "*" in named.text else self._path(named.text, direct, namer)

    def _module(self, stem: str) -> str | None:
        readings = (stem, f"{stem}.py")
        if not self._present_endings.isdisjoint(readings):
            return None
        return next(
            (self._by_ending[one] for one in readings if one in (self._by_ending if "/" in stem else self._gone)), None
        )

    def _pattern(self, text: str, direct: Sequence[str]) -> str | None:
        if "/" not in text or not any(fnmatchcase(path, one) for path in self._gone for one in direct):
            return None
        return None if any(fnmatchcase(path, f"*{text.replace('**/', '')}") for path in self._present) else text

    def _path(self, text: str, direct: Sequence[str], namer: str) -> str | None:
        """A path is read from the root or the file's own folder. From anywhere else, it must now match nothing."""
        if not self._present.isdisjoint(direct):
            return None
        exact = next(filter(self._gone.__contains__, direct), None)
        if text in self._present_endings:  # a script may change folder before it names a file
            return exact if "/" in text or basename(namer).startswith(("Dockerfile", "MANIFEST", "pyproject")) else None
        is_distinctive = "." in text and ("/" in text or not namer.endswith(".py"))
        return exact or (self._by_ending.get(text) if is_distinctive else None)


def _endings(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _may_be_built(change: Change, path: str, now: Revision) -> bool:
    """Whether git ignores the file by a new rule, or by an old one that names what was committed by mistake."""
    rules = _rules_ignoring(path, now)
    is_named = path not in change.renames and any("*" not in rule for rule in rules)
    return is_named or bool(rules - _rules_ignoring(path, change.base))


def _rules_ignoring(path: str, revision: Revision) -> set[str]:
    texts = revision.sources(join(folder, ".gitignore") for folder in ("", *folders_of([path]))).values()
    rules = {line.strip().strip("/") for text in texts for line in text.split("\n")}
    candidates = [ending for place in (path, *folders_of([path])) for ending in _endings(place)]
    return {rule for rule in rules if any(fnmatchcase(candidate, rule) for candidate in candidates)}


def _finding(change: Change, place: Location, named: NamedPath, gone: str) -> ReviewFinding:
    when, first = (
        ("Once merged with the base, this", "Merge the base branch, then update")
        if place.found_in == "merge"
        else ("This", "Update")
    )
    went = f": the file is now `{change.renames[gone]}`" if gone in change.renames else ", or remove it"
    wording = Wording(
        f"{when} file names `{named.text}`, which was moved or deleted.",
        "That step fails, or leaves the file out.",
        f"{first} the path{went}.",
    )
    return finding("missing-file", gone, place, wording, blocking=True)
