"""The report of `pawl difftest`."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby

from pawlbot.report import recorded_calls
from pawlbot.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Folded,
    Line,
    Listing,
    Paragraph,
    SourcePlace,
    Strong,
    Table,
    commits_line,
    committed_head,
    counted,
    prose,
    reproduce_command,
    skipped_block,
    spans,
)
from pawlbot.report.ledger_diff import summary, value_examples
from pawlbot.results.common import Commits
from pawlbot.results.difftest import Coverage, DifftestResult, NewTests, Probe, Problem, Tests, Unexecuted

_MOST_LISTED = 30
_MOST_UNFOLDED = 10
_MOST_PROBES_IN_FULL = 5
_MOST_VALUES = 5
_OUTCOMES = {
    "different": "differs",
    "broken": "works at the base, and fails at the head",
    "unstable": "differed in one run of the head, and not in the next",
    "noisy": "could not be compared",
}


def document(result: DifftestResult) -> Document:
    tests = result.tests
    blocks = [
        *_problems(result),
        *_failures(tests),
        *_probes(result.probes),
        *recorded_calls.blocks(result),
        *_new_tests(tests.on_base),
        *_coverage(result.coverage, result.commits),
        *_folded_tests(tests),
        Folded("Ignored, since it differs between runs of the base", [_names(_ignored(result))]),
        skipped_block(result.skipped),
    ]
    footer: list[Line] = [commits_line(result.commits)]
    if tests.base_ran or tests.head_ran:
        footer.append(f"{counted(tests.base_ran, 'case')} ran at the base, {tests.head_ran:,} at the head")
    labels = [word for label in result.labels for word in ("--label", label)]
    footer.append(reproduce_command(shlex.join(["difftest", *result.names, *labels]), result.commits))
    return Document(f"Difftest: {'; '.join(_headline(result))}", blocks, footer)


def _headline(result: DifftestResult) -> Iterator[str]:
    tests = result.tests
    if result.verdict == "error":
        yield f"could not judge {_unjudged(result.problems)}".strip()
    if any(problem.caused_by_change for problem in result.problems):
        yield "the head does not run"
    if tests.newly_failing:
        yield f"{counted(len(tests.newly_failing), 'test')} newly failing"
    elif tests.head_ran and not _is_all_in_doubt(result.problems):
        yield _calm_tests(result)
    yield from recorded_calls.headline(result)
    if result.probes:
        yield _probes_headline(result)
    elif result.coverage and result.coverage.unexecuted and not tests.newly_failing:
        yield f"nothing ran {counted(result.coverage.changed - result.coverage.executed, 'changed line')}"
    if result.verdict == "waived":
        yield "waived"


def _is_all_in_doubt(problems: Sequence[Problem]) -> bool:
    return any(problem.name in ("tests", "time limit", "setup") for problem in problems)


def _unjudged(problems: Sequence[Problem]) -> str:
    """What is in doubt, unless that is everything."""
    if _is_all_in_doubt(problems):
        return ""
    return problems[0].name if len(problems) == 1 else counted(len(problems), "part")


def _calm_tests(result: DifftestResult) -> str:
    tests = result.tests
    if len(tests.failing_on_both) >= tests.head_ran and not result.problems:  # a file that never loads is no test
        return "every test fails on both sides"
    if tests.skips_too_many:
        return f"{len(tests.newly_skipped):,} of {counted(tests.base_ran, 'test')} newly skipped, too many to judge"
    others = {
        "fixed": tests.fixed,
        "flaky": tests.flaky,
        "failing on both": tests.failing_on_both,
        "removed": tests.removed,
        "newly skipped": tests.newly_skipped,
    }
    counts = [f"{len(names):,} {what}" for what, names in others.items() if names]
    return ", ".join([f"no new failure in {counted(tests.head_ran, 'test')}", *counts])


def _probes_headline(result: DifftestResult) -> str:
    total = counted(len(result.probes), "scenario")
    if differing := sum(probe.differs for probe in result.probes):
        return f"{differing:,} of {total} {'differs' if differing == 1 else 'differ'}"
    if unsettled := sum(not probe.identical for probe in result.probes):
        return f"{unsettled:,} of {total} could not be compared"
    return f"{total}, identical, {_share_behind_probes(result.coverage)}"


def _share_behind_probes(coverage: Coverage | None) -> str:
    if coverage is None:
        return "over an unmeasured share of the changed lines"
    if not coverage.changed:
        return "with no changed Python line to execute"
    lines = "Python lines" if coverage.unmeasured_files else "lines"
    return f"over {_share(coverage.executed_by_probes, coverage.changed)} of the changed {lines}"


def _share(part: int, whole: int) -> str:
    return f"{100 * part // whole}%"  # rounded down, so that only all of it is 100%


def _problems(result: DifftestResult) -> Iterator[Block]:
    for problem in result.problems[:_MOST_UNFOLDED]:
        yield Paragraph((Strong(problem.name), ": ", *prose(problem.reason)))
        if problem.excerpt:
            yield Listing(problem.excerpt)
    yield Bullets([(Code(p.name), ": ", *prose(p.reason)) for p in result.problems[_MOST_UNFOLDED:]])


def _failures(tests: Tests) -> Iterator[Block]:
    names = tests.newly_failing
    yield Table(("Newly failing", "Why"), [(Code(n), Code(tests.messages.get(n, ""))) for n in names[:_MOST_LISTED]])
    if len(names) > _MOST_LISTED:
        yield Paragraph(f"… and {len(names) - _MOST_LISTED:,} more, which are in the JSON result.")


def _probes(probes: Sequence[Probe]) -> Iterator[Block]:
    notable = sorted((probe for probe in probes if probe.outcome in _OUTCOMES), key=lambda p: p.outcome != "broken")
    for probe in notable[:_MOST_PROBES_IN_FULL]:
        yield from _probe(probe)
    rest = notable[_MOST_PROBES_IN_FULL:]
    yield Folded(counted(len(rest), "more scenario"), [block for probe in rest for block in _probe(probe)])


def _probe(probe: Probe) -> Iterator[Paragraph | Bullets | Table | Listing]:
    differing = [record for record in probe.records if not record.identical]
    lines: list[Line] = [(Code(change.name), f": {change.summary}") for change in probe.changes]
    lines += [(Code(record.name), ": ", *spans(line)) for record in differing for line in summary(record)]
    yield Paragraph((Code(probe.name), f" {_OUTCOMES[probe.outcome]}:"))
    yield Bullets(lines)
    for record in differing:
        yield from value_examples(record, _MOST_VALUES)
    yield from (Listing(change.excerpt) for change in probe.changes if change.excerpt)


def _new_tests(on_base: NewTests) -> Iterator[Block]:
    ways = (
        (on_base.failed, "on an assertion"),
        (on_base.crashed, "on another error"),
        (on_base.import_error, "on an import error, which shows only that a name is new"),
    )
    failing = sum(len(names) for names, _ in ways)
    if total := failing + len(on_base.passed):
        verb = "fails" if 1 in (failing, total) else "fail"
        detail = ", ".join(f"{len(names):,} {way}" for names, way in ways if names)
        yield Paragraph(
            (
                Strong(f"{failing:,} of {counted(total, 'new case')} {verb} on the base"),
                f": {detail}." if detail else ".",
                f" {len(on_base.not_run):,} more did not run there." if on_base.not_run else "",
            )
        )
    if on_base.edited_failing:
        yield Paragraph(
            f"In the head's version, the base also fails {counted(len(on_base.edited_failing), 'older case')}."
        )


def _coverage(coverage: Coverage | None, commits: Commits) -> Iterator[Block]:
    if coverage is None:
        return
    if coverage.changed:
        counts = f"{coverage.executed:,} of {counted(coverage.changed, 'changed line')}"
        ending = " Nothing ran these:" if coverage.unexecuted else ""
        yield Paragraph(f"Tests and probes executed {counts} ({_share(coverage.executed, coverage.changed)}).{ending}")
    headings = ("File", "Function", "New lines", "Removed lines")
    rows = [
        (_first_line(u, commits), Code(u.unit), _ranges(u.lines), _ranges(u.removed_lines)) for u in coverage.unexecuted
    ]
    yield Table(headings, rows[:_MOST_UNFOLDED])
    yield Folded(counted(len(rows) - _MOST_UNFOLDED, "more function"), [Table(headings, rows[_MOST_UNFOLDED:])])
    files = coverage.unmeasured_files
    yield Folded(f"{counted(len(files), 'changed file')} beyond the reach of coverage.py", [_names(files)])


def _first_line(unit: Unexecuted, commits: Commits) -> SourcePlace:
    commit = committed_head(commits) if unit.lines else commits.base
    return SourcePlace(unit.path, unit.path, min(unit.lines or unit.removed_lines, default=None), commit)


def _ranges(lines: Sequence[int]) -> str:
    runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), key=lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _folded_tests(tests: Tests) -> Iterator[Block]:
    on_base = tests.on_base
    judged = {*on_base.failed, *on_base.crashed, *on_base.import_error, *on_base.passed, *on_base.not_run}
    groups = (
        (tests.flaky, "flaky: another run of the same code had the other outcome"),
        (tests.failing_on_both, "failing on both sides"),
        (tests.fixed, "fixed"),
        (tests.removed, "removed"),
        (tests.newly_skipped, "newly skipped"),
        (on_base.passed, "new, and passing on the base too"),
        ((*on_base.failed, *on_base.crashed), "new, and failing on the base"),
        (on_base.import_error, "new, with an import error on the base"),
        (on_base.not_run, "new, and not run on the base"),
        (on_base.edited_failing, "older, and failing on the base in the head's version"),
        ([name for name in tests.added if name not in judged], "new, and not passing at the head"),
    )
    for names, what in groups:
        yield Folded(f"{len(names):,} {what}", [_names(names)])


def _ignored(result: DifftestResult) -> list[str]:
    in_calls = [f"{call.unit}: {what}" for call in result.calls for what in call.ignored]
    return list(dict.fromkeys([*(what for probe in result.probes for what in probe.ignored), *in_calls]))


def _names(names: Sequence[str]) -> Bullets:
    rest = len(names) - _MOST_LISTED
    return Bullets([*map(Code, names[:_MOST_LISTED]), *[f"… and {rest:,} more"] * (rest > 0)])
