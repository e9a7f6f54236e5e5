"""Where each benchmark, round or probe stands, and what to do about those that hold up the check."""

from collections import Counter
from collections.abc import Sequence

from pawlbot.bot.record import Waiver
from pawlbot.bot.runs.tally import Grade, Graded, waiver_key
from pawlbot.bot.wording import line_to_paste, run_url, runner_name
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.definitions.scores import Loss
from pawlbot.report.document import Block, Code, Document, Line, Link, Listing, Paragraph, Table, joined, prose
from pawlbot.results.runs import Verb

_MOST_NAMED = 3
_WORDS: dict[Grade, str] = {
    "failed": "failed",
    "failed-before": "failed, and no later run has passed",
    "error": "could not be measured",
    "inconclusive": "inconclusive",
    "not-run": "not run",
    "accepted": "accepted",
    "passed": "passed",
}


def overview(verb: Verb, graded: Sequence[Graded], head: str, repository_url: str) -> Document:
    """`graded` has the worst first."""
    title = RUN_KINDS[verb].title
    if not graded:
        return Document(f"{title}: this change affects none")
    rows = [[_subject(each), _result(each), _source(each, repository_url)] for each in graded]
    outgrown = [_outgrown(each, each.outgrown) for each in graded if each.outgrown][:_MOST_NAMED]
    blocks = [*outgrown, Table(["Name", "Result", "Measured on"], rows), *_advice(verb, graded, head)]
    return Document((f"{title}: ", *_headline(verb, graded)), blocks)


def unknown(verb: Verb, error: str) -> Document:
    return Document(f"{RUN_KINDS[verb].title}: Pawl can't tell what this change affects", [Paragraph(prose(error))])


def unasked(verbs: Sequence[Verb]) -> list[Line]:
    """The runs that could tell something about the change, and that nobody has asked for."""
    commands = [Code(f"/pawl {verb}") for verb in verbs]
    return [("To measure this change, a maintainer can comment ", *joined(commands, " or "), ".")] if commands else []


def _headline(verb: Verb, graded: Sequence[Graded]) -> tuple[str | Code, ...]:
    worst = graded[0].grade
    if worst in ("accepted", "passed"):
        counts = Counter(each.grade for each in graded)
        return (", ".join(f"{count} {_WORDS[grade]}" for grade, count in counts.items()),)
    alike = [each for each in graded if each.grade == worst]
    subject = _subject(alike[0]) if len(alike) == 1 else (f"{len(alike)} of {len(graded)}",)
    next_steps: dict[Grade, tuple[str | Code, ...]] = {
        "not-run": (". Comment ", Code(f"/pawl {verb}")),
        "inconclusive": (
            ". Review the harness, and waive" if any(map(_edits_harness, alike)) else ". Retry, or waive",
        ),
    }
    if len(alike) == 1 and alike[0].outgrown:
        subject = (*subject, " has outgrown its waiver:")
    return (*subject, f" {_WORDS[worst]}", *next_steps.get(worst, ()))


def _outgrown(graded: Graded, waiver: Waiver) -> Paragraph:
    most = max((loss.most for loss in waiver.losses.values()), default=None)
    accepted = f"up to {most:.1%} worse" if most else "an earlier result"
    return Paragraph(
        (*_subject(graded), " has outgrown the waiver in which ", Code(waiver.grant.by), f" accepted {accepted}.")
    )


def _subject(graded: Graded) -> tuple[str | Code, ...]:
    return (Code(graded.name), *([f" on {runner_name(graded.runner)}"] if graded.runner else []))


def _edits_harness(graded: Graded) -> bool:
    return graded.grade == "inconclusive" and graded.evidence[0].score.edits_harness


def _result(graded: Graded) -> Line:
    losses = graded.evidence[0].score.losses if graded.evidence else {}
    sizes = [(Code(metric), _size(loss)) for metric, loss in list(losses.items())[:_MOST_NAMED]]
    line = (_WORDS[graded.grade], *([": ", *joined(sizes, ", ")] if sizes else []))
    if _edits_harness(graded):
        return (*line, ": the change edits its harness")
    if waiver := graded.waiver:
        return (*line, ". Accepted by ", Code(waiver.grant.by), f": “{waiver.reason.removesuffix('.')}”")
    return line


def _size(loss: Loss) -> str:
    return f" up to {loss.most:.1%} worse" if loss.size == loss.most else f" {loss.size:.1%} worse"


def _source(graded: Graded, repository_url: str) -> Line:
    if not graded.evidence:
        return "–"
    card = graded.evidence[0].card
    url = run_url(repository_url, card.run_id)
    commit = Link(card.commit[:7], url) if url else card.commit[:7]
    return commit if card.base_branch else (commit, f", for pull request {card.pull_request}")


def _names_with(graded: Sequence[Graded], *grades: Grade) -> list[str]:
    return list(dict.fromkeys(each.name for each in graded if each.grade in grades))


def _advice(verb: Verb, graded: Sequence[Graded], head: str) -> list[Block]:
    blocks: list[Block] = []
    measurable = [each for each in graded if not _edits_harness(each)]
    to_run = _names_with(measurable, "failed-before", "error", "inconclusive", "not-run")
    if to_run:
        names = to_run[:1] if RUN_KINDS[verb].one_at_a_time else to_run
        blocks += [Paragraph(f"To measure {head[:7]}, a maintainer comments:"), line_to_paste(verb, names, head)]
    if any(each.grade == "failed" for each in graded):
        blocks.append(
            Paragraph("Another run of the same code does not clear a failure. Change the code, or accept it.")
        )
    if to_waive := _names_with(graded, "failed", "inconclusive"):
        lines = "\n".join(f"/pawl waive {waiver_key(verb, name)} REASON" for name in to_waive[:_MOST_NAMED])
        blocks += [Paragraph("To accept what was measured, a maintainer comments:"), Listing(lines)]
    return blocks
