"""`undeclared-import`: shipped code begins to need a package that no manifest names."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename

from pawlbot.code.change import Change
from pawlbot.code.python.language import PYTHON, modules_of
from pawlbot.config.rules import MANIFEST
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding, listed_code
from pawlbot.review.summary import is_product

_MOST_PACKAGES = 20
_RULE = "undeclared-import"


def findings(review: Review) -> Iterator[ReviewFinding]:
    change = review.change
    if not (imported := _newly_imported(change)):
        return
    manifests = [path for path in change.head.tree if re.match(MANIFEST, path)]
    # An import's name need not be its package's, as with `cv2`, so an edit to a manifest may have declared it.
    if not manifests or change.touches(manifests):
        return
    unknown = _unknown(change, list(imported), manifests)
    by_file: dict[str | None, list[str]] = defaultdict(list)
    for name in review.at_most(_MOST_PACKAGES, unknown, _RULE, f"only {_MOST_PACKAGES} packages were looked for"):
        if not _was_imported(change, name):
            by_file[imported[name].path].append(name)
    yield from (_finding(names, imported[names[0]]) for names in by_file.values())


def _unknown(change: Change, names: list[str], manifests: list[str]) -> list[str]:
    declared = _simplified(" ".join(change.head.sources(manifests).values()))
    own = {basename(path).partition(".")[0] for path in (*change.head.tree, *modules_of(change.head).folders)}
    return [name for name in names if name not in own and _simplified(name) not in declared]


def _finding(names: list[str], place: Location) -> ReviewFinding:
    it, the_import = ("it", "the import") if len(names) == 1 else ("them", "the imports")
    wording = Wording(
        f"This file imports {listed_code(names, _MOST_PACKAGES)}, which no manifest names and nothing imported before.",
        f"A clean install may lack {it}.",
        f"Declare {it}, or make {the_import} optional.",
    )
    return finding(_RULE, ", ".join(sorted(names)), place, wording)


def _newly_imported(change: Change) -> dict[str, Location]:
    """The packages that a changed file now needs in order to load, and that none of them imported before."""
    before, after = change.facts_in(PYTHON)
    known = {row.module.partition(".")[0] for facts in before.values() for row in facts.imports}
    known |= sys.stdlib_module_names
    places: dict[str, Location] = {}
    for path in filter(is_product, filter(change.is_production, after)):
        for row in after[path].imports:
            name = row.module.partition(".")[0]
            if row.eager and not (row.optional or row.level or name in known):
                places.setdefault(name, Location(path, row.line))
    return places


def _simplified(text: str) -> str:
    return re.sub("[-_.]", "", text.lower())


def _was_imported(change: Change, name: str) -> bool:
    pattern = f"^[[:space:]]*(import|from) {name}([^[:alnum:]_]|$)"
    arguments = ("grep", "--files-with-matches", "--extended-regexp", pattern, change.base.id, "--", "*.py")
    return bool(change.repository.git(*arguments, accept=(0, 1)))
