"""The report when Pawl could not judge."""

from pawlbot.report.document import Document, Paragraph, prose
from pawlbot.results.common import ErrorResult


def document(result: ErrorResult) -> Document:
    return Document("Pawl could not judge this change", [Paragraph(prose(line)) for line in result.error.splitlines()])
