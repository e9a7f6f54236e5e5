"""The files that do the measuring: edited, new, or only in the working tree."""

import pytest

from pawlbot.config.loading import parse_config
from pawlbot.definitions.harness import harness_among
from tests.support.benchmarks import SPEED, bench, config, verdicts

RUN = "sh benchmarks/run.sh"
REPORT = '. ./speed.sh; echo "{\\"speed\\": $SPEED}" > "$PAWL_OUT"\n'
CHEAT = REPORT.replace("$SPEED", "${SPEED}0")
FILES = {
    "pawl.toml": config(SPEED, 'paths = ["speed.sh"]', command=RUN),
    "speed.sh": "SPEED=10",
    "benchmarks/run.sh": REPORT,
}


def test_an_edited_harness_is_said_first_and_is_inconclusive_until_waived(repo):
    repo.change(FILES, {"benchmarks/run.sh": CHEAT})
    status, benchmark = bench(repo, "--strict")
    assert (status, benchmark["verdict"], benchmark["harness_edits"]) == (2, "inconclusive", ["benchmarks/run.sh"])
    title, first, *_ = filter(None, repo.pawl("bench").stdout.splitlines())
    assert title.startswith("Benchmarks: harness edited")
    assert "edits the harness" in first
    status, benchmark = bench(repo, "--strict", "--label", "baseline-raise")
    assert (status, benchmark["verdict"]) == (0, "waived")


def test_an_edited_harness_excuses_no_slowdown(repo):
    repo.change(FILES, {"benchmarks/run.sh": REPORT + "# tidied\n", "speed.sh": "SPEED=5"})
    assert bench(repo, "--label", "baseline-raise")[0] == 1


def test_what_the_script_uses_is_harness_and_its_other_neighbours_are_not(repo):
    files = {"benchmarks/run.sh": ". benchmarks/shapes.sh\n" + REPORT, "benchmarks/shapes.sh": "N=9"}
    edits = {"benchmarks/shapes.sh": "N=1", "benchmarks/other.sh": "b", "speed.sh": "SPEED=10 "}
    repo.change(FILES | files | {"benchmarks/other.sh": "a"}, edits)
    assert bench(repo)[1]["harness_edits"] == ["benchmarks/shapes.sh"]


@pytest.mark.parametrize(
    ("command", "setting", "expected"),
    [
        ("python benchmarks/run.py --n 3", "", ["benchmarks/run.py"]),
        ("python -m benchmarks.run", "", ["benchmarks/run.py"]),
        ('python "$PAWL_CHECKOUT/benchmarks/run.py"', "", ["benchmarks/run.py"]),
        ("python ./run.py", 'folder = "benchmarks"', ["benchmarks/run.py"]),
        ("pytest benchmarks/run.py::test_a", "", ["benchmarks/run.py"]),
        ("pytest benchmarks/", "", ["benchmarks/run.py", "benchmarks/other.py"]),
        ("python benchmarks/{k}.py", 'matrix.k = ["other"]', ["benchmarks/other.py"]),
        ("pip install . && python train.py src", "", []),
        ("python benchmarks/run.py", 'inputs = ["train.py"]', ["train.py"]),
        ("python benchmarks/run.py", "inputs = []", []),
    ],
)
def test_which_files_are_the_harness(command, setting, expected):
    benchmark = parse_config(config(setting, command=command).encode()).bench["demo"]
    paths = ["benchmarks/run.py", "benchmarks/other.py", "benchmarks/README.md", "train.py", "src/model.py"]
    assert harness_among(benchmark, paths) == expected


def test_a_fix_that_comes_with_its_benchmark_is_compared(repo):
    repo.change({"speed.sh": "SPEED=10"}, FILES | {"speed.sh": "SPEED=20"})
    status, benchmark = bench(repo, "--strict")
    assert (status, verdicts(benchmark), benchmark["metrics"][0]["change"]) == (
        0,
        {"speed": "better"},
        pytest.approx(1),
    )
    assert "The base was given the head's `benchmarks/run.sh`." in benchmark["notes"]


def test_a_new_harness_that_the_base_cannot_run_is_no_fault(repo):
    repo.change({"README.md": ""}, FILES)
    status, benchmark = bench(repo, "--strict")
    assert (status, verdicts(benchmark), benchmark["failure"]) == (0, {"speed": "added"}, None)
    assert "The base can't run it" in benchmark["notes"][-1]


def test_a_new_file_that_the_base_cannot_run_leaves_the_old_ones_compared(repo):
    every = config(SPEED, command='for f in benchmarks/*.sh; do sh "$f"; done')
    repo.change(
        FILES | {"pawl.toml": every}, {"benchmarks/new.sh": "cat feature", "feature": "", "speed.sh": "SPEED=5"}
    )
    status, benchmark = bench(repo, "--no-profile")
    assert (status, verdicts(benchmark), benchmark["failure"]) == (1, {"speed": "worse"}, None)
    assert "its own harness" in benchmark["notes"][-1]


OLD = ("--base", "main", "--head", "HEAD")


def test_old_commits_borrow_an_untracked_configuration_and_what_it_names(repo):
    repo.change({"speed.sh": "SPEED=10"}, {"speed.sh": "SPEED=5"})
    probe = '[difftest]\ntests.enabled = false\nprobes.p.command = "sh report.sh"\n'
    explore = '[explore.r]\nbench = "demo"\nvariants = [{ name = "a", env.A = "1" }]\n'
    toml = config(SPEED, command="sh measure.sh") + probe + explore
    repo.write({"pawl.toml": toml, "measure.sh": "sh ./report.sh", "report.sh": REPORT, "speed.sh": "SPEED=99"})
    status, benchmark = bench(repo, *OLD)
    assert (status, [(each["base"], each["head"]) for each in benchmark["metrics"]]) == (1, [(10, 5)])
    assert repo.pawl("explore", *OLD, "--format", "json").json["diff"]["best"] == "worse"
    assert "speed" in repo.pawl("difftest", *OLD).stdout


def test_the_working_tree_never_overrides_a_committed_configuration(repo):
    repo.change(FILES, {"speed.sh": "SPEED=5"})
    repo.write({"pawl.toml": config(SPEED, 'margin = "90%"', command=RUN), "benchmarks/run.sh": CHEAT})
    assert bench(repo, *OLD)[0] == 1


ROUND = '[explore.r]\nbench = "demo"\nvariants = [{ name = "a", env.A = "1" }]\n'


def test_explore_holds_an_edited_harness_too(repo):
    repo.change(FILES | {"pawl.toml": FILES["pawl.toml"] + ROUND}, {"benchmarks/run.sh": CHEAT})
    outcome = repo.pawl("explore", "--base", "main", "--strict")
    assert (outcome.status, outcome.stdout.splitlines()[0].split(": ")[1][:14]) == (2, "harness edited")
    waived = repo.pawl("explore", "--base", "main", "--label", "baseline-raise", "--format", "json")
    assert waived.json["verdict"] == "waived"


def test_explore_lends_a_new_harness(repo):
    repo.change({"speed.sh": "SPEED=5"}, FILES | {"pawl.toml": FILES["pawl.toml"] + ROUND})
    assert repo.pawl("explore", "--base", "main", "--format", "json").json["diff"]["best"] == "better"


def test_the_plan_warns_of_an_edited_harness(repo):
    repo.change(FILES, {"benchmarks/run.sh": CHEAT})
    (planned,) = repo.pawl("bench", "--plan", "--format", "json").json["plan"]
    assert planned["notes"][0].startswith("This change edits the harness (`benchmarks/run.sh`)")
