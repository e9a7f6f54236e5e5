"""Two commits, with the facts about their code and the trusted configuration. The gate and the review share one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from pawlbot.code.facts import Facts
from pawlbot.code.language import Language, languages, source_language
from pawlbot.code.matching import Located, UnitPair, locate, match_units
from pawlbot.code.paths import GeneratedFiles, Kind, is_illustration, kind_by_name
from pawlbot.code.renames import renames_in
from pawlbot.code.reverts import reverted_commit
from pawlbot.code.revision import Revision
from pawlbot.code.store import Store
from pawlbot.config.folders import cache_folder
from pawlbot.config.loading import CONFIG_FILES, ConfigError, load_config
from pawlbot.config.model import Config
from pawlbot.config.values import matcher
from pawlbot.git.comparison import Comparison, FileChange
from pawlbot.results.common import Commits

T = TypeVar("T")


class BaseAndHead(NamedTuple, Generic[T]):
    base: T
    head: T


class Change:
    def __init__(
        self,
        comparison: Comparison,
        cache: Path | None = None,
        *,
        config: Config | None = None,
        store: Store | None = None,
    ) -> None:
        self.comparison = comparison
        self.repository = comparison.repository
        self.store = store or Store(self.repository, cache or cache_folder())
        self.config_error: str | None = None  # why the defaults stand in for the trusted configuration
        self.config = config or self._trusted_config()
        self._revisions: dict[str, Revision] = {}
        self._kinds: dict[str, Kind] = {}
        self._shipped: dict[tuple[Language, str], set[str]] = {}
        self._generated = GeneratedFiles(self.repository, comparison.policy, lambda: (*self.base.tree, *self.head.tree))

    def between(self, base: str, head: str) -> "Change":
        """Two other commits, under the same policy and with the same cache."""
        comparison = replace(self.comparison, base=base, head=head, commits=Commits(base=base, head=head), skipped=())
        return Change(comparison, config=self.config, store=self.store)

    def under(self, config: Config) -> "Change":
        return Change(self.comparison, config=config, store=self.store)

    @property
    def files(self) -> list[FileChange]:
        return self.comparison.files

    @property
    def base(self) -> Revision:
        return self.at(self.comparison.base)

    @cached_property
    def head(self) -> Revision:
        head = self.at(self.comparison.head)
        kept = {file.base_path: file.head_path for file in self.files if file.base and file.head}
        head.assume_languages({kept[path]: language for path, language in self.base.languages_of(kept).items()})
        return head

    def at(self, revision: str) -> Revision:
        """Any commit or tree, by id."""
        if revision not in self._revisions:
            self._revisions[revision] = Revision(self.store, revision, self.config.gate.source_roots)
        return self._revisions[revision]

    def kind(self, path: str) -> Kind:
        if path not in self._kinds:
            declared_test = matcher(self.config.gate.tests)(path)
            by_name = "test" if declared_test else kind_by_name(path)
            self._kinds[path] = "generated" if path in self._generated else by_name
        return self._kinds[path]

    def excluded(self, path: str) -> bool:
        return matcher(self.config.gate.exclude)(path)

    def is_production(self, path: str) -> bool:
        return self.kind(path) == "production" and not self.excluded(path)

    def touches(self, paths: Sequence[str]) -> bool:
        return any(file.base_path in paths or file.head_path in paths for file in self.files)

    @cached_property
    def renames(self) -> dict[str, str]:
        return renames_in(self.files)

    @cached_property
    def former_paths(self) -> dict[str, str]:
        return {new: old for old, new in self.renames.items()}

    def path_at_head(self, base_path: str) -> str:
        return self.renames.get(base_path, base_path)

    def path_at_base(self, head_path: str) -> str:
        return self.former_paths.get(head_path, head_path)

    def is_shipped(self, test: str) -> bool:
        """Whether production code depends on this file with a test's name, given by its path on either side."""
        return self._is_depended_on(test, self._has_test_name, self.is_production)

    def _has_test_name(self, path: str) -> bool:
        return self.kind(path) == "test" and not matcher(self.config.gate.tests)(path)

    def is_standalone(self, path: str) -> bool:
        """Whether the file is an example, benchmark or notebook on which no production code depends."""
        return is_illustration(path) and not self._is_depended_on(path, is_illustration, self._is_product)

    def _is_product(self, path: str) -> bool:
        return self.is_production(path) and not is_illustration(path)

    def _is_depended_on(self, path: str, is_aside: Callable[[str], bool], ships: Callable[[str], bool]) -> bool:
        """Only the file's own language is asked, so that a change pays for no other."""
        path = self.path_at_head(path)
        language = source_language(path)
        if (question := (language, is_aside.__name__)) not in self._shipped:
            self._shipped[question] = language.shipped_asides(self.head, is_aside, ships)
        return path in self._shipped[question]

    @cached_property
    def machine_written(self) -> set[str]:
        """The changed files that say so, by their paths on both sides, without the `false_claims`."""
        before, after = self._claims
        spared = after - self.false_claims
        return spared | {path for path in before if self.path_at_head(path) in spared or path not in self.head.tree}

    def find_all_machine_written(self) -> None:
        """Extends `machine_written` to the unchanged files, for a scan of the whole tree."""
        listed = [path for path in self.head.source_paths if source_language(path).key in self.config.gate.languages]
        self.machine_written |= self.head.machine_written(listed) - self.false_claims

    @cached_property
    def false_claims(self) -> set[str]:
        """The files that say that they are generated, and hold logic that stood in a file that did not."""
        before, after = self._claims
        if not after:
            return set()
        pairs = (pair for pair in (*self.module_pairs, *self.pairs) if pair.head and pair.head.path in after)
        sources = ((pair.head, pair.base or pair.split_from) for pair in pairs)
        return {new.path for new, old in sources if new and old and old.path not in before and _has_logic(old)}

    @cached_property
    def _claims(self) -> BaseAndHead[set[str]]:
        return BaseAndHead(self.base.machine_written(self.facts.base), self.head.machine_written(self.facts.head))

    @cached_property
    def facts(self) -> BaseAndHead[dict[str, Facts]]:
        """Of the changed source files, at the base and at the head."""
        before = {file.base_path: file.base for file in self.files if file.base}
        after = {file.head_path: file.head for file in self.files if file.head}
        for language in languages():  # both sides in one batch
            entries = [*self.base.among(language, before).values(), *self.head.among(language, after).values()]
            if blobs := [entry.blob for entry in entries if entry.is_file]:
                self.store.derive(language.facts, blobs)
        return BaseAndHead(self.base.facts(before), self.head.facts(after))

    @cached_property
    def partly_read(self) -> BaseAndHead[dict[str, Facts]]:
        """Those with a part that could not be parsed."""
        return BaseAndHead(*({path: facts for path, facts in side.items() if facts.unread} for side in self.facts))

    def facts_in(self, language: Language) -> BaseAndHead[dict[str, Facts]]:
        return BaseAndHead(self.base.among(language, self.facts.base), self.head.among(language, self.facts.head))

    @cached_property
    def pairs(self) -> list[UnitPair]:
        """Every class and function in the changed source files."""
        before, after = self.facts
        return match_units(locate(before), locate(after), self.renames)

    @cached_property
    def module_pairs(self) -> list[UnitPair]:
        """The same for the changed modules themselves."""
        before, after = self.facts
        return match_units(locate(before, modules=True), locate(after, modules=True), self.renames)

    @cached_property
    def reverts(self) -> str | None:
        """The commit that this change exactly undoes."""
        return reverted_commit(self.repository, self.comparison.base, self.comparison.head)

    @cached_property
    def proposed_config(self) -> Config:
        """The head's configuration, or the trusted one if the change does not touch it."""
        return load_config(self.repository, self.comparison.head) if self.touches(CONFIG_FILES) else self.config

    def _trusted_config(self) -> Config:
        try:
            return load_config(self.repository, self.comparison.policy)
        except ConfigError as error:
            if not self.touches(CONFIG_FILES):
                raise
            load_config(self.repository, self.comparison.head)  # only a repair may go on
            self.config_error = str(error)
            return Config()


def _has_logic(located: Located) -> bool:
    return bool(located.body) and not source_language(located.path).only_declares(located.unit)
