"""Signed deliveries at a fixed rate, to a server on loopback."""

import asyncio
import json
import time
from dataclasses import replace

CONNECTIONS = 64


def as_request(github, event, size, **changes):
    """The bytes of a delivery, with more fields added until it has about `size` of them."""
    payload = event.payload | changes
    filler = {"id": 1, "url": "https://example.com/some/path/of/usual/length", "flag": False}
    payload["more"] = [filler] * max(0, (size - len(json.dumps(payload)) - 99) // (len(json.dumps(filler)) + 2))
    body, headers = github.hooks.signed(replace(event, payload=payload))
    lines = ["POST /webhook HTTP/1.1", "Host: localhost", f"Content-Length: {len(body)}"]
    return "\r\n".join([*lines, *(f"{name}: {value}" for name, value in headers.items()), "", ""]).encode() + body


def send_load(port, requests, rate, total):
    """Each delivery's status and latency, counted from when it was due, so that a stall cannot hide."""

    async def sender(first, start, results):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number in range(first, total, CONNECTIONS):
            due = start + number / rate
            await asyncio.sleep(due - time.perf_counter())
            writer.write(requests[number % len(requests)])
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readline()
            results.append((int(head.split()[1]), time.perf_counter() - due))
        writer.close()

    async def send():
        start, results = time.perf_counter() + 0.3, []
        await asyncio.gather(*(sender(first, start, results) for first in range(min(total, CONNECTIONS))))
        return results

    return asyncio.run(send())
