"""The one exception that users are meant to read."""

from collections.abc import Iterable


class PawlError(Exception):
    """Pawl could not judge. The message names the cause and, where there is one, the fix."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known word, with a leading space, or nothing if none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(word, list(known), n=1)
    return f" Did you mean `{nearest[0]}`?" if nearest else ""
