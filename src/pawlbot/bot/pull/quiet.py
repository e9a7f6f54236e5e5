"""Pull requests that get checks but no comment, and so no record. Their checks say what was judged. No I/O."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pawlbot.bot.analysis.judge import Judgement
from pawlbot.bot.analysis.survey import Survey
from pawlbot.bot.api.checks import FINDINGS, Check
from pawlbot.bot.api.pulls import Pull
from pawlbot.bot.record import GATE, PostedCheck, digest
from pawlbot.definitions.configs import includes_code
from pawlbot.git.process import is_commit_id

_PREFIX = "quiet"


class QuietMark(NamedTuple):
    """The series of each check of such a pull request."""

    state: str  # a digest of the pull request
    base_branch: str  # a digest
    base_tip: str
    checks: str  # how many there are at least, as a crash can leave some out

    @classmethod
    def of(cls, pull: Pull, base_tip: str, checks: int) -> "QuietMark":
        return cls(digest(pull.fingerprint, pull.draft), digest(pull.base_branch), base_tip, str(checks))

    def is_for_base(self, pull: Pull) -> bool:
        return self.base_branch == digest(pull.base_branch)

    def is_for(self, pull: Pull, base_tip: str = "") -> bool:
        return self == QuietMark.of(pull, base_tip or self.base_tip, int(self.checks))


def deserves_comment(pull: Pull, survey: Survey, judgement: Judgement) -> bool:
    wanted = survey.config.bot.comment
    if wanted == "always" or judgement.verdict != "pass" or judgement.has_findings:
        return True
    return wanted == "code" and includes_code(survey.files) and not (pull.draft or pull.by_bot)


def marked(checks: Sequence[Check], pull: Pull, base_tip: str) -> tuple[Check, ...]:
    mark = QuietMark.of(pull, base_tip, sum(not (check.optional or check.if_required) for check in checks))
    return tuple(replace(check, series="_".join((_PREFIX, *mark))) for check in checks)


def newest_checks(listed: Sequence[PostedCheck]) -> dict[str, PostedCheck]:
    return {check.kind: check for check in sorted(listed, key=lambda check: check.id) if check.kind != FINDINGS}


def find_mark(number: int, listed: Sequence[PostedCheck]) -> QuietMark | None:
    """The mark, if a commit's newest checks are all from one finished look at this pull request."""
    newest = newest_checks(listed)
    series = newest[GATE].series if GATE in newest else ""
    prefix, *parts = series.split("_")
    if prefix != _PREFIX or len(parts) != len(QuietMark._fields) or not parts[-1].isdecimal():
        return None
    mark = QuietMark(*parts)
    alike = all((check.number, check.series) == (number, series) for check in newest.values())
    return mark if alike and is_commit_id(mark.base_tip) and len(newest) >= int(mark.checks) else None
