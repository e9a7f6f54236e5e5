"""Headers that are named like tests or examples, and that production code includes."""

import re
from collections.abc import Callable
from posixpath import basename

from pawlbot.code.cpp.language import CPP
from pawlbot.code.revision import Revision

_INCLUDE = re.compile(r'#[ \t]*include[ \t]*["<](?:\.\.?/)*([^">\n]+)')


def shipped_asides(revision: Revision, is_aside: Callable[[str], bool], ships: Callable[[str], bool]) -> set[str]:
    """Only direct includes count, and only those that no production file answers to."""
    paths = list(filter(CPP.owns, revision.source_paths))
    taken = {basename(path) for path in paths if not is_aside(path)}
    headers = [path for path in paths if CPP.is_header(path) and basename(path) not in taken]
    included = _included(revision, headers, ships)
    return {path for path in headers if f"/{path}".endswith(included)}


def _included(revision: Revision, headers: list[str], ships: Callable[[str], bool]) -> tuple[str, ...]:
    """The ends of the paths that are included by production files which may name one of the headers."""
    mentions = revision.mentioning({re.split(r"\W", basename(path))[0] for path in headers})
    users = {path for holders in mentions.values() for path in holders if CPP.owns(path) and ships(path)}
    return tuple({f"/{name}" for source in revision.sources(users).values() for name in _INCLUDE.findall(source)})
