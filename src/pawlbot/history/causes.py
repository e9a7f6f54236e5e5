"""Looking for the cause of each open regression that has none yet."""

from dataclasses import replace

from pawlbot.config.matrix import cell_of
from pawlbot.errors import PawlError
from pawlbot.git.comparison import compare_commits
from pawlbot.git.repository import Repository
from pawlbot.history.bisect.options import BisectOptions
from pawlbot.history.bisect.run import run_bisect
from pawlbot.history.definition import defined_at
from pawlbot.history.line import FirstParents
from pawlbot.history.logbook import Logbook
from pawlbot.results.bench import MetricResult
from pawlbot.results.bisect import Answer, BisectResult
from pawlbot.results.history import Cause, Regression
from pawlbot.runner.session import Session

# A search that has cost this much over several nights is given up.
MOST_RUNS = 1200
_KEPT_ROWS = 5
_CAUSES: dict[Answer, Cause] = {"found": "found", "gradual": "gradual"}


def find_cause(
    repository: Repository, line: FirstParents, logbook: Logbook, regression: Regression, options: BisectOptions
) -> bool:
    """Bisect it, and record how far that got. Returns whether a signal stopped it."""
    draft = logbook.draft(regression.key, "bisected", regression.head)
    if regression.base not in line or regression.head not in line:
        gone = replace(regression, cause="unknown", bisection=None)
        logbook.add(replace(draft, opened=(gone,), note="Its commits are no longer on the branch."))
        return False
    waived = logbook.waived(regression.key, line.span(regression.base, regression.head))
    metric, earlier = regression.metric, regression.bisection
    accepted = {commit: ratios[metric] - 1 for commit, ratios in waived.items() if metric in ratios}
    options = replace(options, metric=metric, accepted=accepted, earlier=earlier)
    try:
        result = run_bisect(repository, regression.benchmark, regression.base, regression.head, options)
    except (PawlError, OSError) as error:  # the night's other records still stand, and the next night tries again
        logbook.add(replace(draft, opened=(regression,), note=str(error)))
        return False
    runs = max(result.runs - (earlier.runs if earlier else 0), 0)
    logbook.add(replace(draft, opened=(_explained(regression, result),), note=result.reason, runs=runs))
    return result.cancelled


def profile_cause(
    session: Session, repository: Repository, logbook: Logbook, regression: Regression, seconds: float
) -> None:
    """Record where the time went in a slowdown's one culprit, if the benchmark can be profiled."""
    from pawlbot.bench.profiling import profile_commits

    (culprit,), name = regression.culprits, regression.benchmark
    parent, defined = repository.resolve(f"{culprit}^"), defined_at(repository, regression.head, name)
    if not defined:
        return
    comparison = compare_commits(repository, parent, culprit, base_tip=parent, policy=regression.head)
    metric = MetricResult(
        name=regression.metric, verdict="worse", cell=dict(cell_of(defined.benchmark.matrix, regression.metric))
    )
    if profile := profile_commits(session, comparison, name, defined.benchmark, metric, seconds=seconds).profile:
        # Records are small, and the notes name folders of this machine.
        rows, unlisted = profile.rows[:_KEPT_ROWS], profile.unlisted + len(profile.rows[_KEPT_ROWS:])
        brief = replace(profile, rows=rows, unlisted=unlisted, flame=(), others=(), notes=())
        draft = logbook.draft(regression.key, "bisected", regression.head)
        logbook.add(replace(draft, opened=(replace(regression, profile=brief),)))


def _explained(regression: Regression, result: BisectResult) -> Regression:
    if result.resumable and result.answer not in _CAUSES and result.runs < MOST_RUNS:
        return replace(regression, bisection=replace(result, failure=None))  # its log is not for publishing
    subjects = {suspect.commit: suspect.subject for step in result.steps for suspect in step.suspects}
    return replace(
        regression,
        cause=_CAUSES.get(result.answer, "unknown"),
        culprits=result.culprits,
        steps=len(result.steps),
        subjects=tuple(subjects.get(commit, "") for commit in result.culprits),
        bisection=None,
    )
