"""The files and symbols that a description names, and what it says of each."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pawlbot.review.description.prose import Sentence, code_spans

# "edits" and "presents" both treat the name as this repository's; "mentions" does not say whose it is.
Stance = Literal["adds", "removes", "edits", "presents", "mentions"]

_ADD = r"add(?:s|ed|ing)?|(?:introduc|creat|defin)(?:e[sd]?|ing)|(?:implement|extract)(?:s|ed|ing)?"
_REMOVE = r"(?:remov|delet|retir)(?:e[sd]?|ing)|drop(?:s|ped|ping)?|(?:gets?|got) rid of"
_RELOCATE = (
    r"(?:renam|mov|replac|merg|inlin|consolidat|relocat)(?:e[sd]?|ing)|split(?:s|ting)?|(?:fold|pull|hoist)(?:s|ed)?"
)
_EDIT = (
    rf"{_RELOCATE}|(?:updat|chang|rewrit|deprecat|improv|optimi[sz]|expos|restructur|cach)(?:e[sd]?|ing)|rewrote"
    r"|(?:refactor|rework|extend|adjust|harden|document|export|correct)(?:s|ed|ing)?|(?:fix|touch)(?:e[sd]|ing)?"
    r"|(?:simplif|modif|tid|unif)(?:y|ies|ied|ying)|(?:speeds?|sped|cleans?|cleaned) ?up|makes?|made|teach(?:es)?"
)
_OTHER = r"(?:us|handl|rout|ensur|wir|rais|reus)e[sd]?|(?:call|allow|avoid|prevent|keep|test|cover|guard|let|stop)s?"
_KIND = (
    r"helper|function|method|class|module|file|script|constant|decorator|fixture|test|property|wrapper|shim|utility"
    r"|dataclass|package|folder|directory"
)
_SETTING = (
    r"argument|parameter|option|flag|field|attribute|setting|var(?:iable)?|kwarg|endpoint|command|hook|manager|enum"
)
_ADJECTIVES = (
    r"(?:(?:an?|the|our|new|old|unused|dead|legacy|obsolete|deprecated|private|public|internal|shared|small|existing"
    rf"|now-unused|redundant|regression|unit|own|single|two|both|(?:{_KIND}|{_SETTING})(?:e?s)?),? ){{0,5}}"
)
_SUBJECT = (
    r"(?:(?:this|the) (?:pr|pull request|change|commit|patch|branch|refactor(?:ing)?) "
    r"|(?:i|we)(?:'ve| have)? |it |this )"
)
_OPENING = (
    r"(?:\[[^\]]{0,30}\] |[\w()/.!-]{1,30}: |`_++`(?::| [-–—]) |(?-i:[A-Z]{2,6}) ){0,3}"
    r"(?:(?:also|finally|then|additionally),? )?"
    rf"{_SUBJECT}?(?:(?:also|now|just|only|simply) )?"
)
# The large patterns stay strings: compiling them takes 10 ms, and many descriptions name no code.
_ABOUT_THE_CHANGE = rf"(?i){_OPENING}(?:{_ADD}|{_REMOVE}|{_EDIT}|{_OTHER})\b"
_VERB_BEFORE = (
    rf"(?i)(?:^{_OPENING}|(?:, |\band |\bby |\bbut |\bthen )(?:also )?)"
    rf"(?:(?P<adds>{_ADD})|(?P<removes>{_REMOVE})|(?P<edits>{_EDIT})):? {_ADJECTIVES}$"
)
_VERB_AFTER = (
    rf"(?i) (?:(?:{_KIND}) )?(?:is|are|has been|have been|was|were) (?:now |also )?"
    r"(?:(?P<adds>added|introduced)|(?P<removes>removed|deleted|gone)|(?P<edits>renamed|moved|split|rewritten))\b"
)
# After the name, these show that it is the verb's object, and not a modifier as in "removes the `retry` call".
_OBJECT_ENDS = (
    rf"(?i)(?: (?:{_KIND})(?:e?s)?)?(?:$|[,:)]| [(—–-]"
    r"| (?:and|which|that|since|because|as|entirely|altogether|in favou?r)\b)"
)
_OBJECT_GOES_ON = (
    rf"(?i) (?:to|into|in|from|for|with|out|so|on|by|when|→"
    rf"|along|at|after|before|via|using|across|while|too|here|(?:\w++ )?(?:{_KIND}|{_SETTING}))(?:e?s)?(?!\w)"
)
_SOURCE = re.compile(rf"(?: (?:{_KIND}))? from `?([\w./-]{{1,200}}\.\w{{1,5}})\b", re.IGNORECASE)
_LISTED = re.compile(r",? (?:and )?(?:the )?")
_DESTINATION = rf"(?i)(?:\b(?:to|into|in|from|of|as|inside|through|replac\w++ .{{1,80}} with)|→) {_ADJECTIVES}$"
_OURS_BEFORE = (
    rf"(?i)\b(?:(?:new|our|existing)(?: (?:{_KIND}))?:? |helper |(?:lives?|now) in |now (?:calls|delegates to) "
    r"|(?:extracted|moved|factored out) (?:in)?to )$"
)
_OURS_AFTER = re.compile(r" (?:helper|fixture|(?:is |are )?now|no longer)\b", re.IGNORECASE)
# As a modifier, a name is often another project's ("adds `x` support"), unless one of these follows.
_ABOUT_CODE = (
    r"(?i)[’']s\b| (?:[a-z]++er|more|less|return|accept|raise|take|use|async|private|public|lazy|logic|signature"
    r"|implementation|docstring|internals|body|call)s?\b(?<!users)(?<!user)"
)
_OTHERS_BEFORE = (
    r"(?i)\b(?:(?:compatib\w++|support|interop\w*+|integration) (?:to|of)|(?:avoid|prevent)s? [a-z ]{1,40} in) $"
)
_RAISED = ("Error", "Warning", "Exception")
_HYPOTHETICAL = (
    r"(?i)\b(?:would|could|should|might|may|(?<!this pr )will|if|not|no|never|without|instead of|rather than"
    r"|like|such as|e\.g|i\.e|example|say|suppose|imagine|similar|unlike|typos?|misspel\w++|nonexistent|non-existent"
    r"|(?:think|thinking|thought) (?:about|of)|consider(?:ing)?|debated|toyed|tempt\w++|(?:decided|opted) against"
    r"|initially|at first|want\w*+|previously|formerly|originally|used to|tried|your?|users?)\b|n[’']t\b"
)
_ELSEWHERE = (
    r"(?i)\b(?:upstream|downstream|third[- ]party|external|librar(?:y|ies)|dependenc(?:y|ies)|stdlib|their|revert\w*+"
    r"|locally|temporar\w++|scratch|throwaway|in (?:19|20)\d\d"
    r"|repo(?:sitory)?|ago|already|typos?|misspel\w++|nonexistent|non-existent|exists?|v\d++|\d++\.\d++)\b|\bin #\d|\""
)
_NAME = re.compile(
    r"@?(?P<name>[\w./-]++(?:::[\w.]++){0,5})(?P<variant><[^()]*>)?(?:\([^()]*+\))?(?::L?\d++(?:-\d++)?)?"
)
_TEST_ID = re.compile(r"[^:]*[./][^:]*::|.*::test")
_ONE_FILE = re.compile(r"(?!$)([^:]*?\.(?:[ch]|[a-z]{2,4})(?=/|$)|.++)/?")
_WINDOW = 120
_LONGEST_NAME = 200


class NameClaim(NamedTuple):
    name: str
    stance: Stance
    line: int
    formatted: bool  # written as code, or as a call
    hedged: bool  # the sentence may be about another project, or another time
    source: str | None = None  # the file in "removes `x` from FILE"

    @property
    def dotted(self) -> str:
        """As units are named, in every language."""
        return self.name.replace("::", ".")

    @property
    def is_object(self) -> bool:
        """Whether the change is said to do something to it."""
        return self.stance in ("adds", "removes", "edits")


def name_claims(sentences: Iterable[Sentence]) -> list[NameClaim]:
    return [claim for sentence in sentences if any(_names_in(sentence.text)) for claim in _claims_in(sentence)]


def _claims_in(sentence: Sentence) -> Iterator[NameClaim]:
    hedged = bool(re.search(_ELSEWHERE, sentence.words))
    for name, end, stance in _stances(sentence):
        source = _SOURCE.match(sentence.text, end)
        claim = NameClaim(
            name, stance, sentence.line, sentence.text[end - 1] in "`)", hedged, source[1] if source else None
        )
        if len(files := _ONE_FILE.findall(name)) > 1:  # `A.md/B.md` means both
            yield from (claim._replace(name=file) for file in files if not re.fullmatch(r"\.\w++", file))
            continue
        file, _, symbol = name.partition("::")
        if _TEST_ID.match(name):
            yield claim._replace(name=file, stance="edits")
            claim = claim._replace(name=symbol.rpartition("::")[2], stance=stance if claim.is_object else "edits")
        yield claim


def _stances(sentence: Sentence) -> Iterator[tuple[str, int, Stance]]:
    """Each name before the first word such as "would" or "not", with its end and what is said of it."""
    about_the_change = bool(re.match(_ABOUT_THE_CHANGE, sentence.words))
    doubt = re.search(_HYPOTHETICAL, sentence.words)
    verb: Stance | None = None
    previous_end = 0
    for name, start, end in _names_in(sentence.text[: doubt.start() if doubt else None]):
        before, after = sentence.words[max(0, start - _WINDOW) : start], sentence.words[end : end + _WINDOW]
        if about_the_change and not (verb and _LISTED.fullmatch(sentence.words, previous_end, start)):
            verb = _verb(re.search(_VERB_BEFORE, before))
        has_source = bool(_SOURCE.match(sentence.text, end))
        stance = _as_object(verb, after, has_source) if verb else _in_passing(before, after, about_the_change)
        if stance == "removes" and "<" in sentence.text[start:end]:
            stance = "edits"  # the template stays when one of its variants goes
        is_others = (name.endswith(_RAISED) and stance in ("edits", "presents")) or re.search(_OTHERS_BEFORE, before)
        yield name, end, "mentions" if is_others else stance
        previous_end = end


def _names_in(text: str) -> Iterator[tuple[str, int, int]]:
    for start, end in code_spans(text):
        name = _NAME.fullmatch(text[start:end].strip("`")) if end - start <= _LONGEST_NAME else None
        if name and not (name["variant"] and name["name"].endswith(("_", "/", ".", "-"))):  # `test_<name>` is a pattern
            yield name["name"], start, end


def _verb(found: re.Match[str] | None) -> Stance | None:
    verbs: tuple[Stance, ...] = ("adds", "removes", "edits")
    return next((verb for verb in verbs if found and found[verb]), None)


def _as_object(verb: Stance, after: str, has_source: bool) -> Stance:
    if re.match(_OBJECT_ENDS, after) or (has_source and verb == "removes"):
        return verb
    if re.match(_OBJECT_GOES_ON, after):
        return "edits" if verb == "removes" else verb
    return "presents" if re.match(_ABOUT_CODE, after) else "mentions"


def _in_passing(before: str, after: str, about_the_change: bool) -> Stance:
    passive = re.match(_VERB_AFTER, after)
    if passive and (verb := _verb(passive)) and re.fullmatch(_ADJECTIVES, before, re.IGNORECASE):
        return _as_object(verb, after[passive.end() :], has_source=False)
    ours = re.search(_OURS_BEFORE, before) or _OURS_AFTER.match(after)
    return "presents" if ours or (about_the_change and re.search(_DESTINATION, before)) else "mentions"
