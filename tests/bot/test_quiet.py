"""Pull requests that get their checks and no comment."""

import pytest

from tests.bot.samples import DEBT, DOCS, KERNEL, function, with_policy


def shown(pull):
    return pull.required("Pawl"), len(pull.bot_comments)


@pytest.mark.parametrize(("setting", "comments"), [("always", 4), ("code", 1), ("findings", 0)])
def test_which_changes_without_a_finding_get_a_comment(start_bot, setting, comments):
    bot = start_bot("server", with_policy(f'\n[bot]\ncomment = "{setting}"\n'))
    kinds = [{}, {"draft": True}, {"user": "renovate[bot]"}]
    pulls = [bot.open({"kernels/decode.cu": f"{details}\n"}, **details) for details in kinds] + [bot.open(DOCS)]
    assert [shown(pull) for pull in pulls] == [("success", int(place < comments)) for place in range(4)]
    assert shown(bot.open(DEBT, draft=True)) == ("failure", 1)


def test_a_quiet_one_is_cheap_and_gets_its_comment_when_there_is_something_to_keep(bot):
    pull = bot.open(DOCS)
    pull.push({"README.md": "Better\n"})
    bot.github.calls.clear()
    bot.settle()
    assert len(bot.github.calls) <= 12
    assert (shown(pull), pull.required("Pawl bench")) == (("success", 0), "success")

    bot.say(pull, "@pawl thanks")
    bot.looks.clear()
    bot.github.calls.clear()
    bot.sweep()
    assert "Looking at pull request 1" not in bot.looks
    bot.github.advance(120)  # until the listing of checks can be trusted
    bot.look(pull)
    assert (bot.github.writes, shown(pull)) == ([], ("success", 0))

    pull.comment("/pawl bench decode")
    bot.lose_events()
    bot.sweep()
    assert (len(bot.repo.dispatches), shown(pull)) == (1, ("success", 1))


def test_a_draft_is_followed_without_a_record(bot):
    draft, other = bot.open(KERNEL, draft=True), bot.open({"app.py": function("route", 2)}, draft=True)
    assert (shown(draft), draft.required("Pawl bench") == "success") == (("success", 0), False)
    bot.repo.push("main", {"app.py": function("route", 3)})
    bot.looks.clear()
    bot.settle()
    bot.sweep()
    assert [look[-1] for look in bot.looks if "pull request" in look] == [str(other.number)]
    draft.mark_ready()
    bot.settle()
    assert shown(draft) == ("success", 1)


def test_a_sweep_posts_the_checks_that_a_crash_left_out(bot, monkeypatch):
    write = bot.services.github._write

    async def write_then_die(*arguments, **options):
        monkeypatch.undo()
        await write(*arguments, **options)
        raise SystemError

    monkeypatch.setattr(bot.services.github, "_write", write_then_die)
    pull = bot.repo.open_pull(DOCS)
    with pytest.raises(SystemError):
        bot.look_at_once([pull])
    assert "Pawl bench" not in pull.checks
    bot.sweep()
    assert (shown(pull), pull.required("Pawl bench")) == (("success", 0), "success")
