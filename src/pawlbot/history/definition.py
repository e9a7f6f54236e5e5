"""What a series measures. Figures and remembered noise hold only while that stays the same."""

from dataclasses import replace
from typing import NamedTuple

from pawlbot.bench.identity import definition_hash, digest
from pawlbot.config.bench import Benchmark
from pawlbot.config.loading import ConfigError, load_config
from pawlbot.definitions.harness import harness_files
from pawlbot.git.repository import Repository
from pawlbot.results.history import HistoryState, Lesson

_NO_PART_OF_THE_WORK = ("budget", "paths", "timeout", "setup_timeout", "setup_cache", "gpu_wait", "margin")


class Defined(NamedTuple):
    benchmark: Benchmark
    digest: str  # of its settings and of its harness


def defined_at(repository: Repository, commit: str, name: str) -> Defined | None:
    """None if the commit has no such benchmark, or a broken configuration."""
    try:
        benchmark = load_config(repository, commit).bench.get(name)
    except ConfigError:
        return None
    if benchmark is None:
        return None
    harness = digest(harness_files(repository, commit, benchmark))
    return Defined(benchmark, f"{_settings_digest(benchmark)}-{harness[:8]}")


def lessons_for(state: HistoryState, name: str, benchmark: Benchmark) -> tuple[Lesson, ...]:
    """What the records remember of this benchmark's noise, on every device."""
    settings = _settings_digest(benchmark)
    alike = (each for each in state.series if each.benchmark == name and each.definition.startswith(settings))
    return tuple(lesson for series in alike for lesson in series.lessons)


def _settings_digest(benchmark: Benchmark) -> str:
    plain = Benchmark(command="true")
    return definition_hash(replace(benchmark, **{key: getattr(plain, key) for key in _NO_PART_OF_THE_WORK}))
