"""Which changes matter to a run."""

from collections.abc import Collection, Sequence

from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.record import Run
from pawlbot.definitions.configs import Configs
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.results.runs import Verb


def _configs(survey: Survey) -> Configs:
    return Configs.of(survey.config)._replace(head=survey.proposed)


def known_names(verb: Verb, survey: Survey) -> list[str]:
    return sorted(RUN_KINDS[verb].names(_configs(survey)))


def affects(verb: Verb, names: Sequence[str], paths: Collection[str], survey: Survey) -> bool:
    """Whether a change to these paths affects one of the names. No names means any."""
    return any(name in names or not names for name in RUN_KINDS[verb].affected(_configs(survey), paths))


def still_current(verb: Verb, names: Sequence[str], commit: str, survey: Survey) -> bool:
    """Whether measuring that commit tells as much as measuring the head."""
    earlier = survey.earlier.get(commit)
    return earlier is not None and not RUN_KINDS[verb].is_outdated(_configs(survey), names, earlier.changed)


def is_stale(run: Run, survey: Survey) -> bool:
    request = run.request
    if request.head != run.grant.commit or not still_current(request.verb, request.names, request.head, survey):
        return True
    return run.base_branch != survey.sides.base_branch and request.base != survey.earlier[request.head].base
