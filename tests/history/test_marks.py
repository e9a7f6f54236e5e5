"""`pawl history`, with real git and real runs."""

import json
import time
from dataclasses import replace

import pytest

from pawlbot.bench.identity import describe_device, device_of
from pawlbot.definitions.scores import bench_scores
from pawlbot.git.repository import open_repository
from pawlbot.history.accepting import allowance
from pawlbot.history.branch import append, read_records, tips_of
from pawlbot.history.records import files_of
from pawlbot.history.state import fold
from pawlbot.results.history import Lesson, SeriesKey
from pawlbot.results.loading import parse_result
from tests.support.benchmarks import COPY, bench, config
from tests.support.history import TIME, Watched, events
from tests.support.repo import Repo


@pytest.fixture
def main(repo):
    watched = Watched(repo)
    status, result = watched.record()
    assert (status, events(result)) == (0, [("started", "same")])
    return watched


def test_a_slowdown_is_bisected_and_stays_open_until_it_is_fixed(main):
    culprit = main.merge(time=130)
    main.merge({"other.py": "1"})
    status, result = main.record()
    (found,) = result["regressions"]
    assert (status, found["benchmark"], found["change"], found["culprits"]) == (1, "demo", 0.3, [culprit])

    status, again = main.record()
    assert (status, again["regressions"], again["records"], again["runs"]) == (1, [found], [], 0)
    for arguments in (["record"], ["show"], ["show", "--format", "markdown"]):
        text = main.repo.pawl("history", *arguments).stdout
        assert "is worse than its mark" in text and "+30.0%" in text and culprit[:7] in text

    main.merge(time=101)
    status, result = main.record()
    assert (status, result["regressions"], result["records"][0]["closed"]) == (0, [], [found["id"]])
    assert main.mark["commit"] == main.first
    assert main.repo.git("status", "--porcelain") == ""
    assert main.repo.git("for-each-ref", "--format=%(refname:short)").split() == ["main", "pawl/history"]


def test_the_next_record_goes_on_with_a_bisection_that_was_cut_short(repo, tmp_path):
    (full := tmp_path / "full").touch()
    main = Watched(repo, TIME, f'setup = "! (test -e large && test -e {full} && echo No space left on device)"')
    main.record()
    culprit = main.merge({"large": ""}, time=130)
    main.merge({"large": None})
    status, first = main.record()
    (pending,) = first["regressions"]
    assert (status, pending["cause"], pending["culprits"]) == (1, "pending", [])

    full.unlink()
    status, second = main.record()
    assert (status, events(second), second["regressions"][0]["culprits"]) == (1, [], [culprit])
    afresh = repo.pawl("bisect", "demo", "--good", main.first, "--format", "json").json
    assert 0 < second["runs"] <= afresh["runs"] - 6  # the ends' first pairs are not taken again


def test_a_matrix_cells_culprit_is_profiled_in_that_cell(repo):
    script = """
        rounds=$((1000 * ($1 == 2 ? FACTOR : 1)))
        [ -z "$PAWL_PROFILE" ] || printf 'main;work %s\\nmain;rest 500\\n' $rounds >"$PAWL_PROFILE/run.folded"
        echo '{"time": '$rounds'}' >"$PAWL_OUT"
    """
    settings = TIME, "warmup = 0", "matrix = { size = [1, 2] }", "budget.runs = 10"
    main = Watched(repo)
    main.merge({"pawl.toml": config(*settings, command="sh app.sh {size}"), "app.sh": script.replace("FACTOR", "1")})
    main.record()
    main.merge({"app.sh": script.replace("FACTOR", "9")})
    (found,) = main.record()[1]["regressions"]
    assert found["metric"] == "size=2/time"
    row = found["profile"]["rows"][0]
    assert (row["name"], row["base"], row["head"]) == ("work", 1000, 9000)


def test_a_gain_moves_the_mark_and_creep_adds_up_against_it(main):
    faster = main.merge(time=50)
    assert events(main.record()[1]) == [("checked", "better")]
    main.merge(time=51)
    assert events(main.record()[1]) == [("checked", "same")]
    assert main.mark == {"commit": faster, "ratios": {}}
    main.merge(time=52)
    status, result = main.record()
    assert (status, result["regressions"][0]["change"]) == (1, 0.04)
    assert "Each of these added to it" in main.repo.pawl("history", "show").stdout


def test_a_second_regression_has_its_own_cause_and_accepting_forgives_nothing_later(main):
    first = main.merge(time=120)
    main.record()
    second = main.merge(time=180)
    found = main.record()[1]["regressions"]
    assert [(each["change"], each["culprits"]) for each in found] == [(0.2, [first]), (0.5, [second])]

    third = main.merge(time=198)
    accepted = main.repo.pawl("history", "accept", "demo", "--reason", "Safer sums", "--format", "json")
    assert (accepted.status, accepted.json["regressions"], main.mark["commit"]) == (0, [], second)
    assert "Safer sums" in main.repo.pawl("history", "show", "--format", "markdown").stdout
    assert [(each["change"], each["culprits"]) for each in main.record()[1]["regressions"]] == [(0.1, [third])]


def test_when_one_cell_is_fixed_the_others_cause_is_looked_for(repo):
    main = Watched(repo, 'metrics."*" = { better = "lower" }', small=100, large=100)
    main.record()
    lesser, greater = main.merge(small=120), main.merge(large=150)
    (found,) = main.record()[1]["regressions"]
    assert (found["culprits"], [metric[0] for metric in found["metrics"]]) == ([greater], ["large", "small"])
    main.merge(large=100)
    (still,) = main.record()[1]["regressions"]
    assert (still["id"], still["change"], still["culprits"]) == (found["id"], 0.2, [lesser])


def test_accepting_with_nothing_open_moves_the_mark_to_the_tip(main):
    tip = main.merge(time=200)
    assert "Did you mean `demo`?" in main.repo.pawl("history", "accept", "dmeo").stderr
    assert main.repo.pawl("history", "accept", "demo").status == 0
    status, result = main.record()
    assert (status, result["runs"], main.mark["commit"]) == (0, 0, tip)


def test_a_waived_pull_request_is_allowed_that_much_and_no_more(main):
    repo = main.repo
    repo.branch()
    main.merge(time=120)
    waived = bench_scores(parse_result(repo.pawl("bench", "--format", "json").stdout, ""))["demo"]
    repo.switch("main")
    repo.git("merge", "--no-ff", "--no-edit", "change")
    with open_repository(repo.path) as repository:
        state = fold(read_records(repository, tips_of(repository)).records)
        key, merged = SeriesKey("demo", device_of(waived.machine)), repo.git("rev-parse", "HEAD")
        append(repository, files_of([allowance(state, key, waived.slowdowns, merged, int(time.time()))]))
    assert events(main.record()[1]) == [("checked", "same")]

    culprit = main.merge(time=132)
    (found,) = main.record()[1]["regressions"]
    assert (found["change"], found["culprits"]) == (0.1, [culprit])


def test_nothing_runs_for_a_commit_that_affects_no_benchmark(main):
    main.merge({"README.md": "Words"})
    status, result = main.record()
    assert (status, events(result), result["runs"]) == (0, [("unaffected", "same")], 0)
    status, result = main.record("--head", main.first)
    assert (status, result["verdict"], result["records"]) == (2, "inconclusive", [])


def test_what_was_spared_is_measured_once_the_paths_cover_it(repo):
    main = Watched(repo)
    script = {"run.sh": COPY}
    main.merge(script | {"pawl.toml": config(TIME, "warmup = 0", 'paths = ["src/**"]', command="sh run.sh")})
    main.record()
    culprit = main.merge(time=130)
    assert events(main.record()[1]) == [("unaffected", "same")]
    main.merge({"pawl.toml": config(TIME, "warmup = 0", 'paths = ["*.json"]', command="sh run.sh")})
    assert main.record()[1]["regressions"][0]["culprits"] == [culprit]


def test_a_new_definition_hides_no_slowdown_and_closes_no_regression(main):
    before = main.merge(time=150)
    changed = main.merge({"pawl.toml": config(TIME, "warmup = 0", 'margin = "60%"', command=f"{COPY} # again")})
    status, result = main.record()
    assert (status, events(result)) == (1, [("checked", "worse"), ("started", "worse")])
    assert (result["regressions"][0]["culprits"], main.mark["commit"]) == ([before], changed)

    main.merge({"other.py": "1"})
    assert main.record()[0] == 1
    main.merge(time=100)
    assert main.record()[0] == 0


def test_an_edited_harness_starts_a_series_at_the_commit_that_edited_it(repo):
    main = Watched(repo, TIME, 'inputs = ["load.txt"]')
    main.record()
    edited = main.merge({"load.txt": "twice the work"}, time=200)
    main.merge(time=202)
    status, result = main.record()
    assert (status, events(result), main.mark["commit"]) == (0, [("started", "same"), ("checked", "same")], edited)


def test_another_device_has_its_own_mark_and_closes_nothing(main, monkeypatch):
    main.merge(time=130)
    main.record()
    monkeypatch.setattr("pawlbot.bench.identity._processor", lambda: "another processor")
    status, result = main.record()
    assert (status, events(result), len(main.show()["series"])) == (1, [("started", "same")], 2)


def test_a_mark_that_no_longer_builds_is_replaced_and_its_regression_stays_open(repo, tmp_path):
    gone = tmp_path / "withdrawn"
    main = Watched(repo, TIME, f'setup = "test -e ported || test ! -e {gone}"')
    main.record()
    slow = main.merge({"ported": ""}, time=130)
    main.record()
    gone.touch()
    main.merge({"other.py": "1"})
    status, result = main.record()
    assert (status, events(result)) == (1, [("replaced", "inconclusive"), ("checked", "worse")])
    assert "no longer builds" in result["records"][0]["note"] and main.mark["commit"] == slow
    main.merge(time=100)
    assert main.record()[0] == 0


def test_an_outage_that_breaks_every_build_does_not_cost_the_mark(repo, tmp_path):
    main = Watched(repo, TIME, f'setup = "test ! -e {tmp_path}/outage"')
    main.record()
    main.merge(time=101)
    main.record()
    (tmp_path / "outage").touch()
    main.merge(time=102)
    assert (events(main.record()[1]), main.mark["commit"]) == ([("checked", "error")], main.first)


def test_a_pull_request_gets_its_noise_from_the_records(repo):
    main = Watched(repo, TIME, time=100)
    lesson = Lesson(machine=describe_device([])[0], noise={"time": (1e-6, 10)}, pair_seconds=1, other_seconds=1)
    (started,) = parse_result(json.dumps(main.record()[1]), "").records
    with open_repository(repo.path) as repository:
        later = replace(started, sequence=2, event="checked", against=started.mark, mark=None, lesson=lesson)
        append(repository, files_of([later]))
    repo.branch()
    main.merge({"other.py": "1"})
    assert bench(repo)[1]["pairs"] == 2


def test_a_mark_that_has_left_the_branch_is_replaced_and_that_is_no_pass(main):
    main.repo.git("commit", "--amend", "--quiet", "--message", "Rewritten")
    result = main.record()[1]
    assert (result["verdict"], events(result)) == ("inconclusive", [("replaced", "inconclusive")])
    assert main.mark["commit"] == main.repo.git("rev-parse", "HEAD")


def test_a_tip_that_fails_is_an_error_and_never_a_mark(main):
    main.repo.commit({"result.json": None})
    status, result = main.record()
    assert (status, events(result), main.mark["commit"]) == (2, [("checked", "error")], main.first)
    assert main.show()["verdict"] == "error"


def test_a_removed_benchmark_keeps_its_regression_until_it_is_accepted(main):
    main.merge(time=130)
    main.record()
    main.merge({"pawl.toml": ""})
    status, result = main.record()
    assert (status, events(result)) == (1, [("removed", None)])
    main.repo.pawl("history", "accept", "demo")
    assert main.record()[0] == 0


def test_a_broken_limit_is_a_regression_and_once_accepted_holds_at_the_marks_value(repo):
    main = Watched(repo, TIME, "guards.p99 = { max = 200 }", time=100, p99=150)
    main.record()
    culprit = main.merge(p99=250)
    (found,) = main.record()[1]["regressions"]
    assert (found["metric"], found["culprits"]) == ("p99", [culprit])
    assert "over its max of 200" in repo.pawl("history", "show").stdout.replace("`", "")
    repo.pawl("history", "accept", "demo")
    main.merge(p99=251)
    assert main.record()[1]["verdict"] == "pass"
    main.merge(p99=300)
    assert main.record()[0] == 1


def test_a_night_that_runs_out_of_time_is_no_pass(main):
    main.merge(time=130)
    status, result = main.record("--time-limit", "0.001s")
    assert (status, result["verdict"]) == (2, "inconclusive")


def test_a_shallow_clone_or_a_side_branch_never_costs_the_mark(main, tmp_path):
    main.merge(time=130)
    main.repo.git("clone", "--quiet", "--depth=1", "--no-single-branch", f"file://{main.repo.path}", tmp_path / "clone")
    outcome = Repo(tmp_path / "clone").pawl("history", "record")
    assert outcome.status == 2 and "git fetch --unshallow" in outcome.stderr

    main.repo.branch()
    main.merge(time=10)
    outcome = main.repo.pawl("history", "record", "--head", "change")
    assert outcome.status == 2 and "not on the first-parent line of `main`" in outcome.stderr
