"""Reaching GitHub with git. A token travels in the environment, so it is on no command line and in no file."""

import base64
import os

REMOTE_SETTINGS = (
    "credential.helper=",
    f"core.hooksPath={os.devnull}",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1000",
    "http.lowSpeedTime=60",
)
TOKEN_OPTION = "--config-env=http.extraHeader=PAWL_GIT_HEADER"


def token_environment(token: str) -> dict[str, str]:
    """The variable that `TOKEN_OPTION` reads."""
    credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return {"PAWL_GIT_HEADER": f"Authorization: Basic {credentials}"}
