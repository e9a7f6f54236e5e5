"""Reaching GitHub with git. A token travels in the environment, so it is on no command line and in no file."""

import base64
import os
import re

from pawlbot.git.repository import Repository

REMOTE_SETTINGS = (
    "credential.helper=",
    f"core.hooksPath={os.devnull}",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1000",
    "http.lowSpeedTime=60",
)
TOKEN_OPTION = "--config-env=http.extraHeader=PAWL_GIT_HEADER"
# A host with no dot is an alias in someone's SSH settings, and an SSH port is not the web site's.
_OVER_HTTP = re.compile(r"(https?)://(?:[^/]*@)?([\w.-]+(?::\d+)?)/([\w.~/-]+)")
_OVER_SSH = re.compile(r"()(?:(?:ssh|git)://)?(?:[^/@]*@)?(?:ssh\.)?([\w-]+(?:\.[\w-]+)+)(?::\d+/|[:/])([\w.~/-]+)")


def web_address(repository: Repository) -> str | None:
    """The page of the repository that `origin` names, without any credentials."""
    remote = os.fsdecode(repository.git("remote", "get-url", "origin", accept=(0, 2))).strip()
    if ":" not in remote or not (found := _OVER_HTTP.fullmatch(remote) or _OVER_SSH.fullmatch(remote)):
        return None
    scheme, host, path = found.groups()
    return f"{scheme or 'https'}://{host}/{path.strip('/').removesuffix('.git')}"


def token_environment(token: str) -> dict[str, str]:
    """The variable that `TOKEN_OPTION` reads."""
    credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return {"PAWL_GIT_HEADER": f"Authorization: Basic {credentials}"}
