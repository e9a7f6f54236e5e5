"""A pull request's conversation: other people's commands, and the bot's own comments."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Literal

from pawlbot.bot import record_line
from pawlbot.bot.commands import Command, may_command, mentions, parse_commands
from pawlbot.bot.record import Record
from pawlbot.bot.record_line import NewerRecordError
from pawlbot.bot.services import Services
from pawlbot.bot.subjects import Source
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.github.errors import RefusedError
from pawlbot.github.payloads import CommentPayload, ReactionPayload, WrittenPayload, timestamp
from pawlbot.github.record_key import unsigned_until

RECORD = "record"
DAY = 86_400
RUNS_MARKER = "\n\n<!-- pawl:runs -->\n"  # between the report and the runs that have no comment of their own yet
_OWN_MARKER = re.compile(r"<!-- pawl:([a-z0-9-]+) ")


@dataclass(frozen=True, kw_only=True)
class Comment:
    id: int
    author: str
    body: str
    at: float
    edited: bool = False
    has_eyes: bool = False  # someone, usually the bot, has reacted as the bot does
    updated: float = 0
    slug: str = "pawl"  # of the App, which a command may mention
    origin: Literal["comment", "review", "line"] = "comment"
    commit: str = ""  # that a review, or its comment on a line, was written for
    shown_at: float = 0  # when that review was submitted

    @cached_property
    def commands(self) -> list[Command]:
        """A mere mention counts as talk."""
        talk = [Command("", by_mention=True)]
        return parse_commands(self.body, self.slug) or (talk if mentions(self.body, self.slug) else [])

    @property
    def asks_something(self) -> bool:
        return not all(command.is_talk for command in self.commands)

    @property
    def reply(self) -> str:
        return reply_name(self.origin, self.id)


@dataclass(frozen=True, kw_only=True)
class Thread:
    number: int
    ids: frozenset[int] = frozenset()  # of all listed comments
    commands: tuple[Comment, ...] = ()  # comments by people that may hold a command, oldest first
    own: Mapping[str, Comment] = field(default_factory=dict)  # by the name in the marker
    duplicates: tuple[int, ...] = ()  # the bot's comments that repeat the name of an earlier one
    record: Record | None = None
    copy: Record | None = None  # without a record, what the runs' comments hold of it

    @property
    def remembered(self) -> Record:
        return self.record or self.copy or Record()

    @property
    def report(self) -> str:
        return self.text_of(RECORD).partition(RUNS_MARKER)[0]

    def text_of(self, name: str) -> str:
        """One of the bot's comments, without its hidden first line."""
        return self.own[name].body.partition("\n")[2].strip() if name in self.own else ""


class Comments:
    def __init__(self, services: Services, source: Source) -> None:
        self._github = services.github
        self._login = services.identity.login
        self._slug = services.identity.slug
        self._key = services.record_key
        self._repository = source.name
        self._repository_id = source.id

    async def thread(self, number: int) -> Thread:
        listing = await self._github.get_all("/repos/{+repo}/issues/{n}/comments", repo=self._repository, n=number)
        return self._thread(number, CommentPayload.read_all(listing))

    async def threads_since(self, moment: float) -> dict[int, Thread]:
        """The comments written or edited since then, on every issue and pull request."""
        since = timestamp(moment // DAY * DAY)  # a steady address lets GitHub answer "not modified" for free
        grouped = defaultdict(list)
        path = "/repos/{+repo}/issues/comments{?since}"
        async for data in self._github.each(path, repo=self._repository, since=since):
            comment = CommentPayload.read(data)
            grouped[comment.number].append(comment)
        threads = {}
        for number, listing in grouped.items():
            with suppress(NewerRecordError):
                threads[number] = self._thread(number, listing)
        return threads

    async def save(self, thread: Thread, record: Record, text: str) -> Thread:
        """Write the record and the report, which share a comment, unless neither has changed."""
        if (record, text.strip()) == (thread.record, thread.text_of(RECORD)):
            return thread
        line = record_line.encode(record, self._key, self._place(thread.number))
        return replace(await self._write(thread, RECORD, f"{line}\n{text.strip()}"), record=record)

    async def show(self, thread: Thread, name: str, text: str, copy: Record | None = None) -> Thread:
        """Create or edit the bot's comment of this name, unless it already says this, of the same runs."""
        if text.strip() == thread.text_of(name) and _nonces(copy) == _nonces(self._copy_in(thread, name)):
            return thread
        hidden = record_line.encode(copy, self._key, f"{self._place(thread.number)}/{name}") if copy else ""
        return await self._write(thread, name, f"{_marker(name)}{hidden}\n{text.strip()}")

    async def delete(self, comment_id: int) -> None:
        await self._github.delete("/repos/{+repo}/issues/comments/{id}", repo=self._repository, id=comment_id)

    async def acknowledge(self, comment_id: int, *, on_line: bool) -> None:
        path = "/repos/{+repo}/" + ("pulls" if on_line else "issues") + "/comments/{id}/reactions"
        with suppress(RefusedError):  # the comment is gone, or the conversation is locked
            await self._github.post(path, {"content": "eyes"}, repeatable=True, repo=self._repository, id=comment_id)

    async def was_acknowledged(self, comment: Comment) -> bool:
        path = "/repos/{+repo}/issues/comments/{id}/reactions?content=eyes"
        listing = await self._github.get_all(path, repo=self._repository, id=comment.id) if comment.has_eyes else []
        return any(reaction.user.login == self._login for reaction in ReactionPayload.read_all(listing))

    async def _write(self, thread: Thread, name: str, body: str) -> Thread:
        if existing := thread.own.get(name):
            path = "/repos/{+repo}/issues/comments/{id}"
            data = await self._github.patch(path, {"body": body}, repo=self._repository, id=existing.id)
        else:
            path = "/repos/{+repo}/issues/{n}/comments"
            data = await self._github.post(path, {"body": body}, repo=self._repository, n=thread.number)
        return replace(thread, own={**thread.own, name: comment_of(CommentPayload.read(data))})

    def _thread(self, number: int, listing: list[CommentPayload]) -> Thread:
        by_id = {comment.id: comment for comment in listing}
        commands, duplicates = [], []
        own: dict[str, Comment] = {}
        for _, comment in sorted(by_id.items()):
            marker = _OWN_MARKER.match(comment.body) if comment.user.login == self._login else None
            if marker and marker[1] in own:
                duplicates.append(comment.id)
            elif marker:
                own[marker[1]] = comment_of(comment)
            elif comment.user.is_person and may_command(comment.body):
                commands.append(replace(comment_of(comment), slug=self._slug))
        ids = frozenset(by_id)
        return self._with_record(
            Thread(number=number, ids=ids, commands=tuple(commands), own=own, duplicates=tuple(duplicates))
        )

    def _with_record(self, thread: Thread) -> Thread:
        if record := self._decode(thread.own.get(RECORD), "", self._place(thread.number)):
            return replace(thread, record=record)
        parts = [part for verb in RUN_KINDS if (part := self._copy_in(thread, verb))]
        return replace(thread, copy=reduce(Record.with_part, parts)) if parts else thread

    def _copy_in(self, thread: Thread, name: str) -> Record | None:
        return self._decode(thread.own.get(name), _marker(name), f"{self._place(thread.number)}/{name}")

    def _decode(self, comment: Comment | None, marker: str, place: str) -> Record | None:
        if comment is None:
            return None
        body, predates_key = comment.body.removeprefix(marker), comment.updated <= unsigned_until(self._key)
        return record_line.decode(body, self._key, place) or (
            record_line.decode(body, b"", place) if predates_key else None
        )

    def _place(self, number: int) -> str:
        return f"{self._repository_id}/{number}"


def reply_name(origin: str, origin_id: int) -> str:
    return f"reply-{origin}-{origin_id}"


def _marker(name: str) -> str:
    return f"<!-- pawl:{name} -->"


def _nonces(copy: Record | None) -> list[str]:
    return [*(run.nonce for run in copy.runs.values()), *(card.nonce for card in copy.scorecards)] if copy else []


def comment_of(comment: WrittenPayload) -> Comment:
    return Comment(
        id=comment.id,
        author=comment.user.login,
        body=comment.body.replace("\r\n", "\n"),
        at=comment.created_at,
        edited=comment.updated_at > comment.created_at + 1,  # a new comment's times can be a second apart
        has_eyes=comment.eyes > 0,
        updated=comment.updated_at,
    )
