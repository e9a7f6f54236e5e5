"""Any result, in any format that applies to it. Renderers are imported on demand."""

from pkgutil import resolve_name

from pawlbot.errors import PawlError
from pawlbot.report.document import Document
from pawlbot.results.common import Result, to_json

COMMON_FORMATS = ("text", "markdown", "json")
_MOST_INDENTED_CHARACTERS = 2**18

_WITH_FINDINGS = ("gate", "baseline", "review")
# For each format, the result kinds that have it, each with the function that renders it.
SPECIAL_FORMATS = {
    "sarif": dict.fromkeys(_WITH_FINDINGS, "pawlbot.report.annotations:to_sarif"),
    "github": dict.fromkeys(_WITH_FINDINGS, "pawlbot.report.annotations:to_workflow_commands"),
    "html": {
        "bench": "pawlbot.report.bench.html:to_html",
        "profile": "pawlbot.report.profile.html:to_html",
        "history-view": "pawlbot.report.history.html:to_html",
    },
}


def formats_for(kind: str) -> list[str]:
    return [*COMMON_FORMATS, *(name for name, renderers in SPECIAL_FORMATS.items() if kind in renderers)]


def document_for(result: Result) -> Document:
    """The result's report, from the `document` function in the module named after its kind."""
    document: Document = resolve_name(f"pawlbot.report.{result.kind.replace('-', '_')}:document")(result)
    return document


def render(result: Result, output_format: str) -> str:
    if output_format == "json":
        # Indenting takes Python's slow encoder, and no one reads that much of it.
        compact = to_json(result)
        return (compact if len(compact) > _MOST_INDENTED_CHARACTERS else to_json(result, indent=2)) + "\n"
    if output_format == "text":
        from pawlbot.report.terminal import to_text

        return to_text(document_for(result))
    if output_format == "markdown":
        from pawlbot.report.markdown import to_markdown

        return to_markdown(document_for(result))
    if result.kind not in SPECIAL_FORMATS[output_format]:
        choices = ", ".join(formats_for(result.kind))
        raise PawlError(f"A {result.kind} result has no {output_format} format. Choose from: {choices}.")
    text: str = resolve_name(SPECIAL_FORMATS[output_format][result.kind])(result)
    return text
