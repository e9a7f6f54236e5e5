"""`pawl difftest` on made-up JUnit reports.

The suite is a `cp` of a report, so the time is Pawl's own: checkouts, runs, re-runs, comparing, the comment.
junitparser only reads the two reports and compares their outcomes.
"""

import sys
from importlib.util import find_spec

from timing.measuring import PAWL, measure
from timing.projects import new_repository
from timing.table import Row, Target, beside

PEER = """
import sys
from junitparser import JUnitXml
base, head = (
    {(case.classname, case.name): case.is_passed for suite in JUnitXml.fromfile(path) for case in suite}
    for path in sys.argv[1:]
)
print([name for name, passed in head.items() if base.get(name) and not passed])
"""
SCALE = "def scale(x):\n    return [{}]\n"
SUITE = """
import pytest, scale
@pytest.mark.parametrize("n", range({}))
def test_scale(n):
    assert all(scale.scale(100 * n + x) for x in range(100))
"""
FAILURE = '<failure message="assert 1 == 2">def test():\n&gt; assert 1 == 2\nE assert 1 == 2</failure>'
FAILING = {"1% fail": lambda n: n % 100 == 0, "Nothing fails": lambda _: False, "Everything fails": lambda _: True}


def rows(plan):
    files = base, head = plan.scratch / "base.xml", plan.scratch / "head.xml"
    config = f"difftest.tests.command = 'cp {plan.scratch}/$PAWL_SIDE.xml $PAWL_OUT'"
    folder = new_repository(plan.scratch, {"pawl.toml": config})
    for size, count in plan.scaled(500, 50_000):
        _write_report(base, count, FAILING["Nothing fails"])
        for case, fails in list(FAILING.items())[: None if size == "large" or plan.full else 1]:
            _write_report(head, count, fails)
            cost, note = measure([PAWL, "difftest", "--format", "markdown"], folder), ""
            if find_spec("junitparser"):
                note = beside("junitparser", measure([sys.executable, "-c", PEER, *files], statuses=(0,)), cost)
            targets = (Target(cost.wall, "<", 3, " s"),) if size == "large" else ()
            yield Row(case, f"{count:,} test cases", cost, note, targets)
    for _, count in plan.scaled(20, 500):
        yield _recorded(plan, count)


def _recorded(plan, count):
    """A real pytest suite, in which each test calls a changed function a hundred times."""
    costs = []
    for record in ("false", "true"):
        settings = f"[difftest]\nrecord = {record}\ntests.command = '{sys.executable} -m pytest'\n"
        files = {"pawl.toml": settings, "scale.py": SCALE.format("x * 2"), "test_scale.py": SUITE.format(count)}
        folder = new_repository(plan.scratch, files)
        (folder / "scale.py").write_text(SCALE.format("x + x"))
        costs.append(measure([PAWL, "difftest"], folder, statuses=(0,)))
    return Row("Recording calls", f"{100 * count:,} calls", costs[1], beside("without", *costs))


def _write_report(path, count, fails):
    with path.open("w") as file:
        file.write('<testsuites><testsuite name="pytest">')
        for n in range(count):
            attributes = f'classname="tests.package.test_module{n // 50}" name="test_case[{n}]" time="0.001"'
            file.write(f"<testcase {attributes}>{FAILURE * fails(n)}</testcase>")
        file.write("</testsuite></testsuites>")
