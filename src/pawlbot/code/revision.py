"""One commit or tree, and the questions that features ask of its files."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from pawlbot.code.facts import Facts
from pawlbot.code.paths import is_python
from pawlbot.code.python.modules import Modules
from pawlbot.code.store import FACTS, PYTHON_WORDS, TEXT_WORDS, Derivation, Store
from pawlbot.code.text import DEFINES, decode

T = TypeVar("T")

# Media, weights and bulk data name no code, and reading them would cost more than all the source.
_NEVER_SEARCHED = re.compile(
    r"\.(png|jpe?g|gif|webp|ico|svg|pdf|mp[34]|wav|woff2?|[ot]tf|eot|zip|gz|xz|bz2|whl|so|bin|pt|pth|onnx|safetensors"
    r"|np[yz]|pkl|parquet|csv|tsv|jsonl|lock|map|min\.js|css|po|mo)$",
    re.IGNORECASE,
)


class Revision:
    def __init__(self, store: Store, revision: str, source_roots: Sequence[str] = ()) -> None:
        self.id = revision
        self.tree = store.repository.tree(revision)
        self._store = store
        self._source_roots = source_roots

    @cached_property
    def python_paths(self) -> list[str]:
        return [path for path, entry in self.tree.items() if is_python(path) and entry.is_file]

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.python_paths, self._source_roots)

    def facts(self, paths: Iterable[str]) -> dict[str, Facts]:
        """Paths that are absent or not Python are left out."""
        present = [path for path in paths if is_python(path) and path in self.tree]
        measured = self.derive(FACTS, present)
        return {path: measured.get(path, Facts("link")) for path in present}

    def derive(self, derivation: Derivation[T], paths: Iterable[str]) -> dict[str, T]:
        blobs = self._blobs(paths)
        values = self._store.derive(derivation, blobs.values())
        return {path: values[blob] for path, blob in blobs.items()}

    def sources(self, paths: Iterable[str]) -> dict[str, str]:
        """Files as text. Those that are absent, binary, links or over the size limit are left out."""
        blobs = self._blobs(paths)
        contents = self._store.contents(blobs.values())
        return {
            path: decode(contents[blob], python=is_python(path))
            for path, blob in blobs.items()
            if b"\0" not in contents.get(blob, b"\0")
        }

    def mentioning(self, words: Collection[str]) -> dict[str, list[str]]:
        """For each identifier, the text files of any language that hold it as a whole word. Nothing is parsed."""
        paths_of = self._indexed_paths if words else {}
        holders = self._store.word_index.holders(words).items()
        return {word: sorted(path for blob in blobs for path in paths_of.get(blob, ())) for word, blobs in holders}

    def defining(self, names: Collection[str]) -> dict[str, list[str]]:
        """For each name, the Python files whose text has `def name`, `class name` or an unindented `name =`."""
        return {word[1:]: paths for word, paths in self.mentioning([DEFINES + name for name in names]).items()}

    @cached_property
    def words(self) -> dict[str, str]:
        """Each searched file's distinct words, with spaces between."""
        others = [path for path in self.tree if not is_python(path) and not _NEVER_SEARCHED.search(path)]
        return self.derive(PYTHON_WORDS, self.python_paths) | self.derive(TEXT_WORDS, others)

    @cached_property
    def _indexed_paths(self) -> dict[str, list[str]]:
        """By the key of their words in the index. The same blob has other words when it is read as Python."""
        paths_of: dict[str, list[str]] = {}
        for path in self.words:
            paths_of.setdefault(self.tree[path].blob + ".py" * is_python(path), []).append(path)
        self._store.word_index.add({key: self.words[paths[0]] for key, paths in paths_of.items()})
        return paths_of

    def _blobs(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: entry.blob for path in paths if (entry := self.tree.get(path)) and entry.is_file}
