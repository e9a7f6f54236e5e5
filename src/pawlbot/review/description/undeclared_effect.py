"""`undeclared-effect`: what changed, against a description that says nothing did or says something else."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from pawlbot.code.conventions import Conventions
from pawlbot.code.matching import Located
from pawlbot.results.review import INTERFACE_NOUNS, InterfaceChange, ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.description.prose import Sentence
from pawlbot.review.findings import Location, Wording, finding, listed, listed_code

if TYPE_CHECKING:
    from pawlbot.results.difftest import DifftestResult, Probe, RecordChange
    from pawlbot.results.ledger_diff import RowList

_RULE = "undeclared-effect"
_CLAIM = "The description claims no observable change, but"
_IMPACT = "Reviewers who trust the claim will not look for what breaks."
_ACTION = "Restore the old behaviour, or describe the change in place of that claim."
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


def findings(review: Review) -> Iterator[ReviewFinding]:
    claim, difftest = no_change_claim(review.sentences), review.request.difftest
    if claim:
        yield from _interface_findings(review)
    if difftest and difftest.commits.head != review.change.comparison.commits.head:
        review.skip("difftest", f"its result is for {difftest.commits.head[:7]}, not for this head")
    elif difftest and (difftest.probes or _has_records(difftest)):
        yield from _probe_findings(review, claim, difftest.probes)
        yield from _recorded_findings(review, claim, difftest)
    elif claim and review.by_kind["production"]:
        missing = "difftest compared no call, file or probe" if difftest else "that needs `pawl difftest`"
        review.skip("behaviour", f"the claim of no observable change was not put to the test: {missing}")


def _interface_findings(review: Review) -> Iterator[ReviewFinding]:
    said = set(re.findall(r"[\w-]++(?:\.\d++)?", " ".join(sentence.text for sentence in review.sentences)))
    is_admitted = cache(lambda starts: any(word.lower().startswith(starts) for word in said))
    gone = _certainly_gone(review)
    for effect in review.effects:
        change, is_certain = effect.change, effect.lost.place in gone if effect.lost else effect.is_certain
        is_declared = said.issuperset(effect.words) or is_admitted(effect.admitted_by)
        if is_certain or not is_declared:
            wording = Wording(f"{_CLAIM} {_what_changed(change)}.", _IMPACT, _ACTION)
            place = Location(change.path, change.line if change.head else None)
            yield finding(_RULE, change.name, place, wording, blocking=is_certain and not is_declared)


def _certainly_gone(review: Review) -> set[tuple[str, str]]:
    """The places of the lost functions that the head offers in no other way."""
    by_language: dict[Conventions, list[Located]] = {}
    for lost in filter(None, (effect.lost for effect in review.effects)):
        by_language.setdefault(review.conventions[lost.path], []).append(lost)
    return {place for conventions, lost in by_language.items() for place in conventions.certainly_gone(lost)}


def _what_changed(change: InterfaceChange) -> str:
    if change.kind == "default":
        return f"the default of `{change.name}` went from `{change.base}` to `{change.head}`"
    if change.base and change.head:
        return f"`{change.name}{change.base}` became `{change.name}{change.head}`"
    noun = INTERFACE_NOUNS[change.kind]
    return f"the {noun} `{change.name}` was {'added' if change.head else 'removed or renamed'}"


def _probe_findings(review: Review, claim: Sentence | None, probes: Sequence["Probe"]) -> Iterator[ReviewFinding]:
    review.checked += ["probes"] if probes else []
    for probe in probes:
        if not (probe.identical or probe.differs):
            review.skip(f"probe {probe.name}", "its two sides could not be compared")
    for probe in (probe for probe in probes if probe.differs):
        if claim:
            wording = Wording(f"{_CLAIM} the probe `{probe.name}` differs: {_differences(probe)}.", _IMPACT, _ACTION)
            yield finding(_RULE, f"probe {probe.name}", Location(line=claim.line), wording, blocking=True)
        yield from _field_findings(review, probe.records)


def _has_records(difftest: "DifftestResult") -> bool:
    return bool(difftest.files) or any(call.compared for call in difftest.calls)


class _Visible(NamedTuple):
    """A recorded difference that reaches a file or a public function."""

    name: str
    starts_in: Sequence[str]
    test: str
    records: Sequence["RecordChange"]


def _visible(difftest: "DifftestResult") -> Iterator[_Visible]:
    for file in difftest.files:
        yield _Visible(file.record.name, file.starts_in, file.first_test, [file.record])
    for call in (call for call in difftest.calls if call.observable):
        records = [replace(record, name=f"{call.unit}: {record.name}") for record in call.records]
        yield _Visible(call.unit, () if call.differing else call.starts_in, call.first_test, records)


def _recorded_findings(review: Review, claim: Sentence | None, difftest: "DifftestResult") -> Iterator[ReviewFinding]:
    """Each difference once, though it may reach a file and many callers."""
    review.checked += ["recorded calls"] if _has_records(difftest) else []
    told: set[str] = set()
    noted: set[str] = set()
    for name, starts_in, test, records in _visible(difftest):
        origins = starts_in or [name]
        if claim and not told.issuperset(origins):
            what = listed([*chain(*map(_recorded_difference, records))], 3) or "the order of its rows changed"
            start = f" It starts in {listed_code(starts_in)}." if starts_in else ""
            wording = Wording(f"{_CLAIM} `{name}` differs in `{test}`: {what}.{start}", _IMPACT, _ACTION)
            yield finding(_RULE, f"calls of {origins[0]}", Location(line=claim.line), wording, blocking=True)
        told.update(origins)
        fields = {_spoken(field) for record in records for field in (*record.fields.added, *record.fields.removed)}
        yield from _field_findings(review, () if fields <= noted else records)
        noted |= fields


def _field_findings(review: Review, records: Sequence["RecordChange"]) -> Iterator[ReviewFinding]:
    said = [(sentence, set(re.findall(r"[\w-]+", sentence.text.lower()))) for sentence in review.sentences]
    description = review.request.description or ""
    spelled = set(re.findall(r"[\w-]+", description.lower()))  # an example in a code block is a mention too
    for record in records:
        for rows in record.lists:
            yield from _unmentioned_fields(spelled, record, rows)
            yield from _misplaced_fields(said, record, rows)


def _differences(probe: "Probe") -> str:
    parts = [f"`{change.name}` {change.summary}" for change in probe.changes]
    return listed([*parts, *_record_differences(probe.records)], 3) or "it fails at the head"


def _record_differences(records: Sequence["RecordChange"]) -> list[str]:
    return [
        f"{_name_of(record, rows)} changed in {listed_code(fields) or 'its rows'}"
        for record in records
        for rows in record.lists
        if not rows.unchanged
        for fields in [[*rows.fields.added, *rows.fields.removed, *rows.values]]
    ]


def _recorded_difference(record: "RecordChange") -> list[str]:
    """A plain value is one row to the ledger diff, so its examples say more than its fields do."""
    if any(not rows.unchanged and (rows.path or rows.fields.added or rows.fields.removed) for rows in record.lists):
        return _record_differences([record])
    values = (value for row in record.rows.changed for value in row.values)
    examples = [f"{_code(value.field)} went from {_code(value.base)} to {_code(value.head)}" for value in values]
    examples += [f"numbers differ in {_code(errors.field)}" for errors in record.errors]
    return examples or _record_differences([record])


def _code(text: str) -> str:
    return "`" + text.replace("`", "'") + "`"


def _name_of(record: "RecordChange", rows: "RowList") -> str:
    return f"`{rows.path}` in `{record.name}`" if rows.path else f"`{record.name}`"


def _reshaped(rows: "RowList") -> dict[str, dict[str, int]]:
    return {"gained": rows.fields.added, "lost": rows.fields.removed}


def _spoken(field: str) -> str:
    return field.rpartition(".")[2].lower()


def _unmentioned_fields(spelled: set[str], record: "RecordChange", rows: "RowList") -> Iterator[ReviewFinding]:
    for verb, fields in _reshaped(rows).items():
        if unmentioned := [field for field in fields if _spoken(field) not in spelled]:
            wording = Wording(
                f"Rows of {_name_of(record, rows)} {verb} {listed_code(unmentioned)}, "
                "which the description does not mention.",
                "Stored records change shape, and their readers may not expect it.",
                "Mention the fields, or leave the records as they were.",
            )
            yield finding(_RULE, f"{record.name} {rows.path} {verb} fields", Location(), wording)


def _misplaced_fields(
    said: Sequence[tuple[Sentence, set[str]]], record: "RecordChange", rows: "RowList"
) -> Iterator[ReviewFinding]:
    for verb, field in ((verb, field) for verb, fields in _reshaped(rows).items() for field in fields):
        about = [(sentence, words) for sentence, words in said if _spoken(field) in words]
        if wrong := _wrong_list(field, [words for _, words in about], record, rows):
            wording = Wording(
                f"The description puts `{field}` on `{wrong}`, but rows of {_name_of(record, rows)} {verb} it.",
                "Whoever reads these records will look in the wrong list.",
                f"Say `{rows.name or record.name}` in place of `{wrong}`.",
            )
            yield finding(_RULE, f"{field} on {wrong}", Location(line=about[0][0].line), wording)


def _wrong_list(field: str, mentions: Sequence[set[str]], record: "RecordChange", rows: "RowList") -> str | None:
    """Another list of the record that the description names beside the field, when it never names the right one."""

    def is_named(other: "RowList") -> bool:
        name = other.name.lower()
        return bool(name) and any(name in words or name.removesuffix("s") in words for words in mentions)

    untouched = (
        other for other in record.lists if field not in other.fields.added and field not in other.fields.removed
    )
    return None if is_named(rows) else next((other.name for other in untouched if is_named(other)), None)


def no_change_claim(sentences: Iterable[Sentence]) -> Sentence | None:
    """The first sentence that claims, of the whole change and without reservation, that nothing observable changes."""
    cued = (s for s in sentences if any(cue in s.words.lower() for cue in _CUES))
    claims = (s for s in cued if re.search(_NO_CHANGE, s.words) and not re.search(_LIMITED, s.words))
    return next(filter(_is_about_the_whole, claims), None)


def _is_about_the_whole(claim: Sentence) -> bool:
    """A bullet that also says what it changes speaks only for that. One that opens with the claim names nothing."""
    return not claim.part or bool(
        re.match(rf"(?i)(?:\[x\] )?(?:{_NO_CHANGE.removeprefix('(?i)')})[^`:]*+$", claim.part)
    )
