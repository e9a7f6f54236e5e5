"""Seeded trouble: failing calls, lagging listings, rate limits and unreliable deliveries."""

import random
import re
from dataclasses import dataclass

from tests.fake_github.routing import ApiError


@dataclass
class _Planned:
    pattern: str
    times: float
    after_effect: bool
    action: object


class Faults:
    """All rates are probabilities, and all start at zero."""

    def __init__(self, seed=0):
        self.seed(seed)
        self.clear()

    def seed(self, seed):
        # Two streams, so that the order of API calls doesn't change which deliveries are lost.
        self.random = random.Random(seed)
        self.delivery_random = random.Random(seed + 1)

    def clear(self):
        self.fail_before = 0.0  # an API call is answered 5xx, and did nothing
        self.fail_after = 0.0  # an API call took effect, and is then answered 5xx or cut off
        self.rate_limited = 0.0  # an API call is answered 403 or 429, with `retry_after`
        self.retry_after = 1
        self.git_failures = 0.0
        self.run_lag = 0.0  # seconds for which a new run is missing from listings
        self.listing_lag = 0.0  # the same for comments, reviews, issue events, check runs and statuses
        self.late_stamps = 0.0  # a new comment's `updated_at` is a second after its `created_at`
        self.queue_lag = 0.0  # seconds for which a new run is "not queued yet", and can't be cancelled
        self.dropped = 0.0
        self.repeated = 0.0
        self.reordered = 0.0
        self.creation_limits = {}  # seconds to the most POSTs in them; GitHub's are {60: 80, 3600: 500}
        self._created = []
        self._planned = []

    def fail(self, pattern, status=502, *, times=1, after_effect=False, headers=None, message="Server Error"):
        """Fail the next calls whose "METHOD /path" matches. Status 0 closes the connection without an answer."""

        def action():
            raise ApiError(status, message, headers)

        self.on(pattern, action, times=times, after_effect=after_effect)

    def limit(self, pattern="", status=403, *, times=1, retry_after=1):
        """Answer the next matching calls with a secondary rate limit."""
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        self.fail(pattern, status, times=times, headers=headers, message="You have exceeded a secondary rate limit.")

    def on(self, pattern, action, *, times=1, after_effect=False):
        """Call `action()` in the middle of the next matching calls: the way to stage a race."""
        self._planned.append(_Planned(pattern, times, after_effect, action))

    def before(self, call):
        self.run_planned(call)
        if self.random.random() < self.rate_limited:
            headers = {"Retry-After": str(self.retry_after)}
            raise ApiError(self.random.choice((403, 429)), "You have exceeded a secondary rate limit.", headers)
        if self.random.random() < self.fail_before:
            raise ApiError(self.random.choice((500, 502, 503)), "Server Error")

    def count_creation(self, now):
        for seconds, most in self.creation_limits.items():
            if len(self._created) >= most and (wait := self._created[-most] + seconds - now) > 0:
                raise ApiError(403, "You have exceeded a secondary rate limit.", {"Retry-After": int(wait) + 1})
        self._created.append(now)

    def after(self, call):
        self.run_planned(call, after_effect=True)
        if self.random.random() < self.fail_after:
            raise ApiError(self.random.choice((0, 502, 504)), "Server Error")

    def run_planned(self, call, *, after_effect=False):
        for planned in list(self._planned):
            if planned.times > 0 and planned.after_effect == after_effect and re.search(planned.pattern, call):
                planned.times -= 1
                planned.action()
