import os
import re
import subprocess
import sys
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]


def demo(tmp_path, *arguments):
    """Run the demo, and check that it leaves no process and no file."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    env = os.environ | {"TMPDIR": str(scratch), "COLUMNS": "200"}
    command = [sys.executable, "-m", "tests.demo.story", *arguments]
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    processes = psutil.process_iter(["environ", "cmdline"])
    assert [each.info["cmdline"] for each in processes if str(scratch) in str(each.info["environ"])] == []
    assert list(scratch.glob("pawl-demo-*")) == []
    return done


def test_the_demo_shows_each_kind_of_comment(tmp_path):
    done = demo(tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    for expected in ("cognitive-complexity", "_legacy_rate", "fee_table", "pricing · rounds_per_s", "Explore pragmas"):
        assert expected in done.stdout
    for expected in ("no new failure in 3 tests", "rejected rows gain stage and workspace: 3 rows", "stage on losers"):
        assert expected in done.stdout
    assert re.search(r"added time is in\W+fee\b", done.stdout)
    assert "same number of calls" in re.sub(r"\W+", " ", done.stdout)
    for expected in ("lookup got worse", "(Find an item in any case", "The speed is back", "Issue 2: closed"):
        assert expected in done.stdout
    assert done.stdout.count("The bot's comment") == 5
    checks = re.findall(r"─ (Pawl[ \w]*): (\w+) ─", done.stdout)
    assert [name for name, _ in checks] == ["Pawl", "Pawl bench", "Pawl explore", "Pawl difftest", "Pawl"]
    assert checks[1] == ("Pawl bench", "failure")


def test_a_repository_with_one_commit_is_refused(tmp_path, repo):
    repo.commit({"a.py": "x = 1\n"})
    done = demo(tmp_path, repo.path)
    assert (done.returncode, "has no parent" in done.stdout) == (2, True), done.stderr
