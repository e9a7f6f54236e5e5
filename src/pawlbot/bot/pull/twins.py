"""Open pull requests with the same head. A check belongs to a commit, so theirs has to show the worst of them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.site import Site
from pawlbot.bot.record import Headline, Record, digest
from pawlbot.bot.record_line import NewerRecordError

MOST_TWINS = 10  # past that none is read, as each look would read them all, and lead to a look at each


class Twin(NamedTuple):
    pull: Pull
    record: Record | None

    @property
    def checks(self) -> dict[str, Headline] | None:
        """What its checks say of it alone. None until the bot has looked at its present head and base."""
        own = self.record.own_checks if self.record else None
        current = own and (own.commit, own.base_branch) == (self.pull.head, self.pull.base_branch)
        return own.by_kind if own and current else None

    @property
    def fingerprint(self) -> str:
        return digest(self.checks)


def fingerprints(twins: Iterable[Twin]) -> dict[int, str]:
    return {twin.pull.number: twin.fingerprint for twin in twins}


async def find_twins(site: Site, pull: Pull, record: Record) -> tuple[Twin, ...]:
    recent, complete = await site.pulls.list_recent()
    listed = {other.number: other for other in recent if other.head == pull.head and other.number != pull.number}
    if len(listed) > MOST_TWINS:
        return await with_records(site, list(listed.values()))
    # One that is too old for the listing has left a check on the commit.
    posted = [] if complete else [check.number for check in await site.checks.on(pull.head) if check.number]
    return await with_records(site, await _still_at(site, pull.head, {*listed, *record.twins, *posted} - {pull.number}))


async def _still_at(site: Site, head: str, numbers: set[int]) -> list[Pull]:
    present = [await site.pulls.get(number) for number in sorted(numbers)]
    return [pull for pull in present if pull and pull.open and pull.head == head]


async def with_records(site: Site, pulls: Sequence[Pull]) -> tuple[Twin, ...]:
    twins = []
    for pull in sorted(pulls, key=lambda pull: pull.number):
        record = None
        with suppress(NewerRecordError):
            record = (await site.comments.thread(pull.number)).record if len(pulls) <= MOST_TWINS else None
        twins.append(Twin(pull, record))
    return tuple(twins)
