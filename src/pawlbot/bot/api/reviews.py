"""A pull request's reviews and their comments on lines. Both are called remarks here, and can hold commands."""

from collections.abc import Sequence
from dataclasses import replace

from pawlbot.bot.api.comments import DAY, Comment, comment_of
from pawlbot.bot.record import Record, RemarksRead
from pawlbot.bot.services import Services
from pawlbot.github.payloads import LineCommentPayload, ReviewPayload

_OVERLAP_SECONDS = 120  # a remark can be listed after one that is this much newer
_MOST_NAMED = 200  # so that a flood does not outgrow the record


class Reviews:
    def __init__(self, services: Services, repository: str) -> None:
        self._github = services.github
        self._slug = services.identity.slug
        self._repository = repository

    async def remarks(self, number: int) -> tuple[Comment, ...]:
        """Those that people have submitted. Every comment on a line belongs to a review."""
        listing = await self._github.get_all("/repos/{+repo}/pulls/{n}/reviews", repo=self._repository, n=number)
        reviews = {each.id: each for each in ReviewPayload.read_all(listing) if each.user.is_person}
        submitted = {key: review.submitted_at for key, review in reviews.items() if review.submitted_at}
        if not submitted:
            return ()
        listing = await self._github.get_all("/repos/{+repo}/pulls/{n}/comments", repo=self._repository, n=number)
        lines = [each for each in LineCommentPayload.read_all(listing) if each.pull_request_review_id in submitted]
        found = [_review(reviews[key], at) for key, at in submitted.items()]
        found += [_line(each, submitted[each.pull_request_review_id]) for each in lines]
        return tuple(replace(remark, slug=self._slug) for remark in found)


def _review(review: ReviewPayload, at: float) -> Comment:
    body, author = review.body.replace("\r\n", "\n"), review.user.login
    return Comment(id=review.id, author=author, body=body, at=at, origin="review", commit=review.commit_id, shown_at=at)


def _line(line: LineCommentPayload, submitted: float) -> Comment:
    edited = line.updated_at > max(line.created_at, submitted) + 1  # submitting a pending review updates its comments
    return replace(comment_of(line), origin="line", commit=line.original_commit_id, shown_at=submitted, edited=edited)


def unread_remarks(remarks: Sequence[Comment], read: RemarksRead, now: float) -> list[Comment]:
    """An old one is left alone, as it may have been edited at any time since."""
    since = max(read.until, now - DAY)
    return [remark for remark in remarks if remark.shown_at > since and remark.reply not in read.later]


def all_read(remarks: Sequence[Comment], read: RemarksRead) -> RemarksRead:
    """Ids give no order here: a review gets its id when it is begun."""
    until = max([read.until, *(remark.shown_at - _OVERLAP_SECONDS for remark in remarks)])
    if sum(remark.shown_at > until for remark in remarks) > _MOST_NAMED:
        until = max(remark.shown_at for remark in remarks)
    later = tuple(sorted(each.reply for each in remarks if each.shown_at > until))
    return replace(read, until=until, later=later, held=())


def on_hold(unread: Sequence[Comment], read: RemarksRead) -> RemarksRead:
    """So that a reaction alone does not make an old remark look answered."""
    old = [each for each in unread if each.origin != "comment" and each.shown_at <= read.answered_until]
    return replace(read, held=tuple(sorted(each.reply for each in old if each.asks_something))[:_MOST_NAMED])


def line_waivers(record: Record) -> set[int]:
    """The comments on lines that waivers rest on."""
    return {waiver.grant.id for waiver in record.waivers.values() if waiver.grant.origin == "line"}


def line_ids(remarks: Sequence[Comment]) -> set[int]:
    return {remark.id for remark in remarks if remark.origin == "line"}
