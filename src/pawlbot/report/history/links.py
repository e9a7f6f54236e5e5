"""Links from the page to the repository's commits and pull requests."""

import re
from collections.abc import Iterable

from pawlbot.report.document import Code, Line, Link, Span, spans


class Linker:
    """It links nothing without a web address, which a saved result could have replaced with any text."""

    def __init__(self, url: str | None) -> None:
        self.url = url if url and re.fullmatch(r"https?://[\w.:/~%-]+", url) else None

    def address_of(self, commit: str) -> str | None:
        return f"{self.url}/commit/{commit}" if self.url and re.fullmatch("[0-9a-f]+", commit) else None

    def commit(self, commit: str) -> Span:
        address = self.address_of(commit)
        return Link(commit[:7], address) if address else Code(commit[:7])

    def pull_request(self, number: int) -> Span:
        return Link(f"#{number}", f"{self.url}/pull/{number}") if self.url else Code(f"#{number}")

    def commits_in(self, line: Line, commits: Iterable[str]) -> Line:
        """The line, with links where it has the short id of one of these commits, or a range of two.

        A pull request's number, as at the end of a commit's subject, becomes a link too.
        """
        full = {commit[:7]: commit for commit in commits if self.address_of(commit)}

        def linked(span: Span) -> Span:
            ends = span.text.split("..") if isinstance(span, Code) else []
            if not ends or not all(end in full for end in ends):
                return span
            path = f"{'compare' if len(ends) > 1 else 'commit'}/{'...'.join(full[end] for end in ends)}"
            return Link("..".join(ends), f"{self.url}/{path}")

        return tuple(part for span in spans(line) for part in self._pull_requests_in(linked(span)))

    def _pull_requests_in(self, span: Span) -> list[Span]:
        if not isinstance(span, Code):
            return [span]
        parts = re.split(r"(?<![\w/])#([0-9]{1,9})\b", span.text)
        return [self.pull_request(int(part)) if index % 2 else Code(part) for index, part in enumerate(parts) if part]
