"""`pawl difftest`: tests and probes on both sides of a change."""

from dataclasses import replace

from pawlbot.code.change import Change
from pawlbot.definitions.difftest import DifftestPlan, plan_difftest
from pawlbot.definitions.kinds import RunOptions
from pawlbot.difftest.calls.recording import RECORDED_CALLS, Recording
from pawlbot.difftest.changed_lines import ChangedLines, changed_lines, summarise
from pawlbot.difftest.probes.probing import Probing
from pawlbot.difftest.side import DifftestSide
from pawlbot.difftest.suite.comparison import Testing
from pawlbot.difftest.suite.running import SuiteRunner
from pawlbot.difftest.tracing import Tracing
from pawlbot.git.comparison import Comparison
from pawlbot.results.common import Skipped, Verdict
from pawlbot.results.difftest import Coverage, DifftestResult, Problem
from pawlbot.results.labels import BASELINE_RAISE
from pawlbot.runner.cancelling import OutOfTime
from pawlbot.runner.checkout import Recipe
from pawlbot.runner.failures import RunFailed
from pawlbot.runner.session import Session, open_session

_COVERAGE = "coverage"


def run_difftest(comparison: Comparison, options: RunOptions) -> DifftestResult:
    """Run everything, or the named probes. The name `tests` stands for the suite."""
    plan = plan_difftest(comparison, options.names, options.labels)
    change = Change(comparison)
    result = DifftestResult(
        verdict="error",
        commits=comparison.commits,
        names=tuple(options.names),
        labels=options.waivers,
        skipped=(*comparison.skipped, *plan.skipped),
    )
    with open_session(options.logs, options.time_limit) as session:
        try:
            result = _measure(result, change, plan, *_prepare(session, comparison, plan))
        except OutOfTime:
            result = replace(result, problems=(_out_of_time("setting up"),))
        except RunFailed as error:
            failure = error.failure
            reason = f"At the {failure.side}: {failure.message}"
            by_change = failure.cause == "change"
            problem = Problem(name=failure.stage, reason=reason, excerpt=failure.excerpt, caused_by_change=by_change)
            result = replace(result, problems=(problem,))
    return replace(result, verdict=_verdict(result, waived=BASELINE_RAISE in options.labels))


def _prepare(session: Session, comparison: Comparison, plan: DifftestPlan) -> tuple[DifftestSide, DifftestSide]:
    config = plan.config
    # Not strict: a test command that fails must still get to write its report.
    recipe = Recipe(config.setup, config.setup_timeout, env=config.env, pass_env=config.pass_env, strict=False)
    base = DifftestSide(session, comparison.repository, "base", comparison.base, recipe)
    base.checkout.set_up()
    head = DifftestSide(session, comparison.repository, "head", comparison.head, recipe)
    head.checkout.set_up()
    return base, head


def _measure(
    result: DifftestResult, change: Change, plan: DifftestPlan, base: DifftestSide, head: DifftestSide
) -> DifftestResult:
    probes_own = {path for scenario in plan.scenarios for path in (*scenario.inputs, *scenario.scripts)}
    changed = changed_lines(change, left_out=probes_own) if plan.config.coverage else ChangedLines()
    by_probes, by_tests = Tracing(changed), Tracing(changed)
    probing = Probing(base, head, plan.scenarios)
    testing = Testing(SuiteRunner(base, plan.config.tests), SuiteRunner(head, plan.config.tests))
    coverage, notes = None, [Skipped(name=_COVERAGE, reason="not measured, since the run was cut short")]
    problems, stage = [], "the probes"
    try:
        probing.compare(by_probes)
        stage = "the tests"
        if plan.runs_tests and plan.config.record:
            recording = Recording(change, testing.base, testing.head, with_values=not plan.config.pass_env)
            testing.compare(change, by_tests, recording.environment)
            stage = f"the {RECORDED_CALLS}"
            recording.compare()
            if recording.has_disturbed(testing.tests):
                testing = Testing(testing.base, testing.head)
                testing.compare(change, by_tests)
            skipped = (*result.skipped, *recording.skipped)
            result = replace(result, calls=recording.calls, files=recording.files, skipped=skipped)
        elif plan.runs_tests:
            testing.compare(change, by_tests)
        coverage, notes = _coverage(change, changed, by_tests, by_probes, surely_traced=testing.head.can_select)
        stage = "the new tests on the base"
        testing.try_new_tests(change)
    except OutOfTime:
        problems.append(_out_of_time(stage))
    if not plan.config.coverage:
        coverage, notes = None, [Skipped(name=_COVERAGE, reason="not measured, since `difftest.coverage` is false")]
    return replace(
        result,
        tests=testing.tests,
        probes=tuple(probing.probes),
        coverage=coverage,
        problems=(*problems, *testing.problems, *probing.problems),
        skipped=(*result.skipped, *testing.skipped, *notes),
    )


def _coverage(
    change: Change, changed: ChangedLines, by_tests: Tracing, by_probes: Tracing, *, surely_traced: bool
) -> tuple[Coverage | None, list[Skipped]]:
    by_tests.gather()
    by_probes.gather()
    problem = min(by_tests.problems | by_probes.problems, default="")
    # Lines may have run where no tracer could see, such as in a container. That is not "nothing ran them".
    if changed.statements and not (by_tests.executed or by_probes.executed) and (problem or not surely_traced):
        reason = problem or "no Python that Pawl could trace imported a changed file"
        return None, [Skipped(name=_COVERAGE, reason=f"not measured: {reason}")]
    coverage = summarise(change, changed, by_tests.executed, by_probes.executed)
    partly = [Skipped(name=_COVERAGE, reason=f"not measured in some process, so more lines may have run: {problem}")]
    return coverage, changed.skipped + (partly if problem and coverage.unexecuted else [])


def _out_of_time(stage: str) -> Problem:
    return Problem(name="time limit", reason=f"The run's time was up during {stage}, and the rest was not run.")


def _verdict(result: DifftestResult, *, waived: bool) -> Verdict:
    tests = result.tests
    outcomes = {probe.outcome for probe in result.probes}
    if tests.newly_failing or any(problem.caused_by_change for problem in result.problems):
        return "fail"
    if "broken" in outcomes and not waived:
        return "fail"
    if result.problems:
        return "error"
    if outcomes & {"unstable", "noisy"} or tests.skips_too_many or 0 < tests.head_ran <= len(tests.failing_on_both):
        return "inconclusive"
    return "waived" if "broken" in outcomes else "pass"
