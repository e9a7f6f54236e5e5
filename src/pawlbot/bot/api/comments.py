"""A pull request's conversation: other people's commands, and the bot's own comments."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from pawlbot.bot import record as records
from pawlbot.bot.record import NewerRecordError, Record
from pawlbot.bot.services import Services
from pawlbot.bot.subjects import Source
from pawlbot.github.errors import RefusedError
from pawlbot.github.payloads import login_of, seconds, timestamp
from pawlbot.results.runs import RUN_KINDS

RECORD = "record"
DAY = 86_400
_OWN_MARKER = re.compile(r"<!-- pawl:([a-z0-9-]+) ")


@dataclass(frozen=True, kw_only=True)
class Comment:
    id: int
    author: str
    body: str
    at: float
    edited: bool = False
    has_eyes: bool = False  # someone, usually the bot, has reacted as the bot does

    @property
    def text(self) -> str:
        """One of the bot's comments, without its hidden first line."""
        return self.body.partition("\n")[2].strip()


@dataclass
class Thread:
    number: int
    total: int = 0
    ids: set[int] = field(default_factory=set)
    commands: list[Comment] = field(default_factory=list)  # comments by people that mention `/pawl`
    own: dict[str, Comment] = field(default_factory=dict)  # by the name in the marker
    duplicates: list[Comment] = field(default_factory=list)
    record: Record | None = None
    copy: Record | None = None  # without a record, what the runs' comments hold of it

    @property
    def remembered(self) -> Record:
        return self.record or self.copy or Record()

    def text_of(self, name: str) -> str:
        return self.own[name].text if name in self.own else ""


class Comments:
    def __init__(self, services: Services, source: Source) -> None:
        self._services = services
        self._github = services.github
        self._repository = source.name
        self._repository_id = source.id

    async def thread(self, number: int) -> Thread:
        listing = await self._github.get_all("/repos/{+repo}/issues/{n}/comments", repo=self._repository, n=number)
        return self._thread(number, listing)

    async def threads_since(self, moment: float) -> dict[int, Thread]:
        """The comments written or edited since then, on every issue and pull request."""
        since = timestamp(moment // DAY * DAY)  # a steady address lets GitHub answer "not modified" for free
        grouped = defaultdict(list)
        async for data in self._github.each(
            "/repos/{+repo}/issues/comments{?since}", repo=self._repository, since=since
        ):
            grouped[int(data["issue_url"].rpartition("/")[2])].append(data)
        threads = {}
        for number, listing in grouped.items():
            with suppress(NewerRecordError):
                threads[number] = self._thread(number, listing)
        return threads

    async def save(self, thread: Thread, record: Record, text: str) -> None:
        """Write the record and the report, which share a comment."""
        if (record, text.strip()) != (thread.record, thread.text_of(RECORD)):
            line = records.encode(record, self._services.record_key, self._place(thread.number))
            await self._write(thread, RECORD, f"{line}\n{text.strip()}")
            thread.record = record

    async def show(self, thread: Thread, name: str, text: str, copy: Record | None = None) -> None:
        """Create or edit the bot's comment of this name, unless it already says this, of the same runs."""
        if text.strip() != thread.text_of(name) or _nonces(copy) != _nonces(self._copy_in(thread, name)):
            hidden = copy and records.encode(copy, self._services.record_key, f"{self._place(thread.number)}/{name}")
            await self._write(thread, name, f"{_marker(name)}{hidden or ''}\n{text.strip()}")

    async def acknowledge(self, comment: Comment) -> None:
        path = "/repos/{+repo}/issues/comments/{id}/reactions"
        with suppress(RefusedError):  # the comment is gone, or the conversation is locked
            await self._github.post(path, {"content": "eyes"}, repeatable=True, repo=self._repository, id=comment.id)

    async def was_acknowledged(self, comment: Comment) -> bool:
        path = "/repos/{+repo}/issues/comments/{id}/reactions?content=eyes"
        reactions = await self._github.get_all(path, repo=self._repository, id=comment.id) if comment.has_eyes else []
        return any(login_of(reaction["user"]) == self._services.identity.login for reaction in reactions)

    async def drop_duplicates(self, thread: Thread) -> None:
        for comment in thread.duplicates:
            await self._github.delete("/repos/{+repo}/issues/comments/{id}", repo=self._repository, id=comment.id)

    async def _write(self, thread: Thread, name: str, body: str) -> None:
        if existing := thread.own.get(name):
            path = "/repos/{+repo}/issues/comments/{id}"
            data = await self._github.patch(path, {"body": body}, repo=self._repository, id=existing.id)
        else:
            path = "/repos/{+repo}/issues/{n}/comments"
            data = await self._github.post(path, {"body": body}, repo=self._repository, n=thread.number)
        thread.own[name] = _comment(data)

    def _thread(self, number: int, listing: list[dict[str, Any]]) -> Thread:
        by_id = {data["id"]: data for data in listing}
        thread = Thread(number, len(by_id), set(by_id))
        for _, data in sorted(by_id.items()):
            comment = _comment(data)
            if comment.author == self._services.identity.login:
                _add_own(thread, comment)
            elif _may_command(data):
                thread.commands.append(comment)
        if RECORD in thread.own:
            thread.record = records.decode(thread.own[RECORD].body, self._services.record_key, self._place(number))
        if thread.record is None:
            parts = [part for verb in RUN_KINDS if (part := self._copy_in(thread, verb))]
            thread.copy = reduce(Record.with_part, parts) if parts else None
        return thread

    def _copy_in(self, thread: Thread, name: str) -> Record | None:
        body = thread.own[name].body.removeprefix(_marker(name)) if name in thread.own else ""
        return records.decode(body, self._services.record_key, f"{self._place(thread.number)}/{name}")

    def _place(self, number: int) -> str:
        return f"{self._repository_id}/{number}"


def reply_name(origin: str, origin_id: int) -> str:
    return f"reply-{origin}-{origin_id}"


def _marker(name: str) -> str:
    return f"<!-- pawl:{name} -->"


def _nonces(copy: Record | None) -> list[str]:
    return [run.request.nonce for run in copy.runs.values()] if copy else []


def _comment(data: dict[str, Any]) -> Comment:
    return Comment(
        id=data["id"],
        author=login_of(data["user"]),
        body=(data["body"] or "").replace("\r\n", "\n"),
        at=seconds(data["created_at"]),
        edited=data["updated_at"] != data["created_at"],
        has_eyes=bool(data.get("reactions", {}).get("eyes")),
    )


def _add_own(thread: Thread, comment: Comment) -> None:
    if marker := _OWN_MARKER.match(comment.body):
        if marker[1] in thread.own:
            thread.duplicates.append(comment)
        else:
            thread.own[marker[1]] = comment


def _may_command(data: dict[str, Any]) -> bool:
    by_a_person = bool(data["user"]) and data["user"]["type"] != "Bot"
    return by_a_person and "/pawl" in (data["body"] or "").lower()
