"""Commits from before the project had a configuration, which borrow the working tree's."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pawlbot.config.loading import CONFIG_FILES, ConfigError, has_config, parse_config
from pawlbot.config.model import Config
from pawlbot.config.values import matching_paths
from pawlbot.definitions.harness import harness_files, named_paths, with_used_files
from pawlbot.git.comparison import Comparison
from pawlbot.git.overlay import scratch_file, with_files
from pawlbot.git.repository import Entry, Repository
from pawlbot.git.uncommitted import snapshot
from pawlbot.results.common import Skipped

_CONFIG = CONFIG_FILES[0]


def with_own_config(comparison: Comparison) -> Comparison:
    """Give both sides the working tree's `pawl.toml`, and the files that it names and neither has.

    Only for the command line, and only where no commit involved has a configuration, so it overrides none.
    """
    repository, sides = comparison.repository, (comparison.base, comparison.head)
    file = repository.work_tree / _CONFIG if repository.work_tree else None
    if not file or not file.is_file() or _is_configured(comparison):
        return comparison
    content = file.read_bytes()  # from the disk, since git may be told to ignore it
    working = snapshot(repository, repository.resolve("HEAD"), staged=False).commit
    present = {path for commit in sides for path in repository.tree(commit)}
    lacking = {path: entry for path, entry in repository.tree(working).items() if path not in present}
    named = lacking.keys() & set(_named_files(repository, working, parse_config(content), lacking))
    lent = {path: lacking[path] for path in with_used_files(repository, lacking, named, lacking)}
    lent[_CONFIG] = scratch_file(repository, content)
    base, head = (with_files(repository, commit, lent) for commit in sides)
    reason = "neither has one, so both sides used the working tree's"
    notes = (Skipped(name=f"the commits' own {path}", reason=reason) for path in sorted(lent))
    return replace(comparison, base=base, head=head, policy=base, skipped=(*comparison.skipped, *notes))


def _is_configured(comparison: Comparison) -> bool:
    commits = (comparison.head, comparison.base, comparison.policy)
    try:
        return any(has_config(comparison.repository, commit) for commit in commits)
    except ConfigError:  # a broken one is still not the working tree's to replace
        return True


def _named_files(repository: Repository, working: str, config: Config, lacking: Mapping[str, Entry]) -> Iterator[str]:
    for benchmark in config.bench.values():
        yield from named_paths(benchmark.every_command, benchmark.folder)
        yield from harness_files(repository, working, benchmark)
    for probe in config.difftest.probes.values():
        yield from named_paths([probe.command, *probe.scenarios])
        yield from matching_paths(probe.inputs, lacking)
    yield from named_paths([config.difftest.setup or ""])
    yield from named_paths(each.proposer.command or "" for each in config.explore.values() if each.proposer)
