"""Whether a description says that the change is invisible, or calls it a refactor."""

import re
from collections.abc import Iterable

from pawlbot.review.description.prose import Sentence

_QUALIFIER = (
    r"(?:observable|externally|user[- ]visible|user[- ]facing|visible|functional|behaviou?r(?:al)?|semantic|logic)"
)
_NO_CHANGE = (
    rf"(?i)\b(?:no|zero|without(?: any)?) (?:intended )?{_QUALIFIER}(?:(?:,| or| and)? (?:{_QUALIFIER}|api)){{0,3}}"
    r" (?:changes?|differences?|effects?)\b"
    r"|\bno changes? (?:in|to) (?:observable |the )?(?:behaviou?r|functionality)\b"
    r"|(?:^|: |, |\band )(?:(?:the|all|observable|external|runtime) ){0,2}behaviou?r"
    r"(?: is| stays| remains|:)? (?:exactly )?(?:unchanged|identical|preserved|the same)\b"
    r"|\b(?:does not|should not|(?:doesn|shouldn)[’']t) (?:change|alter)"
    r" (?:any |the )?(?:observable )?(?:behaviou?r|functionality)\b"
    r"|\bbehaviou?r[- ](?:preserving|neutral)\b|\bpure(?:ly a)? refactor(?:ing)?\b|\bnothing observable changes\b"
    r"|(?-i:\bNFC\]|\[NFC\b|\(NFC\))"
)
# "No behaviour change by default", "… except for the new flag": such a sentence claims less.
_LIMITED = (
    r"(?i)\b(?:except|apart from|aside from|other than|otherwise|besides|beyond|unless|if|when|but|by default|rest"
    r"|existing(?! tests)|almost|mostly|not an?|isn[’']t|for (?!users|callers|anyone))\b"
)
# Most descriptions have none of these, and are spared compiling the patterns above.
_CUES = ("no ", "zero", "without", "behavio", "functionality", "pure", "nothing", "nfc")
_REFACTOR = re.compile(r"\W{0,3}(?:this (?:pr |change )?(?:is a )?|pure )?refactor", re.IGNORECASE)


def no_change_claim(sentences: Iterable[Sentence]) -> Sentence | None:
    """The first sentence that claims, without reservation, that nothing observable changes."""
    cued = (s for s in sentences if any(cue in s.words.lower() for cue in _CUES))
    return next((s for s in cued if re.search(_NO_CHANGE, s.words) and not re.search(_LIMITED, s.words)), None)


def calls_itself_refactor(sentences: Iterable[Sentence]) -> bool:
    return any(_REFACTOR.match(sentence.words) for sentence in sentences)
