"""The one exception that users are meant to read."""

from collections.abc import Collection, Iterable


class PawlError(Exception):
    """Pawl could not judge. The message names the cause and, where there is one, the fix."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known word, with a leading space, or nothing if none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(word, list(known), n=1)
    return f" Did you mean `{nearest[0]}`?" if nearest else ""


def nearest_or_all(word: str, known: Collection[str], plural: str) -> str:
    """As `did_you_mean`, but if none is near, a sentence that lists all the `plural`."""
    return did_you_mean(word, known) or f" The {plural} are: {', '.join(known)}."


def not_utf8(source: str, error: UnicodeDecodeError) -> str:
    return f"{source} is not UTF-8 (at byte {error.start}). Save it as UTF-8."
