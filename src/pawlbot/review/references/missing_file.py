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
        for path, named, gone in _stale(change.head, ours, change.head.tree):
            yield _finding(change, Location(path, named.line), named, gone)
    if not review.merge:
        return
    # Either side may have begun to name what the other removed.
    for removed, namers in ((ours, review.merge.theirs), (_removed(review.merge.theirs), change.files)):
        paths = [file.head_path for file in namers if may_name_paths(file.head_path)]
        if removed and paths:
            merged, tip = change.at(review.merge.tree), change.at(change.comparison.base_tip)
            already = {(path, gone) for path, _, gone in _stale(tip, removed, paths)}
            for path, named, gone in _stale(merged, removed, set(paths) - set(review.merge.conflicts)):
                if (path, gone) not in already:
                    yield _finding(change, Location(path, named.line, "merge"), named, gone)


def _removed(files: Sequence[FileChange]) -> set[str]:
    return {file.base_path for file in files if file.base and (not file.head or file.head_path != file.base_path)}


def _stale(now: Revision, removed: Collection[str], paths: Iterable[str]) -> Iterator[tuple[str, NamedPath, str]]:
    """Each file, the words in it, and the file or folder that they meant at the base."""
    present = {*now.tree, *folders_of(now.tree)}
    gone = {*removed, *folders_of(removed)} - present
    endings = {ending for path in present for ending in _endings(path)}
    former = {ending: path for path in sorted(gone) for ending in _endings(path)}
    hints = {basename(path).partition(".")[0] for path in gone} | {"*"}
    for path, source in now.sources(filter(may_name_paths, paths)).items():
        for named in named_paths(path, source) if any(hint in source for hint in hints) else ():
            meant = _module(named, former, endings) if named.is_module else _path(named, path, former, present, endings)
            if meant and not is_tested_or_written(named, source) and not _is_ignored(meant, now):
                yield path, named, meant


def _module(named: NamedPath, former: dict[str, str], endings: set[str]) -> str | None:
    stem = named.text.replace(".", "/")
    readings = (stem, f"{stem}.py")
    if not endings.isdisjoint(readings):
        return None
    return next((former[one] for one in readings if one in former and ("/" in stem or former[one] == one)), None)


def _path(named: NamedPath, namer: str, former: dict[str, str], present: set[str], endings: set[str]) -> str | None:
    """A path is read from the root or the file's own folder. From anywhere else, it must now match nothing at all."""
    text = named.text
    direct = (text, join(dirname(namer), text))
    if "*" in text:
        matched = [path for path in former.values() if "/" in text and any(fnmatchcase(path, one) for one in direct)]
        return (
            text if matched and not any(fnmatchcase(path, f"*{text.replace('**/', '')}") for path in present) else None
        )
    if not present.isdisjoint(direct):
        return None
    exact = next((one for one in direct if former.get(one) == one), None)
    if text in endings:  # a script may have changed folder, unless the file went there in this very change
        return exact if "/" in text or basename(namer).startswith(("Dockerfile", "MANIFEST", "pyproject")) else None
    is_distinctive = "." in text and ("/" in text or not namer.endswith(".py"))
    return exact or (former.get(text) if is_distinctive else None)


def _endings(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _is_ignored(path: str, now: Revision) -> bool:
    """Whether git now ignores the file, which says that a build writes it."""
    rules = now.sources(join(folder, ".gitignore") for folder in ("", *folders_of([path])))
    patterns = [line.strip().strip("/") for text in rules.values() for line in text.split("\n")]
    candidates = [ending for place in (path, *folders_of([path])) for ending in _endings(place)]
    return any(fnmatchcase(candidate, pattern) for pattern in patterns for candidate in candidates)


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
