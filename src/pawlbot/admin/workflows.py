"""The workflow files that a repository needs, for each way of running Pawl."""

import json
import re
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from pawlbot.config.manual import installed_from
from pawlbot.errors import PawlError
from pawlbot.github.addresses import checked_name
from pawlbot.results.runs import RUN_WORKFLOW

Mode = Literal["gate", "serverless", "server"]

# Each file is the template of the same name, followed by the templates listed here.
_FILES: dict[Mode, dict[str, tuple[str, ...]]] = {
    "gate": {"pawl-gate.yml": ()},
    "serverless": {"pawl-wake.yml": (), "pawl-bot.yml": (), RUN_WORKFLOW: ("report-job.yml",)},
    "server": {RUN_WORKFLOW: ()},
}
_NOT_THIS_REPOSITORY = "# zizmor: ignore[self-repository] It is Pawl's checkout, not this repository's."
_PAWL_STEP = re.compile(r"^( +- uses: )PAWL/(\S+)@COMMIT$", re.MULTILINE)


@dataclass(frozen=True)
class ActionSource:
    """Where on GitHub the workflows get Pawl from."""

    repository: str
    commit: str

    def __post_init__(self) -> None:
        checked_name(self.repository)
        if not self.commit:
            raise PawlError(f"Name a commit too, by its full id: `{self.repository}@COMMIT`.")
        if not re.fullmatch(r"[0-9a-f]{40}", self.commit):
            raise PawlError(f"`{self.commit}` is not a full commit id. A tag or a branch could be moved.")


def workflow_files(mode: Mode, source: ActionSource | None = None, *, default_branch: str = "main") -> dict[str, str]:
    """Each workflow's path and text. With no `source`, they read the variables PAWL_REPOSITORY and PAWL_COMMIT."""
    branch_pattern = json.dumps(re.sub(r"[+!]", r"\\\g<0>", default_branch), ensure_ascii=False)
    texts = {name: "".join(map(read_template, (name, *more))) for name, more in _FILES[mode].items()}
    return {
        f".github/workflows/{name}": _with_source(text, source).replace("DEFAULT_BRANCH", branch_pattern)
        for name, text in texts.items()
    }


def _with_source(text: str, source: ActionSource | None) -> str:
    if source:
        return _PAWL_STEP.sub(rf"\g<1>{source.repository}/\2@{source.commit}", text)
    # `uses` takes no expression, so Pawl is checked out first and used by path.
    check_out = read_template("fetch-pawl-steps.yml")
    return _PAWL_STEP.sub(lambda step: f"{check_out}{step[1]}./.pawl/{step[2]} {_NOT_THIS_REPOSITORY}", text)


def read_template(name: str) -> str:
    return (files("pawlbot.admin") / "templates" / name).read_text(encoding="utf-8")


def installed_source() -> ActionSource | None:
    source = installed_from()
    return ActionSource(*source) if source else None
