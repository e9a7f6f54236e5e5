import asyncio
import socket
import time
from dataclasses import replace

import pytest

from pawlbot.github import client as client_module
from pawlbot.github.auth import App, PlainToken
from pawlbot.github.client import GitHub
from pawlbot.github.errors import (
    GitHubError,
    RateLimitedError,
    RefusedError,
    TooLargeError,
    UnavailableError,
    UnknownOutcomeError,
)
from pawlbot.github.limits import RateLimits
from pawlbot.github.transport import Answer, KeptAnswers, connect
from tests.fake_github.runs import FakeRun

REPO = "/repos/acme/project"
COMMENTS = f"{REPO}/issues/1/comments"


@pytest.fixture(autouse=True)
def _no_backoff(monkeypatch):
    monkeypatch.setattr(client_module, "_FIRST_BACKOFF", 0)


@pytest.fixture
def pull(github):
    return github.create_repository(files={"a.py": ""}, private=True).open_pull({"b.py": ""})


@pytest.fixture
async def app(github):
    async with connect(github.api_url) as transport:
        yield App(replace(transport, patience=5), str(github.app.id), github.app.private_key.encode())


@pytest.fixture
def client(app, pull):
    return app.installation(pull.repo.installation.id)


def statuses(github, ending):
    return [call.status for call in github.calls if call.path.endswith(ending)]


async def test_one_token_serves_concurrent_calls_and_is_renewed_when_rejected(github, client):
    await asyncio.gather(*(client.get(REPO) for _ in range(5)))
    assert statuses(github, "access_tokens") == [201]
    github.advance(3601)
    await client.post(COMMENTS, {"body": "once"})
    assert statuses(github, "comments") == [401, 201]


async def test_a_token_is_renewed_before_it_expires(github, client):
    github.token_lifetime = 200
    assert await client.token() != await client.token()


async def test_the_clock_is_githubs(github, app, client):
    github.advance(-86400)
    before = github.now()
    await client.get(REPO)
    assert before - 1 <= app.now() < before + 3600


async def test_identity(github, client):
    assert (await client.identity()).login == (await client.identity()).login == "pawl[bot]"
    assert statuses(github, "/app") == [200]


async def test_a_plain_token_on_an_enterprise_server(enterprise_github):
    repo = enterprise_github.create_repository(files={"a.py": ""})
    async with connect(enterprise_github.api_url + "/") as transport:
        client = GitHub(transport, PlainToken(repo.actions_token()))
        assert (await client.get("/repos/{+repo}", repo=repo.full_name))["id"] == repo.id
        assert (await client.identity()).login == "github-actions[bot]"
        with pytest.raises(RefusedError, match="Bad credentials"):
            await GitHub(transport, PlainToken("wrong")).get(REPO)


async def test_etags_belong_to_one_installation_and_give_fresh_objects(github, app, client):
    (await client.get(REPO))["name"] = "changed by the caller"
    assert (await client.get(REPO))["name"] == "project"
    stranger = app.installation(github.create_repository("other/thing").installation.id)
    assert await stranger.find(REPO) is None
    assert statuses(github, REPO) == [200, 304, 404]


async def test_a_page_that_appears_after_a_full_one_is_found(pull, client):
    for number in range(100):
        pull.comment(str(number))
    assert len(await client.get_all(COMMENTS)) == 100
    pull.comment("100")
    for _ in range(2):
        assert [comment["body"] for comment in await client.get_all(COMMENTS)] == [str(n) for n in range(101)]


async def test_a_wrapped_listing_needs_its_key(client):
    assert len(await client.get_all("/installation/repositories", key="repositories")) == 1
    with pytest.raises(TypeError, match="pass `key`"):
        await client.get_all("/installation/repositories")


@pytest.mark.parametrize("name", ["a b/c?d#e%2F{x}", "größe", "../../comments"])
async def test_a_variable_stays_one_path_segment(pull, client, name):
    pull.label(name)
    for _ in range(2):
        await client.delete(REPO + "/issues/1/labels/{name}", name=name)
    assert pull.labels == []


@pytest.mark.parametrize("status", [502, 0])
async def test_only_safe_requests_are_repeated(github, pull, client, status):
    github.faults.fail("POST .*/comments", status, after_effect=True)
    with pytest.raises(UnknownOutcomeError):
        await client.post(COMMENTS, {"body": "once"})
    [comment] = pull.comments
    github.faults.fail("PATCH", status, times=2, after_effect=True)
    await client.patch(REPO + "/issues/comments/{id}", {"body": "edited"}, id=comment.id)
    github.faults.fail("GET", status, times=99)
    with pytest.raises(UnavailableError):
        await client.get(REPO)


async def test_a_post_that_never_left_has_a_known_outcome():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        async with connect(f"http://127.0.0.1:{unused.getsockname()[1]}") as transport:
            with pytest.raises(UnavailableError, match="Cannot connect"):
                await GitHub(transport, PlainToken("token")).post(COMMENTS, {"body": "x"})


@pytest.mark.parametrize("status", [403, 429])
async def test_a_short_retry_after_is_waited_out(github, pull, client, status):
    github.faults.limit("POST .*/comments", status, retry_after=1)
    started = time.monotonic()
    await client.post(COMMENTS, {"body": "once"})
    assert time.monotonic() - started >= 1 and len(pull.comments) == 1


@pytest.mark.parametrize(("retry_after", "least"), [(600, 500), (None, 5)])
async def test_a_long_limit_stops_every_call_of_that_installation_only(github, app, client, retry_after, least):
    github.faults.limit("GET /repos", retry_after=retry_after)
    for _ in range(2):
        with pytest.raises(RateLimitedError) as raised:
            await client.get(REPO)
    assert raised.value.seconds > least and statuses(github, REPO) == [403]
    assert await app.installation(github.create_repository("other/thing").installation.id).get("/repos/other/thing")


async def test_a_spent_quota_is_not_called_on(github, client):
    github.quota = 1
    await client.get(REPO)
    with pytest.raises(RateLimitedError):
        await client.get(COMMENTS)
    assert statuses(github, "comments") == []


async def test_a_missing_permission_is_no_rate_limit(github, client):
    github.app.permissions |= {"pull_requests": "read", "issues": "read"}
    with pytest.raises(RefusedError, match="not accessible") as raised:
        await client.post(COMMENTS, {"body": "x"})
    assert raised.value.status == 403


async def test_creation_is_paced(monkeypatch):
    pauses = []

    async def sleep(seconds):
        pauses.append(round(seconds / 60))

    monkeypatch.setattr(asyncio, "sleep", sleep)
    limits = RateLimits(patience=5, posts_per_minute=2)
    for _ in range(5):
        await limits.wait(creating=True)
        await limits.wait(creating=False)
    assert pauses == [0, 0, 1, 1, 2]


async def test_downloads_are_limited(pull, client):
    artifact = FakeRun(pull.repo, "any.yml", "developer", title="", pull=pull).upload(b"\xff" * 1000)
    path = f"{REPO}/actions/artifacts/{artifact.id}/zip"
    assert await client.download(path, limit=1000) == artifact.content
    with pytest.raises(TooLargeError):
        await client.download(path, limit=999)
    artifact.expired = True
    with pytest.raises(RefusedError, match="410"):
        await client.download(path, limit=1000)


async def test_a_token_goes_to_no_other_origin(client, enterprise_github):
    with pytest.raises(GitHubError, match="Refusing to send a token"):
        await client.get(enterprise_github.api_url + REPO)
    assert enterprise_github.calls == []


def test_kept_answers_are_bounded_and_the_oldest_go_first():
    kept = KeptAnswers(limit=250_000)
    for url in "abac":
        kept.keep("owner", url, Answer(200, {}, bytes(100_000)))
    assert [url for url in "abc" if kept.get("owner", url)] == ["a", "c"]
