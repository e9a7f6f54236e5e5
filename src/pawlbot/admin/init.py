"""`pawl init`: the files that adopt Pawl in a repository."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from pawlbot.admin.fitting import SIZE, Fit, blocking_rules, failing_kernels, fit, limits_of
from pawlbot.admin.native_limits import Adoption, adoption_for
from pawlbot.admin.replay import Progress, history_of, recent_merges, replay
from pawlbot.admin.workflows import ActionSource, Mode, read_template, workflow_files
from pawlbot.code.change import Change
from pawlbot.code.cpp.language import CPP
from pawlbot.code.paths import BASELINE_FILE
from pawlbot.config.loading import has_config, load_config, parse_config
from pawlbot.config.model import Config
from pawlbot.errors import PawlError
from pawlbot.gate.baseline.file import format_baseline
from pawlbot.gate.baseline.survey import survey
from pawlbot.git.comparison import compare
from pawlbot.git.process import run_git
from pawlbot.git.repository import Repository
from pawlbot.results.init import KERNEL_METRICS, FittedLimit, InitResult

_SETUP_STEPS: dict[Mode, str] = {
    "gate": "Run `pawl setup` to create the labels.",
    "serverless": "Run `pawl setup` to create the labels and the record key.",
    "server": "Run `pawl setup --webhook-url URL` to create the labels and the GitHub App, then start `pawl serve`.",
}


def run_init(
    repository: Repository,
    mode: Mode,
    source: ActionSource | None,
    merges: int,
    progress: Progress = iter,
    *,
    strict: bool = False,
) -> InitResult:
    """Write whichever of the configuration, the baseline and the workflows are missing.

    A new configuration gets limits that fit the replayed merges, unless `strict`.
    """
    root = repository.work_tree
    if root is None:
        raise PawlError("This repository has no working tree. Run `pawl init` in a clone that has one.")
    branch = _default_branch(repository)
    comparison = compare(repository, branch)
    config = load_config(repository, comparison.head)

    workflows = workflow_files(mode, source, default_branch=branch.removeprefix("origin/"))

    has_own_file = (root / "pawl.toml").exists()
    is_configured = has_own_file or has_config(repository, comparison.head)
    tree = Change(replace(comparison, head=comparison.base), config=config)
    adoption = adoption_for(tree, strict=strict)
    if not is_configured:
        config = parse_config(settings_with(Fit(), adoption).encode())
    recent = recent_merges(repository, comparison.base_tip, merges)
    replayed = replay(repository, recent, comparison.head, config, progress)
    fitted = Fit() if strict or is_configured else fit(replayed, config)
    replayed, raised = fitted.applied_to(replayed), fitted.raised
    history = history_of(replayed, blocking_rules(replayed, config, raised), len(recent))

    # Beside settings that live in another file, a new pawl.toml would shadow them.
    wanted = {} if is_configured and not has_own_file else {"pawl.toml": settings_with(fitted, adoption)}
    in_force = config if is_configured else parse_config(wanted["pawl.toml"].encode())
    # The default branch's debt, not the working tree's: a baseline above what the base measures fails the gate.
    wanted[BASELINE_FILE] = format_baseline(survey(repository, comparison.base, in_force).as_baseline())
    wanted |= workflows

    written = _create_missing(root, wanted)
    return InitResult(
        verdict="pass",
        written=written,
        kept=tuple(path for path in wanted if path not in written),
        history=history,
        fitted=tuple(_beside_defaults(raised, limits_of(config))),
        spared_kernels=tuple(fitted.kernels),
        kernel_override=_kernel_override(failing_kernels(replayed, config, raised)),
        languages=config.gate.languages,
        to_add=_to_add(adoption, config),
        next_steps=tuple(_next_steps(root, mode, source, written)),
    )


def settings_with(fitted: Fit, adoption: Adoption) -> str:
    """The text of a new `pawl.toml`, with each raised limit beside its default."""
    text = read_template("pawl.toml")
    for rule, limit in fitted.raised.items():
        key = "size-limit" if rule == SIZE else rule
        text = re.sub(rf"(?m)^# {key} = (\d+)$", f"{key} = {limit}".ljust(35) + r"# the default is \1", text)
    if adoption.languages:
        text = re.sub(r'(?m)^# languages = \["python"\] *', adoption.listing.ljust(35), text)
    overrides = filter(None, (_kernel_override(fitted.kernels), adoption.overrides))
    return text.replace("[review]\n", "\n".join([*overrides, "[review]\n"]))


def _kernel_override(decorators: Sequence[str]) -> str:
    if not decorators:
        return ""
    rules = "".join(f'rules.{metric} = "note"\n' for metric in KERNEL_METRICS)
    return f"[[gate.overrides]]\ndecorators = {json.dumps(decorators)}\n{rules}"


def _to_add(adoption: Adoption, config: Config) -> str:
    """The settings that would make an unlisted language's findings block."""
    listed = config.gate.languages
    if not (missing := [key for key in adoption.languages if key not in listed]):
        return ""
    listing = Adoption((*listed, *missing)).listing
    return f"[gate]\n{listing}\n\n{adoption.overrides if CPP.key in missing else ''}".rstrip()


def _beside_defaults(raised: Mapping[str, int], defaults: Mapping[str, int]) -> Iterator[FittedLimit]:
    return (FittedLimit(rule=rule, limit=limit, default=defaults[rule]) for rule, limit in raised.items())


def _default_branch(repository: Repository) -> str:
    try:
        return repository.default_branch()
    except PawlError:
        repository.resolve("HEAD")
        current = repository.git("branch", "--show-current").strip()
        if not current:
            raise PawlError("Cannot tell which branch is the default. Switch to it, then run this again.") from None
        return os.fsdecode(current)


def _create_missing(root: Path, wanted: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(path for path, text in wanted.items() if _create(root, path, text))


def _create(root: Path, path: str, text: str) -> bool:
    target = root / path
    if not target.parent.resolve().is_relative_to(root):
        raise PawlError(f"`{Path(path).parent}` is a link that leaves the repository. Make it a folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with target.open("xb") as file:
            file.write(text.encode())
    except FileExistsError:
        return False
    return True


def _of_other_modes(root: Path, mode: Mode) -> list[str]:
    """Workflows that are there for another mode. Left in place, they would judge each pull request twice."""
    every = {path for other in get_args(Mode) for path in workflow_files(other)}
    return sorted(path for path in every - workflow_files(mode).keys() if (root / path).exists())


def _ignored(root: Path, paths: Sequence[str]) -> list[str]:
    listed = "".join(f"{path}\n" for path in paths).encode()
    return run_git(["check-ignore", "--stdin"], cwd=root, stdin=listed, accept=(0, 1, 128)).decode().splitlines()


def _next_steps(root: Path, mode: Mode, source: ActionSource | None, written: Sequence[str]) -> Iterator[str]:
    if left := _of_other_modes(root, mode):
        yield f"Delete {', '.join(f'`{path}`' for path in left)}, which `{mode}` mode does not use."
    if ignored := _ignored(root, written):
        yield f"Git ignores some of the new files, so run `git add --force {' '.join(ignored)}`."
    if written:
        yield "Commit the new files and merge them into the default branch. `pawl gate` already works locally."
    if source is None and any(path.endswith(".yml") for path in written):
        yield (
            "Tell the workflows where Pawl is: set the repository variables `PAWL_REPOSITORY` (the OWNER/REPO that "
            "holds Pawl) and `PAWL_COMMIT` (a full commit id in it)."
        )
    yield _SETUP_STEPS[mode]
    yield "Run `pawl doctor` to check the installation."
