"""Dropping a dispatch that was sent twice, before it asks for a GPU.

Runs with one nonce share a concurrency group, so by the time a twin gets here the first run has ended.
This runs straight from Pawl's checkout with nothing installed, which saves every run the wait for an installation.
So it uses only the standard library, for its retries too.
"""

import json
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from http.client import HTTPException
from itertools import count
from time import sleep
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from pawlbot.errors import PawlError
from pawlbot.job.workflow import Origin, set_output, variable

_PAGE_SIZE = 100
_PAUSES = (0.5, 2, 10, 60)
_LAG_PAUSES = (1, 2, 4, 8, 16, 32, 0)
_MAY_PASS = (403, 429, 500, 502, 503, 504)
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"  # the runner's own Python may be too old for `fromisoformat` to take the Z
_TWINS_WITHIN = timedelta(days=2)


def earlier_twin(origin: Origin, run_id: int, nonce: str) -> int | None:
    """The id of an earlier run of the same request. A listing that lags by over a minute can hide one."""
    this = _get(origin, f"runs/{run_id}")
    since = datetime.strptime(this["created_at"], _TIME_FORMAT) - _TWINS_WITHIN
    for pause in _LAG_PAUSES:
        runs = _runs(origin, this["workflow_id"], f">={since:{_TIME_FORMAT}}")
        titles = {run["id"]: run["display_title"] for run in runs}
        twin = min((each for each, title in titles.items() if each < run_id and f"({nonce})" in title), default=None)
        # The listing can lag. One that has this run has caught up with every earlier one.
        if twin or run_id in titles:
            return twin
        sleep(pause)
    return None


def _runs(origin: Origin, workflow: int, created: str) -> Iterator[Any]:
    for page in count(1):
        query = urlencode({"event": "workflow_dispatch", "created": created, "per_page": _PAGE_SIZE, "page": page})
        listing = _get(origin, f"workflows/{workflow}/runs?{query}")
        yield from listing["workflow_runs"]
        if len(listing["workflow_runs"]) < _PAGE_SIZE:
            return


def _get(origin: Origin, path: str) -> Any:
    request = Request(f"{origin.api_url}/repos/{origin.repository}/actions/{path}")
    request.add_unredirected_header("Authorization", f"Bearer {origin.token}")
    pauses = iter(_PAUSES)
    while True:
        try:
            with urlopen(request, timeout=30) as answer:
                return json.load(answer)
        except (OSError, HTTPException) as error:
            pause = next(pauses, None)
            if pause is None or (isinstance(error, HTTPError) and error.code not in _MAY_PASS):
                raise PawlError(f"Cannot list earlier runs ({error}). The job needs `actions: read`.") from error
            sleep(max(pause, float(getattr(error, "headers", {}).get("Retry-After", 0))))


def main() -> None:
    try:
        nonce = json.loads(variable("PAWL_REQUEST"))["nonce"]
        twin = earlier_twin(Origin.from_environment(), int(variable("GITHUB_RUN_ID")), nonce)
    except PawlError as error:
        sys.exit(f"pawl: {error}")
    if twin:
        print(f"::notice::Dropped: run {twin} has the same request.")
    set_output("admitted", "false" if twin else "true")


if __name__ == "__main__":
    main()
