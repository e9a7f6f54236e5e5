"""The `pawl baseline` commands: the only part of the gate that touches the working tree."""

from pathlib import Path

from pawlbot.code.paths import BASELINE_FILE
from pawlbot.config.loading import CONFIG_FILES, parse_config
from pawlbot.config.model import Config
from pawlbot.errors import PawlError
from pawlbot.files import write_atomically
from pawlbot.gate.baseline.file import (
    Baseline,
    format_baseline,
    format_of,
    merge_baselines,
    parse_baseline,
)
from pawlbot.gate.baseline.ranking import by_folder, hotspots, ranked, recent_edits
from pawlbot.gate.baseline.survey import BaselineSurvey, survey
from pawlbot.gate.unmeasured import skipped_unlisted
from pawlbot.git.process import run_git, split_records
from pawlbot.git.repository import Repository
from pawlbot.git.uncommitted import snapshot
from pawlbot.results.baseline import BaselineResult
from pawlbot.results.common import Skipped, verdict_of

_MISSING = f"There is no {BASELINE_FILE}. Create it with `pawl baseline update`."


def check(repository: Repository, head: str | None = None) -> BaselineResult:
    if head is None:
        baseline = _read(_file(repository))
        tree = _survey_working_tree(repository)
    else:
        commit = repository.resolve(head)
        if (content := repository.read_file(commit, BASELINE_FILE)) is None:
            raise PawlError(_MISSING)
        baseline, tree = parse_baseline(content), survey(repository, commit)
    findings, skipped = tree.compare(baseline), [*tree.skipped, *skipped_unlisted(tree.change, tree.revision)]
    return BaselineResult(
        verdict=verdict_of(findings), action="check", entries=len(baseline), findings=findings, skipped=skipped
    )


def update(repository: Repository, *, accept_growth: bool = False) -> BaselineResult:
    file = _file(repository)
    old = _read(file) if file.exists() else None
    tree = _survey_working_tree(repository)
    if old is None:
        new, findings = tree.as_baseline(), []
    else:
        new, findings = tree.with_what_passed(tree.tighten(old), old), tree.compare(old)
    if accept_growth:
        new = tree.record(new)
        findings = [found.waive() for found in findings]
    write_atomically(file, format_baseline(new).encode())
    return BaselineResult(
        verdict="pass",  # only `check` fails on debt
        action="create" if old is None else "update",
        entries=len(new),
        findings=findings,
        skipped=tree.skipped,
    )


def show(repository: Repository, within: Path | None = None) -> BaselineResult:
    file = _file(repository)
    baseline = _read(file) if within is None else _entries_within(file, within)
    present = [file.with_name(name) for name in CONFIG_FILES if file.with_name(name).is_file()]
    config = parse_config(present[0].read_bytes(), present[0].name) if present else Config()
    debt = ranked(baseline, config.gate)
    worst = hotspots(debt, recent_edits(repository))
    return BaselineResult(
        verdict="pass", action="show", entries=len(baseline), debt=debt, folders=by_folder(debt), worst=worst
    )


def _entries_within(file: Path, within: Path) -> Baseline:
    wanted = within.resolve()
    entries = {
        place: value for place, value in _read(file).items() if (file.parent / place.path).is_relative_to(wanted)
    }
    if not entries and not (wanted.exists() and wanted.is_relative_to(file.parent)):
        raise PawlError(f"`{within}` is not a file or folder of this repository.")
    return entries


def resolve_files(base: Path, ours: Path, theirs: Path) -> BaselineResult:
    return _merge_into(ours, [(file.read_bytes(), str(file)) for file in (base, ours, theirs)])


def resolve_conflict(repository: Repository) -> BaselineResult:
    """From the three versions that git keeps in the index during a merge, rebase or cherry-pick."""
    file = _file(repository)
    listing = split_records(run_git(["ls-files", "-z", "--unmerged", "--", BASELINE_FILE], cwd=file.parent))
    blobs = {stage: blob for _, blob, stage, _ in map(str.split, listing)}
    if not blobs:
        raise PawlError(f"{BASELINE_FILE} has no merge conflict. To merge three files, give BASE OURS THEIRS.")
    contents = repository.read_blobs(blobs.values())
    return _merge_into(file, [(contents.get(blobs.get(stage, ""), b""), BASELINE_FILE) for stage in "123"])


def _merge_into(file: Path, versions: list[tuple[bytes, str]]) -> BaselineResult:
    """Each version is its content and its name. Merging measures nothing, so it migrates nothing."""
    merged = merge_baselines(*(parse_baseline(*version) for version in versions))
    write_atomically(file, format_baseline(merged, max(format_of(content) for content, _ in versions)).encode())
    return BaselineResult(verdict="pass", action="resolve", entries=len(merged))


def _survey_working_tree(repository: Repository) -> BaselineSurvey:
    commit, left_out = snapshot(repository, repository.resolve("HEAD"), staged=False)
    tree = survey(repository, commit)
    tree.skipped += [Skipped(name=path, reason="is untracked, and too large") for path in left_out]
    return tree


def _file(repository: Repository) -> Path:
    if repository.work_tree is None:
        raise PawlError("This repository has no working tree. Only `pawl baseline check --head REF` works in it.")
    file = repository.work_tree / BASELINE_FILE
    if file.is_symlink():
        raise PawlError(f"`{BASELINE_FILE}` is a link, and Pawl follows none. Make it a regular file.")
    return file


def _read(file: Path) -> Baseline:
    if not file.exists():
        raise PawlError(_MISSING)
    return parse_baseline(file.read_bytes())
