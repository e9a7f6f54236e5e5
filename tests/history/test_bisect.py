"""`pawl bisect` on real commits, whose benchmark reports the number in a file."""

import json
import os
import signal
import subprocess
import time

import pytest

from pawlbot.git.repository import open_repository
from pawlbot.history.bisect.options import BisectOptions
from pawlbot.history.bisect.run import run_bisect
from pawlbot.history.bisect.search import MOST_CHECKOUTS
from tests.support.repo import PAWL

RUN = """
. ./code.sh
echo "$(git log -1 --format=%s) $(ls -d "$PAWL_CHECKOUT"/../../*/pawl-checkout | wc -l)" >> "$SEEN"
echo "{\\"ms\\": $MS, \\"score\\": ${SCORE:-90}}" > "$PAWL_OUT"
"""
CONFIG = """
[bench.demo]
command = "sh benchmarks/run.sh"
setup = "test ! -e broken"
warmup = 0
metrics.ms = {{ better = "lower" }}
env.SEEN = "{seen}"
{more}
"""


class Story:
    def __init__(self, repo):
        self.repo, self.seen, self.commits = repo, repo.path.parent / "seen", []

    def tell(self, *changes, more="", configured=True):
        """Each change is the benchmark's time, the text of its code, or files."""
        self.own = {"pawl.toml": CONFIG.format(seen=self.seen, more=more), "benchmarks/run.sh": RUN}
        self.repo.write(self.own if configured else {})
        for change in changes:
            number = len(self.commits)
            code = change if isinstance(change, str) else f"MS={change}"
            files = change if isinstance(change, dict) else {"code.sh": f"{code} # {number}\n"}
            self.commits.append(self.repo.commit(files, f"c{number}"))

    def pawl(self, *options):
        return self.repo.pawl("bisect", "demo", "--good", self.commits[0], "--bad", "main", *options)

    def bisect(self, *options):
        outcome = self.pawl(*options, "--format", "json")
        self.result = outcome.json
        return outcome.status, self.result.get("answer"), [*map(self.commits.index, self.result.get("culprits", ()))]

    def text(self):
        saved = self.seen.with_name("result.json")
        saved.write_text(json.dumps(self.result))
        return " ".join(self.repo.pawl("report", saved).stdout.split())


@pytest.fixture
def story(repo):
    return Story(repo)


def test_it_names_the_commit_and_never_runs_one_that_cannot_matter(story):
    story.tell(100, 100, {"README.md": "a"}, 100, 120, {"README.md": "b"}, {}, 120, {"README.md": "c"})
    assert story.bisect() == (0, "found", [4])
    [step] = story.result["steps"]
    assert step["interval"][0] < 0.2 < step["interval"][1] < 0.25
    runs = [line.split()[0] for line in story.seen.read_text().splitlines()]
    assert (story.result["runs"], story.result["builds"]) == (len(runs), len(set(runs)))
    assert not {"c2", "c5", "c6"} & set(runs)
    assert f"Bisect: {story.commits[4][:7]} made demo worse" in story.text()


@pytest.mark.parametrize("culprit", [2, 4, 5])
def test_a_cause_outside_the_paths_is_not_blamed_on_its_neighbour(story, culprit):
    story.tell(". ./lock.sh; MS=${PINNED:-100}", more='paths = ["code.sh"]')
    story.repo.write({"lock.sh": ""})
    story.commits = [story.repo.commit()]
    for number in range(1, 7):
        own = "PINNED=150; " if number >= culprit == 4 else ""
        lock = {"lock.sh": f"PINNED={150 if number >= culprit != 4 else 100} # {number}"}
        story.tell(f". ./lock.sh; {own}MS=${{PINNED:-100}}" if number in (1, 4) else lock, configured=False)
    while story.bisect("--runs", 16)[1] == "unknown":
        assert story.result["runs"] < 80
    assert story.result["culprits"] == [story.commits[culprit]]
    assert ("cover nothing that the cause changed" in story.text()) == (culprit != 4)


def test_a_merge_answers_for_its_branch(story):
    story.tell(100, 100)
    story.repo.branch()
    side = story.repo.commit({"code.sh": "MS=130"})
    story.repo.switch("main")
    story.tell({"other.py": "a = 1"})
    story.repo.git("merge", "--no-ff", "change", "-m", "Merge")
    story.commits.append(story.repo.git("rev-parse", "HEAD"))
    story.tell(130)
    assert story.bisect() == (0, "found", [3])
    refused = story.repo.pawl("bisect", "demo", "--good", side)
    assert (refused.status, "not on the first-parent line" in refused.stderr) == (2, True)


def test_two_steps_are_two_causes_and_few_checkouts_are_kept(story):
    story.tell(*[100] * 7, *[110] * 19, *[125] * 14)
    assert story.bisect() == (0, "found", [7, 26])
    assert "2 separate steps" in story.text()
    assert story.result["builds"] > MOST_CHECKOUTS
    assert max(int(line.split()[-1]) for line in story.seen.read_text().splitlines()) == MOST_CHECKOUTS


@pytest.mark.parametrize("fault", [{"broken": ""}, {"code.sh": "exit 3"}])
def test_neighbours_that_cannot_be_told_apart_are_one_step(story, fault):
    mended = {"code.sh": "MS=120"} | ({"broken": None} if "broken" in fault else {})
    story.tell(100, 100, fault, mended, 120)
    assert story.bisect() == (0, "found", [2, 3])
    assert [each["name"] for each in story.result["skipped"]] == [story.commits[2]]
    assert "one of 2 neighbouring commits" in story.text()


def test_creep_is_gradual(story):
    story.tell(*range(100, 113))
    assert story.bisect() == (0, "gradual", [])


@pytest.mark.parametrize(("last", "words"), [(100, "no worse"), (80, "better than the good")])
def test_nothing_is_blamed_when_nothing_got_worse(story, last, words):
    story.tell(100, 100, last)
    assert story.bisect() == (2, "no-difference", [])
    assert words in story.text()


@pytest.mark.parametrize(
    ("guard", "scores", "culprit"),
    [
        ('{ better = "higher" }', (90, 90, 89.9, 89.9), 2),
        ('{ better = "equal" }', (0, 0, 0, 2), 3),
        ("{ max = 200 }", (100, 195, 201, 300), 2),
    ],
)
def test_it_finds_what_broke_a_guard(story, guard, scores, culprit):
    story.tell(*(f"MS=100 SCORE={score}" for score in scores), more=f"guards.score = {guard}")
    assert story.bisect() == (0, "found", [culprit])
    assert "broke the guard score" in story.text()


def test_a_crash_is_not_blamed_on_a_commit_that_did_not_build(story):
    story.tell(100, {"broken": ""}, {"broken": None}, "echo no kernel; exit 1", "echo no kernel; exit 1")
    assert story.bisect() == (0, "found", [3])
    assert "no kernel" in story.text()


def test_it_finds_what_broke_the_build(story):
    story.tell(100, 100, {"broken": ""}, 100)
    assert story.bisect() == (0, "found", [2])


def test_a_good_commit_that_fails_is_no_answer(story):
    story.tell("exit 1", 100, 120)
    assert story.bisect() == (2, "unknown", [])
    assert (story.result["resumable"], story.result["failure"]["side"]) == (False, "base")


def test_an_edit_to_the_harness_is_not_the_slowdown(story):
    story.tell(100, {"benchmarks/run.sh": RUN.replace("$MS", "${MS}0")}, 100, 110)
    assert story.bisect() == (0, "found", [3])
    assert "changed along the way" in story.text()


def test_commits_that_cannot_run_the_newer_harness_run_their_own(story):
    renamed = {"benchmarks/run.sh": RUN.replace("$MS", "${TIME?}"), "code.sh": "TIME=100"}
    story.tell(100, renamed, "TIME=120", "TIME=120")
    assert story.bisect() == (0, "found", [2])


def test_history_from_before_pawl_borrows_the_working_tree(story):
    story.tell(100, 120, 120, configured=False)
    story.repo.write(story.own)
    assert story.bisect() == (0, "found", [1])


def test_an_accepted_slowdown_is_not_blamed(story):
    story.tell(100, 150, 150, 165, 165)
    options = BisectOptions(metric="ms", accepted={story.commits[1]: 0.5})
    with open_repository(story.repo.path) as repository:
        result = run_bisect(repository, "demo", story.commits[0], story.commits[-1], options)
    assert result.culprits == (story.commits[3],)


def test_a_result_resumes_elsewhere_and_can_name_no_other_commit(story, tmp_path, monkeypatch):
    story.tell(*[100] * 5, *[120] * 4)
    assert story.bisect("--runs", 10) == (2, "unknown", [])
    story.repo.branch()
    stranger = story.repo.commit({"code.sh": "MS=1"}, "stranger")
    story.result["probes"].append(story.result["probes"][0] | {"head": stranger})
    (saved := tmp_path / "saved.json").write_text(json.dumps(story.result))
    monkeypatch.setenv("PAWL_CACHE_DIR", str(tmp_path / "another-cache"))
    assert story.bisect("--resume", saved) == (0, "found", [5])
    assert "Resumed after pair 5." in story.result["notes"]
    assert "stranger" not in story.seen.read_text()
    assert story.result["runs"] == len(story.seen.read_text().splitlines())


def test_the_same_command_goes_on_after_being_killed(story, tmp_path):
    waiting = tmp_path / "waiting"
    story.tell(100, f"test -e {waiting} || (touch {waiting}; sleep 60); MS=100", 120)
    command = [*PAWL, "bisect", "demo", "--good", story.commits[0]]
    with subprocess.Popen(command, cwd=story.repo.path, stderr=subprocess.DEVNULL) as process:
        while not waiting.exists() and process.poll() is None:
            time.sleep(0.02)
        os.kill(process.pid, signal.SIGKILL)
    assert story.bisect() == (0, "found", [2])
    assert "Resumed after pair 4." in story.result["notes"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["demo", "--good", "main", "--bad", "main~1"], "Swap them"),
        (["demo", "--good", "main"], "nothing between them"),
        (["dmeo", "--good", "main~1"], "`demo`"),
        (["demo", "--good", "main~1", "--metric", "mss"], "`ms`"),
    ],
)
def test_a_slip_is_named(story, arguments, words):
    story.tell(100, 120)
    outcome = story.repo.pawl("bisect", *arguments)
    assert outcome.status == 2
    assert words in outcome.stderr


def test_a_time_limit_blames_nothing_and_can_be_resumed(story):
    story.tell(100, "sleep 60", 120)
    assert story.bisect("--time-limit", "1s") == (2, "unknown", [])
    assert (story.result["resumable"], story.result["skipped"]) == (True, [])


def test_it_follows_the_metric_that_got_worse_or_the_one_asked_for(story):
    codes = ("MS=100 SCORE=90", "MS=100 SCORE=50", "MS=110 SCORE=50")
    story.tell(*codes, more='metrics.score = { better = "higher" }')
    assert story.bisect() == (0, "found", [1])
    assert story.result["change"] == pytest.approx(50 / 90 - 1, abs=0.01)
    assert story.bisect("--metric", "ms") == (0, "found", [2])
