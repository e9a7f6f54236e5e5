"""Verifying and reading a delivery. A worker does this for a large body, so the module imports no server code."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import gidgethub
from gidgethub.sansio import Event

from pawlbot.bot.events import Concerns, concerns_of

SIGNATURE = "x-hub-signature-256"
# Not the SHA-1 header, which gidgethub would accept in place of the other.
HEADERS = (SIGNATURE, "content-type", "x-github-event")

_WELL_FORMED = re.compile(r"sha256=[0-9a-f]{64}")


class Delivery(NamedTuple):
    status: int
    message: str
    concerns: Concerns = Concerns()


UNSIGNED = Delivery(401, "The signature is missing or wrong. The App's webhook secret must equal PAWL_WEBHOOK_SECRET.")


def is_signed(headers: Mapping[str, str]) -> bool:
    """Whether there is a signature to check at all."""
    return bool(_WELL_FORMED.fullmatch(headers.get(SIGNATURE, "")))


def read_delivery(headers: Mapping[str, str], body: bytes, secret: str) -> Delivery:
    try:
        # gidgethub demands the delivery's id, which only the log uses.
        event = Event.from_http({"x-github-delivery": "", **headers}, body, secret=secret)
    except gidgethub.ValidationFailure:
        return UNSIGNED
    except (gidgethub.BadRequest, RecursionError):
        return Delivery(400, "The body must be JSON, with the content type application/json.")
    except LookupError:
        return Delivery(400, "A delivery needs X-GitHub-Event and a known character set.")
    concerns = concerns_of(event.event, event.data)
    if not all(subject.source.installation for subject in concerns.subjects):
        return Delivery(400, "This delivery names no installation. Use the App's webhook, not a repository's.")
    return Delivery(202, concerns.problem or ("Stored." if concerns.subjects else "Nothing to do."), concerns)
