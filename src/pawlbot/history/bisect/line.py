"""The commits that a bisection may blame, and the files that each is lent so that all do the same work."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from pawlbot.config.bench import Benchmark
from pawlbot.config.model import Config
from pawlbot.definitions.benchmarks import benchmarks_with_new_code
from pawlbot.definitions.configs import Configs
from pawlbot.definitions.harness import harness_files, named_paths, with_used_files
from pawlbot.errors import PawlError
from pawlbot.git.overlay import with_files
from pawlbot.git.process import split_records
from pawlbot.git.repository import Entry, Repository


@dataclass(frozen=True)
class Mainline:
    """Position 0 is the good commit, and each later one a commit that affects the benchmark."""

    commits: list[str]  # by position
    everything: list[str]  # after the good commit, whether it affects the benchmark or not
    subjects: Mapping[str, str]
    paths: Mapping[str, list[str]]  # that each commit changes
    outside: frozenset[str]  # the commits that change code, but none in the benchmark's `paths`

    @property
    def last(self) -> int:
        return len(self.commits) - 1

    @property
    def unaffected(self) -> int:
        return len(self.everything) - self.last

    @property
    def positions(self) -> dict[str, int]:
        """By the commit that is measured there."""
        return {self.measured_at(position): position for position in range(self.last + 1)}

    def measured_at(self, position: int) -> str:
        """The bad commit stands for the last one that affects the benchmark."""
        return self.everything[-1] if position == self.last else self.commits[position]

    def with_commits(self, commits: Collection[str]) -> "Mainline":
        """Give these a position too."""
        placed = {*self.commits, *commits}
        return replace(self, commits=[self.commits[0], *(each for each in self.everything if each in placed)])

    def rivals(self, before: int, after: int) -> list[str]:
        """The skipped commits to measure before a step between these positions is blamed, as `paths` may lack a file.

        The last of each run of them clears the rest. If the step is at one already, `paths` is no guide there.
        """
        order = [self.commits[0], *self.everything]
        span = order[order.index(self.commits[before]) + 1 : order.index(self.measured_at(after)) + 1]
        suspects = self.commits[before + 1 : after + 1]
        coded = [commit for commit in span if commit in self.outside or commit in suspects]
        if self.outside.intersection(suspects):
            return [commit for commit in coded if commit not in suspects]
        with_next = zip(coded, [*coded[1:], suspects[0]], strict=True)
        return [commit for commit, following in with_next if commit not in suspects and following in suspects]


def read_mainline(repository: Repository, good: str, bad: str, benchmark: Benchmark) -> Mainline:
    """Only first parents count, so a merge answers for its branch."""
    _require_order(repository, good, bad)
    listing = repository.git("rev-list", "--first-parent", "--reverse", "--format=%P%x00%s", f"{good}..{bad}")
    rows = listing.decode(errors="replace").split("\n")
    everything = [row.removeprefix("commit ") for row in rows[:-1:2]]
    parents, subjects = zip(*(row.split("\0", 1) for row in rows[1::2]), strict=True)
    if (fork := parents[0].partition(" ")[0]) != good:
        advice = f" The last commit of that line which it contains is {fork[:12]}: try that." if fork else ""
        raise PawlError(f"The good commit, {good[:7]}, is not on the first-parent line of {bad[:7]}.{advice}")
    paths = _changed_paths(repository, good, everything)
    affecting = _affecting(benchmark, paths)
    outside = frozenset(_affecting(replace(benchmark, paths=()), paths)).difference(affecting)
    subject_of = dict(zip(everything, subjects, strict=True))
    return Mainline([good, *(affecting or everything)], everything, subject_of, paths, outside)


def _affecting(benchmark: Benchmark, paths: Mapping[str, list[str]]) -> list[str]:
    configs = Configs.of(Config(bench={"only": benchmark}))
    return [commit for commit, changed in paths.items() if benchmarks_with_new_code(configs, changed)]


def _require_order(repository: Repository, good: str, bad: str) -> None:
    if good == bad:
        raise PawlError(f"The good and the bad commit are both {good[:7]}, so there is nothing between them.")
    if repository.merge_base(good, bad) == bad:
        raise PawlError(f"The bad commit, {bad[:7]}, is older than the good one, {good[:7]}. Swap them.")


def _changed_paths(repository: Repository, good: str, commits: list[str]) -> dict[str, list[str]]:
    request = "".join(f"{commit} {parent}\n" for commit, parent in zip(commits, [good, *commits], strict=False))
    options = ["--stdin", "-r", "-z", "--name-only", "--no-renames"]
    paths: dict[str, list[str]] = {commit: [] for commit in commits}
    current: list[str] = []
    for record in split_records(repository.git("diff-tree", *options, stdin=request.encode())):
        if record in paths:
            current = paths[record]
        else:
            current.append(record)
    return paths


@dataclass(frozen=True)
class Loan:
    """Files of the commit that defines the benchmark."""

    harness: Mapping[str, Entry]  # they replace a commit's own, or an edit to them would pass for a slowdown
    foreign: Mapping[str, Entry]  # others that the commands need and neither end has
    # Those that they name and the line adds. One could be the cause, so they are lent only if the good commit fails.
    added: Mapping[str, Entry]

    def give(self, repository: Repository, commit: str, *, own_harness: bool) -> str:
        """With `own_harness`, a commit keeps every file that it has."""
        tree = repository.tree(commit)
        spare = {**self.foreign, **self.harness, **(self.added if own_harness else {})}
        files = {path: entry for path, entry in spare.items() if path not in tree}
        if not own_harness:
            files |= {path: entry for path, entry in self.harness.items() if tree.get(path) != entry}
        return with_files(repository, commit, files)


def loan_from(repository: Repository, policy: str, benchmark: Benchmark, line: Mainline) -> Loan:
    tree, at_good, at_bad = map(repository.tree, (policy, line.commits[0], line.everything[-1]))
    named = named_paths(benchmark.every_command, benchmark.folder) & (tree.keys() - at_good.keys())
    outside = tree.keys() - at_good.keys() - at_bad.keys()
    foreign = {path: tree[path] for path in with_used_files(repository, tree, named & outside, outside)}
    return Loan(harness_files(repository, policy, benchmark), foreign, {path: tree[path] for path in named - outside})
