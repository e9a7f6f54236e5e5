"""Deliveries to a real server. Its GitHub refuses every call, so what was stored stays in the inbox."""

import hmac
import json
import resource
import sqlite3
from contextlib import closing
from itertools import count
from urllib.parse import urlencode

import psutil
import pytest

from pawlbot.bot.server.intake import MAX_BODY_BYTES
from tests.fake_github.fixtures import checked_github
from tests.support.extras import need_file
from tests.support.server import Server

numbers = count(1)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with checked_github(tmp_path_factory.mktemp("github")) as github:
        github.faults.limit(times=float("inf"), retry_after=3000)
        with Server(github, tmp_path_factory.mktemp("server")) as running:
            yield running


def push(server, number, **changes):
    repository = {"full_name": "acme/project", "clone_url": f"{server.github.url}/acme/project.git"}
    payload = {"action": "opened", "pull_request": {"number": number}, "repository": repository}
    return json.dumps(payload | {"installation": {"id": 1}} | changes, ensure_ascii=False).encode()


def signature(server, body, algorithm="sha256"):
    return f"{algorithm}={hmac.new(server.github.app.webhook_secret.encode(), body, algorithm).hexdigest()}"


def deliver(server, body, **changes):
    headers = {"content_type": "application/json", "x_github_event": "pull_request", "x_github_delivery": "guid"}
    headers |= {"x_hub_signature_256": signature(server, body)} | changes
    return server.request("/webhook", body, {k.replace("_", "-"): v for k, v in headers.items() if v is not None})[0]


def is_stored(server, number):
    with closing(sqlite3.connect(server.folder / "data/inbox.sqlite3")) as inbox:
        return bool(inbox.execute("SELECT 1 FROM jobs WHERE key LIKE ?", [f"%/pull/{number}"]).fetchone())


@pytest.mark.parametrize("padding", [0, 1 << 20])
@pytest.mark.parametrize("given", [None, "", "sha256=", "sha256=" + "0" * 64, "sha256=é", "sha1"])
def test_a_bad_or_missing_signature_stores_nothing(server, given, padding):
    body = push(server, number := next(numbers), padding="x" * padding)
    weak = signature(server, body, "sha1")
    assert deliver(server, body, x_hub_signature_256=weak if given == "sha1" else given, x_hub_signature=weak) == 401
    assert not is_stored(server, number)


@pytest.mark.parametrize("size", [0, MAX_BODY_BYTES])
def test_a_delivery_is_stored_by_the_time_it_is_answered(server, size):
    assert deliver(server, push(server, number := next(numbers), title="größe 速度").ljust(size)) == 202
    assert is_stored(server, number)


def test_a_form_encoded_delivery_is_taken(server):
    body = urlencode({"payload": push(server, number := next(numbers))}).encode()
    assert deliver(server, body, content_type="application/x-www-form-urlencoded") == 202
    assert is_stored(server, number)


def test_an_oversized_body_is_refused(server):
    assert deliver(server, push(server, next(numbers)).ljust(MAX_BODY_BYTES + 1)) == 413


@pytest.mark.parametrize(
    ("body", "changes", "status"),
    [
        (b"{", {}, 400),
        (b"\xff", {}, 400),
        (b"[" * 100_000, {}, 400),
        (b"{}", {"x_github_event": None}, 400),
        (b"{}", {"content_type": "text/plain"}, 400),
        (b"{}", {"content_type": "application/json; charset=unknown"}, 400),
        (b"[]", {}, 202),
        (b"", {}, 202),
        (b"{}", {"x_github_event": "ping"}, 202),
    ],
    ids=range(9),
)
def test_malformed_deliveries_crash_nothing(server, body, changes, status):
    assert deliver(server, body, **changes) == status


def test_a_delivery_with_a_null_field_is_stored_and_one_that_names_nothing_is_logged(server):
    body = push(server, number := next(numbers), action="labeled", label={"name": "run-bench"}, sender=None)
    assert deliver(server, body) == 202
    assert is_stored(server, number)
    assert deliver(server, push(server, next(numbers), repository=None), x_github_delivery="nameless") == 202
    [entry] = [entry for entry in server.logged("delivery") if entry["id"] == "nameless"]
    assert (entry["level"], entry["jobs"]) == ("warning", []) and "repository.full_name" in entry["answer"]


def test_a_repositorys_own_webhook_is_refused(server):
    assert deliver(server, push(server, next(numbers), installation=None)) == 400


def test_githubs_example_payloads_are_taken(server):
    kinds = json.loads(need_file("openapi/webhook-examples.json").read_text())
    for kind in kinds:
        for example in kind["examples"]:
            example["installation"] = {"id": 1}
            if example.get("repository"):
                example["repository"]["clone_url"] = f"{server.github.url}/example.git"
            assert deliver(server, json.dumps(example).encode(), x_github_event=kind["name"]) == 202


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_that_takes_no_more_is_a_503_until_it_has_room(server):
    process, body = psutil.Process(server.process.pid), push(server, number := next(numbers))
    before = process.rlimit(resource.RLIMIT_FSIZE)
    process.rlimit(resource.RLIMIT_FSIZE, (1, before[1]))
    try:
        assert deliver(server, body) == 503
        assert not is_stored(server, number)
    finally:
        process.rlimit(resource.RLIMIT_FSIZE, before)
    assert deliver(server, body) == 202
    assert is_stored(server, number)


def test_health_and_metrics(server):
    before = server.metric("pawl_deliveries_total", status="401")
    deliver(server, b"{}", x_hub_signature_256=None)
    assert server.metric("pawl_deliveries_total", status="401") == before + 1
    assert server.request("/healthz") == (200, "ok\n")
    assert "acme" not in server.request("/metrics")[1]
