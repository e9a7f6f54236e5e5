"""The branch `pawl/history` on GitHub. Git reads it, at no cost in API calls, and the API writes it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pawlbot.bot.analysis.repository import open_mirror
from pawlbot.bot.api.site import Site
from pawlbot.bot.history.watch import WATCH_FILE, BranchWatch, decode_watch, encode_watch
from pawlbot.bot.record_line import NewerRecordError, signature
from pawlbot.errors import PawlError
from pawlbot.git.repository import HISTORY_BRANCH
from pawlbot.github.errors import RefusedError
from pawlbot.github.record_key import unsigned_until
from pawlbot.history.branch import read_records
from pawlbot.history.records import Signer, files_of
from pawlbot.history.state import fold
from pawlbot.results.common import to_json
from pawlbot.results.history import HistoryRecord, HistoryState

_TITLE = "Add to the history [skip ci]"
_RACE = re.compile("not a fast.forward|already exists")  # git may not show the other writer's commit yet


class OvertakenError(PawlError):
    """Another writer moved the branch first, so what was decided has to be decided again."""


class UnwritableError(PawlError):
    """The bot may not write the branch."""


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What the bot has signed."""

    tip: str | None = None
    watch: BranchWatch = field(default_factory=BranchWatch)
    state: HistoryState = field(default_factory=HistoryState)
    lost: tuple[HistoryRecord, ...] = ()  # which `state` counts, and the branch no longer has
    intact: bool = True


async def read_watch(site: Site, tip: str | None) -> BranchWatch | None:
    """What the branch holds now, for those who only look on. None if a newer Pawl wrote it."""
    if tip is None:
        return BranchWatch()
    await site.mirror.fetch([tip])
    with suppress(NewerRecordError):
        return await site.offload(_watch_at, site.mirror.path, tip, _signer(site)) or BranchWatch()
    return None


async def read_present(site: Site) -> Contents:
    tip = await site.tip_of(HISTORY_BRANCH)
    return await site.offload(_read, site.mirror.path, tip, _signer(site), []) if tip else Contents()


async def read_whole(site: Site, tip: str | None) -> Contents:
    """With all that the bot's own last push had. Someone may since have deleted, rewound or edited the branch."""
    push, earlier = await site.branches.last_own_push(HISTORY_BRANCH), []
    if push and await site.fetch_surviving([push.commit]):
        earlier = [(push.commit, _signer(site))] if push.commit != tip else []
        if push.at <= unsigned_until(site.services.record_key):
            earlier.append((push.commit, partial(_sign, b"", site.source.id)))
    return await site.offload(_read, site.mirror.path, tip, _signer(site), earlier)


async def save(site: Site, contents: Contents, watch: BranchWatch, records: Sequence[HistoryRecord] = ()) -> Contents:
    """Write both in one commit, which lands only if the branch is still as it was read."""
    if watch == contents.watch and contents.intact and not records:
        return contents
    sign, watch = _signer(site), replace(watch, serial=contents.watch.serial + 1)
    files = {path: content.decode() for path, content in files_of([*contents.lost, *records], sign).items()}
    commit = None
    try:
        commit = await site.branches.commit(contents.tip, files | {WATCH_FILE: encode_watch(watch, sign)}, _TITLE)
        await site.branches.point(HISTORY_BRANCH, commit, exists=contents.tip is not None, force=False)
    except RefusedError as error:
        if commit and (_RACE.search(str(error)) or await site.tip_of(HISTORY_BRANCH) != contents.tip):
            raise OvertakenError from error
        raise UnwritableError(str(error)) from error
    return Contents(tip=commit, watch=watch, state=fold(records, contents.state))


def _signer(site: Site) -> Signer:
    return partial(_sign, site.services.record_key, site.source.id)


def _sign(key: bytes, repository_id: int, content: bytes) -> str:
    return signature(key, f"{repository_id}/history", content.decode("latin-1"))


def _watch_at(mirror: Path, commit: str, sign: Signer) -> BranchWatch | None:
    with open_mirror(mirror) as repository:
        return decode_watch(repository.read_file(commit, WATCH_FILE) or b"", sign)


def _read(mirror: Path, tip: str | None, sign: Signer, earlier: Sequence[tuple[str, Signer]]) -> Contents:
    with open_mirror(mirror) as repository:
        records = read_records(repository, [tip] if tip else [], sign).records
        before = [each for commit, signer in earlier for each in read_records(repository, [commit], signer).records]
    present = set(map(to_json, records)) if before else set()
    lost = tuple({text: each for each in before if (text := to_json(each)) not in present}.values())
    own = (tip and _watch_at(mirror, tip, sign)) or BranchWatch()
    watches = [own, *filter(None, (_watch_at(mirror, commit, signer) for commit, signer in earlier))]
    watch = max(watches, key=lambda each: each.serial)
    return Contents(tip=tip, watch=watch, state=fold([*records, *lost]), lost=lost, intact=watch is own and not lost)
