"""`wrong-number`: the description's figures against the diff."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from pawlbot.code.change import Change
from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.description.number_claims import NumberClaim, number_claims
from pawlbot.review.description.readings import Reading, Readings
from pawlbot.review.findings import Location, Wording, finding

MAX_FIGURES = 200
MAX_EARLIER_COMMITS = 30
_RULE = "wrong-number"
_TOLERANCE = 0.05


def findings(review: Review) -> Iterator[ReviewFinding]:
    reason = f"only the description's first {MAX_FIGURES} figures were checked"
    now, history = Readings(review), _History(review.change)
    for claim in review.at_most(MAX_FIGURES, number_claims(review.sentences), _RULE, reason):
        readings = now.fair(claim)
        if not readings or _holds(claim, readings):
            continue
        near = next((reading for reading in readings if _is_near(claim, reading)), None)
        excuse = " It is close." if near else _excuse(claim, now, history)
        about = f" of `{claim.subject}`" if claim.subject and claim.figure in ("length", "complexity") else ""
        wording = Wording(
            f"The description says “{claim.text}”{about}, which matches no fair reading of the diff.{excuse}",
            "Reviewers judge a change by its figures, and doubt the rest when one is wrong.",
            f"Write “{_phrase(claim, near or readings[0])}”.",
        )
        yield finding(_RULE, claim.text + about, Location(line=claim.line), wording, blocking=not excuse)


def _excuse(claim: NumberClaim, now: Readings, history: "_History") -> str:
    if earlier := history.commit_where_true(claim):
        return f" It was true at {earlier[:7]}."
    if _holds(claim, now.strained(claim)):
        return " It is true only of a part of the change."
    return f" It may have been true more than {MAX_EARLIER_COMMITS} commits ago." if history.is_cut_short else ""


class _History:
    """The change as it stood at each earlier commit of its branch. Read only when a figure is wrong."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._readings: dict[str, Readings] = {}

    @cached_property
    def _commits(self) -> list[str]:
        comparison = self._change.comparison
        options = ("--first-parent", f"--max-count={MAX_EARLIER_COMMITS + 2}", comparison.head, f"^{comparison.base}")
        return self._change.repository.git("rev-list", *options).decode().split()[1:]

    @property
    def is_cut_short(self) -> bool:
        return len(self._commits) > MAX_EARLIER_COMMITS

    def commit_where_true(self, claim: NumberClaim) -> str | None:
        commits = self._commits[:MAX_EARLIER_COMMITS]
        return next((commit for commit in commits if _holds(claim, self._at(commit).fair(claim))), None)

    def _at(self, commit: str) -> Readings:
        if commit not in self._readings:
            base = self._change.repository.merge_base(self._change.comparison.base, commit)
            self._readings[commit] = Readings(Review(self._change.between(base, commit)))
        return self._readings[commit]


def _holds(claim: NumberClaim, readings: Sequence[Reading]) -> bool:
    if claim.partial and claim.figure != "net":  # a part is only wrong when it is more than the whole
        return any(claim.values <= reading for reading in readings)
    return claim.values in (_as_claimed(claim, reading) for reading in readings)


def _as_claimed(claim: NumberClaim, reading: Reading) -> Reading:
    return reading if claim.signed else tuple(map(abs, reading))


def _is_near(claim: NumberClaim, reading: Reading) -> bool:
    """Whether the claim is within 5% of the reading, or is the reading rounded to hundreds."""
    return all(
        abs(said - true) <= _TOLERANCE * abs(true) or (said != 0 and said == round(true, -2))
        for said, true in zip(claim.values, _as_claimed(claim, reading), strict=True)
    )


def _phrase(claim: NumberClaim, reading: Reading) -> str:
    numbers = [f"{value:,}" for value in reading]
    templates = {
        "pair": "+{}/−{}",
        "added": "{} lines added",
        "removed": "{} lines removed",
        "net": "net +{} lines" if reading[0] > 0 else "net {} lines",
        "files": "{} file" if reading[0] == 1 else "{} files",
        "length": " → ".join(numbers) + " lines",
        "complexity": "complexity " + " → ".join(numbers),
    }
    return templates[claim.figure].format(*numbers).replace("-", "−")
