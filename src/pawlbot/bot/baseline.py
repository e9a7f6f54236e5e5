"""The one pull request that keeps the baseline file, so that nobody else has to touch it."""

from collections import defaultdict

from pawlbot.bot.analysis.baseline import Proposal, debt_key, has_baseline, propose, read_branch
from pawlbot.bot.api.checks import Check, check_showing
from pawlbot.bot.api.comments import DAY
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.api.site import Site
from pawlbot.bot.record import State
from pawlbot.bot.subjects import FollowUp
from pawlbot.bot.wording import baseline as wording
from pawlbot.code.paths import BASELINE_FILE
from pawlbot.errors import PawlError
from pawlbot.github.errors import RefusedError, UnavailableError
from pawlbot.report.document import Document
from pawlbot.report.markdown import to_markdown

BASELINE = "baseline"
BRANCH = "pawl/baseline"
_WAIVER_AGE = 30 * DAY  # from a pull request's last report to the baseline pull request that takes it up


class BranchError(PawlError):
    """The bot can't write its branch, and trying again would not help."""


async def keep_baseline(site: Site, default_branch: str, tip: str) -> list[FollowUp]:
    if not await site.offload(has_baseline, site.mirror.path, tip):
        return []
    pull = await site.pulls.latest_from(BRANCH)
    proposal = await _propose(site, tip, {})
    if isinstance(proposal, Proposal) and proposal.unrecorded:
        accepted = await _accepted(site, proposal, pull)
        proposal = await _propose(site, tip, accepted) if accepted else proposal
    if isinstance(proposal, str):
        await site.checks.publish(0, [baseline_check(tip, wording.could_not_check(proposal), passed=False)])
        return []
    trouble = None
    try:
        pull = await _keep_pull_request(site, proposal, tip, default_branch, pull) if proposal.wanted else None
    except (RefusedError, BranchError) as error:
        pull, trouble = None, str(error)
    report = wording.check_report(proposal.unrecorded, pull.url if pull else None, trouble)
    await site.checks.publish(0, [baseline_check(tip, report, passed=not (proposal.unrecorded or trouble))])
    # What an Actions token does starts no workflow until someone approves it.
    return [site.look_at(pull.number)] if pull else []


def baseline_check(commit: str, report: Document, *, passed: bool) -> Check:
    state: State = "success" if passed else "failure"
    return check_showing(report, kind=BASELINE, commit=commit, state=state)


async def _propose(site: Site, tip: str, accepted: dict[str, list[int]]) -> Proposal | str:
    try:
        return await site.offload(propose, site.mirror.path, tip, accepted)
    except PawlError as error:
        return str(error)


async def _accepted(site: Site, proposal: Proposal, own: Pull | None) -> dict[str, list[int]]:
    """The values that the gate let through on merged pull requests, for the debt that is not recorded yet."""
    unrecorded = {debt_key(finding) for finding in proposal.unrecorded}
    since = (own.created_at if own and own.open else site.now()) - _WAIVER_AGE
    accepted = defaultdict(list)
    for number, thread in (await site.comments.threads_since(since)).items():
        judged = thread.record and thread.record.judged
        if judged and (keys := unrecorded.intersection(judged.debts)):
            pull = await site.pulls.get(number)
            for key in keys if pull and pull.merged else ():
                accepted[key].append(judged.debts[key])
    return dict(accepted)


async def _keep_pull_request(
    site: Site, proposal: Proposal, tip: str, default_branch: str, pull: Pull | None
) -> Pull | None:
    if proposal.text is None:
        if pull and pull.open:
            await site.pulls.update(pull.number, state="closed")
        return None
    branch_head = await site.tip_of(BRANCH)
    held = await site.offload(read_branch, site.mirror.path, tip, proposal.text, branch_head) if branch_head else None
    if held and held.other_work:
        raise BranchError(wording.FOREIGN_WORK)
    if pull and await _was_declined(site, pull, tip, proposal.text):
        return None
    if not (held and held.proposal and held.signed_off):
        await _commit(site, tip, proposal.text, branch_head)
    return await _describe(site, proposal, default_branch, pull)


async def _was_declined(site: Site, pull: Pull, tip: str, text: str) -> bool:
    """Whether a maintainer closed this very proposal."""
    if pull.open or pull.merged or not await site.fetch_surviving([pull.head]):
        return False
    return (await site.offload(read_branch, site.mirror.path, tip, text, pull.head)).proposal


async def _commit(site: Site, tip: str, text: str, branch_head: str | None) -> None:
    try:
        commit = await site.branches.commit(tip, {BASELINE_FILE: text}, wording.TITLE)
        # The API can't make a forced update depend on the old value, so this is as late as it can be checked.
        if await site.tip_of(BRANCH) != branch_head:
            raise UnavailableError(f"`{BRANCH}` moved while Pawl was updating it.")
        await site.branches.point(BRANCH, commit, exists=branch_head is not None)
    except RefusedError as error:
        raise BranchError(wording.push_refused(BRANCH, str(error))) from error


async def _describe(site: Site, proposal: Proposal, default_branch: str, pull: Pull | None) -> Pull:
    body = to_markdown(wording.description(proposal.before, proposal.after, proposal.unrecorded))
    if pull is None or not pull.open:
        return await site.pulls.create(BRANCH, default_branch, wording.TITLE, body)
    if pull.description.partition("\n\n")[2].strip() != body.strip():
        await site.pulls.update(pull.number, body=body)
    return pull
