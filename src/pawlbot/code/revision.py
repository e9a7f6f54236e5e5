"""One commit or tree, and the questions that features ask of its files."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from pawlbot.code.facts import Facts
from pawlbot.code.generated import is_machine_written
from pawlbot.code.language import TEXT_WORDS, Language, language_of, languages
from pawlbot.code.store import MAX_FILE_BYTES, Derivation, Store
from pawlbot.code.text import DEFINES, decode_text
from pawlbot.git.partial import BULK_DATA

T = TypeVar("T")

_SOURCES_AT_A_TIME = 100
_SHEBANG = Derivation("pawlbot.code.text:shebang", str, "", 10**9)
_ORIGIN = Derivation("pawlbot.code.generated:origin_claimed", str, "", 10**9)


class Revision:
    def __init__(self, store: Store, revision: str, source_roots: Sequence[str] = ()) -> None:
        self.id = revision
        self.tree = store.repository.tree(revision)
        store.repository.expect(revision)
        self._store = store
        self.source_roots = source_roots
        self._languages: dict[str, Language | None] = {}

    def language_of(self, path: str) -> Language | None:
        return self._languages[path] if path in self._languages else self.languages_of([path]).get(path)

    def languages_of(self, paths: Collection[str]) -> dict[str, Language]:
        """By name, or for a script by its first line. Paths in no language that Pawl reads are left out."""
        unknown = {path: language_of(path) for path in paths if path not in self._languages}
        scripts = [path for path, language in unknown.items() if not language and self._may_be_script(path)]
        for path, line in self.derive(_SHEBANG, scripts).items():
            unknown[path] = next((language for language in languages() if language.runs(line)), None)
        self._languages |= unknown
        return {path: language for path in paths if (language := self._languages[path])}

    def assume_languages(self, former: Mapping[str, Language]) -> None:
        """Files stay in the language that they were in, if neither a suffix nor a first line names another."""
        scripts = [path for path in former if not language_of(path) and self._may_be_script(path)]
        self._languages |= {path: former[path] for path, line in self.derive(_SHEBANG, scripts).items() if not line}

    def _may_be_script(self, path: str) -> bool:
        entry = self.tree.get(path)
        is_executable = entry is not None and entry.mode == "100755" and not BULK_DATA.search(path)
        return is_executable or "." not in path.rpartition("/")[2]

    def among(self, language: Language, files: Mapping[str, T]) -> dict[str, T]:
        return {path: files[path] for path, found in self.languages_of(files).items() if found is language}

    @cached_property
    def source_paths(self) -> list[str]:
        """The files in any language that Pawl reads."""
        return list(self.languages_of(self._blobs(self.tree)))

    def machine_written(self, paths: Collection[str]) -> set[str]:
        """The files that say that they are generated, and migrations."""
        origins = self.derive(_ORIGIN, paths)
        return {path for path, origin in origins.items() if is_machine_written(path, origin)}

    def facts(self, paths: Iterable[str]) -> dict[str, Facts]:
        """Paths that are absent or in no language that Pawl reads are left out."""
        present = self.languages_of([path for path in paths if path in self.tree])
        measured = self.by_language(lambda language: language.facts, present)
        return {path: measured.get(path, Facts("link")) for path in present}

    def by_language(self, choose: Callable[[Language], Derivation[T] | None], paths: Collection[str]) -> dict[str, T]:
        """Derives each file in its own language's way. Files of a language that has none are left out."""
        values: dict[str, T] = {}
        for derivation, owned in self._derivations(choose, paths):
            values |= self.derive(derivation, owned)
        return values

    def _derivations(
        self, choose: Callable[[Language], Derivation[T] | None], paths: Collection[str]
    ) -> Iterator[tuple[Derivation[T], list[str]]]:
        found = self.languages_of(paths)
        for language in languages():
            if (derivation := choose(language)) and (owned := [path for path in found if found[path] is language]):
                yield derivation, owned

    def prepare_scan(self, measured: Collection[str]) -> None:
        """Derives in one pass what a scan of the whole tree will ask for: these files' facts, and everyone's words."""
        facts = self._derivations(lambda language: language.facts, measured)
        self._prepare([*facts, (_ORIGIN, measured), *self._word_derivations()])

    def derive(self, derivation: Derivation[T], paths: Iterable[str]) -> dict[str, T]:
        blobs = self._blobs(paths)
        values = self._store.derive(derivation, blobs.values())
        return {path: values[blob] for path, blob in blobs.items()}

    def sources(self, paths: Iterable[str]) -> dict[str, str]:
        """Files as text. Those that are absent, binary, links or over the size limit are left out."""
        blobs = self._blobs(paths)
        found = self.languages_of(blobs)
        limit = max((language.facts.limit for language in found.values()), default=MAX_FILE_BYTES)
        contents = self._store.contents(blobs.values(), limit)
        return {
            path: found[path].decode(contents[blob]) if path in found else decode_text(contents[blob])
            for path, blob in blobs.items()
            if b"\0" not in contents.get(blob, b"\0")
        }

    def each_source(self, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
        """The same, for more files than should be in memory at once."""
        rest = iter(paths)
        while batch := list(islice(rest, _SOURCES_AT_A_TIME)):
            yield from self.sources(batch).items()

    def mentioning(self, words: Collection[str]) -> dict[str, list[str]]:
        """For each identifier, the text files of any language that hold it as a whole word. Nothing is parsed."""
        paths_of = self._indexed_paths if words else {}
        holders = self._store.word_index.holders(words).items()
        return {word: sorted(path for blob in blobs for path in paths_of.get(blob, ())) for word, blobs in holders}

    def defining(self, names: Collection[str]) -> dict[str, list[str]]:
        """For each name, the source files whose text seems to define it. Nothing is parsed."""
        return {word[1:]: paths for word, paths in self.mentioning([DEFINES + name for name in names]).items()}

    @cached_property
    def words(self) -> dict[str, str]:
        """Each searched file's distinct words, with spaces between."""
        wanted = self._word_derivations()
        self._prepare(wanted)
        return {path: words for derivation, paths in wanted for path, words in self.derive(derivation, paths).items()}

    def _word_derivations(self) -> list[tuple[Derivation[str], list[str]]]:
        sources = set(self.source_paths)
        others = [path for path in self.tree if path not in sources and not BULK_DATA.search(path)]
        return [*self._derivations(lambda language: language.words, self.source_paths), (TEXT_WORDS, others)]

    @cached_property
    def _indexed_paths(self) -> dict[str, list[str]]:
        """By the key of their words in the index. The same blob has other words in another language."""
        paths_of: dict[str, list[str]] = {}
        for path in self.words:
            language = self.language_of(path)
            paths_of.setdefault(f"{self.tree[path].blob} {language and language.name}", []).append(path)
        self._store.word_index.add({key: self.words[paths[0]] for key, paths in paths_of.items()})
        return paths_of

    def _prepare(self, wanted: Iterable[tuple[Derivation[Any], Iterable[str]]]) -> None:
        self._store.prepare((derivation, self._blobs(paths).values()) for derivation, paths in wanted)

    def _blobs(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: entry.blob for path in paths if (entry := self.tree.get(path)) and entry.is_file}
