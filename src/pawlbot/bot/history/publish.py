"""Bringing an alert's issue, and the pull request that it blames, in line with it. Each write is safe to repeat."""

from contextlib import suppress
from dataclasses import replace

from pawlbot.bot.api.checks import check_showing
from pawlbot.bot.api.site import Site
from pawlbot.bot.history import wording
from pawlbot.bot.history.alerts import regressions_of, should_insist, unanswered
from pawlbot.bot.history.watch import Alert, BranchWatch
from pawlbot.bot.wording import REPORT_BYTES, check_title
from pawlbot.github.errors import RefusedError
from pawlbot.github.payloads import IssuePayload
from pawlbot.report.document import Document
from pawlbot.report.markdown import to_markdown
from pawlbot.results.history import HistoryState

_CHECK = "history"
_MOST_CULPRITS = 20  # whose pull requests are looked up, for one issue
_LONGEST_TITLE = 200
_CLOCK_SKEW = 600


class Publisher:
    def __init__(self, site: Site, watch: BranchWatch, state: HistoryState) -> None:
        self._site = site
        self._watch = watch
        self._state = state

    async def publish(self, names: tuple[str, ...], tip: str) -> tuple[Alert, ...]:
        """The alerts that are left afterwards."""
        before = self._watch.alerts
        after = [await self._publish(alert) if alert.name in names else alert for alert in before]
        if any(alert.refusal and alert.name in names for alert in (*before, *after)):
            await self._show_refused([alert for alert in after if alert.refusal and alert.members], tip)
        return tuple(alert for alert in after if alert.members or alert.name not in names)

    async def _publish(self, alert: Alert) -> Alert:
        for reply in alert.replies:
            await self._comment(reply.thread, reply.name, reply.text)
        alert = await self._with_pulls(alert)
        try:
            alert = await self._show(replace(alert, refusal=""))
        except RefusedError as error:
            alert = replace(alert, refusal=str(error))
        return replace(await self._tell(alert), replies=(), claimed_at=0, shown_at=self._site.now())

    async def _with_pulls(self, alert: Alert) -> Alert:
        pulls = dict(alert.pulls)
        for commit in self._culprits(alert)[:_MOST_CULPRITS]:
            if commit not in pulls:
                pull = await self._site.pulls.that_merged(commit)
                pulls[commit] = pull.number if pull else 0
        return replace(alert, pulls=pulls)

    async def _show(self, alert: Alert) -> Alert:
        issues = self._site.issues
        issue = await issues.get(alert.number) if alert.number else None
        if issue is None and alert.number:  # deleted or transferred, which counts as closing it
            if not should_insist(alert, alert.shown_at):
                return alert
            alert = replace(alert, number=None, insisted=True)
        issue = issue or await issues.find(alert.name, alert.since - _CLOCK_SKEW)  # an earlier look may have opened it
        if not alert.members:
            return await self._close(alert, issue)
        report = self._report(alert)
        text = to_markdown(report, limit=REPORT_BYTES, repository_url=self._site.source.url)
        issue = issue or await issues.create(alert.name, check_title(report)[:_LONGEST_TITLE], text)
        reopens = issue.state == "closed" and should_insist(alert, issue.closed_at or 0)
        if reopens:
            await self._comment(issue.number, f"reopened-{int(alert.confirmed_at)}", to_markdown(wording.again(alert)))
        await issues.update(issue, alert.name, text, reopen=reopens)
        return replace(alert, number=issue.number, insisted=alert.insisted or reopens)

    async def _close(self, alert: Alert, issue: IssuePayload | None) -> Alert:
        if issue and issue.state == "open":
            await self._comment(issue.number, "closed", to_markdown(wording.over(alert, self._site.source.url)))
            await self._site.issues.close(issue.number)
        return alert

    async def _tell(self, alert: Alert) -> Alert:
        """Only a pull request that is to blame whichever of the culprits it was."""
        for each in regressions_of(alert, self._state):
            numbers = {alert.pulls.get(commit, 0) for commit in each.regression.culprits}
            if len(numbers) == 1 and (number := numbers.pop()) and number not in alert.told:
                text = to_markdown(wording.blame(alert, each.regression, self._site.source.url))
                await self._comment(number, f"regression-{alert.name}", text)
                alert = replace(alert, told=(*alert.told, number))
        return alert

    async def _comment(self, number: int, name: str, text: str) -> None:
        comments = self._site.comments
        with suppress(RefusedError):  # the conversation is locked, or gone
            await comments.show(await comments.thread(number), name, text)

    async def _show_refused(self, alerts: list[Alert], tip: str) -> None:
        reports = [wording.without_issue(self._report(alert), alert) for alert in alerts]
        await show_check(self._site, tip, reports or [wording.nothing_unreported()], passed=not reports)

    def _report(self, alert: Alert) -> Document:
        url = self._site.source.url
        if alert.about == "setbacks":
            return wording.setbacks(unanswered(self._watch.books), url)
        return wording.regressions(alert, regressions_of(alert, self._state), url)

    def _culprits(self, alert: Alert) -> list[str]:
        found = regressions_of(alert, self._state)
        return list(dict.fromkeys(commit for each in found for commit in each.regression.culprits))


async def show_check(site: Site, commit: str, reports: list[Document], *, passed: bool) -> None:
    """For what the bot has no issue to say it in. A pass only ever replaces a failure."""
    check = check_showing(reports[0], kind=_CHECK, commit=commit, state="success" if passed else "failure")
    await site.checks.publish(0, [replace(check, summary=to_markdown(*reports), optional=passed)])
