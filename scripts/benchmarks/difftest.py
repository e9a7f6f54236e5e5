"""Time `pawl difftest` on generated JUnit reports, beside junitparser when that is installed.

    python scripts/benchmarks/difftest.py [--cases 5000 50000 500000]

The suite is a `cp` of a report, so the time is Pawl's own: checkouts, runs, re-runs, comparing, the comment.
The peer only reads the two reports and compares their outcomes.
"""

import argparse
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from ledger_diff import measure

PEER = """
import sys
from junitparser import JUnitXml
base, head = (
    {(case.classname, case.name): case.is_passed for suite in JUnitXml.fromfile(path) for case in suite}
    for path in sys.argv[1:]
)
print([name for name, passed in head.items() if base.get(name) and not passed])
"""
FAILURE = '<failure message="assert 1 == 2">def test():\n&gt; assert 1 == 2\nE assert 1 == 2</failure>'
FAILING = {"nothing fails": lambda _: False, "1% fail": lambda n: n % 100 == 0, "everything fails": lambda _: True}


def write_report(path, count, fails):
    with path.open("w") as file:
        file.write('<testsuites><testsuite name="pytest">')
        for n in range(count):
            attributes = f'classname="tests.package.test_module{n // 50}" name="test_case[{n}]" time="0.001"'
            file.write(f"<testcase {attributes}>{FAILURE * fails(n)}</testcase>")
        file.write("</testsuite></testsuites>")


def make_repository(folder):
    (folder / "pawl.toml").write_text(f"difftest.tests.command = 'cp {folder}/$PAWL_SIDE.xml $PAWL_OUT'")
    (folder / ".gitignore").write_text("*.xml")
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "Base"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, nargs="+", default=[5_000, 50_000, 500_000])
    print(f"{'cases':>9}  {'at the head':18}{'tool':13}{'wall s':>7} {'CPU s':>7} {'MB':>6}")
    with tempfile.TemporaryDirectory() as name:
        make_repository(folder := Path(name))
        tools = {"pawl": [sys.executable, "-m", "pawlbot", "-C", folder, "difftest", "--format", "markdown"]}
        if find_spec("junitparser"):
            tools["junitparser"] = [sys.executable, "-c", PEER, folder / "base.xml", folder / "head.xml"]
        for count in parser.parse_args().cases:
            write_report(folder / "base.xml", count, FAILING["nothing fails"])
            for case, fails in FAILING.items():
                write_report(folder / "head.xml", count, fails)
                for tool, command in tools.items():
                    print(f"{count:9,}  {case:18}{tool:13}{measure(command)}", flush=True)


if __name__ == "__main__":
    main()
