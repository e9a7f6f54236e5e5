"""Where this copy of Pawl's manual is on the web. Pawl has no address of its own, so often that is unknown."""

import json
import os
import re
from functools import cache
from typing import NamedTuple

from pawlbot.config.rules import GATE_RULES, REVIEW_RULES
from pawlbot.errors import PawlError

_FORM = "should be the address of Pawl's `docs` folder, such as https://HOST/OWNER/REPO/blob/COMMIT/docs"


class InstalledFrom(NamedTuple):
    repository: str
    commit: str


@cache
def installed_from() -> InstalledFrom | None:
    """The repository and commit that pip recorded, if it installed Pawl from GitHub."""
    from importlib.metadata import distributions

    texts = (found.read_text("direct_url.json") for found in distributions(name="pawlbot"))
    record = json.loads(next(texts, None) or "{}")
    found = re.fullmatch(r"\w+://(?:[^/]*@)?github\.com/([\w-]+/[\w.-]+?)(?:\.git)?/?", record.get("url", ""))
    return InstalledFrom(found[1], record["vcs_info"]["commit_id"]) if found and "vcs_info" in record else None


def docs_url() -> str | None:
    """The address of the `docs` folder: the one that is set, or else pip's."""
    if chosen := os.environ.get("PAWL_DOCS_URL", "").strip():
        if not re.fullmatch(r"https?://[\w.:-]+(/[^\s?#<>]*)?", chosen):  # no password, since it is published
            raise PawlError(f"PAWL_DOCS_URL {_FORM}.")
        return chosen.rstrip("/").removesuffix("/rules.md")
    source = installed_from()
    return f"https://github.com/{source.repository}/blob/{source.commit}/docs" if source else None


def rule_url(rule: str) -> str | None:
    """The section that gives the rule's meaning and fix. All of ruff's rules share one."""
    name = rule.partition(":")[0]
    docs = docs_url() if name in GATE_RULES + REVIEW_RULES else None
    return f"{docs}/rules.md#{name}" if docs else None
