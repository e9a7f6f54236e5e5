"""Adopt Pawl at an older commit of real repositories, and judge the merges that came next.

python scripts/benchmarks/gate_replay.py REPOSITORY... [--merges 50] [--skip 0] [--strict] [--native] [--blockers FILE]

The limits are fitted as `pawl init` fits them, on the 50 merges before. Each later merge then gets the gate and the
review, with its message as its description. After each, the baseline is kept up as the bot keeps it, and whatever
blocked is taken as waived. Only the limits' entries are kept, since the gate reads no others. Nothing is written to
the repository. The blockers file has one JSON object a line, with the code that it points at, for labelling.
With `--native`, only the gate runs, and only on the merges and the files that are C, C++, CUDA or HIP.
"""

import argparse
import gc
import json
from collections import Counter
from itertools import islice
from pathlib import Path
from statistics import median

from pawlbot.admin.fitting import Fit, blocking_rules, fit
from pawlbot.admin.init import settings_with
from pawlbot.admin.native_limits import adoption_for
from pawlbot.admin.replay import recent_merges, replay
from pawlbot.bot.wording.verdicts import folded_if_long, with_how_to_waive
from pawlbot.code.change import Change
from pawlbot.code.cpp.language import CPP
from pawlbot.code.paths import BASELINE_FILE
from pawlbot.code.store import Store
from pawlbot.config.folders import cache_folder
from pawlbot.config.loading import parse_config
from pawlbot.config.model import Config
from pawlbot.errors import PawlError
from pawlbot.gate.baseline.file import format_baseline, place_of
from pawlbot.gate.baseline.following import follow
from pawlbot.gate.readings import limit_debt, read_limits
from pawlbot.gate.rule import rule_for
from pawlbot.gate.settings import best, is_worse
from pawlbot.git.comparison import compare
from pawlbot.git.overlay import with_files
from pawlbot.git.repository import Entry, open_repository
from pawlbot.judge.verdict import Judge
from pawlbot.report.gate import by_unit, describe
from pawlbot.report.markdown import to_markdown
from pawlbot.report.render import document_for
from pawlbot.results.common import ErrorResult
from pawlbot.review.request import ReviewRequest

FITTED_ON = 50


def adopt(folder, commit, arguments):
    """The text of `pawl.toml`."""
    with open_repository(folder) as repository:
        adoption = adoption_for(Change(compare(repository, commit, commit), config=Config()), strict=arguments.strict)
        config = parse_config(settings_with(Fit(), adoption).encode())
        if arguments.strict or arguments.native:
            print(adoption.overrides)
            return settings_with(Fit(), adoption)
        replayed = replay(repository, recent_merges(repository, commit, FITTED_ON), commit, config, iter)
    fitted = fit(replayed, config)
    before, after = (
        sum(map(bool, blocking_rules(one.applied_to(replayed), config, one.raised))) for one in (Fit(), fitted)
    )
    print(f"{folder.name}: of {len(replayed)} earlier merges, {before} fail by default and {after} with {fitted}")
    return settings_with(fitted, adoption)


def change_of(repository, merge, settings, baseline, native):
    """The merge, held to a trusted commit that has these settings and this baseline."""
    texts = {"pawl.toml": settings, BASELINE_FILE: format_baseline(baseline)}
    blobs = {path: repository.git("hash-object", "-w", "--stdin", stdin=text.encode()) for path, text in texts.items()}
    files = {path: Entry("100644", blob.decode().strip()) for path, blob in blobs.items()}
    policy = with_files(repository, merge.parent, files)
    comparison = compare(repository, merge.parent, merge.commit, policy=policy)
    if native:
        vars(comparison)["files"] = [file for file in comparison.files if CPP.owns(file.head_path)]
    return Change(comparison, store=Store(repository, cache_folder()))


def debt_in(change, revision, paths):
    files = revision.facts(paths)
    return list(limit_debt(read_limits(change, revision, files), files))


def kept_up(baseline, change):
    debt = debt_in(change, change.head, change.facts.head)
    followed = follow(baseline, change, debt).baseline
    touched = change.facts.base.keys() | change.facts.head.keys()
    kept = {place: value for place, value in followed.items() if place.path not in touched}
    for item in debt:
        place, entry = place_of(item), followed.get(place_of(item), item.value)
        outgrown = is_worse(item.metric, item.value, rule_for(item.metric).ceiling(change.config, place, entry))
        kept[place] = item.value if outgrown else best(item.metric, entry, item.value)
    return kept


def judged(change, merge, native):
    """The blocking findings, and the length of the comment."""
    judge = Judge(change)
    results = [judge.gate] if native else list(judge.rule(ReviewRequest(description=merge.message)))
    if isinstance(results[-1], ErrorResult):
        raise PawlError(results[-1].error)
    reports = [folded_if_long(document_for(result)) for result in results]
    if any(result.verdict == "fail" for result in results):
        reports[-1] = with_how_to_waive(reports[-1])
    about = {"commit": merge.commit, "title": merge.message.partition("\n")[0]}
    gate, review = blocking(results[:1]), blocking(results[1:])
    # The measurements of one unit are one blocker, as in the comment.
    said = [(group[0], group[0].metric, describe(group), group[0].action) for group in by_unit(gate)]
    said += [(found, found.rule, found.problem, found.action) for found in review]
    blockers = [
        about
        | {"rule": rule, "path": found.path, "line": found.line, "problem": problem, "action": action}
        | {"code": code_at(change, found)}
        for found, rule, problem, action in said
    ]
    return blockers, sum(len(to_markdown(report)) for report in reports)


def blocking(results):
    return [found for result in results for found in result.findings if found.blocking]


def code_at(change, found):
    lines = change.head.sources([found.path]).get(found.path, "").split("\n") if found.path else []
    return "".join(lines[(found.line or 1) - 1 :][:1]).strip()


def touches_native(repository, merge):
    changed = repository.git("diff-tree", "-r", "-z", "--name-only", merge.parent, merge.commit)
    return any(map(CPP.owns, changed.decode(errors="replace").split("\0")))


def run(folder, arguments):
    """Yields the blockers and the comment's length for each merge that could be judged."""
    with open_repository(folder) as repository:
        merges = recent_merges(repository, "HEAD", 10**6 if arguments.native else arguments.skip + arguments.merges)
        wanted = (merge for merge in merges if not arguments.native or touches_native(repository, merge))
        merges = list(islice(wanted, arguments.skip, arguments.skip + arguments.merges))[::-1]
    settings = adopt(folder, merges[0].parent, arguments)
    with open_repository(folder) as repository:
        first = change_of(repository, merges[0], settings, {}, arguments.native)
        paths = [path for path in first.base.source_paths if not arguments.native or CPP.owns(path)]
        baseline = {place_of(item): item.value for item in debt_in(first, first.base, paths)}
    for merge in merges:
        gc.collect()
        with open_repository(folder) as repository:
            try:
                change = change_of(repository, merge, settings, baseline, arguments.native)
                baseline = kept_up(baseline, change)
                yield judged(change, merge, arguments.native)
            except PawlError as error:
                print(f"{folder.name} {merge.commit[:9]} was not judged: {error}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--merges", type=int, default=50, help="to judge, in each repository")
    parser.add_argument("--skip", type=int, default=0, help="newest merges to pass over")
    parser.add_argument("--strict", action="store_true", help="keep the default limits")
    parser.add_argument("--native", action="store_true")
    parser.add_argument("--blockers", type=Path)
    arguments = parser.parse_args()
    rows = []
    for folder in map(Path.resolve, arguments.repositories):
        outcomes = []
        for blockers, length in run(folder, arguments):
            outcomes.append((blockers, length))
            rows += [{"repository": folder.name} | found for found in blockers]
            if arguments.blockers:
                arguments.blockers.write_text("".join(json.dumps(row) + "\n" for row in rows))
        failed = [blockers for blockers, _ in outcomes if blockers]
        rules = Counter(rule for blockers in failed for rule in {found["rule"] for found in blockers})
        print(
            f"{folder.name}: {len(failed)} of {len(outcomes)} merges fail, with {sum(map(len, failed))} blockers. "
            f"The median comment has {median(length for _, length in outcomes):,.0f} characters. "
            f"Merges by first rule: {dict(rules.most_common())}",
            flush=True,
        )


if __name__ == "__main__":
    main()
