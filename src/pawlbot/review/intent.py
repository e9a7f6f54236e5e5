"""Whether a description says that the change is invisible, or calls it a refactor."""

import re
from collections.abc import Iterable

from pawlbot.review.prose import Sentence

_QUALIFIER = r"(?:observable|externally|user[- ]visible|user[- ]facing|visible|functional|behaviou?r(?:al)?|semantic)"
_NO_CHANGE = re.compile(
    rf"\b(?:no|zero|without(?: any)?) (?:intended )?{_QUALIFIER}(?:(?:,| or| and)? (?:{_QUALIFIER}|api)){{0,3}}"
    r" (?:changes?|differences?|effects?)\b"
    r"|\bno changes? (?:in|to) (?:observable |the )?(?:behaviou?r|functionality)\b"
    r"|(?:^|: |, |\band )(?:(?:the|all|observable|external|runtime) ){0,2}behaviou?r"
    r"(?: is| stays| remains|:)? (?:exactly )?(?:unchanged|identical|preserved|the same)\b"
    r"|\b(?:does not|doesn[’']t) (?:change|alter) (?:any |the )?(?:observable )?(?:behaviou?r|functionality)\b"
    r"|\bbehaviou?r[- ](?:preserving|neutral)\b|\bpure(?:ly a)? refactor(?:ing)?\b|\bnothing observable changes\b"
    r"|(?-i:\bNFC\]|\[NFC\b|\(NFC\))",
    re.IGNORECASE,
)
# "No behaviour change by default", "… except for the new flag": such a sentence claims less.
_LIMITED = re.compile(
    r"\b(?:except|apart from|aside from|other than|otherwise|besides|beyond|unless|if|when|but|by default|existing|rest"
    r"|almost|mostly|not an?|isn[’']t|for (?!users|callers|anyone))\b",
    re.IGNORECASE,
)
_REFACTOR = re.compile(r"\W{0,3}(?:this (?:pr |change )?(?:is a )?|pure )?refactor", re.IGNORECASE)


def no_change_claim(sentences: Iterable[Sentence]) -> Sentence | None:
    """The first sentence that claims, without reservation, that nothing observable changes."""
    return next((s for s in sentences if _NO_CHANGE.search(s.words) and not _LIMITED.search(s.words)), None)


def calls_itself_refactor(sentences: Iterable[Sentence]) -> bool:
    return any(_REFACTOR.match(sentence.words) for sentence in sentences)
