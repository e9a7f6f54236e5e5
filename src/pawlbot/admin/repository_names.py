"""What GitHub takes as the name of a repository."""

import re

from pawlbot.errors import PawlError


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*/(?!\.\.?$)[\w.-]+", name, re.ASCII):
        raise PawlError(f"`{name}` is not a GitHub repository. Write it as OWNER/REPO.")
    return name
