"""Where the bot takes commands, whom it answers and whom it notifies."""

import re

from tests.bot.samples import DEBT, KERNEL, OTHER_KERNEL, finish, function, start_run, with_policy

TWO_BENCHMARKS = with_policy('\n[bench.prefill]\ncommand = "true"\npaths = ["prefill/**"]\n')


def reactions(comment):
    return [reaction.content for reaction in comment.reactions]


def test_every_line_of_a_comment_counts(start_bot, mode):
    bot = start_bot(mode, TWO_BENCHMARKS)
    pull = bot.open(KERNEL)
    assert "no `decod`" in bot.say(pull, "/pawl bench prefill\n/pawl bench decod\n/pawl bench")
    assert [run.request["names"] for run in bot.repo.dispatches] == [["decode", "prefill"]]


def test_a_review_starts_one_run_and_only_for_the_code_that_was_reviewed(bot):
    pull = bot.open(KERNEL)
    reviewed = pull.head
    bot.push(pull, OTHER_KERNEL)
    pull.review("LGTM. /pawl bench", "APPROVED", commit=reviewed)
    bot.settle()
    [reply] = bot.replies(pull)
    assert (f"/pawl bench {pull.head}" in reply, bot.repo.dispatches) == (True, [])

    pull.review("LGTM. /pawl bench", "APPROVED")
    bot.lose_events()
    bot.sweep()
    [run] = bot.repo.dispatches
    finish(bot, pull, run)
    pull.delete_comment(bot.comment(pull))
    bot.settle()
    bot.sweep()
    assert (bot.repo.dispatches, len(bot.replies(pull))) == ([run], 1)


def test_a_review_of_a_fork_must_name_the_commit_that_it_was_for(bot):
    pull = bot.open(KERNEL, fork=True)
    review = pull.review("LGTM")
    bot.push(pull, OTHER_KERNEL)
    review.body = f"/pawl bench {pull.head}"  # an edit, which GitHub does not show
    bot.sweep()
    assert (bot.repo.dispatches, len(bot.replies(pull))) == ([], 1)
    pull.review(f"/pawl bench {pull.head}")
    bot.settle()
    assert [run.request["head"] for run in bot.repo.dispatches] == [pull.head]


def test_a_comment_on_a_line_can_waive_until_it_is_deleted_and_a_review_cannot(bot):
    pull = bot.open(DEBT)
    pull.review("/pawl waive baseline-raise a table")
    bot.settle()
    assert (pull.required("Pawl"), "was not applied" in bot.replies(pull)[0]) == ("failure", True)
    comment = pull.review_comment("/pawl waive baseline-raise a table", path="app.py")
    bot.settle()
    bot.push(pull, KERNEL)
    assert (pull.required("Pawl"), reactions(comment)) == ("success", ["eyes"])
    pull.delete_review_comment(comment)
    bot.lose_events()
    bot.sweep()
    assert pull.required("Pawl") == "failure"

    seen = pull.head
    bot.push(pull, {"app.py": function("route", 9)})
    pull.review_comment("/pawl waive baseline-raise a table", path="app.py", commit=seen)
    bot.settle()
    assert (pull.required("Pawl"), len(bot.replies(pull))) == ("failure", 2)


def test_whatever_a_maintainer_addresses_to_pawl_gets_a_sign(bot):
    pull = bot.open(KERNEL)
    talk = [pull.comment("@pawl thanks!"), pull.comment("What does @pawl make of it?")]
    unrelated = [pull.comment("Don't /pawl bench this"), pull.comment("@pawl thanks", user="contributor")]
    bot.settle()
    assert [*map(reactions, talk + unrelated), bot.replies(pull)] == [["eyes"], ["eyes"], [], [], []]
    assert "must start a line or a sentence" in bot.say(pull, "LGTM, /pawl bench")
    assert "/pawl waive bench:NAME" in bot.say(pull, "/pawl accept it is worth it")
    pull.review("/pawl review")
    pull.edit_comment(pull.comment("/pawl bnech"), "/pawl bench")
    bot.settle()
    bot.sweep()
    said = "".join(bot.replies(pull))
    assert (said.count("has read the review"), said.count("edited comment"), bot.repo.dispatches) == (1, 1, [])
    pull.close()
    bot.say(pull, "/pawl bench")
    bot.look(pull)
    assert sum("is closed" in comment.body for comment in pull.bot_comments) == 1


def test_a_flood_costs_few_writes_and_holds_up_no_maintainer(bot):
    pull = bot.open(KERNEL, user="contributor")
    bot.github.calls.clear()
    for burst in (1, 1, 305, *[1] * 4):
        for number in range(burst):
            pull.comment(("/pawl help", "/pawl review", "/pawl bench")[number % 3], user="contributor")
        bot.settle()
    assert len(bot.github.writes) <= 15
    bot.github.calls.clear()
    bot.say(pull, "/pawl help", user="contributor")
    assert bot.github.writes == []
    assert "Status" in bot.say(pull, "/pawl bench\n/pawl status")
    bot.say(pull, "/pawl cancel", user="contributor")
    assert [run.cancel_requested for run in bot.repo.dispatches] == [True]


def test_a_flood_that_keeps_the_listing_behind_holds_up_no_run(server_bot):
    pull = server_bot.open(KERNEL)
    pull.comment("/pawl bench")
    server_bot.github.faults.listing_lag = 8
    for _ in range(20):
        server_bot.tick()
        pull.comment("/pawl help", user="contributor")
    server_bot.look_at_once([pull])
    assert len(server_bot.repo.dispatches) == 1


def test_whoever_asked_is_notified_once_of_each_result_and_never_of_the_wait(bot):
    pull = bot.open(KERNEL)
    for count, verdict in enumerate(["fail", "pass"]):
        bot.say(pull, "/pawl bench")
        run = bot.repo.dispatches[-1]
        run.start()
        bot.look(pull)
        assert ("running" in bot.text(pull, "bench"), len(pull.notified("maintainer"))) == (True, count)
        bot.github.faults.listing_lag = 8
        bot.github.faults.fail("(POST|PATCH) .*/issues/.*comments", after_effect=True)
        finish(bot, pull, run, verdict)
        bot.github.advance(10)
        bot.github.faults.listing_lag = 0
        bot.push(pull, {"kernels/decode.cu": verdict})
        assert len(pull.notified("maintainer")) == count + 1
        assert "@maintainer" in pull.notified("maintainer")[-1]


def test_status_shows_waivers_runs_and_who_is_ahead(bot):
    first, _ = start_run(bot)
    pull = bot.open(OTHER_KERNEL | DEBT)
    bot.say(pull, "/pawl waive baseline-raise a table\n/pawl bench")
    status = bot.say(pull, "/pawl status", user="contributor")
    assert re.search(rf"(?s)a table.*`bench` at {pull.head[:7]}.*waiting in the queue.*/pull/{first.number}\)", status)


def test_an_outgrown_waiver_is_said_first(bot):
    pull = bot.open(DEBT)
    assert "can accept this debt" in bot.text(pull)
    bot.label(pull, "baseline-raise")
    bot.push(pull, {"app.py": function("route", 9)})
    assert bot.text(pull).startswith("### The change has outgrown its waiver\n\n- `baseline-raise` from `maintainer`")
    assert "can accept this debt" not in bot.text(pull)


def test_a_waiver_that_covers_nothing_is_not_advised_and_a_syntax_error_is_listed_once(server_bot):
    pull = server_bot.open(KERNEL)
    server_bot.label(pull, "baseline-raise")
    server_bot.push(pull, {"app.py": "def route(:\n"})
    text = server_bot.text(pull)
    assert (pull.required("Pawl"), "can accept this debt" in text) == ("failure", False)
    assert len(re.findall(r"`unparsable:\w+`", text)) == len(pull.checks["Pawl"].annotations) == 1


def test_places_link_to_their_commit_in_a_merge_queue_and_in_a_runs_comment(start_bot):
    bot = start_bot("server", with_policy("\n[difftest]\ncoverage = true\n"))
    pull = bot.open(DEBT)
    bot.label(pull, "run-difftest")
    unexecuted = [{"path": "app.py", "unit": "route", "lines": [2, 3]}]
    coverage = {"changed": 2, "executed": 0, "executed_by_probes": 0, "unexecuted": unexecuted}
    finish(bot, pull, bot.repo.dispatches[0], coverage=coverage)
    assert f"/blob/{pull.head}/app.py?plain=1#L2" in bot.text(pull, "difftest")
    group = pull.enqueue()
    bot.settle()
    assert any(f"/blob/{group.head}/app.py" in check.summary for check in bot.repo.checks)
