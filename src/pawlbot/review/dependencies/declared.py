"""`dependency`: requirements that a change adds or pins. A new version of an old pin is routine, and gets no note."""

import re
from collections.abc import Iterator

from pawlbot.code.revision import Revision
from pawlbot.config.rules import MANIFEST
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.dependencies.manifests import UnreadableManifestError, requirements_in
from pawlbot.review.findings import Location, Wording, finding, listed_code

_Pins = dict[str, set[str]]


def findings(review: Review) -> Iterator[ReviewFinding]:
    change = review.change
    before: _Pins = {}  # of all the changed manifests together, so that a move between them is not news
    after: dict[str, _Pins] = {}
    for file in (file for file in change.files if re.match(MANIFEST, file.head_path)):
        try:
            old, new = _read(change.base, file.base_path), _read(change.head, file.head_path)
        except UnreadableManifestError:
            review.skip(file.head_path, "it is not valid, or not UTF-8, so its dependencies were not compared")
            continue
        after[file.head_path] = new
        for name, pins in old.items():
            before.setdefault(name, set()).update(pins)
    for path, declared in after.items():
        if said := _news(before, declared):
            wording = Wording(
                f"The change {said}.",
                "Whoever installs this gets, or is held to, those packages.",
                "Check that each is needed.",
            )
            yield finding("dependency", path, Location(path), wording)


def _read(revision: Revision, path: str) -> _Pins:
    entry, text = revision.tree.get(path), revision.sources([path]).get(path)
    if entry and entry.is_file and text is None:
        raise UnreadableManifestError
    return requirements_in(path, text or "")


def _news(before: _Pins, after: _Pins) -> str:
    shown = {name: name + ",".join(sorted(pins)) for name, pins in after.items()}
    groups = {
        "adds": [shown[name] for name in after if name not in before],
        "pins": [shown[name] for name, pins in after.items() if pins and before.get(name) == set()],
    }
    return ", and ".join(f"{verb} {listed_code(names)}" for verb, names in groups.items() if names)
