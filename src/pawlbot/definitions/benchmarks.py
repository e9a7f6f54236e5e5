"""Which benchmarks run, and by whose definition: a change may add one, but not loosen one."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from pawlbot.code.paths import is_only_read
from pawlbot.config.bench import Benchmark
from pawlbot.config.values import matching_paths
from pawlbot.definitions.configs import Configs, check_names, grant_secrets, includes_code, includes_config, proposals
from pawlbot.definitions.harness import harness_among
from pawlbot.errors import PawlError
from pawlbot.results.common import Skipped
from pawlbot.results.labels import BASELINE_RAISE

REMOVED = f"removed by this change, under `{BASELINE_RAISE}`"
_NO_PART_OF_A_RUN = ("margin", "budget", "paths", "inputs", "runners")


class BenchmarkDefinition(NamedTuple):
    name: str
    benchmark: Benchmark
    new: bool = False  # the merge base never had to run this, so failing there is no error
    raised: bool = False  # the change may redefine it, and rename or drop its metrics
    note: str = ""  # why this definition applies, if that is not plain
    redefined: bool = False  # it runs by the change's definition, under the label
    withheld: str = ""  # a note on the secrets that it asked for and does not get


class BenchmarkChoice(NamedTuple):
    definitions: list[BenchmarkDefinition]
    skipped: list[Skipped]
    waived: bool  # the label let the change remove a benchmark


def benchmark_names(configs: Configs) -> list[str]:
    added = [name for name, benchmark in _proposed(configs).items() if benchmark]
    return list(dict.fromkeys([*configs.trusted.bench, *added]))


def affected_benchmarks(configs: Configs, paths: Collection[str]) -> list[str]:
    """The benchmarks whose files or definition are among `paths`. With no `paths` of its own, any code affects one.

    Labels play no part, since they can come and go between the bot's answer and the job's start.
    """
    proposed = _proposed(configs)
    return [
        name
        for name in benchmark_names(configs)
        if (includes_config(paths) and name in proposed and proposed[name] != configs.base.bench.get(name))
        or any(_touched(each, paths) for each in (configs.trusted.bench.get(name), proposed.get(name)) if each)
    ]


def benchmarks_with_new_code(configs: Configs, paths: Collection[str]) -> list[str]:
    """The affected benchmarks that now measure something else, so that a new run can clear their failure.

    One of the policy's goes by the policy's definition, which is the one that runs.
    """
    trusted = configs.trusted.bench
    added = [name for name in affected_benchmarks(configs, paths) if name not in trusted]
    return [*(name for name, benchmark in trusted.items() if _has_new_code(benchmark, paths)), *added]


def _has_new_code(benchmark: Benchmark, paths: Collection[str]) -> bool:
    """Documentation counts only where a pattern asks for it, as `prompts/*.md` does."""
    code = [path for path in paths if path != "pawl.toml" and not is_only_read(path)]
    asked_for = [pattern for pattern in benchmark.paths if is_only_read(pattern)]
    named = matching_paths(asked_for, paths) or harness_among(benchmark, paths)
    return bool(named) or (bool(code) and _touched(benchmark, code))


def choose_benchmarks(
    configs: Configs, paths: Collection[str], names: Sequence[str], labels: Collection[str]
) -> BenchmarkChoice:
    """The named benchmarks, or with no names those that a change to `paths` affects, and the ones left out."""
    known = benchmark_names(configs)
    unscoped = _without_paths(configs)
    # Comparing a commit with itself is how people try a benchmark, and see its noise.
    wanted = list(dict.fromkeys(names)) or (affected_benchmarks(configs, paths) if paths else unscoped)
    check_benchmark_names(wanted, known)
    outcomes = [define_benchmark(configs, name, labels) for name in wanted]
    removed = [outcome for outcome in outcomes if isinstance(outcome, Skipped)]
    reasons = dict.fromkeys(known, "the change touches none of its `paths`")
    reasons |= dict.fromkeys(unscoped, "the change is only to documentation")
    spared = [] if names else [Skipped(name=name, reason=reasons[name]) for name in known if name not in wanted]
    return BenchmarkChoice(
        [outcome for outcome in outcomes if isinstance(outcome, BenchmarkDefinition)],
        removed + spared,
        waived=bool(removed),
    )


def _without_paths(configs: Configs) -> list[str]:
    return [name for name, each in (_proposed(configs) | configs.trusted.bench).items() if each and not each.paths]


def define_benchmark(configs: Configs, name: str, labels: Collection[str]) -> BenchmarkDefinition | Skipped:
    """The definition that applies, or why there is none."""
    check_benchmark_names([name], benchmark_names(configs))
    trusted, raised = configs.trusted.bench.get(name), BASELINE_RAISE in labels
    proposed, is_new = _proposed(configs), name not in configs.base.bench
    if trusted is None:
        added = configs.head.bench[name]
        secrets = grant_secrets(added.pass_env, (), labels)
        note = "This change adds it." if is_new else ""
        added = replace(added, pass_env=secrets.passed)
        return BenchmarkDefinition(name, added, is_new, raised, note, withheld=secrets.note)
    if name not in proposed:
        if configs.head.bench.get(name) == trusted:
            return BenchmarkDefinition(name, trusted, is_new, raised)
        note = "The base branch's newer definition applies. If it fails, merge that branch."
        return BenchmarkDefinition(name, trusted, raised=raised, note=note)
    if not raised:
        note = f"This change alters or removes it, which needs `{BASELINE_RAISE}`. The base's definition applies."
        return BenchmarkDefinition(name, trusted, note=note)
    if (own := proposed[name]) is None:
        return Skipped(name=name, reason=REMOVED)
    # The label excuses a base that can't run a new command, but not one that can't run its own.
    same_run = trusted == replace(own, **{key: getattr(trusted, key) for key in _NO_PART_OF_A_RUN})
    note = f"This change's own definition applies, under `{BASELINE_RAISE}`."
    return BenchmarkDefinition(name, own, new=is_new or not same_run, raised=True, note=note, redefined=True)


def _proposed(configs: Configs) -> dict[str, Benchmark | None]:
    return proposals(configs.trusted.bench, configs.inherited.bench, configs.head.bench)


def _touched(benchmark: Benchmark, paths: Collection[str]) -> bool:
    named = any(matching_paths(each, paths) for each in (benchmark.paths, benchmark.setup_cache))
    return named or bool(harness_among(benchmark, paths)) or (not benchmark.paths and includes_code(paths))


def check_benchmark_names(names: Sequence[str], known: Sequence[str]) -> None:
    if not known:
        raise PawlError('No benchmark is configured. Add `[bench.NAME]` with `command = "..."` to pawl.toml.')
    check_names(names, known, "benchmark", "benchmarks")
