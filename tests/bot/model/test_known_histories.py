"""Histories that once went wrong. Each is spelled out, since a seed gives another one whenever the moves change."""

import pytest

from tests.bot.model.contact import without_git
from tests.bot.model.histories import History, problem_in
from tests.bot.model.oracle import EVERY_FINDING
from tests.bot.model.world import WRITER, Setting

FAILING = (("push", "part2", "app", 5), ("open", "part2", "part1"), ("settle",))

ENDS_RED = {
    "a second try in another pull request ends while that one is closed": (
        Setting(source="fork"),
        ("push", "part2", "decode", 5),
        ("open", "part2", "part1"),
        ("command", 1, "bench", WRITER),
        ("bot_works",),
        ("finish_run", "16% slower", "pass"),
        ("settle",),
        ("close", 1),
        ("copy_branch", "part2", "copy"),
        ("open", "copy", "part1"),
        ("command", 2, "bench", WRITER),
        ("bot_works",),
        ("finish_run", "pass", "pass"),
        ("close", 2),
        ("bot_works",),
        ("reopen", 2),
    ),
    "the first report comes after a waiver on a line and a retarget that is not listed": (
        Setting(event_lag=20, push_lag=20),
        ("push", "part2", "docs", 1),
        ("open", "part2", "part1"),
        ("waive_on_line", 1, "lib", WRITER),
        ("retarget", 1),
    ),
    "the events lag behind a retarget in the second of a waiver, with no record yet": (
        Setting(event_lag=3),
        ("push", "part2", "app", 5),
        ("open", "part2", "part1"),
        ("wait", 100),
        ("waive", 1, EVERY_FINDING, WRITER),
        ("retarget", 1),
    ),
    "the events lag behind a retarget one second after a waiver, with no record yet": (
        Setting(event_lag=3),
        ("push", "part2", "app", 5),
        ("open", "part2", "part1"),
        ("wait", 100),
        ("waive", 1, EVERY_FINDING, WRITER),
        ("wait", 1),
        ("retarget", 1),
    ),
    "the events lag behind a closing, and the branch goes back to what the bot last saw": (
        Setting(event_lag=3),
        *FAILING,
        ("push", "part2", "app", 4),
        ("close", 1),
        ("force_push_back", "part2", 1),
        ("wait", 1),
        ("waive", 1, EVERY_FINDING, WRITER),
        ("reopen", 1),
    ),
    "the events lag behind a closing, a push and a reopening": (
        Setting(event_lag=3),
        *FAILING,
        ("close", 1),
        ("push", "part2", "app", 7),
        ("wait", 1),
        ("waive", 1, EVERY_FINDING, WRITER),
        ("reopen", 1),
    ),
    "a label replaces a command in the second of a worse push": (
        Setting(),
        *FAILING,
        ("waive", 1, EVERY_FINDING, WRITER),
        ("settle",),
        ("delete_waiver", 1, True),
        ("label", 1, WRITER),
        ("lose_event",),
        ("push", "part2", "app", 9),
    ),
    "a label is given anew in the second of a worse push": (
        Setting(),
        *FAILING,
        ("label", 1, WRITER),
        ("settle",),
        ("label", 1, WRITER),
        ("lose_event",),
        ("push", "part2", "app", 9),
    ),
    "a private fork goes back for a waiver, and forward again": (
        Setting(source="private fork"),
        *FAILING,
        ("push", "part2", "app", 9),
        ("settle",),
        ("force_push_back", "part2", 1),
        ("wait", 5),
        ("waive", 1, EVERY_FINDING, WRITER),
        ("wait", 5),
        ("force_push_back", "part2", 1),
    ),
    "the events lag behind a retarget, and there is no record yet": (
        Setting(event_lag=20),
        ("push", "part2", "app", 5),
        ("open", "part2", "part1"),
        ("wait", 30),
        ("waive", 1, EVERY_FINDING, WRITER),
        ("wait", 5),
        ("retarget", 1),
    ),
}

ENDS_GREEN = {
    "a crash comes between claiming a second run and dispatching it": (
        Setting(),
        ("push", "part2", "decode", 1),
        ("open", "part2", "part1"),
        ("wait", 5),
        ("command", 1, "bench", WRITER),
        ("bot_works",),
        ("finish_run", "pass", "pass"),
        ("command", 1, "bench decode", WRITER),
        ("bot_calls", 18),
        ("bot_crashes",),
        ("settle",),
        ("finish_run", "pass", "pass"),
    ),
    "a waiver comes as the wait for an earlier one runs out": (
        Setting(event_lag=20, push_lag=20),
        ("push", "part2", "app", 5),
        ("open", "part2", "part1"),
        ("label", 1, WRITER),
        ("bot_works",),
        ("wait", 115),
        ("push", "part2", "lib", 7),
        ("wait", 5),
        ("waive", 1, EVERY_FINDING, WRITER),
    ),
    "a label is given anew after closing broke off the wait for the old one": (
        Setting(event_lag=3),
        ("push", "part2", "app", 1),
        ("open", "part2", "part1"),
        ("label", 1, WRITER),
        ("bot_works",),
        ("push", "part2", "app", 9),
        ("close", 1),
        ("settle",),
        ("reopen", 1),
        ("wait", 1),
        ("label", 1, WRITER),
    ),
    "a twin leaves a check that is not listed yet over a pending one": (
        Setting(check_lag=3),
        ("push", "part2", "decode", 5),
        ("open", "part2", "part1"),
        ("wait", 5),
        ("command", 1, "bench", WRITER),
        ("bot_works",),
        ("finish_run", "pass", "pass"),
        ("copy_branch", "part2", "copy"),
        ("open", "copy", "part1"),
        ("bot_works",),
        ("wait", 5),
        ("command", 2, "bench", WRITER),
        ("settle",),
        ("push", "copy", "docs", 1),
    ),
    "a look posts checks after its pull request was closed and another took its head": (
        Setting(check_lag=20),
        ("push", "part2", "decode", 5),
        ("open", "part2", "part1"),
        ("waive", 1, "decode", WRITER),
        ("bot_calls", 6),
        ("close", 1),
        ("open", "part2", "part1"),
    ),
    "the report loses a key while its waiver waits": (
        Setting(),
        *FAILING,
        ("waive", 1, "app", WRITER),
        ("wait", 2),
        ("push", "part2", "app", 1),
        ("bot_works",),
        ("force_push_back", "part2", 1),
    ),
    "a label is given anew just as a slow bot refuses the old one": (
        Setting(event_lag=3),
        ("push", "part2", "app", 5),
        ("open", "part2", "part1"),
        ("label", 1, WRITER),
        ("bot_works",),
        ("wait", 200),
        ("label", 1, WRITER),
    ),
}


@pytest.mark.parametrize("serverless", [False, True], ids=["server", "workflows"])
@pytest.mark.parametrize("name", [*ENDS_RED, *ENDS_GREEN])
def test_a_history_that_once_went_wrong(name, serverless):
    setting, *moves = (ENDS_RED | ENDS_GREEN)[name]
    history = History(setting._replace(serverless=serverless), tuple(moves))
    with without_git():
        assert not problem_in(history), history
