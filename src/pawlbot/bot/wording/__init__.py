"""Everything that the bot says, as report documents. Here are the sizes and the lines that its texts share."""

from collections.abc import Sequence

from pawlbot.report.document import Document, Listing
from pawlbot.report.terminal import plain

# A comment holds 65,536 characters and a check 65,535 bytes.
REPORT_BYTES = 40_000  # beside the record
RESULT_BYTES = 50_000  # beside a run's status, and its copy of the record
STATUS_BYTES = 6_000
NOTE_BYTES = 1_500  # a run's status beside the record and the report


def check_title(report: Document) -> str:
    """A check's title is not Markdown."""
    return " ".join(plain(report.title).split())


def runner_name(labels: Sequence[str]) -> str:
    return " ".join(label for label in labels if label != "self-hosted") or "self-hosted"


def line_to_paste(verb: str, names: Sequence[str], commit: str) -> Listing:
    return Listing(" ".join(["/pawl", verb, *names, commit]))


def run_url(repository_url: str, run_id: int | None) -> str | None:
    return f"{repository_url}/actions/runs/{run_id}" if run_id else None
