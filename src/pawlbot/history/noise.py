"""Remembered noise for `pawl bench`, from the records in this clone."""

from pawlbot.config.loading import load_config
from pawlbot.errors import PawlError
from pawlbot.git.comparison import Comparison
from pawlbot.history.branch import read_records, tips_of
from pawlbot.history.definition import lessons_for
from pawlbot.history.state import fold
from pawlbot.results.history import Lesson


def recorded_lessons(comparison: Comparison) -> dict[str, tuple[Lesson, ...]]:
    """By benchmark. They only save runs, so a history that can't be read gives none."""
    repository = comparison.repository
    try:
        state = fold(read_records(repository, tips_of(repository)).records)
        benchmarks = load_config(repository, comparison.policy).bench if state.series else {}
    except PawlError:
        return {}
    return {name: lessons_for(state, name, benchmark) for name, benchmark in benchmarks.items()}
