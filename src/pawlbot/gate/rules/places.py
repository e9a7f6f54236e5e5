"""The places at which two configurations are compared, since patterns can't be compared as such."""

from collections.abc import Collection
from itertools import chain, combinations

from pawlbot.code.language import languages
from pawlbot.config.gate import GateConfig, Override
from pawlbot.config.values import matcher
from pawlbot.gate import settings


def overrides_by_place(
    old: GateConfig, new: GateConfig, paths: Collection[str]
) -> dict[str, tuple[list[Override], list[Override]]]:
    """An override can wait for code that a later change adds, so samples of its patterns are tried too."""
    every = (*old.overrides, *new.overrides)
    samples, names = _sampled_paths(every), sorted({name for override in every for name in override.decorators})
    cases = {
        " @".join([path, *worn]): (settings.overrides_at(old, path, worn), settings.overrides_at(new, path, worn))
        for worn in chain(*(combinations(names, count) for count in (2, 1, 0)))
        for path in chain(samples, paths)
        if settings.is_listed(old, path)  # nothing blocked elsewhere
    }
    for override in new.overrides:
        if override.paths and _is_unsampled(override.paths):
            scope = override.paths, override.decorators, override.languages
            known = [one for one in old.overrides if (one.paths, one.decorators, one.languages) == scope]
            cases[", ".join(override.paths)] = known, [override]
    return cases


def _sampled_paths(overrides: Collection[Override]) -> list[str]:
    samples = [one for override in overrides for pattern in override.paths or ("*",) for one in sampled(pattern)]
    return [*(sample + language.suffix for language in languages() for sample in samples), *samples]


def _is_unsampled(patterns: tuple[str, ...]) -> bool:
    return not all(any(map(matcher((pattern,)), sampled(pattern))) for pattern in patterns)


def sampled(pattern: str) -> list[str]:
    """Paths that a pattern may select, in files that do not exist yet."""
    path = pattern.lstrip("/!").rstrip("/")
    spellings = (path.replace("**", "*"), path.replace("**", "*/*"), path.replace("**/", ""))
    return [sample for spelling in spellings for sample in (f"*/{spelling}", spelling, f"{spelling}/*")]
