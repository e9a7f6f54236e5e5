"""Measure the real `pawl serve` against the fake GitHub, all on loopback.

    python scripts/benchmarks/server.py calls
    python scripts/benchmarks/server.py sweep [--repositories N]
    python scripts/benchmarks/server.py verdict REPOSITORY [--pushes N]
    python scripts/benchmarks/server.py intake REPOSITORY [--rate N] [--seconds N] [--postgres]
    python scripts/benchmarks/server.py faults [--seed N] [--events N] [--pulls N] [--kills N] [--postgres]

REPOSITORY is a local clone of a Python project. The fake and the load share the machine with the server.
"""

import argparse
import asyncio
import json
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import psutil

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.fake_github.github import FakeGitHub
from tests.support.postgres import running_cluster
from tests.support.server import Server
from tests.support.storm import GATE_CHECK, Storm

PAYLOAD_BYTES = 25_000  # about what GitHub sends for a pull request
CONNECTIONS = 64


def table(*rows):
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def calls(github, folder, database_url, _):
    repo = github.create_repository(files={"a.py": "print(0)\n"})
    rows = [("What happens", "API calls", "Against the quota", "Writes", "Git requests")]

    def count(name, action, pause=1):  # the pause keeps one row's pushes out of the next row's burst
        time.sleep(pause)
        github.calls.clear()
        github.git_calls.clear()
        outcome = action()
        server.wait_until_idle()
        paid = [call for call in github.calls if call.status != 304]
        rows.append((name, len(github.calls), len(paid), len(github.writes), len(github.git_calls)))
        return outcome

    def twenty_pushes():
        for number in range(20):
            pull.push({"b.py": f"print({number} + 1)\n"})
            time.sleep(0.2)

    def sweeps(number):
        done = server.metric("pawl_jobs_total", kind="sweep")
        github.wait_for(lambda: server.metric("pawl_jobs_total", kind="sweep") >= done + number)

    with Server(github, folder, database_url=database_url) as server:
        server.wait_until_idle()
        pull = count("A pull request is opened", lambda: repo.open_pull({"b.py": "print(1)\n"}))
        count("A push", lambda: pull.push({"b.py": "print(2)\n"}))
        event = next(event for event in github.hooks.events if event.action == "synchronize")
        count("The same delivery again", lambda: github.hooks.send(event))
        count("Twenty pushes, 0.2 s apart", twenty_pushes)
        for number in range(20):
            repo.open_pull({"b.py": f"print({number})\n"})
        server.wait_until_idle()
    with Server(github, folder, database_url=database_url, sweep_seconds=3) as server:
        sweeps(2)
        server.wait_until_idle()
        count("An idle sweep, 21 open pull requests", lambda: sweeps(1), pause=0)
    table(*rows)
    print("The idle sweep:", ", ".join(f"{call.route} {call.status}" for call in github.calls))


def sweep(github, folder, database_url, options):
    for number in range(options.repositories):
        github.create_repository(f"acme/project-{number}", {"a.py": "print(0)\n"}).open_pull({"b.py": "print(1)\n"})
    with Server(github, folder, database_url=database_url, sweep_seconds=10, posts_per_minute=10_000) as server:
        github.wait_for(lambda: all(repo.checks for repo in github.repositories.values()))
        time.sleep(10)
        cpu, looks = cpu_seconds(server), server.metric("pawl_jobs_total", kind="look")
        time.sleep(20)
        cpu, looks = cpu_seconds(server) - cpu, server.metric("pawl_jobs_total", kind="look") - looks
    table(("Idle repositories swept", "CPU ms each"), (int(looks), round(1000 * cpu / looks)))


class Project:
    """A real repository on the fake, and changes to its files."""

    def __init__(self, github, clone):
        self.repo = github.create_repository()
        self.repo.push_from(clone.resolve(), "HEAD", "main")
        listing = self.repo.store.git("grep", "--count", "", "main", "--", "*.py").splitlines()
        self.lines = {line.split(":")[1]: int(line.rpartition(":")[2]) for line in listing}
        self.random = random.Random(0)

    def change(self):
        """A new function at the end of each of three files."""
        name = f"added_{self.random.randrange(10**9)}"
        addition = f"\n\ndef {name}(x):\n    return x + 1\n\n\n{name}(1)\n".encode()
        paths = self.random.sample(sorted(self.lines), 3)
        return {path: self.repo.store.read("main", path) + addition for path in paths}


def cpu_seconds(server):
    """Of the server, and of its workers and git processes."""
    process = psutil.Process(server.process.pid)
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children()))


def time_verdict(server, pull):
    """Seconds from the delivery of a held event until the check has its conclusion, and the CPU of the look."""
    cpu, started = cpu_seconds(server), time.perf_counter()
    server.github.hooks.flush()
    check = server.github.wait_for(lambda: (check := pull.checks.get(GATE_CHECK)) and check.conclusion and check, 900)
    seconds = time.perf_counter() - started
    assert "could not" not in check.title.lower(), check.summary
    server.wait_until_idle()
    return seconds, cpu_seconds(server) - cpu


def verdict(github, folder, database_url, options):
    project = Project(github, options.repository)
    with Server(github, folder, database_url=database_url) as server:
        github.hooks.hold()
        pull = project.repo.open_pull(project.change())
        cold, warm = time_verdict(server, pull), []
        for _ in range(options.pushes):
            time.sleep(1)  # or the pushes would count as one burst
            github.hooks.hold()
            pull.push(project.change(), start="main")
            warm.append(time_verdict(server, pull))
        process = psutil.Process(server.process.pid)
        memory = [each.memory_info().rss >> 20 for each in (process, *process.children())]
    print(f"{sum(project.lines.values()):,} lines of Python; resident MB of the server and its workers: {memory}")
    print(f"Mirror and cache: {sum(path.stat().st_size for path in folder.glob('data/mirrors/**/*')) >> 20} MB")
    summaries = {"First, with the clone": cold, "Warm, median": map(median, zip(*warm, strict=True))}
    summaries["Warm, slowest"] = max(warm)
    table(("Push to verdict", "Seconds", "CPU seconds"), *((k, *(f"{n:.2f}" for n in v)) for k, v in summaries.items()))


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


def intake(github, folder, database_url, options):
    project, total = Project(github, options.repository), options.rate * options.seconds
    github.quota = None
    rows = [("Deliveries", "Answers", "p50 ms", "p99 ms", "Slowest ms", "Verdicts meanwhile", "Server CPU ms each")]
    server = Server(github, folder, database_url=database_url, posts_per_minute=10_000)
    with server, ProcessPoolExecutor(1, get_context("spawn")) as load:
        pulls = [project.repo.open_pull(project.change()) for _ in range(10)]
        server.wait_until_idle()
        events = [event for event in github.hooks.events if event.action == "opened"]
        process, port = psutil.Process(server.process.pid), server.logged("listening")[0]["port"]
        load.submit(int).result()

        def measure(name, requests, rate, count):
            checks = len(project.repo.checks)
            cpu = sum(process.cpu_times()[:2])
            sending = load.submit(send_load, port, requests, rate, count)
            while not sending.done():
                if judged := [pull for pull in pulls if pull.checks]:
                    project.random.choice(judged).push(project.change(), start="main")
                time.sleep(0.25)
            statuses, waits = zip(*sending.result(), strict=True)
            shares = (f"{sorted(waits)[int(share * (count - 1))] * 1000:.0f}" for share in (0.5, 0.99, 1))
            verdicts = len(project.repo.checks) - checks
            each = (sum(process.cpu_times()[:2]) - cpu) * 1000 / count
            rows.append((name, dict(Counter(statuses)), *shares, verdicts, f"{each:.2f}"))

        usual = [as_request(github, event, PAYLOAD_BYTES) for event in events]
        measure(f"{options.rate} a second, on 10 pull requests", usual, options.rate, total)
        measure("25 MB, one every two seconds", [as_request(github, events[0], 25 << 20)], 0.5, 3)
        numbered = (events[0].payload["pull_request"] | {"number": 1000 + number} for number in range(total))
        distinct = [as_request(github, events[0], PAYLOAD_BYTES, pull_request=pull) for pull in numbered]
        measure(f"{options.rate} a second, each on another", distinct, options.rate, total)
    table(*rows)


def faults(github, folder, database_url, options):
    storm = Storm(github, folder, seed=options.seed, database_url=database_url, replicas=2 if database_url else 1)
    problems = storm.run(events=options.events, pulls=options.pulls, kills=options.kills, pause=0.15, patience=400)
    (folder / "history.txt").write_text("\n".join(storm.history()))
    statuses, runs = Counter(call.status for call in github.calls), storm.repo.dispatches
    table(
        ("Users' actions, pull requests, kills", f"{storm.actions}, {len(storm.tracked)}, {storm.kills}"),
        (
            "Deliveries (failed)",
            f"{len(github.hooks.deliveries)} ({sum(not d.status for d in github.hooks.deliveries)})",
        ),
        ("API calls", len(github.calls)),
        ("  failed", sum(count for status, count in statuses.items() if status == 0 or status >= 500)),
        ("  rate limited", statuses[403] + statuses[429]),
        ("Dispatches (reached a GPU)", f"{len(runs)} ({sum(run.reached_gpu for run in runs)})"),
        ("Problems", len(problems)),
    )
    print(*problems, sep="\n")
    return bool(problems)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    numbers = {
        calls: {},
        sweep: {"repositories": 20},
        verdict: {"pushes": 10},
        intake: {"rate": 500, "seconds": 10},
        faults: {"seed": 1, "events": 1000, "pulls": 50, "kills": 10},
    }
    for measure, defaults in numbers.items():
        command = commands.add_parser(measure.__name__)
        command.set_defaults(measure=measure)
        command.add_argument("--postgres", action="store_true", help="use a throw-away PostgreSQL for the inbox")
        command.add_argument("--keep", type=Path, help="a new folder in which to leave the logs and data")
        if measure in (verdict, intake):
            command.add_argument("repository", type=Path)
        for name, default in defaults.items():
            command.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pawl-server-")))
        (folder / "github").mkdir(parents=True)
        github = stack.enter_context(FakeGitHub(folder / "github"))
        database_url = stack.enter_context(running_cluster()).new_database() if options.postgres else None
        return options.measure(github, folder / "server", database_url, options)


if __name__ == "__main__":
    sys.exit(main())
