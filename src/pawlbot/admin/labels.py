"""The labels that maintainers drive Pawl with."""

from pawlbot.admin.api import Api
from pawlbot.definitions.kinds import RUN_KINDS
from pawlbot.results.labels import BASELINE_RAISE, SIZE_EXCEPTION

_WAIVER_COLOUR, _RUN_COLOUR = "fbca04", "1d76db"

LABELS = {
    BASELINE_RAISE: (_WAIVER_COLOUR, "Pawl: accept the debt and the policy that this change has now"),
    SIZE_EXCEPTION: (_WAIVER_COLOUR, "Pawl: accept this change at its present size"),
    **{kind.label: (_RUN_COLOUR, f"Pawl: run `pawl {kind.verb}` once, at this commit") for kind in RUN_KINDS.values()},
}


def missing_labels(api: Api, repository: str) -> list[str]:
    present = {label["name"].lower() for label in api.each(f"/repos/{repository}/labels")}
    return [name for name in LABELS if name not in present]


def create_labels(api: Api, repository: str) -> list[str]:
    """Create the labels that are missing, and return their names. Existing ones keep their looks."""
    missing = missing_labels(api, repository)
    for name in missing:
        colour, description = LABELS[name]
        api.post(f"/repos/{repository}/labels", {"name": name, "color": colour, "description": description})
    return missing
