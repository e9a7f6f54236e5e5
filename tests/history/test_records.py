"""The branch `pawl/history`: its files, its writers, and what they add up to."""

import json
import random
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pawlbot.errors import PawlError
from pawlbot.git.repository import open_repository
from pawlbot.history.branch import append, read_records, tips_of
from pawlbot.history.records import files_of, read_record
from pawlbot.history.state import fold
from pawlbot.results.history import HistoryRecord, Lesson, Mark, MetricFigure, Regression
from tests.support.history import Watched
from tests.support.repo import Repo

A, B, C = "a" * 40, "b" * 40, "c" * 40
MARK = Mark(commit=A)
START = HistoryRecord(
    sequence=1, time=1, event="started", benchmark="demo", device="cpu", head=A, mark=MARK, outcome="same"
)
FOUND = Regression(id="1", benchmark="demo", device="cpu", metric="time", change=0.2, base=A, head=B, since=2)
SLOW = replace(START, sequence=2, event="checked", head=B, against=MARK, mark=None, outcome="worse", opened=(FOUND,))
WRITER = """
import sys
from pathlib import Path
from pawlbot.git.repository import open_repository
from pawlbot.history.branch import append
print(flush=True)
sys.stdin.read()
with open_repository(Path()) as repository:
    for number in range(8):
        append(repository, {f"records/{sys.argv[1]}-{number}": b"x"})
"""


def add(repo, files):
    with open_repository(repo.path) as repository:
        append(repository, files)


def stored(repo):
    with open_repository(repo.path) as repository:
        return read_records(repository, tips_of(repository))


def test_writers_at_once_lose_nothing(repo):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name], cwd=repo.path, **pipes) for name in "abc"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
        writer.stdout.close()
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(repo.git("ls-tree", "-r", "pawl/history").splitlines()) == 24


def test_a_clone_reads_origins_records_too_and_what_it_writes_can_be_pushed(repo, tmp_path):
    repo.commit()
    add(repo, files_of([START]))
    repo.git("clone", "--quiet", repo.path, tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    add(clone, files_of([SLOW]))
    add(repo, files_of([replace(SLOW, head=C, opened=(replace(FOUND, id="2", head=C),))]))
    clone.git("fetch", "--quiet")
    assert len(stored(clone).records) == 3
    assert len(fold(stored(clone).records).regressions) == 1

    assert clone.pawl("history", "accept", "demo").status == 0
    clone.git("push", "--quiet", "origin", "pawl/history")
    assert len(stored(repo).records) == 4 and not fold(stored(repo).records).regressions


def test_the_bots_regression_is_accepted_through_the_bot_for_as_long_as_it_watches(repo):
    repo.commit({"pawl.toml": 'bot.history.every = "24h"'})
    add(repo, files_of([replace(SLOW, runner=("gpu",), opened=(replace(FOUND, runner=("gpu",)),))]))
    assert "/pawl accept REASON" in repo.pawl("history", "show").stdout
    assert "/pawl accept REASON" in repo.pawl("history", "accept", "demo").stderr
    repo.commit({"pawl.toml": ""})
    assert repo.pawl("history", "accept", "demo").status == 0


def test_a_writer_that_missed_an_acceptance_undoes_nothing():
    accepted = replace(SLOW, sequence=3, event="accepted", mark=Mark(commit=B), opened=(), closed=("1",))
    late = replace(SLOW, sequence=3, time=9, head=C, mark=Mark(commit=C), opened=(replace(FOUND, id="2"),))
    records = [START, SLOW, accepted, late]
    (series,) = fold(records).series
    assert (series.mark.commit, series.regressions, series.outcome) == (B, (), "inconclusive")
    assert fold(reversed(records)) == fold(records) == fold(records[2:], fold(records[:2]))


def test_losing_the_first_record_loses_no_regression():
    assert fold([SLOW]).regressions == (FOUND,)


def test_losing_the_record_that_opened_a_regression_is_no_pass():
    (series,) = fold([START, replace(SLOW, sequence=3, head=C, opened=())]).series
    assert series.outcome == "inconclusive"


@pytest.mark.parametrize("content", [b"{", b"[]", b"\xff", b'{"version": 1}', b"[" * 100_000], ids=range(5))
def test_a_damaged_record_is_named_and_is_no_pass(repo, content):
    add(repo, files_of([START]) | {"records/bad.json": content, "README.md": b"Not a record"})
    outcome = repo.pawl("history", "show")
    assert outcome.status == 2 and "records/bad.json" in outcome.stdout and "README" not in outcome.stdout


def test_recording_goes_on_past_a_damaged_record_and_stops_at_a_newer_one(repo):
    main = Watched(repo)
    add(repo, {"records/bad.json": b""})
    status, result = main.record()
    assert (status, len(result["records"]), len(result["unreadable"])) == (2, 1, 1)
    add(repo, {"records/new.json": b'{"version": 2}'})
    status, result = main.record()
    assert status == 2 and "Upgrade Pawl" in result["error"]


def test_a_checked_out_history_is_not_written_under_its_user(repo):
    main = Watched(repo)
    add(repo, files_of([START]))
    repo.switch("pawl/history")
    assert "is checked out" in main.record()[1]["error"]


@pytest.mark.parametrize(
    "change",
    [{"head": "--all"}, {"mark": Mark(commit=A, ratios={"a": 0})}, {"time": 10**20}, {"mark": None}],
    ids=str,
)
def test_a_record_that_makes_no_sense_is_refused(change):
    (content,) = files_of([replace(START, **change)]).values()
    with pytest.raises(PawlError):
        read_record(content)


@settings(max_examples=25)
@given(st.text(), st.text(min_size=1), st.floats(allow_nan=False, allow_infinity=False))
def test_a_signature_covers_the_whole_record(note, device, change):
    def sign(body):
        return body.hex()

    record = replace(START, note=note, device=device, metrics=(MetricFigure(note, "same", change, (change, change)),))
    (content,), (unsigned,) = files_of([record], sign).values(), files_of([record]).values()
    assert read_record(content, sign) == read_record(content) == record
    for forged in (unsigned, json.dumps(json.loads(content) | {"head": B}).encode()):
        with pytest.raises(PawlError, match="signature"):
            read_record(forged, sign)


def test_a_record_of_fifteen_metrics_leaves_room_for_two_thousand_in_5_mb_even_unpacked():
    rng = random.Random(0)

    def figure():
        return float(f"{rng.random() / 100:.5g}")

    names = [f"batch={size}/time" for size in range(15)]
    metrics = tuple(
        MetricFigure(name, "same", figure(), (-figure(), figure()), figure(), "s", "lower") for name in names
    )
    lesson = Lesson(machine="cpu", noise=dict.fromkeys(names, (1.23e-5, 3)), pair_seconds=1, other_seconds=1)
    (content,) = files_of([replace(SLOW, opened=(), metrics=metrics, lesson=lesson)]).values()
    assert 2000 * len(content) < 5 * 2**20
