"""What the bot reads from outside: comments, its record and artifacts."""

import io
import json
import os
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawlbot.bot import record as records
from pawlbot.bot import record_line
from pawlbot.bot.commands import Command, parse_commands
from pawlbot.bot.pull.decide.answers import MAX_REASON_BYTES, MAX_WAIVERS
from pawlbot.bot.runs.artifact import MAX_RESULT_BYTES, read_result
from pawlbot.bot.wording import REPORT_BYTES
from pawlbot.errors import PawlError
from pawlbot.results.common import to_json
from pawlbot.results.runs import RunRequest


@pytest.mark.parametrize(
    "body",
    [
        "/pawl bench decode",
        "\ufeff/pawl bench decode\r\n\r\n",
        "Выглядит хорошо.\r\n/PAWL Bench `decode`  \r\nThanks",
        "> quoted\n\n  /pawl\u00a0bench\tdecode",
        "```\ncode\n```\n/pawl bench decode",
    ],
)
def test_commands_as_people_type_them(body):
    assert [(command.verb, command.names) for command in parse_commands(body)] == [("bench", ("decode",))]


@pytest.mark.parametrize(
    "body",
    [
        "> /pawl bench",
        "> They wrote:\n/pawl bench",
        "```\n/pawl bench\n```",
        "~~~\n/pawl bench",
        "    /pawl bench",
        "`/pawl bench`",
        "`one\n/pawl bench\ntwo`",
        "<!--\n\n/pawl bench\n\n-->",
        "<blockquote>\n\n/pawl bench\n\n</blockquote>",
        "<pre>\n\n/pawl bench\n</pre>",
        "- /pawl bench",
        "Try /pawl bench",
        "/pawlbench",
        ">" * 60_000 + " /pawl bench",
    ],
    ids=lambda body: repr(body[:30]),
)
def test_talk_about_commands(body):
    assert parse_commands(body) == []


@given(st.lists(st.sampled_from(["/pawl bench", "text", "", "```", "- item", "<pre>"])))
def test_quoting_any_comment_silences_it(lines):
    assert parse_commands("\n".join(f"> {line}" for line in lines)) == []


def test_a_bare_command_asks_for_help():
    assert parse_commands("/pawl") == [Command("help")]


def test_the_fullest_record_leaves_room_for_the_report_and_is_bound_to_its_key_and_place():
    def noise(length):
        return os.urandom(length).hex()[:length]

    def grant():
        return records.Grant(by=noise(39), at=1e9, commit=noise(40), origin="comment", id=2**33)

    waivers = {noise(30): records.Waiver(grant=grant(), reason=noise(MAX_REASON_BYTES)) for _ in range(MAX_WAIVERS)}
    judged = records.Judged(
        inputs="",
        head="",
        base_branch="",
        base_tip="",
        verdict="fail",
        title="Failed",
        keys=tuple(f"cyclomatic-complexity:{noise(8)}" for _ in range(300)),
        debts={noise(10): number for number in range(300)},
    )
    record = records.Record(waivers=waivers, judged=judged)
    line = record_line.encode(record, b"key", "pull/1")
    assert len(line) + REPORT_BYTES < 65_536 - 5_000  # the rest is for runs and the review's memory
    assert record_line.decode(f"{line}\ntext", b"key", "pull/1") == record
    for body, key, place in [(line, b"other", "pull/1"), (line, b"key", "pull/2"), (f"text {line}", b"key", "pull/1")]:
        assert record_line.decode(body, key, place) is None


REQUEST = RunRequest(verb="bench", nonce="n", pull_request=1, base="a" * 40, head="b" * 40, policy="a" * 40)
RESULT = {"schema": 1, "kind": "bench", "verdict": "pass", "commits": {"base": "a" * 40, "head": "b" * 40}}


def archive(result=RESULT, request=REQUEST):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as files:
        files.writestr("request.json", request if isinstance(request, str) else to_json(request))
        if result is not None:
            files.writestr("result.json", result if isinstance(result, str) else json.dumps(result))
    return content.getvalue()


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: b"not a zip", "not a readable zip"),
        (lambda: archive(None), "no `result.json`"),
        (lambda: archive(" " * (MAX_RESULT_BYTES + 1)), "over the limit"),
        (lambda: archive(request=to_json(REQUEST).replace('"n"', '"m"')), "another request"),
        (lambda: archive(RESULT | {"kind": "difftest"}), "`difftest` result"),
        (lambda: archive(RESULT | {"schema": 2}), "Upgrade Pawl"),
        (lambda: archive(RESULT | {"verdict": "great"}), "`verdict`"),
        (lambda: archive(RESULT | {"seconds": float("nan")}), "not valid"),
    ],
)
def test_an_artifact_must_answer_the_request(make, complaint):
    assert read_result(archive(), REQUEST).verdict == "pass"
    with pytest.raises(PawlError, match=complaint):
        read_result(make(), REQUEST)
