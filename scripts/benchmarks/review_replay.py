"""How often the review blocks real commits, and how many planted falsehoods it catches.

    python scripts/benchmarks/review_replay.py REPOSITORY... [--commits 100] [--skip 0] [--show]

Each commit is reviewed against its parent, with its own message as the description. Then sentences are added to that
message, one at a time: false names, false figures, and the same sentences with true ones. True values come from git and
`ast`, not from Pawl (complexity, from radon).
"""

import argparse
import ast
import random
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from radon.complexity import cc_visit_ast

from pawlbot.code.change import Change
from pawlbot.config.rules import REVIEW_RULES
from pawlbot.git.comparison import compare
from pawlbot.git.repository import open_repository
from pawlbot.review.request import ReviewRequest
from pawlbot.review.run import run_review

CLAIM_RULES = ("absent-name", "wrong-number")
SYMBOL_SENTENCES = (
    "Refactors `{}` to be easier to follow.",
    "This PR also updates `{}()`.",
    "The logic now lives in `{}`.",
    "- Simplify the `{}` helper",
    "Moved the checks into `{}`.",
    "`{}` now handles the empty case.",
    "Fixes a bug in `{}()`.",
    "I cleaned up `{}` along the way.",
    "Callers go through `{}()`.",
    "The work is done by `{}`, as before.",
)
ADDED_SENTENCES = ("Adds `{}`.", "Introduces a new helper, `{}()`, for this.", "- Added `{}` for the common case")
REMOVED_SENTENCES = ("Removes `{}`.", "Also deletes the unused `{}()` function.", "`{}` is gone.")
FILE_SENTENCES = ("Updates `{}`.", "The main change is in `{}`.", "See {} for the details.", "- `{}`: tidied")
PAIR_SENTENCES = (
    "+{}/−{}",
    "The diff is +{} / -{} lines.",
    "{} insertions, {} deletions",
    "Adds {} lines and removes {}.",
)
NET_SENTENCES = ("Net {:+} lines.", "Net change: {:+} lines", "That is {:+} lines net.")
FILES_SENTENCES = ("{} files changed.", "This touches {} files.", "It modifies {} files in all.")
LENGTH_SENTENCES = ("`{}` is {} lines.", "`{}()` is now {} lines long.", "Tidies `{}` ({} lines).")
COMPLEXITY_SENTENCES = ("`{}`: complexity {} → {}.", "The complexity of `{}` goes from {} to {}.")
WORDS = ("cached", "resolved", "pending", "legacy", "batched", "strict")


@dataclass
class Commit:
    folder: Path
    id: str
    random: random.Random

    def git(self, *arguments: str) -> str:
        done = subprocess.run(["git", "-C", self.folder, *arguments], capture_output=True, check=False)
        return done.stdout.decode(errors="replace")

    def tell(self, text: str) -> None:
        print(self.folder.name, self.id[:9], text)

    def say(self, sentences: tuple[str, ...], *values: object) -> str:
        return self.random.choice(sentences).format(*values)

    def wrong(self, number: int) -> int:
        """Off by 15% to 80%, and by at least 2."""
        error = max(2, round(abs(number) * self.random.uniform(0.15, 0.8)))
        return number - error if number - error > 0 and self.random.random() < 0.5 else number + error

    def invented(self, name: str) -> str:
        """A plausible name, made from a real one."""
        parts = name.split("_")
        parts.insert(self.random.randint(1, len(parts)), self.random.choice(WORDS))
        return "_".join(parts)

    def functions(self, revision: str, path: str) -> dict[str, ast.FunctionDef]:
        """Those whose name is unique in the file."""
        try:
            tree = ast.parse(self.git("show", f"{revision}:{path}"))
        except (SyntaxError, ValueError):
            return {}
        found = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and "__" not in node.name]
        counts = Counter(node.name for node in found)
        return {node.name: node for node in found if counts[node.name] == 1}


def plants(commit: Commit) -> Iterator[tuple[str, str]]:
    """Sentences to add, each with its kind: "false name", "false number" or "true"."""
    rows = [row.split("\t") for row in commit.git("diff", "--numstat", "-M", f"{commit.id}^", commit.id).splitlines()]
    added, removed = (sum(int(row[column]) for row in rows if row[column].isdigit()) for column in (0, 1))
    for sentences, values in (
        (PAIR_SENTENCES, [added, removed]),
        (NET_SENTENCES, [added - removed]),
        (FILES_SENTENCES, [len(rows)]),
    ):
        yield "true", commit.say(sentences, *values)
        yield "false number", commit.say(sentences, *map(commit.wrong, values))
    if paths := [path for *_, path in rows if re.fullmatch(r"[\w/]+/[a-z]\w+\.py", path)]:
        path = commit.random.choice(paths)
        yield "true", commit.say(FILE_SENTENCES, path)
        yield "false name", commit.say(FILE_SENTENCES, f"{path[:-3]}_{commit.random.choice(WORDS)}.py")
        yield from function_plants(commit, path)


def function_plants(commit: Commit, path: str) -> Iterator[tuple[str, str]]:
    before, after = commit.functions(f"{commit.id}^", path), commit.functions(commit.id, path)
    yield from (("true", commit.say(ADDED_SENTENCES, name)) for name in sorted(after.keys() - before.keys())[:1])
    if not (kept := sorted(before.keys() & after.keys())):
        return
    name = commit.random.choice([name for name in kept if ast.dump(before[name]) != ast.dump(after[name])] or kept)
    yield "true", commit.say(SYMBOL_SENTENCES, name)
    yield "false name", commit.say(SYMBOL_SENTENCES, commit.invented(name))
    yield "false name", commit.say(ADDED_SENTENCES, commit.invented(name))
    yield "false name", commit.say(REMOVED_SENTENCES, name)
    length = (after[name].end_lineno or 0) - after[name].lineno + 1
    yield "true", commit.say(LENGTH_SENTENCES, name, length)
    yield "false number", commit.say(LENGTH_SENTENCES, name, commit.wrong(length))
    old, new = (cc_visit_ast(side[name])[0].complexity for side in (before, after))
    yield "true", commit.say(COMPLEXITY_SENTENCES, name, old, new)
    yield "false number", commit.say(COMPLEXITY_SENTENCES, name, commit.wrong(old), new)


def replay(commit: Commit, *, plant: bool, show: bool) -> Counter[str]:
    message = commit.git("log", "-1", "--format=%B", commit.id)
    with open_repository(commit.folder) as repository:
        change = Change(compare(repository, f"{commit.id}^", commit.id))
        real = run_review(change, ReviewRequest(description=message)).findings
        for finding in (f for f in real if f.rule != "size" and (f.blocking or show)):
            commit.tell(
                f"{'BLOCKS' if finding.blocking else 'note'} {finding.rule} {finding.path or ''}: {finding.problem}"
            )
        blockers = {finding.rule for finding in real if finding.blocking}
        counts = Counter(
            {"commits": 1, "blocked by size": "size" in blockers, "blocked otherwise": bool(blockers - {"size"})}
        )
        return (
            counts + judge_plants(commit, change, message, {finding.key for finding in real}, show) if plant else counts
        )


def judge_plants(commit: Commit, change: Change, message: str, known: set[str], show: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    config = replace(change.config, rules={rule: "off" for rule in REVIEW_RULES if rule not in CLAIM_RULES})
    claims_only = change.under(config)
    for kind, sentence in plants(commit):
        request = ReviewRequest(description=message.replace("\n", f"\n\n{sentence}\n\n", 1))
        new = [finding for finding in run_review(claims_only, request).findings if finding.key not in known]
        blocked = any(finding.blocking for finding in new)
        counts.update({kind: 1, f"{kind} reported": bool(new), f"{kind} blocked": blocked})
        if show and (bool(new) if kind == "true" else not blocked):
            commit.tell(f"{kind} {'reported' if new else 'missed'}: {sentence}")
    return counts


def print_table(totals: dict[str, Counter[str]]) -> None:
    print("\n| Repository | Commits | Blocked by size | Blocked otherwise | False names | False numbers | True |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, counts in {**totals, "all": sum(totals.values(), Counter())}.items():
        cells = [counts[column] for column in ("commits", "blocked by size", "blocked otherwise")]
        planted = [
            f"{counts[f'{kind} blocked']} / {counts[f'{kind} reported']} / {counts[kind]}"
            for kind in ("false name", "false number", "true")
        ]
        print("|", " | ".join(map(str, [name, *cells, *planted])), "|")
    print("\nThe last three columns are sentences blocked / reported / planted.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=100, help="the latest commits of each repository")
    parser.add_argument("--skip", type=int, default=0, help="commits to pass over first")
    parser.add_argument("--plant-every", type=int, default=1, metavar="N", help="plant in every Nth commit")
    parser.add_argument("--show", action="store_true", help="also list notes, and plants that were judged wrongly")
    options = parser.parse_args()
    totals: dict[str, Counter[str]] = {}
    for folder in options.repositories:
        listing = (
            "rev-list",
            "--no-merges",
            "--min-parents=1",
            f"--skip={options.skip}",
            f"-{options.commits}",
            "HEAD",
        )
        ids = subprocess.run(["git", "-C", folder, *listing], capture_output=True, text=True, check=True).stdout.split()
        totals[folder.name] = Counter()
        for index, commit_id in enumerate(ids):
            commit = Commit(folder, commit_id, random.Random(commit_id))
            totals[folder.name] += replay(commit, plant=index % options.plant_every == 0, show=options.show)
    print_table(totals)


if __name__ == "__main__":
    main()
