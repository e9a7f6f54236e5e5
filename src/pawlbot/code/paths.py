"""What a path is: production code, a test, documentation or generated."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal

from pawlbot.code.language import language_of
from pawlbot.git.process import split_records
from pawlbot.git.repository import Repository

Kind = Literal["production", "test", "docs", "generated"]

BASELINE_FILE = "pawl-baseline.txt"
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|unit_?tests|integration_tests|testdata)/"
    r"|(^|/)test_[^/]*\.\w+$|(_tests?|\.test|\.spec)\.\w+$"
)
_DOCS = re.compile(
    r"(^|/)(docs?|documentation)/|\.(mdx?|markdown|rst|adoc)$"
    r"|(^|/)(README|CHANGE(S|LOG)|HISTORY|NEWS|AUTHORS|NOTICE|LICEN[CS]E)(\.txt)?$"
)
_NESTED_DOCS = re.compile(r"^(?!(docs?|documentation)/).*/(docs?|documentation)/")
_PAGE_OR_PICTURE = re.compile(r"(?i)\.(txt|pdf|png|jpe?g|gif|svg|webp|ico)$")
_ILLUSTRATION = re.compile(
    r"(^|/)(bench(marks?)?|examples?|tutorials?|demos?|docs?)/|(^|/)bench(mark)?_[^/]*$|\.ipynb$"
)
_BENCHMARK_FOLDER = re.compile(r"(?i)(^|/)((micro|asv_)?bench(es|s|marks?|marking)?|perf)/")
_LOCK_FILE = re.compile(r"\.lock$|(^|/)(package-lock\.json|pnpm-lock\.yaml|go\.sum|pylock\.toml)$")
_WHOLE_INDEX = ("-c", "core.splitIndex=false")


def kind_by_name(path: str) -> Kind:
    if _LOCK_FILE.search(path):
        return "generated"
    if _TEST.search(path) or ((language := language_of(path)) and language.is_test(path)):
        return "test"
    return "docs" if _DOCS.search(path) else "production"


def is_only_read(path: str) -> bool:
    """The baseline, or documentation that no program runs. A nested `docs` may be a package, so there names decide."""
    if path == BASELINE_FILE:
        return True
    if _NESTED_DOCS.search(path) and not _PAGE_OR_PICTURE.search(path):
        return kind_by_name(path) == "docs" and kind_by_name(path.rpartition("/")[2]) == "docs"
    return kind_by_name(path) == "docs"


def is_illustration(path: str) -> bool:
    """Examples, benchmarks and notebooks, each of which is meant to be read and run alone."""
    return bool(_ILLUSTRATION.search(path))


def in_benchmark_folder(path: str) -> bool:
    return bool(_BENCHMARK_FOLDER.search(path))


class GeneratedFiles:
    """The paths that one commit's `.gitattributes` files mark as `linguist-generated`."""

    def __init__(self, repository: Repository, commit: str, likely: Callable[[], Iterable[str]] = tuple) -> None:
        self._repository = repository
        self._commit = commit
        self._likely = likely  # paths to ask about at once, since each question costs a process
        self._answers: dict[str, bool] = {}

    def __contains__(self, path: str) -> bool:
        if not self._index:
            return False
        if path not in self._answers:
            self._ask({path, *self._likely()} - self._answers.keys())
        return self._answers[path]

    @cached_property
    def _index(self) -> str:
        """The name of an index that holds the commit, for `check-attr`. Empty if nothing is marked."""
        repository = self._repository
        entries = repository.tree(self._commit).items()
        blobs = [entry.blob for path, entry in entries if path.endswith(".gitattributes") and entry.is_file]
        if not any(b"linguist-generated" in content for content in repository.read_blobs(blobs).values()):
            return ""
        index = f"attributes-{self._commit}-{os.getpid()}"  # git lets only one process write each
        repository.git(*_WHOLE_INDEX, "read-tree", "--no-sparse-checkout", self._commit, index=index)
        return index

    def _ask(self, paths: Iterable[str]) -> None:
        request = os.fsencode("".join(f"{path}\0" for path in paths))
        options = ("--cached", "--stdin", "-z", "linguist-generated")
        records = split_records(
            self._repository.git(*_WHOLE_INDEX, "check-attr", *options, stdin=request, index=self._index)
        )
        self._answers |= {
            path: value in ("set", "true") for path, value in zip(records[::3], records[2::3], strict=True)
        }
