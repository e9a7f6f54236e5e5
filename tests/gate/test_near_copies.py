"""Copies in disguise are found, and those that teams make on purpose are notes."""

import random
import re
from textwrap import indent

import pytest

from pawlbot.gate.baseline.file import format_baseline
from tests.gate.samples import NO_DEAD_CODE, gate, rows, steps

ORIGINAL = """\
def summarise(rows, limit):
    totals = {}
    skipped = 0
    for row in rows:
        if row.amount > limit:
            skipped += 1
            continue
        key = row.name.lower()
        totals[key] = totals.get(key, 0) + row.amount
    ranked = sorted(totals, key=totals.get)
    return ranked, skipped
"""
COPY = ORIGINAL.replace("summarise", "tally")


def renamed(source):
    return re.sub(r"\b(rows?|limit|totals|skipped|key(?!=)|ranked)\b", r"other_\1", source)


def with_insertions(source, count, seed=0):
    lines, chance = source.splitlines(True), random.Random(seed)
    for number in range(count):
        at = chance.randrange(1, len(lines))
        lines.insert(at, re.match(" *", lines[at])[0] + f"log.step({number})\n")
    return "".join(lines)


def copies(repo, base, head):
    repo.change({"pawl.toml": NO_DEAD_CODE, "pawl-baseline.txt": format_baseline({})} | base, head)
    found = rows(gate(repo), "duplicate-code", "path", "blocking")
    assert repo.pawl("baseline", "check").status == any(blocking for _, blocking in found)
    return found


@pytest.mark.parametrize(
    "copy",
    [renamed(COPY), *(with_insertions(source, 2, seed) for seed, source in enumerate([COPY, renamed(COPY)] * 2))],
)
def test_a_copy_with_other_names_or_two_more_lines_blocks(repo, copy):
    assert copies(repo, {"z.py": ORIGINAL}, {"a.py": copy}) == [("a.py", True)]


def test_of_two_written_together_the_second_is_the_copy(repo):
    assert copies(repo, {}, {"a.py": ORIGINAL, "b.py": renamed(COPY)}) == [("b.py", True)]


def test_the_same_shape_with_its_variables_used_differently_is_no_copy(repo):
    other = (
        COPY.replace("skipped += 1", "limit += 1").replace("key = row.", "key = rows.").replace("ranked, s", "row, s")
    )
    assert copies(repo, {"z.py": ORIGINAL}, {"a.py": other}) == []


def test_an_old_near_copy_may_move_and_be_edited(repo):
    base = {"pawl.toml": NO_DEAD_CODE, "z.py": ORIGINAL, "a.py": renamed(COPY) + steps("rest", 30)}
    repo.change(base, {"a.py": steps("rest", 30), "b.py": with_insertions(renamed(COPY), 1)})
    assert gate(repo)["findings"] == []


def method(owner, source=ORIGINAL):
    return f"class {owner}:\n" + indent(source, "    ")


def around(name, lines):
    padding = "".join(f"    {name}_{n}()\n" for n in range(15))
    return steps(name, lines + 1).replace("    return total\n", padding)


TABLE = "".join(f"SIZE_{n} = {n}\n" for n in range(30))
JIT = "@triton.jit\n"
ON_PURPOSE = {
    "example": ("z.py", ORIGINAL, "examples/a.py", COPY, False),
    "kernel variant": ("z.py", JIT + ORIGINAL, "a.py", JIT + with_insertions(COPY, 2), False),
    "the same kernel": ("z.py", JIT + ORIGINAL, "a.py", JIT + renamed(COPY), True),
    "backward": ("z.py", COPY.replace("tally", "norm_fwd"), "a.py", COPY.replace("tally", "norm_bwd"), False),
    "method of another model": ("z.py", method("Llama"), "a.py", method("Qwen"), False),
    "the same class": ("z.py", method("Llama"), "a.py", method("Llama"), True),
    "port": ("ops/norm_sm90.py", ORIGINAL, "ops/norm_sm100.py", ORIGINAL, False),
    "another job in a port": ("ops/norm_sm90.py", ORIGINAL, "ops/norm_sm100.py", COPY, True),
    "per-model file": ("models/llama.py", ORIGINAL, "models/qwen.py", ORIGINAL, False),
    "the same helper": ("ops/norm.py", ORIGINAL, "ops/rope.py", ORIGINAL, True),
    "table": ("z.py", TABLE, "a.py", TABLE, False),
    "short passage": ("z.py", around("one", 19), "a.py", around("two", 19), False),
    "long passage": ("z.py", around("one", 20), "a.py", around("two", 20), True),
}


@pytest.mark.parametrize(("old_path", "original", "path", "copy", "blocks"), ON_PURPOSE.values(), ids=ON_PURPOSE)
def test_a_copy_made_on_purpose_is_a_note(repo, old_path, original, path, copy, blocks):
    assert copies(repo, {old_path: original}, {path: copy}) == [(path, blocks)]


def test_a_copy_may_rename_its_closures_and_what_it_calls(repo):
    body = "".join(f"        first{n} = convert(value.part{n}, lambda item: item + {n})\n" for n in range(6))
    original = f"def one(convert):\n    def inner(value):\n{body}    made = inner(1)\n    made()\n    return inner\n"
    copy = re.sub(r"\b(one|convert|inner|value|item|made|first\d)\b", r"my_\1", original)
    assert copies(repo, {"z.py": original}, {"a.py": copy}) == [("a.py", True)]


def test_a_baseline_of_the_first_release_passes_with_what_newly_counts(repo):
    files = {
        "a.py": ORIGINAL,
        "b.py": renamed(COPY),
        "c.py": steps("f", 12),
        "tool": "#!/bin/python\n" + steps("f", 12),
    }
    files |= {"d.py": "def _ping(): _pong()\ndef _pong(): _ping()\nimport a, b, c\na.summarise(b.tally, c.f)\n"}
    files |= {"x/setup.py": "", "x/ns/a.py": "import ns.b as b\nb.x\n", "x/ns/b.py": "import ns.a as a\na.x\n"}
    repo.commit(files | {"pawl-baseline.txt": "# pawl baseline, format 1\n"})
    result = repo.pawl("baseline", "check", "--format", "json").json
    assert (result["verdict"], len(result["findings"])) == ("pass", 8)
    repo.commit(
        {"e.py": steps("g", 12, word="w").replace("len", "min"), "f.py": steps("g", 12, word="w").replace("len", "min")}
    )
    assert repo.pawl("baseline", "check").status == 1
