"""The short run of the model-based test. `scripts/benchmarks/histories.py` runs a long one."""

from collections import Counter

import pytest

from tests.bot.model import shapes
from tests.bot.model.api import ROUTES
from tests.bot.model.contact import without_git
from tests.bot.model.histories import describe, history_of, problem_in, shrink
from tests.bot.model.world import START


@pytest.fixture(autouse=True)
def _in_memory():
    with without_git():
        yield


def test_a_check_is_green_exactly_when_it_is_owed():
    tally = Counter()
    for seed in range(400):
        assert not problem_in(history_of(seed), tally), describe(seed)
    for check in ("Pawl", "Pawl bench"):
        assert min(tally[check, "green"], tally[check, "red"]) > 3 * tally[check, "either"]


def test_a_history_depends_only_on_its_seed():
    assert history_of(1) == history_of(1) != history_of(2)


@pytest.mark.parametrize(
    ("route", "lie", "kind"),
    [
        ("GET /collaborators/*/permission", lambda _: {"permission": "write"}, "false green: Pawl"),
        ("GET /collaborators/*/permission", lambda _: {"permission": "read"}, "red that is not owed: Pawl"),
        ("GET /activity", lambda log: log and [log[0] | {"timestamp": shapes.moment(START)}], "false green: Pawl"),
        ("GET /actions/runs/*/artifacts", lambda _: {"artifacts": []}, "red that is not owed: Pawl bench"),
    ],
    ids=["anyone may write", "nobody may write", "the head was always there", "no run has a result"],
)
def test_the_oracle_catches_a_bot_that_was_lied_to(monkeypatch, route, lie, kind):
    truth = ROUTES[route]
    monkeypatch.setitem(ROUTES, route, lambda *arguments: lie(truth(*arguments)))
    histories = map(history_of, range(400))
    history = next(each for each in histories if (problem := problem_in(each)) and problem.kind == kind)
    shrunk = shrink(history)
    assert problem_in(shrunk).kind == kind
    assert len(shrunk.moves) < len(history.moves)
    monkeypatch.undo()
    assert not problem_in(shrunk), shrunk
