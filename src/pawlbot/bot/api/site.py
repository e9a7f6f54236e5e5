"""One repository on GitHub, with everything that a look uses to reach it."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from pawlbot.bot.api.branches import Branches
from pawlbot.bot.api.checks import Check, Checks, check_name
from pawlbot.bot.api.comments import Comments
from pawlbot.bot.api.issues import Issues
from pawlbot.bot.api.pulls import Pulls
from pawlbot.bot.api.reviews import Reviews
from pawlbot.bot.api.workflow import Workflow
from pawlbot.bot.mirror import TransferError
from pawlbot.bot.services import Arguments, Services, T
from pawlbot.bot.subjects import FollowUp, Source
from pawlbot.errors import PawlError
from pawlbot.github.approvals import Timeline

_MOST_UNFETCHABLE = 5


class Site:
    def __init__(self, source: Source, services: Services) -> None:
        self.source = source
        self.services = services
        self.mirror = services.mirror
        self.now = services.clock
        self.pulls = Pulls(services, source.name)
        self.timeline = Timeline(services.github, source.name)
        self.comments = Comments(services, source)
        self.issues = Issues(services, source.name)
        self.reviews = Reviews(services, source.name)
        self.checks = Checks(services, source)
        self.branches = Branches(services, source.name)
        self.workflow = Workflow(services, source.name)

    async def offload(self, function: Callable[[*Arguments], T], /, *arguments: *Arguments) -> T:
        """Run an analysis in a worker. A bug in it becomes a `PawlError`, which is reported and not retried."""
        try:
            return await self.services.offload(function, *arguments)
        except RuntimeError as error:
            logging.getLogger(__name__).exception("The analysis failed")
            cause = str(error).strip().rpartition("\n")[2]
            raise PawlError(f"Internal error ({cause}). Please report it, with the bot's log.") from error

    def look_at(self, number: int) -> FollowUp:
        return FollowUp(self.source.pull(number))

    async def tip_of(self, branch: str) -> str | None:
        return await self.mirror.fetch_ref(f"refs/heads/{branch}")

    async def checks_for(self, base_branch: str, checks: Sequence[Check]) -> list[Check]:
        """Makes optional those that are wanted only if required, and that the branch does not require."""
        in_doubt = {check_name(check.kind) for check in checks if check.if_required and not check.optional}
        spared = await self.branches.not_required(base_branch, in_doubt)
        return [replace(check, optional=True) if check_name(check.kind) in spared else check for check in checks]

    async def fetch_surviving(self, commits: Iterable[str]) -> set[str]:
        """Fetch those of the commits that GitHub still has. A force push can leave one to be collected."""
        wanted = sorted(set(commits))
        try:
            await self.mirror.fetch(wanted)
        except TransferError as error:
            if not any(refusal in str(error) for refusal in ("not our ref", "unadvertised object")):
                raise
            if len(wanted) == 1:
                return set()
            half = len(wanted) // 2
            return await self.fetch_surviving(wanted[:half]) | await self.fetch_surviving(wanted[half:])
        return set(wanted)

    async def fetch_neighbours(self, commits: Iterable[str]) -> None:
        """Fetch other pull requests' commits. One that can't be had, as when it fills the disk, holds up no other."""
        wanted, failures = sorted(set(commits)), 0
        with suppress(TransferError):
            await self.fetch_surviving(wanted)
            return
        for commit in wanted:
            try:
                await self.fetch_surviving([commit])
            except TransferError:
                failures += 1
                if failures > _MOST_UNFETCHABLE:  # then the trouble is with the remote
                    raise
