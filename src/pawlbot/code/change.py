"""Two commits, with the facts about their code and the trusted configuration. The gate and the review share one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from pawlbot.code.facts import Facts
from pawlbot.code.language import Language, languages
from pawlbot.code.matching import UnitPair, locate, match_units
from pawlbot.code.paths import GeneratedFiles, Kind, kind_by_name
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

    @property
    def head(self) -> Revision:
        return self.at(self.comparison.head)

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
        return {file.base_path: file.head_path for file in self.files if file.base_path != file.head_path}

    @cached_property
    def former_paths(self) -> dict[str, str]:
        return {new: old for old, new in self.renames.items()}

    def path_at_head(self, base_path: str) -> str:
        return self.renames.get(base_path, base_path)

    def path_at_base(self, head_path: str) -> str:
        return self.former_paths.get(head_path, head_path)

    @cached_property
    def shipped_tests(self) -> set[str]:
        """The changed files with a test's name that production code depends on, by their paths on both sides."""
        return self._shipped_among(self.facts.head)

    def find_all_shipped_tests(self) -> None:
        """Extends `shipped_tests` to the unchanged files. Too slow for anything but a scan of the whole tree."""
        self.shipped_tests = self._shipped_among(self.head.source_paths)

    def _shipped_among(self, paths: Iterable[str]) -> set[str]:
        declared = matcher(self.config.gate.tests)
        named = [path for path in paths if self.kind(path) == "test" and not declared(path)]
        shipped: set[str] = set()
        for language in languages():
            shipped |= language.shipped_tests(self.head, list(filter(language.owns, named)), self.is_production)
        return shipped | set(map(self.path_at_base, shipped))

    @cached_property
    def facts(self) -> BaseAndHead[dict[str, Facts]]:
        """Of the changed source files, at the base and at the head."""
        before = {file.base_path: file.base for file in self.files if file.base}
        after = {file.head_path: file.head for file in self.files if file.head}
        for language in languages():  # both sides in one batch
            entries = [*language.among(before).values(), *language.among(after).values()]
            if blobs := [entry.blob for entry in entries if entry.is_file]:
                self.store.derive(language.facts, blobs)
        return BaseAndHead(self.base.facts(before), self.head.facts(after))

    def facts_in(self, language: Language) -> BaseAndHead[dict[str, Facts]]:
        return BaseAndHead(language.among(self.facts.base), language.among(self.facts.head))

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
