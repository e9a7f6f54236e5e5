"""Count what the real `pawl serve` asks of the fake GitHub, or put it through faults. All is on loopback.

    python scripts/benchmarks/server.py calls
    python scripts/benchmarks/server.py faults [--seed N] [--events N] [--pulls N] [--kills N] [--postgres]

Its timings are in `speed.py`.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from timing.table import markdown_row

from tests.fake_github.github import FakeGitHub
from tests.support.postgres import running_cluster
from tests.support.server import Server
from tests.support.storm import Storm


def table(header, *rows):
    print(markdown_row(*header), "|---" * len(header) + "|", *(markdown_row(*row) for row in rows), sep="\n")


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
    print("\nThe idle sweep:", ", ".join(f"{call.route} {call.status}" for call in github.calls))


def faults(github, folder, database_url, options):
    # These spare CPU: a sweep reads every pull request's record, and each kill means starting every worker again.
    settings = {"sweep_seconds": 12, "workers": 1, "replicas": 2 if database_url else 1}
    storm = Storm(github, folder, seed=options.seed, database_url=database_url, **settings)
    problems = storm.run(events=options.events, pulls=options.pulls, kills=options.kills, pause=0.15, patience=900)
    (folder / "history.txt").write_text("\n".join(storm.history()))
    statuses, runs = Counter(call.status for call in github.calls), storm.repo.dispatches
    table(
        ("What", "Count"),
        ("Users' actions, pull requests, kills", f"{storm.crowd.actions}, {len(storm.crowd.tracked)}, {storm.kills}"),
        (
            "Deliveries (failed)",
            f"{len(github.hooks.deliveries)} ({sum(not d.status for d in github.hooks.deliveries)})",
        ),
        ("API calls", len(github.calls)),
        ("  failed", sum(count for status, count in statuses.items() if status == 0 or status >= 500)),
        ("  rate limited", statuses[403] + statuses[429]),
        ("Dispatches (reached a GPU)", f"{len(runs)} ({sum(run.reached_gpu for run in runs)})"),
        ("Dropped by the admission step", storm.dropped),
        *((f"`{check}` had to be {owed}", count) for (check, owed), count in sorted(storm.tally.items())),
        ("Problems", len(problems)),
    )
    print(*problems, sep="\n")
    return bool(problems)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    numbers = {
        calls: {},
        faults: {"seed": 1, "events": 1000, "pulls": 50, "kills": 10},
    }
    for measure, defaults in numbers.items():
        command = commands.add_parser(measure.__name__)
        command.set_defaults(measure=measure)
        command.add_argument("--postgres", action="store_true", help="use a throw-away PostgreSQL for the inbox")
        command.add_argument("--keep", type=Path, help="a new folder in which to leave the logs and data")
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
