"""Events, and their signed delivery to the App's webhook URL."""

import hashlib
import hmac
import json
import threading
import time
import uuid
from bisect import insort
from dataclasses import dataclass, replace
from http.client import HTTPConnection, HTTPException
from operator import itemgetter
from urllib.parse import urlsplit

_LONGEST_DELAY = 0.3  # of a reordered delivery, in seconds


@dataclass
class Event:
    name: str
    payload: dict
    guid: str
    starts_workflows: bool = True  # false for what the Actions token did

    @property
    def action(self):
        return self.payload.get("action")


@dataclass
class Delivery:
    id: int
    event: Event
    at: float
    redelivery: bool = False
    status: int = 0  # 0 when nothing answered


class Webhooks:
    """Delivers in the background once `url` is set. Like GitHub, it never tries a failed delivery again by itself."""

    def __init__(self, github):
        self.url = None
        self.events = []
        self.deliveries = []
        self._github = github
        self._taken = 0
        self._waiting = []
        self._sending = False
        self._held = False
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._deliver_forever, daemon=True)
        self._thread.start()

    def emit(self, name, payload, *, starts_workflows=True):
        github = self._github
        event = Event(name, payload, str(uuid.uuid4()), starts_workflows)
        if github.contract and (problem := github.contract.check_event(name, payload)):
            github.violations.append(problem)
        self.events.append(event)
        if self.url and "installation" in payload and (name in github.app.events or name.startswith("installation")):
            self._schedule(Delivery(github.next_id(), event, github.now()))
        return event

    def take(self):
        """The events since the last call."""
        start, self._taken = self._taken, len(self.events)
        return self.events[start : self._taken]

    def hold(self):
        """Let deliveries pile up until `flush` or `drop`."""
        self._held = True

    def drop(self):
        """Lose the deliveries that are being held."""
        with self._changed:
            self.deliveries += [delivery for _, delivery in self._waiting]
            self._waiting.clear()
            self._held = False

    def flush(self):
        """Return once every delivery has been attempted."""
        with self._changed:
            self._held = False
            self._changed.notify_all()
            assert self._changed.wait_for(lambda: not self._waiting and not self._sending, timeout=200)

    def redeliver(self, delivery):
        self._enqueue(replace(delivery, id=self._github.next_id(), at=self._github.now(), redelivery=True, status=0))

    def signed(self, event):
        """The body and headers of an event's delivery."""
        body = json.dumps(event.payload).encode()
        digest = hmac.new(self._github.app.webhook_secret.encode(), body, hashlib.sha256).hexdigest()
        return body, {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/fake",
            "X-GitHub-Event": event.name,
            "X-GitHub-Delivery": event.guid,
            "X-Hub-Signature-256": f"sha256={digest}",
        }

    def send(self, event):
        """Deliver an event now, and return the answer's status, or 0 if there was none."""
        url = urlsplit(self.url)
        assert url.hostname in ("127.0.0.1", "localhost"), "the fake only delivers to loopback"
        connection = HTTPConnection(url.hostname, url.port, timeout=30)
        try:
            connection.request("POST", url.path, *self.signed(event))
            return connection.getresponse().status
        except (OSError, HTTPException):
            return 0
        finally:
            connection.close()

    def close(self):
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()

    def _schedule(self, delivery):
        faults = self._github.faults
        dropped, repeated, reordered, lateness = (faults.delivery_random.random() for _ in range(4))
        if dropped < faults.dropped:
            self.deliveries.append(delivery)
            return
        self._enqueue(delivery, lateness * _LONGEST_DELAY if reordered < faults.reordered else 0)
        if repeated < faults.repeated:
            self.redeliver(delivery)

    def _enqueue(self, delivery, delay=0):
        with self._changed:
            insort(self._waiting, (time.monotonic() + delay, delivery), key=itemgetter(0))
            self._changed.notify_all()

    def _deliver_forever(self):
        while True:
            with self._changed:
                self._sending = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._closed or (self._waiting and not self._held))
                if self._closed:
                    return
                if (early := self._waiting[0][0] - time.monotonic()) > 0:
                    self._changed.wait(early)
                    continue
                _, delivery = self._waiting.pop(0)
                self._sending = True
            delivery.status = self.send(delivery.event)
            self.deliveries.append(delivery)
