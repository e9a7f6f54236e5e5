"""What the bot says about a run."""

import re
from dataclasses import replace

from pawlbot.bot.record import Ending, Run
from pawlbot.bot.wording import line_to_paste, runner_name
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.report.document import Block, Code, Document, Line, Link, Paragraph, commits_line, joined, prose
from pawlbot.report.render import document_for
from pawlbot.results.common import Commits, Result
from pawlbot.results.durations import rough_duration
from pawlbot.results.runs import RUN_WORKFLOW, Verb

RETRY_BUTTON = {"label": "Retry", "description": "Run the approved commit again", "identifier": "retry"}

_RETRY = Paragraph(("To try again, comment ", Code("/pawl retry"), "."))
_ENDINGS: dict[Ending, tuple[str, str]] = {
    "closed": ("cancelled", "The pull request was closed. If it is reopened, `/pawl retry` runs this again."),
    "superseded": ("cancelled", "A push or a new base changed what this run measures."),
    "cancelled": ("cancelled", ""),
    "not-dispatched": (
        "could not be started",
        f"Pawl starts `.github/workflows/{RUN_WORKFLOW}` on the default branch. `pawl doctor` checks that it can.",
    ),
    "unstartable": ("could not be started", ""),
    "unapproved": ("not approved", "GitHub no longer shows an approval of this commit by someone with write access."),
    "not-admitted": ("could not be started", "The workflow failed before it asked for a runner. Its log says why."),
    "never-started": (
        "the runner never started",
        "No runner took the job. Check that one with these labels is online.",
    ),
    "timed-out": ("timed out", "The run went past its `timeout` in `[bot]`."),
    "interrupted": ("interrupted", "The workflow run was cancelled on GitHub before it uploaded a result."),
    "died": ("the runner died", "The job failed before it uploaded a result."),
    "no-upload": ("the runner uploaded nothing", "The job finished without a result."),
    "rejected": ("the result was rejected", "Pawl does not accept the artifact that the job uploaded."),
    "lost": ("the workflow run is missing", "GitHub does not show it. It never started, or it was deleted."),
}


def estimate(run: Run, earlier: Run | None, hourly_price: float | None) -> Paragraph:
    """The time and cost to expect, from the subject's last result of this kind and from the time limit."""

    def spending(seconds: float) -> str:
        cost = f", which costs about {seconds * hourly_price / 3600:,.2f}" if hourly_price else ""
        return f"{rough_duration(seconds)}{cost}"

    most = f"It can take up to {spending(run.limits.timeout)}."
    if earlier and earlier.took and earlier.request.names == run.request.names:
        return Paragraph(f"The last run took {spending(earlier.took)}. {most}")
    return Paragraph(most)


def state_of(run: Run) -> str:
    if run.verdict:
        return f"{run.detail}{', now stale' if run.stale else ''}"
    if run.ending:
        return _ENDINGS[run.ending][0]
    return {"waiting": "waiting in the queue", "running": "running"}.get(run.state, "waiting for a runner")


def has_news(run: Run) -> bool:
    """Whether it has ended in a way that nobody chose."""
    return not run.active and run.ending not in ("cancelled", "superseded", "closed")


def mention(run: Run) -> str:
    """Markdown, as a document can mention nobody. It notifies when it first appears, in a new comment or an edit."""
    people = [f"@{login}" for login in run.askers if re.fullmatch(r"[\w-]+", login)] if has_news(run) else []
    return f"For {' '.join(people)}:\n\n" if people else ""


def waiting(run: Run, place: int, spending: Paragraph) -> Document:
    return Document(
        f"{_title(run)}: waiting, place {place} in the queue", [spending], _footer(run, None, cancellable=True)
    )


def under_way(run: Run, url: str | None, spending: Paragraph) -> Document:
    return Document(f"{_title(run)}: {state_of(run)}", [spending], _footer(run, url, cancellable=True))


def ended(run: Run, head: str, url: str | None) -> Document:
    assert run.ending is not None
    state, explanation = _ENDINGS[run.ending]
    blocks: list[Block] = []
    if run.ending == "cancelled":
        blocks.append(Paragraph(("Cancelled by ", Code(run.detail), ".")))
    else:
        blocks.append(Paragraph(prose(f"{explanation} {run.detail}")))
    if run.ending == "never-started":
        blocks.append(Paragraph(joined(map(Code, run.limits.runner), ", ")))
    if run.stale or run.ending == "unapproved":
        blocks += _for_the_head(run, head)
    elif run.ending != "closed":
        blocks.append(_RETRY)
    return Document(f"{_title(run)}: {state}", blocks, _footer(run, url))


def stale(run: Run, head: str) -> Document:
    explanation = Paragraph(f"The result below is for {run.request.head[:7]}. What it measures has changed since.")
    return Document(f"{_title(run)}: stale", [explanation, *_for_the_head(run, head)])


def forgotten(verb: Verb, head: str) -> Document:
    advice = Paragraph(
        f"Pawl has lost its record of this run, and has stopped it if it was going. To run it on {head[:7]}, comment:"
    )
    return Document(f"{RUN_KINDS[verb].title}: no longer followed", [advice, line_to_paste(verb, (), head)])


def earlier_result(run: Run) -> Document:
    return Document(f"Earlier result{', now stale' if run.stale else ''}, for {run.request.head[:7]}")


def result_report(run: Run, result: Result, url: str | None) -> Document:
    report = document_for(result)
    if result.kind == "error":
        return Document(f"{_title(run)}: could not be measured", [*report.blocks, _RETRY], _footer(run, url))
    how_to_waive = [("to waive a failure: ", Code(_waiver_for(run, result)))] if result.verdict == "fail" else []
    title = joined([report.title, _place(run).strip()], ", ") if run.tour else report.title
    return replace(report, title=title, footer=[*report.footer, *_provenance(run, url), *how_to_waive])


def _waiver_for(run: Run, result: Result) -> str:
    scores = RUN_KINDS[run.verb].scores(result)
    failed = [name for name, score in scores.items() if score.verdict == "fail"] or run.request.names
    # The measured code could have written the name, and a maintainer pastes this line.
    name = failed[0] if len(failed) == 1 and re.fullmatch(r"[\w.-]{1,100}", failed[0]) else "NAME"
    return f"/pawl waive {run.verb}:{name} REASON"


def result_gone(run: Run) -> Document:
    return Document(run.detail, [Paragraph("The full report has expired.")], _footer(run, None))


def _title(run: Run) -> str:
    return RUN_KINDS[run.request.verb].title + _place(run)


def _place(run: Run) -> str:
    return f" on {runner_name(run.limits.runner)}" if run.tour else ""


def _for_the_head(run: Run, head: str) -> list[Block]:
    return [Paragraph(f"To run it on {head[:7]}, comment:"), line_to_paste(run.verb, run.asked, head)]


def _footer(run: Run, url: str | None, *, cancellable: bool = False) -> list[Line]:
    request = run.request
    lines: list[Line] = [commits_line(Commits(base=request.base, head=request.head))]
    lines += [joined(map(Code, request.names), ", ")] if request.names else []
    return [*lines, *_provenance(run, url), *([Code(f"/pawl cancel {request.verb}")] if cancellable else [])]


def _provenance(run: Run, url: str | None) -> list[Line]:
    return [("approved by ", Code(run.grant.by)), *([Link("workflow run", url)] if url else [])]
