"""The one way to print: a Markdown table for each topic, with each target beside its figure."""

import operator
import platform
import subprocess
from pathlib import Path
from typing import NamedTuple

import psutil

from timing.measuring import Cost

_RELATIONS = {"<": operator.lt, "≤": operator.le, "≥": operator.ge}


class Target(NamedTuple):
    figure: float
    relation: str
    bound: float
    unit: str

    @property
    def met(self):
        return _RELATIONS[self.relation](self.figure, self.bound)

    def __str__(self):
        figure = f"{self.figure:,.0f}" if self.figure >= 100 else f"{self.figure:.3g}"
        return f"{self.relation} {self.bound:,g}{self.unit}: {figure}, {'met' if self.met else '**missed**'}"


class Row(NamedTuple):
    case: str
    input: object
    cost: Cost | None = None
    note: str = ""  # usually the peer
    targets: tuple[Target, ...] = ()


def beside(peer, peers_cost, cost):
    return f"{peer}: {peers_cost.wall:.2f} s, {peers_cost.megabytes:,.0f} MB ({peers_cost.wall / cost.wall:.1f}×)"


def markdown_row(*cells):
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def print_header(title):
    print(f"\n## {title}\n")
    print(markdown_row("Case", "Input", "Wall s", "CPU s", "Peak MB", "Compared with", "Target"))
    print("|---|---|--:|--:|--:|---|---|", flush=True)


def print_row(row):
    figures = zip(row.cost or (None, None, None), (".2f", ".2f", ",.0f"), strict=True)
    shown = ("" if figure is None else format(figure, style) for figure, style in figures)
    print(markdown_row(row.case, row.input, *shown, row.note, "; ".join(map(str, row.targets))), flush=True)


def hardware():
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    model = next((line.partition(":")[2].strip() for line in lines if "model name" in line), platform.machine())
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    git = subprocess.check_output(["git", "--version"], text=True).split()[2]
    return (
        f"{model}, {cores} cores, {psutil.virtual_memory().total / 2**30:.0f} GB; {platform.system()}, "
        f"Python {platform.python_version()}, git {git}. Load average at the start: {psutil.getloadavg()[0]:.1f}."
    )
