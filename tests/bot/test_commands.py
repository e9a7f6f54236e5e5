"""Commands as people type them, and the events that carry them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.admin.manifest import APP_EVENTS
from pawlbot.admin.workflows import workflow_files
from pawlbot.bot.commands import MAX_COMMANDS, MID_SENTENCE, Command, may_command, parse_commands
from pawlbot.bot.events import concerns_of
from tests.bot.samples import KERNEL, PROJECT
from tests.job.projects import tangled

SLUG = "ratchet-ci"
COMMIT = "0123456789" * 4


def read(body):
    return [(command.verb, *command.words) for command in parse_commands(body, SLUG)]


@pytest.mark.parametrize(
    ("body", "commands"),
    [
        ("@pawl bench", [("bench",)]),
        ("@Ratchet-CI[bot], please bench decode", [("bench", "decode")]),
        ("LGTM. /pawl bench", [("bench",)]),
        ("很好。/pawl bench", [("bench",)]),
        ("/pawl bench please, thanks!", [("bench",)]),
        ("/pawl bench decode,prefill", [("bench", "decode", "prefill")]),
        ("/pawl bench decode and `now` 🙏 :+1: thanks a lot", [("bench", "decode", "now")]),
        ("/pawl bench llama3.1,gemm[m=1,n=2]. Then I'll merge.", [("bench", "llama3.1", "gemm[m=1,n=2]")]),
        ("/pawl bench decode\n/pawl bench prefill", [("bench", "decode"), ("bench", "prefill")]),
        ("/pawl cancel. /pawl status", [("cancel",), ("status",)]),
        ('A 27" screen shows it. /pawl review', [("review",)]),
        ("@pawl", [("help",)]),
        ("/pawl waive a:1 It is fine. /pawl bench", [("waive", "a:1", "It", "is", "fine.", "/pawl", "bench")]),
        (
            "/pawl waive `a:1`,bench:decode and b:2: ok",
            [("waive", key, "ok") for key in ("a:1", "bench:decode", "b:2")],
        ),
        ("/pawl waive a:1, size-exception ok", [("waive", "a:1", "ok"), ("waive", "size-exception", "ok")]),
        ("/pawl waive a:1 baseline-raise hurts", [("waive", "a:1", "baseline-raise", "hurts")]),
        ("/pawl waive a:1 https://example.com", [("waive", "a:1", "https://example.com")]),
        ("/pawl waive a:1 b:2", [("waive", "a:1"), ("waive", "b:2")]),
        ("Fine. /pawl waive a:1 ok", [("waive",)]),
        ("/pawl accept It's Exact now. Really", [("accept", "It's", "Exact", "now.", "Really")]),
        ("Fine. /pawl accept it", [("accept",)]),
        ("LGTM, /pawl bench", [(MID_SENTENCE, "bench")]),
        ("LGTM @pawl please bench decode", [(MID_SENTENCE, "bench")]),
        ("Nice 🚀 /pawl retry. /pawl status", [(MID_SENTENCE, "retry"), ("status",)]),
        ("Agreed - /pawl waive a:1 ok", [(MID_SENTENCE, "waive")]),
    ],
)
def test_what_is_asked(body, commands):
    assert read(body) == commands


@pytest.mark.parametrize(
    "body",
    [
        "Don't /pawl bench this",
        "Ask for it, e.g. /pawl bench",
        "Maybe... /pawl bench",
        "Write `LGTM. /pawl bench`",
        "Write ``a ` b. /pawl bench``",
        'She wrote "LGTM. /pawl bench" there',
        "Write <code>LGTM. /pawl bench</code>",
        "Hello <!-- hidden. /pawl bench -->",
        "Hello <!--\n/pawl bench\n-->",
        "~~No. /pawl bench ~~",
        "@pawlish bench",
        "@pawl/team bench",
        "@someone review",
        "See docs./pawl bench",
        "You can use /pawl bench for that",
        "Thanks, @pawl is right",
        "Write `LGTM, /pawl bench`",
    ],
)
def test_what_is_only_talk(body):
    assert read(body) == []


@given(
    before=st.sampled_from(["", "LGTM. ", "Really?! ", "Nice\r\n", "> old\n\n", "`a. b` is fine. "]),
    address=st.sampled_from(["/pawl", "/Pawl", "@pawl", "@pawl:", f"@{SLUG}", f"@{SLUG}[bot], please"]),
    names=st.lists(st.sampled_from(["decode", "gemm.v2", "a-b_c", "x[m=1,n=2]", COMMIT, COMMIT[:12]]), unique=True),
    form=st.sampled_from(["{}", "`{}`"]),
    joint=st.sampled_from([" ", ",", ", ", " and "]),
    after=st.sampled_from(["", ".", " please", ", thanks!", "! Not prefill.", "\nNot prefill", " 🚀"]),
)
def test_how_a_command_is_dressed_changes_nothing(before, address, names, form, joint, after):
    text = f"{address} bench {joint.join(map(form.format, names))}".strip() + after
    [command] = parse_commands(before + text, SLUG)
    assert may_command(before + text)
    assert (command.verb, command.names) == ("bench", tuple(sorted(set(names) - {COMMIT})))
    assert command.commit == (COMMIT if COMMIT in names else None)  # a short id approves nothing
    assert read(f"{before}Don't {text}") == read(f"```\n{before}{text}\n```") == []


def test_a_mention_that_is_no_command_can_be_told_from_a_slip():
    assert parse_commands("@pawl thanks!\n/pawl bnech") == [Command("thanks", by_mention=True), Command("bnech")]


@pytest.mark.parametrize("piece", ["/pawl help. ", "k:1 ", "[", "`` ` ", "!", '"', " ", ". a, @pawl it"])
def test_the_longest_comment_gives_few_commands(piece):
    for start in ("/pawl bench ", "/pawl waive "):
        assert 1 <= len(read(start + piece * (65_000 // len(piece)) + "x")) <= MAX_COMMANDS


@pytest.mark.parametrize("mode", ["server", "serverless"])
def test_a_command_wakes_the_bot_wherever_it_is_written_and_other_talk_does_not(github, mode):
    pull = github.create_repository(files=workflow_files(mode)).open_pull({"a.py": ""}, fork=True)

    def woken():
        events = github.hooks.take() if mode == "server" else pull.repo.bot_triggers()
        events = [event for event in events if event.name in APP_EVENTS]
        return {each.number for event in events for each in concerns_of(event.name, event.payload).subjects}

    woken()
    for write in (pull.comment, pull.review, pull.review_comment):
        for body in ("LGTM. /pawl bench", "@pawl bench", "@pawl-acme status"):
            write(body)
            assert woken() == {pull.number}, (write, body)
        write("Looks slow.")
        write("/pawl bench", user="other[bot]")
        assert woken() == set(), write
    pull.delete_review_comment(pull.review_comments[0])
    assert woken() == {pull.number}


def test_the_bot_answers_to_its_own_name_and_waives_several_keys_at_once(github, start_bot):
    github.app.slug = SLUG
    bot = start_bot("server", PROJECT)
    pull = bot.open(KERNEL | {"debt.py": tangled("route", 22) + tangled("plan", 23)})
    keys = re.findall(r"`([a-z-]+:[0-9a-f]{8})`", bot.text(pull))
    assert len(set(keys)) > 1
    bot.say(pull, f"LGTM! @{SLUG} bench please, thanks!\n/pawl waive {', '.join(keys)} generated code")
    assert (len(bot.repo.dispatches), pull.checks["Pawl"].conclusion) == (1, "success")
