"""The bot's answers to commands and labels that it can't simply carry out."""

import re
from collections.abc import Sequence

from pawlbot.bot.commands import VERBS
from pawlbot.bot.wording import line_to_paste
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.errors import did_you_mean
from pawlbot.report.document import Bullets, Code, Document, Listing, Paragraph, Table, prose
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION
from pawlbot.results.runs import Verb

_LONGEST_ECHO = 80
_HELP = (
    ("/pawl bench [NAME…]", "Run the benchmarks that the change affects, or those named. Label: `run-bench`"),
    ("/pawl explore [NAME]", "Run an explore round. Label: `run-explore`"),
    ("/pawl difftest [NAME…]", "Run tests and probes on both sides. Label: `run-difftest`"),
    ("/pawl review", "Run the gate and the review again"),
    ("/pawl waive KEY REASON", f"Dismiss one finding. `{BASELINE_RAISE}` and `{SIZE_EXCEPTION}` are keys and labels"),
    ("/pawl waive bench:NAME REASON", "Accept a slowdown, up to what was measured"),
    ("/pawl cancel [KIND]", "Cancel what is waiting or running"),
    ("/pawl retry [KIND]", "Run again what gave no answer"),
    ("/pawl status", "Show the waivers, the runs and who is ahead in the queue"),
    ("/pawl help", "Show this"),
)


def help_page() -> Document:
    return Document(
        "Pawl's commands",
        [
            Table(["Command", "Effect"], [[Code(usage), prose(effect)] for usage, effect in _HELP]),
            Paragraph("Runs and waivers need write access. On a fork, add the full id of the commit that you approve."),
        ],
    )


def unknown_command(verb: str) -> Document:
    advice = did_you_mean(verb[:_LONGEST_ECHO], VERBS).replace("`", "`/pawl ", 1)
    return Document(
        (Code(f"/pawl {verb[:_LONGEST_ECHO]}"), " is not a command"),
        [Paragraph(prose(advice or "`/pawl help` lists the commands."))],
    )


def mid_sentence(verb: str) -> Document:
    return Document(
        "A command must start a line or a sentence",
        [Paragraph(("Pawl did nothing. If you meant it, comment again with ", Code(f"/pawl {verb}"), " first."))],
    )


def accept_is_for_issues() -> Document:
    advice = "To accept a slowdown on a pull request, comment `/pawl waive bench:NAME REASON`."
    return Document((Code("/pawl accept"), " belongs on a regression's issue"), [Paragraph(prose(advice))])


def unknown_kind(verb: str, word: str) -> Document:
    advice = (
        did_you_mean(word[:_LONGEST_ECHO], RUN_KINDS) or f"`/pawl {verb}` takes `{'`, `'.join(RUN_KINDS)}` or nothing."
    )
    return Document((Code(word[:_LONGEST_ECHO]), " is not a kind of run"), [Paragraph(prose(advice))])


def not_allowed(user: str, what: str) -> Document:
    return Document(
        (Code(what), " needs write access"),
        [Paragraph((Code(user), " does not have it, so Pawl did nothing. Ask a maintainer."))],
    )


def name_the_commit(verb: Verb, names: Sequence[str], head: str, *, from_fork: bool) -> Document:
    cause = (
        "Code from a fork runs only at a commit that you name."
        if from_fork
        else "Pawl can't tell which commit you meant."
    )
    return _approve(verb, names, head, cause)


def head_moved(verb: Verb, names: Sequence[str], approved: str, head: str) -> Document:
    return _approve(verb, names, head, f"The approval was for {approved[:7]}, which is not the head.")


def _approve(verb: Verb, names: Sequence[str], head: str, cause: str) -> Document:
    return Document(
        f"{RUN_KINDS[verb].title}: not started, approve a commit",
        [Paragraph(f"{cause} Once you have read {head[:7]}, comment:"), line_to_paste(verb, names, head)],
    )


def cannot_run(verb: Verb, error: str) -> Document:
    return Document(f"{RUN_KINDS[verb].title}: not started", [Paragraph(prose(error))])


def nothing_configured(verb: Verb) -> Document:
    advice = f"Neither the default branch nor this change has a `[{verb}.NAME]` table in its configuration."
    return Document(f"{RUN_KINDS[verb].title}: none configured", [Paragraph(prose(advice))])


def nothing_affected(verb: Verb, known: Sequence[str]) -> Document:
    return Document(
        f"{RUN_KINDS[verb].title}: this change affects none, so nothing ran",
        [Paragraph("To run one all the same, name it:"), _commands_for(verb, known)],
    )


def choose_one(verb: Verb, names: Sequence[str]) -> Document:
    return Document(f"{RUN_KINDS[verb].title}: not started, choose one", [_commands_for(verb, names)])


def _commands_for(verb: Verb, names: Sequence[str]) -> Bullets:
    return Bullets([Code(f"/pawl {verb} {name}") for name in names[:20]])


def unknown_name(verb: Verb, name: str, known: Sequence[str], head: str) -> Document:
    if re.fullmatch(r"[0-9a-f]{7,}", name):
        return _approve(verb, (), head, "A short commit id can be forged, so Pawl needs the full one.")
    return Document(
        (f"{RUN_KINDS[verb].title}: there is no ", Code(name[:_LONGEST_ECHO])),
        [
            Paragraph(prose(did_you_mean(name[:_LONGEST_ECHO], known) or "These exist:")),
            Bullets([Code(other) for other in known[:20]]),
        ],
    )


def one_at_a_time(verb: Verb) -> Document:
    return Document(f"{RUN_KINDS[verb].title}: one at a time", [Paragraph("Pawl took the first. Ask again after it.")])


def review_read() -> Document:
    return Document("👀 Pawl has read the review")


def closed() -> Document:
    return Document("The pull request is closed", [Paragraph("Pawl takes up its commands if it is reopened.")])


def edited() -> Document:
    return Document("An edited comment holds no commands", [Paragraph("Pawl did nothing. Write it in a new comment.")])


def waiver_in_review(key: str, reason: str) -> Document:
    cause = "GitHub does not tell when a review's text was edited, so Pawl can't tell what it was written for. Comment:"
    shown = key[:_LONGEST_ECHO]
    return Document((Code(shown), " was not applied"), [Paragraph(cause), Listing(f"/pawl waive {shown} {reason}")])


def nothing_to(verb: str) -> Document:
    return Document(f"There is nothing to {verb}")


def too_many(what: str, limit: int) -> Document:
    return Document(f"Pawl takes at most {limit} {what}")


def waive_usage() -> Document:
    usage = Paragraph(Code("/pawl waive KEY REASON"))
    return Document("A waiver needs a key and a reason, and must start a line", [usage])


def waiver_untraced(key: str) -> Document:
    return _waive_again(key, "The pull request changed around that time, so Pawl can't tell which commit it was for.")


def key_of_another_commit(key: str) -> Document:
    return _waive_again(key, "When you wrote it, the report had not shown that finding for the latest commit.")


def _waive_again(key: str, cause: str) -> Document:
    advice = (
        f"{cause} Read the present report, and then comment ",
        Code(f"/pawl waive {key[:_LONGEST_ECHO]} REASON"),
        ".",
    )
    return Document((Code(key[:_LONGEST_ECHO]), " was not applied"), [Paragraph(advice)])


def nothing_to_accept(verb: Verb, name: str, head: str) -> Document:
    advice = "A waiver accepts a failed or inconclusive result that Pawl had shown by then. To measure, comment:"
    return Document(
        (Code(f"{verb}:{name}"), " was not applied: there is no result to accept"),
        [Paragraph(advice), line_to_paste(verb, [name], head)],
    )


def unknown_key(key: str, known: Sequence[str]) -> Document:
    advice = did_you_mean(key[:_LONGEST_ECHO], known) or "Each finding's key is in Pawl's report."
    return Document(("No open finding has the key ", Code(key[:_LONGEST_ECHO])), [Paragraph(prose(advice))])
