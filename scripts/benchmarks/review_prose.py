"""How the review judges free prose: the true and false descriptions of `review_prose.txt`, against real commits.

    python scripts/benchmarks/review_prose.py HTTPX_CLONE FLASK_CLONE [--show]

In that file, `@ REPOSITORY COMMIT` starts a group, `T` marks what is true or no claim, and `F` what is false.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

from review_replay import CLAIM_RULES

from pawlbot.code.change import Change
from pawlbot.config.rules import REVIEW_RULES
from pawlbot.git.comparison import compare
from pawlbot.git.repository import open_repository
from pawlbot.review.request import ReviewRequest
from pawlbot.review.run import run_review


def judge(folder: Path, commit: str, lines: list[str], *, show: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    with open_repository(folder) as repository:
        change = Change(compare(repository, f"{commit}^", commit))
        config = replace(change.config, rules={rule: "off" for rule in REVIEW_RULES if rule not in CLAIM_RULES})
        change = change.under(config)
        for line in lines:
            kind, text = line[0], line[2:].replace("\\n", "\n")
            findings = run_review(change, ReviewRequest(description=f"Tidy\n\n{text}")).findings
            outcome = "blocked" if any(f.blocking for f in findings) else "noted" if findings else "passed"
            counts.update((kind, f"{kind} {outcome}"))
            if show and outcome != ("passed" if kind == "T" else "blocked"):
                print(outcome, line)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("httpx", type=Path)
    parser.add_argument("flask", type=Path)
    parser.add_argument("--show", action="store_true", help="list the descriptions that were judged wrongly")
    options = parser.parse_args()
    totals: dict[str, Counter[str]] = {}
    for group in f"\n{Path(__file__).with_suffix('.txt').read_text('utf-8')}".split("\n@ ")[1:]:
        heading, *lines = group.splitlines()
        repository, commit = heading.split()
        totals.setdefault(repository, Counter()).update(
            judge(vars(options)[repository], commit, lines, show=options.show)
        )
    print("\n| Repository | False | Blocked | Noted | True | Blocked | Noted |\n|---|--:|--:|--:|--:|--:|--:|")
    for name, counts in totals.items():
        cells = [counts[kind + outcome] for kind in "FT" for outcome in ("", " blocked", " noted")]
        print("|", " | ".join(map(str, [name, *cells])), "|")


if __name__ == "__main__":
    main()
