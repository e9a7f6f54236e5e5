"""A large change is reviewed in a forked process, beside the gate. Only a process with one thread forks."""

import os
import subprocess
import sys

import pytest

from tests.gate.samples import branchy

JUDGE = """
import os, sys
from pawlbot.cli.common import open_comparison
from pawlbot.code.change import Change
from pawlbot.judge.verdict import Judge
from pawlbot.results.common import to_json
from pawlbot.review import run
from pawlbot.review.request import ReviewRequest

def run_review(*arguments, parent=os.getpid(), review=run.run_review):
    os.write(2, b"here " if os.getpid() == parent else b"beside ")
    if os.getpid() != parent and sys.argv[1] == "killed":
        os.kill(os.getpid(), 9)
    return review(*arguments)

run.run_review = run_review
if sys.argv[1] == "one core":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
with open_comparison("HEAD~", "HEAD", None) as comparison:
    print(to_json(Judge(Change(comparison)).rule(ReviewRequest(description=sys.stdin.read()))))
"""

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)


@pytest.fixture
def judge(repo):
    table = "".join(f"print({number})\n" for number in range(1000))
    repo.commit({".gitattributes": "*.pb.py linguist-generated\n", "table.py": table})
    repo.commit({"table.py": table + "print(ghost)\n", "debt.py": branchy("route", 30) + "route(1)\n"})

    def run(case, description=""):
        options = {"cwd": repo.path, "input": description, "capture_output": True, "text": True, "check": True}
        done = subprocess.run([sys.executable, "-c", JUDGE, case], **options)
        return done.stderr.split(), done.stdout

    return run


def test_the_results_are_those_of_one_core_even_if_the_other_process_dies(judge):
    where, results = judge("one core")
    assert where == ["here"] and "cyclomatic-complexity:" in results and "undefined-name:" in results
    assert judge("two cores") == (["beside"], results)
    assert judge("killed") == (["beside", "here"], results)


def test_a_review_that_fails_still_leaves_the_gate(judge):
    where, results = judge("two cores", "word " * 100_000)
    assert where == ["beside", "here"] and "cyclomatic-complexity:" in results and '"error"' in results
