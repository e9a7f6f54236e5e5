"""The notes of `stale-reference` for a lost method that is still called on an object of unknown class."""

import re
from collections.abc import Iterator, Sequence

from pawlbot.code.paths import is_python
from pawlbot.code.revision import Revision
from pawlbot.results.review import ReviewFinding
from pawlbot.review.findings import Location, Wording, finding
from pawlbot.review.watched_names import Watched


def stale_methods(head: Revision, watched: Sequence[Watched]) -> Iterator[ReviewFinding]:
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
            yield finding(
                "stale-reference", word, Location(path, sources[path].count("\n", 0, call.start()) + 1), wording
            )
