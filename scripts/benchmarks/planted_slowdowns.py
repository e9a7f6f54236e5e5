"""How often profiled pairs rank a planted slowdown first, and how often they blame identical code.

    planted_slowdowns.py CLONE...        clones of marshmallow, python-tabulate, sqlalchemy or click
    planted_slowdowns.py --torch PYTHON  an interpreter with PyTorch and transformers

Each cause is recorded once, as a pool of real profiled runs, and the trials draw their pairs from the pools.
"""

import argparse
import ast
import json
import random
import shlex
import subprocess
import sys
import tempfile
import timeit
from collections import Counter
from pathlib import Path
from statistics import median
from textwrap import dedent
from typing import NamedTuple

from pawlbot.bench.profiling import profile_commits
from pawlbot.bench.profiling.explaining import LOOKS, is_clear
from pawlbot.bench.profiling.focus import ProfileFocus
from pawlbot.bench.profiling.runs import RunProfiler
from pawlbot.bench.sample import Launch
from pawlbot.bench.sampler import open_sampler
from pawlbot.code.change import Change
from pawlbot.config.bench import BenchBudget, Benchmark, Metric
from pawlbot.git.comparison import compare_commits
from pawlbot.git.repository import open_repository
from pawlbot.profiles.comparison import compare
from pawlbot.profiles.edits import edits_of
from pawlbot.profiles.model import ProfiledPair
from pawlbot.results.bench import MetricResult
from pawlbot.runner.session import open_session

# By project: the folder that holds its package, the package, and a workload of about half a second.
PROJECTS = {
    "marshmallow": (
        "src",
        "marshmallow",
        """
        from marshmallow import Schema, fields, validate

        class Item(Schema):
            name = fields.Str(required=True, validate=validate.Length(max=40))
            price = fields.Decimal(places=2, as_string=True)
            tags = fields.List(fields.Str())

        class Order(Schema):
            id = fields.Int()
            email = fields.Email()
            placed = fields.DateTime()
            items = fields.List(fields.Nested(Item))

        ITEM = {"name": "bolt", "price": "1.25", "tags": ["a", "b"]}
        ORDERS = [{"id": 7, "email": "a@example.org", "placed": "2024-05-01T10:00:00", "items": [ITEM] * 4}] * 80

        def work():
            for _ in range(65):
                schema = Order(many=True)
                schema.dump(schema.load(ORDERS))
        """,
    ),
    "python-tabulate": (
        "",
        "tabulate",
        """
        from tabulate import tabulate

        ROWS = [[f"row {n}", n, n / 7, "yes" if n % 3 else None, f"{n * 1000:,}"] for n in range(60)]

        def work():
            for style in ("grid", "pipe", "html", "latex", "rst") * 56:
                tabulate(ROWS, headers=["name", "count", "share", "flag", "total"], tablefmt=style)
        """,
    ),
    "sqlalchemy": (
        "lib",
        "sqlalchemy",
        """
        import sqlalchemy.dialects.sqlite
        from sqlalchemy import Column, ForeignKey, Integer, String, create_engine, select
        from sqlalchemy.orm import Session, declarative_base, relationship, selectinload

        Base = declarative_base()

        class Customer(Base):
            __tablename__ = "customer"
            id, name = Column(Integer, primary_key=True), Column(String)
            orders = relationship("Order")

        class Order(Base):
            __tablename__ = "orders"
            id, total = Column(Integer, primary_key=True), Column(Integer)
            customer = Column(ForeignKey("customer.id"))

        def work():
            engine = create_engine("sqlite://")
            Base.metadata.create_all(engine)
            for batch in range(150):
                with Session(engine) as session:
                    session.add_all(Customer(name=str(batch), orders=[Order(total=n)]) for n in range(15))
                    session.commit()
                    query = select(Customer).where(Customer.name == str(batch)).options(selectinload(Customer.orders))
                    sum(order.total for customer in session.scalars(query) for order in customer.orders)
        """,
    ),
    "click": (
        "src",
        "click",
        """
        import click

        @click.command()
        @click.option("--count", default=1, type=click.IntRange(0, 9), help="How many times to do it.")
        @click.option("--mode", type=click.Choice(["fast", "slow"]), help="How to do it.")
        @click.argument("names", nargs=-1)
        def tool(count, mode, names):
            "Does a thing to each of the NAMES."

        def work():
            for _ in range(2000):
                tool.get_help(tool.make_context("tool", ["--count", "3", "--mode", "fast", "a", "b"]))
        """,
    ),
}
TIMING = """
import json, os, sys, time

started = time.process_time()
if "idle" not in sys.argv:
    work()
json.dump({"seconds": time.process_time() - started}, open(os.environ["PAWL_OUT"], "w"))
"""
# A statement whose cost grows with {n}, and the least that it can cost, in seconds.
CAUSES = {
    "loop": ("for _planted in range({n}): pass", 2e-6),
    "C call": ("__import__('builtins').sum(range({n}))", 2e-6),
    "library call": ("__import__('copy').deepcopy([0] * {n})", 1e-5),
    "sleep": ("__import__('time').sleep({n} / 1e6 - 6e-5)", 1e-4),  # Linux adds about 60 µs
}
MODEL = """
import torch
from transformers import AutoModelForCausalLM

torch.set_num_threads(1)
model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").eval()


def pick(logits):
    return logits.argmax(-1, keepdim=True)


@torch.inference_mode()
def decode(steps, after_each):
    token, past = torch.tensor([[464]]), None
    for _ in range(steps):
        output = model(token, past_key_values=past, use_cache=True)
        token, past = pick(output.logits[:, -1]), output.past_key_values
        after_each()
"""
DECODING = """
import json, os, sys, time
import torch
from model import decode

started = time.perf_counter()
if "kineto" in sys.argv and "PAWL_PROFILE" in os.environ:
    with torch.profiler.profile(
        schedule=torch.profiler.schedule(wait=0, warmup=2, active=28),
        on_trace_ready=lambda done: done.export_chrome_trace(os.environ["PAWL_PROFILE"] + "/trace.json"),
    ) as profiler:
        decode(30, profiler.step)
else:
    decode(30, lambda: None)
json.dump({"seconds": time.perf_counter() - started, "iterations": 30}, open(os.environ["PAWL_OUT"], "w"))
"""


class Plant(NamedTuple):
    function: str
    path: str
    kind: str
    share: float
    commit: str


def git(folder, *arguments):
    identity = ["-c", "user.name=Pawl", "-c", "user.email=pawl@example.org"]
    return subprocess.run(["git", "-C", folder, *identity, *arguments], capture_output=True, check=True).stdout


def commit(folder, files):
    for path, text in files.items():
        (folder / path).write_text(text)
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "Change")
    return git(folder, "rev-parse", "HEAD").decode().strip()


def between(repository, base, head):
    return compare_commits(repository, base, head, base_tip=base, policy=base)


def benchmark_of(command, **settings):
    return Benchmark(command=command, metrics={"seconds": Metric(better="lower")}, gpus=0, **settings)


def with_statement(source, line, statement):
    """The source, with `statement` first in the function that starts at `line`. None if there is no such place."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and min(each.lineno for each in [node, *node.decorator_list]) == line:
            first = node.body[-1] if len(node.body) == 1 else node.body[ast.get_docstring(node) is not None]
            lines, at = source.split("\n"), min(each.lineno for each in [first, *getattr(first, "decorator_list", [])])
            if not lines[first.lineno - 1][: first.col_offset].strip():
                return "\n".join([*lines[: at - 1], " " * first.col_offset + statement, *lines[at - 1 :]])
    return None


def costing(kind, seconds):
    template, _ = CAUSES[kind]
    n = round(seconds * 1e6)
    for _ in range(0 if kind == "sleep" else 3):
        cost = min(timeit.repeat(template.format(n=n), timer=timeit.time.process_time, number=5, repeat=5)) / 5
        n = max(round(n * seconds / cost), 1)
    return template.format(n=n)


def plant(folder, base, calls, seconds, kind, rng):
    """Slow a random function down, so that the workload takes 5 to 10% longer."""
    share = rng.uniform(0.05, 0.10)
    git(folder, "checkout", "--quiet", "--detach", base)
    for function in rng.sample(sorted(calls), len(calls)):
        each = share * seconds / calls[function]
        if each < CAUSES[kind][1] or not function.is_the_projects or function.path == "workload.py":
            continue
        if source := with_statement((folder / function.path).read_text(), function.line, costing(kind, each)):
            return Plant(function.name, function.path, kind, share, commit(folder, {function.path: source}))
    raise SystemExit(f"No function suits a {kind}.")


def trial(bases, heads, edits):
    """Looks as `pawl bench` does."""
    for pairs in sorted({min(look, len(heads)) for look in LOOKS}):
        diff = compare(list(map(ProfiledPair, bases[:pairs], heads[:pairs])), edits, looks=len(LOOKS))
        if is_clear(diff):
            break
    return diff


def record(session, repository, folder, base, options, rng):
    """The plants, and a pool of profiles for each and for the base. They take turns, so all meet the same noise."""
    command = f"{shlex.quote(sys.executable)} workload.py"
    benchmark, idle = (benchmark_of(text, env={"PYTHONHASHSEED": "0"}) for text in (command, f"{command} idle"))
    counts = []
    for each in (benchmark, idle):
        with open_sampler(session, repository, "count", each) as sampler:
            counts.append(
                RunProfiler(session, sampler, ProfileFocus(each, "", "seconds")).count(Launch("base", base), 0)
            )
    with open_sampler(session, repository, "record", benchmark) as sampler:
        seconds = median(sampler.take(Launch("base", base), 0).readings["seconds"].value for _ in range(3))
        calls, kinds = counts[0].calls - counts[1].calls, list(CAUSES) * options.plants
        plants = [plant(folder, base, calls, seconds, kind, rng) for kind in kinds[: options.plants]]
        profiler, pools = RunProfiler(session, sampler, ProfileFocus(benchmark, "", "seconds")), {}
        for _ in range(options.pairs):
            turn = [Launch("base", base)] * 2 + [Launch("head", each.commit) for each in plants]
            for launch in rng.sample(turn, len(turn)):
                session.progress.show(f"{len(pools.get(base, ())) // 2} of {options.pairs} turns")
                pools.setdefault(launch.commit, []).append(profiler.profile(launch, 0).profile)
    return plants, pools


def measure(clone, folder, options):
    parent, package, workload = PROJECTS[clone.name]
    rng, tally = random.Random(f"{clone.name} {options.seed}"), Counter()
    subprocess.run(["tar", "-x", "-C", folder], input=git(clone, "archive", f"HEAD:{parent}", package), check=True)
    base = commit(folder, {"workload.py": dedent(workload) + TIMING})
    with open_repository(folder) as repository, open_session() as session:
        plants, pools = record(session, repository, folder, base, options, rng)
        for each in plants:
            edits, found = edits_of(Change(between(repository, base, each.commit))), Counter()
            for _ in range(options.trials):
                diff = trial(*(rng.sample(pools[side], options.pairs) for side in (base, each.commit)), edits)
                top = diff.rows[0]
                first = each.function in (top.name, top.edited_caller) and top.place and top.place.path == each.path
                found.update(planted=1, first=bool(first), blamed=bool(first and top.blamed), pairs=diff.pairs)
            print(f"  {each.kind}, {each.share:.1%}, in {each.function}: {dict(found)}; {top.name}", flush=True)
            tally.update(found)
        for _ in range(options.plants * options.trials):
            runs = rng.sample(pools[base], 2 * options.pairs)
            diff = trial(runs[::2], runs[1::2], None)
            tally.update(identical=1, falsely_blamed=any(row.blamed for row in diff.rows))
    print(f"{clone.name}: {dict(tally)}", flush=True)
    return tally


def measure_torch(python, folder, pairs):
    """Greedy decoding that begins to sort the logits, through the sampler and then through PyTorch's profiler."""
    base = commit(folder, {"model.py": MODEL, "decoding.py": DECODING})
    head = commit(folder, {"model.py": MODEL.replace("argmax(-1, keepdim=True)", "sort(-1).indices[:, -1:]")})
    with open_repository(folder) as repository, open_session() as session:
        for source in ("sampler", "kineto"):
            benchmark = benchmark_of(f"{python} decoding.py {source}", warmup=0, budget=BenchBudget(runs=2 * pairs))
            metric = MetricResult(name="seconds", verdict="worse")
            diff, notes = profile_commits(session, between(repository, base, head), source, benchmark, metric)
            print(source, notes or f"{diff.base:.4f} → {diff.head:.4f} s a {diff.per}, in {diff.pairs} pairs")
            for row in diff.rows[:3] if diff else ():
                print(" ", json.dumps([row.name, row.base, row.head, row.added_interval, row.blamed]), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", nargs="*", type=Path)
    parser.add_argument("--torch", metavar="PYTHON")
    parser.add_argument("--plants", type=int, default=8, help="causes in each project")
    parser.add_argument("--trials", type=int, default=5, help="for each cause")
    parser.add_argument("--pairs", type=int, default=LOOKS[-1], help="the most in a trial")
    parser.add_argument("--seed", type=int, default=1)
    options, total = parser.parse_args(), Counter()
    for clone in [*options.clones, *([None] if options.torch else [])]:
        with tempfile.TemporaryDirectory() as folder:
            git(folder, "init")
            if clone:
                total.update(measure(clone.resolve(), Path(folder), options))
            else:
                measure_torch(options.torch, Path(folder), options.pairs)
    print(f"In all: {dict(total)}")


if __name__ == "__main__":
    main()
