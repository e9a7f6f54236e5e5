"""What the bot's texts share: their sizes, and the lines that recur."""

from collections.abc import Sequence

from pawlbot.report.document import Line, Listing, printable, spans

# A comment holds 65,536 characters and a check 65,535 bytes.
REPORT_BYTES = 40_000  # beside the record
RESULT_BYTES = 55_000  # beside a run's status, and its copy of the record
STATUS_BYTES = 6_000


def plain(line: Line) -> str:
    """For a check's title, which is not Markdown."""
    return printable(" ".join("".join(s if isinstance(s, str) else s.text for s in spans(line)).split()))


def line_to_paste(verb: str, names: Sequence[str], commit: str) -> Listing:
    return Listing(" ".join(["/pawl", verb, *names, commit]))
