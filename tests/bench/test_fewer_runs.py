"""Remembered noise, resuming, and the estimates in a plan."""

import json

import pytest

from tests.support.benchmarks import COPY, SPEED, bench, change, config

# In step with the pairs, so that a side's values are 97, 100, 103 in turn and the sides never agree.
WOBBLING = """echo >> n; speed=$((97 + ($(wc -l < n) + $(cat result.json)) % 3 * 3))
echo '{"speed": '$speed', "ok": 1}' > $PAWL_OUT"""


def taught(repo, *settings):
    change(repo, {"speed": 100, "ok": 1}, {"speed": 100, "ok": 1}, SPEED, "guards.ok = {}", "gpus = 0", *settings)
    assert [bench(repo)[1]["pairs"] for _ in range(2)] == [3, 3]


def test_remembered_noise_saves_pairs_until_the_definition_or_the_device_changes(repo, monkeypatch):
    taught(repo)
    status, benchmark = bench(repo)
    assert (status, benchmark["pairs"], benchmark["metrics"][0]["remembered_noise"]) == (0, 2, True)
    with monkeypatch.context() as patch:
        patch.setattr("pawlbot.bench.identity._processor", lambda: "another")
        assert bench(repo)[1]["pairs"] == 3
    repo.commit({"pawl.toml": config(SPEED, command=f"{COPY}; true")})
    assert bench(repo, "--policy", "HEAD")[1]["pairs"] == 3


def test_a_damaged_memory_is_forgotten(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PAWL_CACHE_DIR", str(tmp_path / "cache"))
    taught(repo)
    (file,) = tmp_path.glob("cache/noise/*/*.json")
    file.write_text(file.read_text()[:40])
    assert bench(repo)[1]["pairs"] == 3


def test_a_plan_estimates_time_and_cost_from_earlier_runs(repo):
    change(repo, {"speed": 1}, {"speed": 1}, SPEED, "budget.cost-per-hour = 7200")
    assert "not timed yet" in repo.pawl("bench", "--plan").stdout
    bench(repo)
    (plan,) = repo.pawl("bench", "--plan", "--format", "json").json["plan"]
    soonest, latest = plan["seconds"]
    assert 0 < soonest < latest
    assert plan["cost"] == pytest.approx([2 * soonest, 2 * latest], abs=0.02)


def test_progress_promises_no_more_than_the_time_budget(repo, monkeypatch):
    shown = []
    monkeypatch.setattr("pawlbot.runner.progress.Progress.show", lambda _, text, left=None: shown.append(left or 0))
    change(repo, 0, 1, SPEED, 'budget = { runs = 2000, time = "1ms" }', command=WOBBLING)
    one_pair = bench(repo)[1]
    assert 0 < max(shown) <= one_pair["seconds"] + 0.01


def save(repo, path, *arguments):
    path.write_text("")  # as a shell's redirection does first
    outcome = repo.pawl("bench", "--format", "json", *arguments)
    path.write_text(outcome.stdout)
    return outcome.json["benchmarks"][0]


def test_resuming_adds_pairs_until_there_is_an_answer_and_then_runs_nothing(repo):
    change(repo, 0, 1, SPEED, "guards.ok = {}", 'margin = "5%"', "budget.runs = 8", command=WOBBLING)
    repo.write({"notes": "not committed"})
    results = [save(repo, repo.path / "0.json")]
    while results[-1]["verdict"] == "inconclusive":
        results.append(save(repo, repo.path / f"{len(results)}.json", "--resume", f"{len(results) - 1}.json"))
        assert results[-2]["pairs"] < results[-1]["pairs"] < 40
    first, last = results[0], results[-1]
    assert (first["verdict"], first["pairs"], last["verdict"]) == ("inconclusive", 4, "pass")
    assert last["metrics"][0]["head_samples"][:4] == first["metrics"][0]["head_samples"]
    assert len(last["guards"][0]["head_samples"]) == last["pairs"]
    assert save(repo, repo.path / "again.json", "--resume", f"{len(results) - 1}.json") == last


def test_only_the_same_code_and_device_are_resumed(repo, tmp_path, monkeypatch):
    change(repo, 0, 1, SPEED, 'budget.time = "1ms"', command=WOBBLING)
    saved = tmp_path / "saved.json"
    save(repo, saved)
    repo.commit({"result.json": "2"})
    assert bench(repo, "--resume", saved)[1]["pairs"] == 2  # on the commits in the file
    refused = repo.pawl("bench", "--resume", saved, "--head", "HEAD")
    assert (refused.status, "can't be resumed" in refused.stderr) == (2, True)
    monkeypatch.setattr("pawlbot.bench.identity._processor", lambda: "another")
    _, benchmark = bench(repo, "--resume", saved)
    assert (benchmark["pairs"], benchmark["notes"][0].startswith("Started again")) == (1, True)


@pytest.mark.parametrize("content", ["", json.dumps({"schema": 1, "kind": "error", "error": "no"})])
def test_a_file_with_no_measurements_is_refused(repo, tmp_path, content):
    change(repo, {}, {}, SPEED)
    (tmp_path / "saved.json").write_text(content)
    outcome = repo.pawl("bench", "--resume", tmp_path / "saved.json")
    assert (outcome.status, "saved.json" in outcome.stderr) == (2, True)
