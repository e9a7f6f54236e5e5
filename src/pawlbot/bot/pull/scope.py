"""Which changes matter to a run."""

from collections.abc import Collection, Sequence

from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.record import Run
from pawlbot.config.bench import affected_benchmarks
from pawlbot.config.difftest import TESTS
from pawlbot.config.loading import CONFIG_FILES
from pawlbot.results.runs import Verb


def known_names(verb: Verb, survey: Survey) -> list[str]:
    configs = (survey.config, survey.proposed)
    if verb == "difftest":
        return sorted({TESTS, *(name for config in configs for name in config.difftest.probes)})
    return sorted({name for config in configs for name in (config.bench if verb == "bench" else config.explore)})


def affects(verb: Verb, names: Sequence[str], paths: Collection[str], survey: Survey) -> bool:
    """Whether changing these paths can change the outcome. No names means every one."""
    if not paths:
        return False
    if verb == "difftest" or any(path in paths for path in CONFIG_FILES):
        return True
    benchmarks = survey.proposed.bench | survey.config.bench
    measured = _explored(names, survey) if verb == "explore" else names or benchmarks
    unaffected = benchmarks.keys() - affected_benchmarks(benchmarks, paths)
    return not unaffected.issuperset(measured)


def _explored(names: Sequence[str], survey: Survey) -> list[str]:
    """The benchmarks that these rounds run."""
    rounds = survey.proposed.explore | survey.config.explore
    chosen = [settings for name, settings in rounds.items() if not names or name in names]
    return [name for settings in chosen for name in (settings.bench, settings.holdout) if name]


def still_current(verb: Verb, names: Sequence[str], commit: str, survey: Survey) -> bool:
    """Whether measuring that commit tells as much as measuring the head."""
    earlier = survey.earlier.get(commit)
    return earlier is not None and not affects(verb, names, earlier.changed, survey)


def is_stale(run: Run, survey: Survey) -> bool:
    request = run.request
    if request.head != run.grant.commit or not still_current(request.verb, request.names, request.head, survey):
        return True
    return run.base_branch != survey.sides.base_branch and request.base != survey.earlier[request.head].base
